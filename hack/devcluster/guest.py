"""podman on cgroup v2 in an emulated Debian machine, reached from outside as `podman machine` is on a Mac."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from devcluster import buildah, host
from devcluster.host import HOME, run, succeeds, wait_until

USER = "tester"
MEMORY_MIB = 3072
_FOLDER = HOME / "guest"
_PORTS = {"root": 2375, USER: 2376}
_PACKAGES = [
    *("linux-image-cloud-amd64", "systemd-sysv", "udev", "dbus", "dbus-user-session", "libpam-systemd"),
    *("podman", "crun", "uidmap", "fuse-overlayfs"),
]
_SERVICE = "[Service]\nDelegate=yes\nExecStart=/usr/bin/podman system service --time=0 tcp://0.0.0.0:{}\n"
_FILES = {
    "etc/systemd/system/engine.service": _SERVICE.format(_PORTS["root"]),
    "etc/systemd/user/engine.service": _SERVICE.format(_PORTS[USER]),
    "etc/systemd/network/wired.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n",
    f"var/lib/systemd/linger/{USER}": "",
}
_SET_UP = f"""
useradd --create-home {USER}
systemctl enable systemd-networkd
systemctl add-wants multi-user.target engine.service
systemctl --global add-wants default.target engine.service
"""


def _make_disk() -> None:
    with tempfile.TemporaryDirectory(dir=_FOLDER) as scratch:
        root = Path(scratch, "root")
        buildah.bootstrap(root, _PACKAGES)
        for name, content in _FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        run("chroot", root, "sh", "-ec", _SET_UP)
        for name in ("vmlinuz", "initrd.img"):
            (_FOLDER / name).write_bytes(next(root.glob(f"boot/{name}-*")).read_bytes())
        run("mkfs.ext4", "-q", "-d", root, _FOLDER / "disk", "12G")


@contextlib.contextmanager
def running(user: str) -> Iterator[str]:
    """Gives the address of that user's podman. The guest reaches no network or file of ours, and keeps nothing."""
    host.install_debian_packages(["e2fsprogs", "qemu-system-x86"])
    host.provide(_FOLDER, _PACKAGES, _make_disk)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # With fixed addresses, the emulator can reuse the code that it translated for an earlier process.
    options = "root=/dev/vda rw console=ttyS0 panic=-1 norandmaps mitigations=off apparmor=0 init_on_alloc=0"
    machine = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", str(MEMORY_MIB), "-no-reboot"),
        *(
            "-nodefaults",
            "-display",
            "none",
            "-serial",
            "stdio",
            "-snapshot",
            "-drive",
            f"file={_FOLDER}/disk,format=raw,if=virtio",
        ),
        *("-kernel", f"{_FOLDER}/vmlinuz", "-initrd", f"{_FOLDER}/initrd.img", "-append", options),
        *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:{_PORTS[user]}"),
    ]
    with host.running(machine, _FOLDER / "console.log"):
        address = f"tcp://127.0.0.1:{port}"
        ask = ("timeout", "20", "podman", f"--url={address}", "info")
        wait_until(lambda: succeeds(*ask), 600, f"The guest did not start; see {_FOLDER}/console.log.")
        yield address
