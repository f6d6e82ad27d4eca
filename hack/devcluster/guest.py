"""podman on cgroup v2 in an emulated Debian machine, reached from outside as `podman machine` is on a Mac."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from devcluster import buildah, host
from devcluster.host import HOME, run, succeeds, wait_until
from evalop.records.base import short_digest

USER = "tester"
MEMORY_MIB = 3072
_MACHINES = {
    "amd64": ("qemu-system-x86", ["qemu-system-x86_64", "-cpu", "Nehalem"], "ttyS0"),
    "arm64": ("qemu-system-arm", ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a57"], "ttyAMA0"),
}
"""Each one's package, program and console."""
_PORTS = {"root": 2375, USER: 2376}
_PACKAGES = [
    *("systemd-sysv", "udev", "dbus", "dbus-user-session", "libpam-systemd"),
    *("podman", "crun", "uidmap"),
]
# Debian's default storage for a user copies the whole image for each container.
_SERVICE = """[Service]
Delegate=yes
ExecStart=/usr/bin/podman --storage-driver=overlay system service --time=0 tcp://0.0.0.0:{}
"""
_FILES = {
    "etc/systemd/system/engine.service": _SERVICE.format(_PORTS["root"]),
    "etc/systemd/user/engine.service": _SERVICE.format(_PORTS[USER]),
    "etc/systemd/network/wired.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n",
    f"var/lib/systemd/linger/{USER}": "",
}
_SET_UP = f"""
useradd --create-home {USER}
systemctl enable systemd-networkd
# These would race ours to set up the storage.
systemctl mask podman.service podman.socket podman-restart.service podman-auto-update.service
systemctl add-wants multi-user.target engine.service
systemctl --global add-wants default.target engine.service
"""


def _make_disk(folder: Path, architecture: str) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch, "root")
        buildah.bootstrap(root, architecture, [f"linux-image-cloud-{architecture}", *_PACKAGES])
        for name, content in _FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        run("chroot", root, "sh", "-ec", _SET_UP)
        for name in ("vmlinuz", "initrd.img"):
            (folder / name).write_bytes(next(root.glob(f"boot/{name}-*")).read_bytes())
        run("mkfs.ext4", "-q", "-d", root, folder / "disk", "12G")


@contextlib.contextmanager
def running(user: str, architecture: str) -> Iterator[str]:
    """Gives the address of that user's podman. The guest reaches no network or file of ours, and keeps nothing."""
    folder, (package, program, console) = HOME / "guests" / architecture, _MACHINES[architecture]
    host.install_debian_packages(["e2fsprogs", package])
    host.provide(folder, [*_PACKAGES, short_digest([_FILES, _SET_UP])], lambda: _make_disk(folder, architecture))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # With fixed addresses, the emulator can reuse the code that it translated for an earlier process.
    options = f"root=/dev/vda rw console={console} panic=-1 norandmaps mitigations=off apparmor=0 init_on_alloc=0"
    machine = [
        *(*program, "-accel", "tcg", "-smp", "2", "-m", str(MEMORY_MIB), "-no-reboot"),
        *(
            "-nodefaults",
            "-display",
            "none",
            "-serial",
            "stdio",
            "-snapshot",
            "-drive",
            f"file={folder}/disk,format=raw,if=virtio",
        ),
        *("-kernel", f"{folder}/vmlinuz", "-initrd", f"{folder}/initrd.img", "-append", options),
        *("-device", "virtio-net-pci,netdev=wired,romfile="),
        *("-netdev", f"user,id=wired,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:{_PORTS[user]}"),
    ]
    with host.running(machine, folder / "console.log"):
        address = f"tcp://127.0.0.1:{port}"
        ask = ("timeout", "20", "podman", f"--url={address}", "info")
        wait_until(lambda: succeeds(*ask), 600, f"The guest did not start; see {folder}/console.log.")
        yield address
