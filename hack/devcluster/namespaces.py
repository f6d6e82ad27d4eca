"""A one-node cluster in Linux namespaces, for a Debian machine with no Docker engine. It needs root."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from devcluster import buildah, cgroups, host, node
from devcluster.host import STATE, SetupError, run, succeeds, wait_until
from devcluster.images import Image

_RECORD = STATE / "node.json"


def _start_time(pid: int) -> str | None:
    """With the pid, this identifies a process even after a reboot or when pids wrap around."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]


def _running_pid() -> int | None:
    if not _RECORD.exists():
        return None
    record = json.loads(_RECORD.read_text())
    return int(record["pid"]) if _start_time(record["pid"]) == record["started"] else None


class NamespaceCluster:
    provider = "namespaces"

    def up(self) -> None:
        host.install_debian_packages(["conntrack", "iproute2", "iptables", "kmod", "libseccomp2", "nftables", "tini"])
        host.unpack_debian_packages(node.DEBIAN_PROGRAMS, ["containerd", "containernetworking-plugins", "etcd-server"])
        host.use_conda_packages("node", [f"kubernetes-server={host.KUBERNETES_VERSION}", "coredns", "runc"])
        for module in ("br_netfilter", "overlay"):
            succeeds("modprobe", module)  # Fails harmlessly where they are built in.
        pause = buildah.pause_archive()
        self.down()
        host.say("Starting a one-node cluster")
        STATE.mkdir(parents=True)
        groups = cgroups.create()
        isolated = ("--mount", "--mount-proc", "--net", "--pid", "--uts", "--fork", "--kill-child")
        with (STATE / "node.log").open("w") as log:
            process = subprocess.Popen(
                ["unshare", *isolated, "tini", "--", sys.executable, "-m", node.__name__, *groups],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        record = {"pid": process.pid, "started": _start_time(process.pid), "cgroups": list(map(str, groups))}
        _RECORD.write_text(json.dumps(record))

        def ready() -> bool:
            if process.poll() is not None:
                raise SetupError(f"The node stopped:\n{(STATE / 'node.log').read_text()}")
            node_is_ready = ("kubectl", "wait", "--for=condition=Ready", "node/evalop-dev", "--timeout=2s")
            return host.KUBECONFIG.exists() and succeeds(*self.command_prefix(), *node_is_ready)

        wait_until(ready, 400, f"The node did not become Ready; its logs are in {STATE / 'logs'}.")
        self._import(pause)

    def down(self) -> None:
        if pid := _running_pid():
            os.kill(pid, signal.SIGKILL)
        if _RECORD.exists():
            groups = list(map(Path, json.loads(_RECORD.read_text())["cgroups"]))
            wait_until(lambda: cgroups.remove(groups), 120, f"Processes remain in the control group {groups[0]}.")
        if STATE.exists():
            shutil.rmtree(STATE)

    def build(self, image: Image) -> None:
        buildah.archive_of(image)

    def load(self, image: Image) -> None:
        self._import(buildah.archive_of(image))

    def push(self, images: Sequence[Image], destination: str) -> None:
        buildah.push(images, destination)

    def _import(self, archive: Path) -> None:
        ctr = (node.DEBIAN_PROGRAMS / "usr/bin/ctr", "--address", node.CONTAINERD_SOCKET, "--namespace", "k8s.io")
        run("nsenter", f"--target={_running_pid()}", "--mount", "--net", *ctr, "images", "import", archive)

    def _restart(self, program: str, changes: dict[str, int]) -> None:
        (unfinished := node.RESTART_REQUEST.with_suffix(".part")).write_text(json.dumps([program, changes]))
        unfinished.rename(node.RESTART_REQUEST)
        wait_until(lambda: not node.RESTART_REQUEST.exists(), 30, "The node did not answer.")

    def crash_api_server(self) -> None:
        self._restart("kube-apiserver", {})

    def limit_controllers(self, rate: int) -> None:
        self._restart("kube-controller-manager", {"kube-api-qps": rate, "kube-api-burst": rate * 3 // 2})

    def command_prefix(self) -> list[str]:
        if (pid := _running_pid()) is None:
            raise SetupError("No cluster is running; start one with `make demo` or `hack/cluster up`.")
        return ["nsenter", f"--target={pid}", "--net"]

    def host_address(self) -> str:
        return node.ADDRESS
