"""Paths and programs on the developer's machine."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
HOME = Path(os.environ.get("EVALOP_DEV_HOME") or Path.home() / ".cache" / "evalop-dev")
STATE = HOME / "cluster"
KUBECONFIG = STATE / "kubeconfig"
ARCHITECTURE = "arm64" if os.uname().machine in ("aarch64", "arm64") else "amd64"
KUBERNETES_VERSION = "1.34.3"


class SetupError(Exception):
    """Something that the developer has to put right."""


def say(step: str) -> None:
    print(f"==> {step}", file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    """Runs a program and returns its output, which is shown only if it fails."""
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SetupError(f"`{' '.join(map(str, command))}` failed:\n{(done.stdout + done.stderr)[-6000:]}")
    return done.stdout


def succeeds(*command: str | Path) -> bool:
    try:
        run(*command)
    except (SetupError, FileNotFoundError):
        return False
    return True


@contextlib.contextmanager
def running(command: list[str], log: Path) -> Iterator[None]:
    """A server, which is also stopped if this process is killed."""
    with (
        log.open("w") as output,
        subprocess.Popen(
            ["setpriv", "--pdeathsig=TERM", *command], stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


def wait_until(condition: Callable[[], bool], seconds: float, otherwise: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SetupError(otherwise)
        time.sleep(0.25)


def add_to_path(folder: Path) -> None:
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def provide(folder: Path, packages: list[str], install: Callable[[], object]) -> None:
    """Fills `folder` by calling `install`, unless it already holds exactly these packages."""
    receipt = folder / "installed.txt"
    if receipt.exists() and receipt.read_text().split() == packages:
        return
    say(f"Installing {', '.join(packages)}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    install()
    receipt.write_text("\n".join(packages))


def use_conda_packages(name: str, packages: list[str]) -> None:
    folder = HOME / "programs" / name
    installer = REPOSITORY / "images/seaweedfs/conda_install.py"
    provide(folder, packages, lambda: run(sys.executable, installer, folder, *packages))
    add_to_path(folder / "bin")


def install_debian_packages(packages: list[str]) -> None:
    def installed(package: str) -> bool:
        return succeeds("dpkg", "-s", package) and "ok installed" in run("dpkg", "-s", package)

    if not shutil.which("apt-get"):
        raise SetupError("The cluster needs either a running Docker engine or a Debian machine.")
    if missing := [package for package in packages if not installed(package)]:
        say(f"Installing {', '.join(missing)}")
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing)


def emulate(architecture: str) -> None:
    """Lets this machine run another architecture's programs, as a build for it must."""
    if architecture != ARCHITECTURE:
        install_debian_packages(["arch-test", "binfmt-support", "qemu-user-static"])
        run("update-binfmts", "--enable", "qemu-aarch64" if architecture == "arm64" else "qemu-x86_64")


def unpack_debian_packages(folder: Path, packages: list[str], source: str = "") -> None:
    """Installing these would start system services, so they are only unpacked. `source` is a line for apt."""

    def unpack() -> None:
        apt = ["apt-get", "-qq"]
        if source:
            (folder / "lists/partial").mkdir(parents=True)
            (folder / "sources.list").write_text(source)
            places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists"}
            apt += [f"-oDir::{name}={folder}/{place}" for name, place in (places | {"Cache": "."}).items()]
        run(*apt, "update")
        run(*apt, "download", *packages, cwd=folder)
        for archive in folder.glob("*.deb"):
            run("dpkg-deb", "--extract", archive, folder)
            archive.unlink()

    provide(folder, packages, unpack)
    add_to_path(folder / "usr/bin")
