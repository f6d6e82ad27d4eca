"""A control group of the node's own, under cgroup v1 or v2, so that all it starts can be found and removed."""

import contextlib
import ctypes
import os
from pathlib import Path

from devcluster.host import run

_ROOT = Path("/sys/fs/cgroup")
_NAME = "evalop-dev"
_CLONE_NEWCGROUP = 0x02000000


def is_v2() -> bool:
    return (_ROOT / "cgroup.controllers").exists()


def _v1_hierarchies() -> dict[str, str]:
    """This process's group in each hierarchy, by the hierarchy's controllers."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: group for _, controllers, group in rows if controllers}


def _mount_point(controllers: str) -> Path:
    return _ROOT / controllers.removeprefix("name=")


def create() -> list[Path]:
    if is_v2():
        _delegate(_ROOT)
        groups = [_ROOT / _NAME]
    else:
        groups = [_mount_point(name) / own.lstrip("/") / _NAME for name, own in _v1_hierarchies().items()]
    for group in groups:
        group.mkdir(exist_ok=True)
        for setting in ("cpuset.cpus", "cpuset.mems"):
            # A new v1 cpuset is empty, and takes no process until it is filled.
            if not is_v2() and (group / setting).exists():
                (group / setting).write_text((group.parent / setting).read_text())
    return groups


def enter(groups: list[Path]) -> None:
    """Inside the node's mount namespace: joins the groups and makes each the root of its hierarchy."""
    v2, hierarchies = is_v2(), _v1_hierarchies()
    for group in groups:
        (group / "cgroup.procs").write_text("0")
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWCGROUP):
        raise OSError(ctypes.get_errno(), "cannot make a cgroup namespace")
    run("umount", "--recursive", _ROOT)
    run("mount", "-t", "sysfs", "sysfs", "/sys")
    if v2:
        run("mount", "-t", "cgroup2", "cgroup2", _ROOT)
        # A v2 group hands controllers down only while it holds no process itself.
        (_ROOT / "node").mkdir()
        (_ROOT / "node" / "cgroup.procs").write_text("0")
        _delegate(_ROOT)
        return
    run("mount", "-t", "tmpfs", "tmpfs", _ROOT)
    for controllers in hierarchies:
        _mount_point(controllers).mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        run("mount", "-t", "cgroup", "-o", options, "cgroup", _mount_point(controllers))
        for alias in controllers.split(",") if "," in controllers else []:
            (_ROOT / alias).symlink_to(controllers)


def _delegate(group: Path) -> None:
    controllers = (group / "cgroup.controllers").read_text().split()
    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def remove(groups: list[Path]) -> bool:
    """Returns whether all are gone; a group stays until its last process has exited."""
    for group in groups:
        for folder, _, _ in os.walk(group, topdown=False):
            with contextlib.suppress(OSError):
                Path(folder).rmdir()
    return not any(group.exists() for group in groups)
