"""Builds the Dockerfiles into archives on a machine with neither Docker nor an image registry."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from devcluster.host import ARCHITECTURE, HOME, SetupError, emulate, install_debian_packages, run, say, succeeds
from devcluster.images import Image, suffix_of

PAUSE = "localhost/evalop-pause:1"
BASE = "localhost/evalop-debian:bookworm"
_LIST = "localhost/evalop-list"
_ARCHIVES = HOME / "images"
_BUILDAH = ("buildah", "--root", HOME / "buildah", "--runroot", HOME / "buildah-run", "--storage-driver", "overlay")
_SLIM = ("path-exclude=/usr/share/doc/*", "path-exclude=/usr/share/man/*", "path-exclude=/usr/share/locale/*/*")


def archive_of(image: Image) -> Path:
    archive = _ARCHIVES / image.reference.removeprefix("localhost/").replace(":", "-") / f"{image.fingerprint()}.tar"
    if not archive.exists():
        base = base_of(image.architecture)
        say(f"Building {image.reference}")
        options = ("--layers", "--isolation", "chroot", "--pull-never", "--build-arg", f"BASE={base}")
        run(*_BUILDAH, "build", *options, *image.build_arguments())
        _export(image.reference, archive)
    return archive


def push(images: Sequence[Image], destination: str) -> None:
    succeeds(*_BUILDAH, "manifest", "rm", _LIST)
    run(*_BUILDAH, "manifest", "create", _LIST)
    for image in images:
        archive_of(image)
        run(*_BUILDAH, "manifest", "add", _LIST, f"containers-storage:{image.reference}")
    # As Docker does, it takes a registry on this machine to have no TLS.
    is_local = re.match(r"(localhost|127\.0\.0\.1)[:/]", destination)
    run(
        *_BUILDAH, "manifest", "push", "--all", f"--tls-verify={not is_local}".lower(), _LIST, f"docker://{destination}"
    )


def podman_settings() -> dict[str, str]:
    """An environment in which podman has the images that were built here, and none of the user's."""
    base_of(ARCHITECTURE)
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


def base_of(architecture: str) -> str:
    install_debian_packages(["buildah", "mmdebstrap"])
    emulate(architecture)
    if not succeeds(*_BUILDAH, "inspect", "--type", "image", base := BASE + suffix_of(architecture)):
        say(f"Building a Debian base image for {architecture}")
        with tempfile.TemporaryDirectory() as folder:
            bootstrap(root := Path(folder, "root.tar"), architecture)
            _import(root, base, "/bin/bash", architecture)
    return base


def debian_mirror() -> str:
    run("apt-get", "update", "-qq")
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise SetupError("apt has no Debian mirror to build a base image from; add one, or start a Docker engine.")
    return _first_of_list(mirrors[0])


def bootstrap(target: Path, architecture: str, packages: Sequence[str] = ()) -> None:
    """Installs a small Debian 12 into a folder or a .tar file."""
    options = [f"--dpkgopt={option}" for option in (*_SLIM, "force-unsafe-io")]
    # A mirror may be a snapshot, so the image takes this machine's view of how old its index may be.
    settings = run("apt-config", "dump", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
    options += [f"--aptopt={line}" for line in settings.splitlines()]
    options += [f"--architectures={architecture}", *(f"--include={name}" for name in packages)]
    run("mmdebstrap", "--variant=apt", *options, "bookworm", target, debian_mirror())


def _first_of_list(mirror: str) -> str:
    """Debian's cloud images name a file of mirrors, which an image would not have."""
    listing = mirror.removeprefix("mirror+file:")
    if listing == mirror:
        return mirror
    return next(line.split()[0] for line in Path(listing).read_text().splitlines() if line.startswith("http"))


def _import(content: Path, reference: str, command: str, architecture: str = ARCHITECTURE) -> None:
    container = run(*_BUILDAH, "from", "scratch").strip()
    run(*_BUILDAH, "add", container, content, "/")
    path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    run(*_BUILDAH, "config", "--arch", architecture, "--cmd", command, "--env", path, container)
    run(*_BUILDAH, "commit", "--rm", container, reference)


def _export(reference: str, archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    for outdated in archive.parent.iterdir():
        outdated.unlink()
    unfinished = archive.with_suffix(".part")
    run(*_BUILDAH, "push", reference, f"docker-archive:{unfinished}:{reference}")
    unfinished.rename(archive)
