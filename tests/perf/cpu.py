"""Where the machine's CPU time goes while something is measured."""

import contextlib
import os
from collections import Counter
from pathlib import Path

_PROGRAMS = {
    "evalop.gateway": "gateway",
    "evalop.control": "operator",
    "weed": "store",
    "kube-apiserver": "control plane",
    "kube-controller-manager": "control plane",
    "kube-scheduler": "control plane",
    "etcd": "control plane",
    "kubelet": "kubelet and containerd",
    "containerd": "kubelet and containerd",
    "devcluster.node": "DNS and kube-proxy",
    # It inherits each Pod's containerd shim, and so is told what runc and the containers used.
    "tini": "Pods and runc",
}
_TICKS = os.sysconf("SC_CLK_TCK")


def _used():
    parts, parents, ticks = {}, {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (folder / "cmdline").read_text(errors="replace").split("\0")
            stat = (folder / "stat").read_text().rpartition(")")[2].split()
            name = words[2] if words[1:2] == ["-m"] else Path(words[0]).name
            parts[folder.name] = "benchmark" if folder.name == str(os.getpid()) else _PROGRAMS.get(name)
            parents[folder.name], ticks[folder.name] = stat[1], sum(map(int, stat[11:15]))

    def part_of(pid):
        """A parent is told of a child's time only when that ends, so one that still runs is added here."""
        return pid in parts and (parts[pid] or part_of(parents[pid]))

    used = Counter()
    for pid, spent in ticks.items():
        if part := part_of(pid):
            used[part] += spent
    user, nice, system, idle, waiting, *interrupts, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    busy = user + nice + system + sum(interrupts)
    return {**used, "other": busy - used.total(), "idle": idle + waiting, "taken by the hypervisor": stolen}


@contextlib.contextmanager
def cpu_for_each(count):
    """Prints each part's milliseconds of CPU for each of `count`."""
    before = _used()
    yield
    spent = {part: round((ticks - before.get(part, 0)) * 1000 / _TICKS / count, 1) for part, ticks in _used().items()}
    print("      CPU ms for each:", ", ".join(f"{part} {ms:g}" for part, ms in sorted(spent.items())), flush=True)
