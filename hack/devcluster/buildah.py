"""Builds the Dockerfiles into archives on a machine with neither Docker nor an image registry."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from devcluster.host import HOME, SetupError, install_debian_packages, run, say, succeeds
from devcluster.images import Image

PAUSE = "localhost/evalop-pause:1"
BASE = "localhost/evalop-debian:bookworm"
_ARCHIVES = HOME / "images"
_BUILDAH = ("buildah", "--root", HOME / "buildah", "--runroot", HOME / "buildah-run", "--storage-driver", "overlay")
_SLIM = ("path-exclude=/usr/share/doc/*", "path-exclude=/usr/share/man/*", "path-exclude=/usr/share/locale/*/*")


def archive_of(image: Image) -> Path:
    archive = _ARCHIVES / image.repository / f"{image.fingerprint()}.tar"
    if not archive.exists():
        _ensure_base()
        say(f"Building {image.reference}")
        options = ("--layers", "--isolation", "chroot", "--pull-never", "--build-arg", f"BASE={BASE}")
        run(*_BUILDAH, "build", *options, *image.build_arguments())
        _export(image.reference, archive)
    return archive


def push(image: Image, destination: str) -> None:
    archive_of(image)
    # As Docker does, it takes a registry on this machine to have no TLS.
    is_local = re.match(r"(localhost|127\.0\.0\.1)[:/]", destination)
    run(*_BUILDAH, "push", f"--tls-verify={not is_local}".lower(), image.reference, f"docker://{destination}")


def podman_settings() -> dict[str, str]:
    """An environment in which podman has the images that were built here, and none of the user's."""
    _ensure_base()
    install_debian_packages(["podman", "procps", "runc"])
    storage = HOME / "storage.conf"
    storage.write_text(f'[storage]\ndriver = "overlay"\ngraphroot = "{HOME}/buildah"\nrunroot = "{HOME}/buildah-run"\n')
    return {
        "CONTAINERS_STORAGE_CONF": str(storage),
        "BUILDAH_ISOLATION": "chroot",
        "EVALOP_ENGINE": "podman",
        "EVALOP_BASE_IMAGE": BASE,
    }


def pause_archive() -> Path:
    """The image that holds each Pod's namespaces open."""
    archive = _ARCHIVES / "pause" / "1.tar"
    if not archive.exists():
        install_debian_packages(["buildah"])
        with tempfile.TemporaryDirectory() as folder:
            source = "#include <unistd.h>\nint main(void) { for (;;) pause(); }"
            run("cc", "-static", "-Os", "-s", "-o", f"{folder}/pause", "-x", "c", "-", stdin=source)
            _import(Path(folder, "pause"), PAUSE, command="/pause")
        _export(PAUSE, archive)
    return archive


def _ensure_base() -> None:
    install_debian_packages(["buildah", "mmdebstrap"])
    if succeeds(*_BUILDAH, "inspect", "--type", "image", BASE):
        return
    say("Building a Debian base image")
    with tempfile.TemporaryDirectory() as folder:
        bootstrap(root := Path(folder, "root.tar"))
        _import(root, BASE, command="/bin/bash")


def debian_mirror() -> str:
    run("apt-get", "update", "-qq")
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise SetupError("apt has no Debian mirror to build a base image from; add one, or start a Docker engine.")
    return _first_of_list(mirrors[0])


def bootstrap(target: Path, packages: Sequence[str] = ()) -> None:
    """Installs a small Debian 12 into a folder or a .tar file."""
    options = [f"--dpkgopt={option}" for option in (*_SLIM, "force-unsafe-io")]
    # A mirror may be a snapshot, so the image takes this machine's view of how old its index may be.
    settings = run("apt-config", "dump", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
    options += [f"--aptopt={line}" for line in settings.splitlines()]
    options += [f"--include={name}" for name in packages]
    run("mmdebstrap", "--variant=apt", *options, "bookworm", target, debian_mirror())


def _first_of_list(mirror: str) -> str:
    """Debian's cloud images name a file of mirrors, which an image would not have."""
    listing = mirror.removeprefix("mirror+file:")
    if listing == mirror:
        return mirror
    return next(line.split()[0] for line in Path(listing).read_text().splitlines() if line.startswith("http"))


def _import(content: Path, reference: str, command: str) -> None:
    container = run(*_BUILDAH, "from", "scratch").strip()
    run(*_BUILDAH, "add", container, content, "/")
    path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    run(*_BUILDAH, "config", "--cmd", command, "--env", path, container)
    run(*_BUILDAH, "commit", "--rm", container, reference)


def _export(reference: str, archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    for outdated in archive.parent.iterdir():
        outdated.unlink()
    unfinished = archive.with_suffix(".part")
    run(*_BUILDAH, "push", reference, f"docker-archive:{unfinished}:{reference}")
    unfinished.rename(archive)
