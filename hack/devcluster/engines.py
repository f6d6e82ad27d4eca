"""Other container engines for the tests, on a Debian machine that has podman. None outlives its command."""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from devcluster import buildah, guest, host
from devcluster.host import HOME, run, say, succeeds, wait_until
from devcluster.images import SANDBOX_IMAGES, Image
from evalop.local.engine import Engine
from evalop.local.images import Images

Settings = dict[str, str]


def _wrap(folder: Path, program: str, script: str) -> Path:
    wrapper = folder / program
    wrapper.write_text(f"#!/bin/sh\n{script}\n")
    wrapper.chmod(0o755)
    return wrapper


def _copy_images(engine: list[str], scratch: Path) -> None:
    for reference in (buildah.BASE, *(each.reference for each in SANDBOX_IMAGES)):
        if not succeeds(*engine, "image", "inspect", run("podman", "inspect", "--format={{.Id}}", reference).strip()):
            say(f"Copying {reference}")
            run("podman", "save", f"--output={scratch}/image.tar", reference)
            run(*engine, "load", f"--input={scratch}/image.tar")
            (scratch / "image.tar").unlink()


@contextlib.contextmanager
def _docker(scratch: Path) -> Iterator[Settings]:
    """With no bridge and no firewall rules, which leaves the machine's network as it is. Sandboxes need neither."""
    programs = HOME / "programs/docker"
    host.unpack_debian_packages(programs, ["containerd", "docker.io"])
    host.add_to_path(programs / "usr/sbin")
    (scratch / "daemon.json").write_text(f'{{"deprecated-key-path": "{scratch}/key.json"}}')
    flags = [f"--config-file={scratch}/daemon.json", f"--pidfile={scratch}/pid", f"--data-root={HOME}/docker"]
    flags += ["--group=0", "--bridge=none", *(f"--{it}=false" for it in ("iptables", "ip-forward", "ip-masq"))]
    address = f"unix://{scratch}/socket"
    # It would take over a containerd that it found in /run, and write to /opt.
    private = [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        'for it in /run /opt; do mount -t tmpfs none $it; done; exec "$@"',
        "-",
    ]
    if Path("/sys/class/net/docker0").exists():
        raise host.SetupError("This machine has a Docker of its own, whose bridge another would delete.")
    with host.running([*private, "dockerd", f"--host={address}", *flags], HOME / "docker.log"):
        client = ["docker", f"--host={address}"]
        wait_until(lambda: succeeds(*client, "info"), 60, f"Docker did not start; see {HOME}/docker.log.")
        _copy_images(client, scratch)
        yield {"EVALOP_ENGINE": "docker", "DOCKER_HOST": address, "DOCKER_CONFIG": str(scratch)}


@contextlib.contextmanager
def _gvisor(scratch: Path) -> Iterator[Settings]:
    """From the backports, since Debian 12's own is too old to run Debian 12's `ls`."""
    backports = f"deb {buildah.debian_mirror()} bookworm-backports main"
    host.unpack_debian_packages(HOME / "programs/gvisor", ["runsc/bookworm-backports"], backports)
    runsc = _wrap(scratch, "runsc", f'exec {shutil.which("runsc")} --network=none --root={scratch}/state "$@"')
    (scratch / "containers.conf").write_text(f'[engine]\nruntime = "runsc"\n[engine.runtimes]\nrunsc = ["{runsc}"]\n')
    yield {"CONTAINERS_CONF": str(scratch / "containers.conf")}


def _in_guest(
    user: str, *, kills_group: bool, architecture: str = host.ARCHITECTURE
) -> Callable[[Path], AbstractContextManager[Settings]]:
    @contextlib.contextmanager
    def engine(scratch: Path) -> Iterator[Settings]:
        name, _, tag = Images(Engine("podman"), buildah.BASE, say).shim_image.removeprefix("localhost/").partition(":")
        images = [Image("images/shim", name, context="images/shim", tag=tag), SANDBOX_IMAGES[0]]
        archives = [buildah.archive_of(each.on(architecture)) for each in images]
        with guest.running(user, architecture) as address:
            for image, archive in zip(images, archives, strict=True):
                run("podman", f"--url={address}", "load", f"--input={archive}")
                run("podman", f"--url={address}", "tag", image.on(architecture).reference, image.reference)
            # Kubernetes sets this, and podman does not.
            option = '[ "$1" = run ] && shift && set -- run --cgroup-conf=memory.oom.group=1 "$@"\n' * kills_group
            _wrap(scratch, "podman", f'{option}exec {shlex.quote(str(shutil.which("podman")))} "$@"')
            yield {"CONTAINER_HOST": address, "PATH": f"{scratch}{os.pathsep}{os.environ['PATH']}"}

    return engine


ENGINES = {
    "docker": _docker,
    "gvisor": _gvisor,
    "v2-rootful": _in_guest("root", kills_group=False),
    "v2-rootful-oom-group": _in_guest("root", kills_group=True),
    "v2-rootless": _in_guest(guest.USER, kills_group=False),
    "v2-rootless-oom-group": _in_guest(guest.USER, kills_group=True),
    "v2-arm64": _in_guest(guest.USER, kills_group=False, architecture="arm64"),
}


def run_with(name: str, command: list[str]) -> int:
    if name not in ENGINES:
        raise host.SetupError(f"There is no engine {name!r}. Choose from {', '.join(ENGINES)}.")
    os.environ.update(buildah.podman_settings())
    with tempfile.TemporaryDirectory() as scratch, ENGINES[name](Path(scratch)) as settings:
        return subprocess.run(command, env={**os.environ, **settings, "EVALOP_DEV_ENGINE": name}).returncode
