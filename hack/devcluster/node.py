"""The inside of the namespace cluster: one node's private mounts and network, and its Kubernetes programs.

`namespaces.py` runs this module in fresh namespaces. Nothing started here can reach beyond them.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from devcluster import cgroups
from devcluster.buildah import PAUSE
from devcluster.host import HOME, KUBECONFIG, KUBERNETES_VERSION, STATE, run, succeeds, wait_until

ADDRESS = "10.213.0.1"
DEBIAN_PROGRAMS = HOME / "programs" / "debian"
CONTAINERD_SOCKET = STATE / "containerd.sock"
RESTART_REQUEST = STATE / "restart.json"
"""Names a program to kill and start again, and the flags to change."""
_PODS = "10.213.0.0/16"
_BRIDGE = "pods0"
_PKI = "/etc/kubernetes/pki"
_KUBELET_SYSCTLS = (
    "vm/overcommit_memory",
    "vm/panic_on_oom",
    "kernel/panic",
    "kernel/panic_on_oops",
    "kernel/keys/root_maxkeys",
    "kernel/keys/root_maxbytes",
)


def _make_mounts_private() -> None:
    run("mount", "--make-rshared", "/")
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    for target in map(Path, ("/etc/kubernetes", "/var/lib/kubelet", "/var/lib/cni", "/var/log")):
        source = STATE / "mounts" / target.name
        source.mkdir(parents=True)
        target.mkdir(parents=True, exist_ok=True)
        run("mount", "--bind", source, target)
    # These have no namespace, and the kubelet would change them for the whole machine.
    for setting in (Path("/proc/sys", name) for name in _KUBELET_SYSCTLS):
        if setting.exists():
            stand_in = Path("/run", setting.name)
            stand_in.write_text(setting.read_text())
            run("mount", "--bind", stand_in, setting)


def _make_network() -> None:
    socket.sethostname("evalop-dev")
    steps = (
        "link set lo up",
        f"link add {_BRIDGE} address 02:00:00:00:00:01 up type bridge",
        f"address add {ADDRESS}/16 dev {_BRIDGE}",
        f"route add default dev {_BRIDGE}",
    )
    run("ip", "-batch", "-", stdin="\n".join(steps))
    for setting in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", setting).write_text("1")


def _write(name: str, content: str | dict[str, object]) -> Path:
    path = STATE / "config" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


_started: dict[str, tuple[subprocess.Popen[bytes], dict[str, object]]] = {}


def _start(program: str, flags: dict[str, object]) -> None:
    (STATE / "logs").mkdir(exist_ok=True)
    with (STATE / "logs" / f"{program}.log").open("a") as log:
        arguments = (f"--{name}={value}" for name, value in flags.items())
        _started[program] = subprocess.Popen([program, *arguments], stdout=log, stderr=log), flags


def _start_containerd() -> None:
    addresses = {"type": "host-local", "subnet": _PODS, "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": _BRIDGE, "isGateway": True, "hairpinMode": True, "ipam": addresses}
    network = _write("cni/pods.conflist", {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]})
    config = f"""
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE}"
        disable_apparmor = true
        disable_hugetlb_controller = true
        # Root in a container or a small VM may not lower a process's OOM score.
        restrict_oom_score_adj = true
        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "{DEBIAN_PROGRAMS}/usr/lib/cni"
        conf_dir = "{network.parent}"
    """
    flags = {"config": _write("containerd.toml", config), "root": STATE / "containerd", "address": CONTAINERD_SOCKET}
    _start("containerd", {**flags})


def _start_control_plane() -> None:
    identity = ("--kubernetes-version", KUBERNETES_VERSION, "--apiserver-advertise-address", ADDRESS)
    run("kubeadm", "init", "phase", "certs", "all", *identity)
    run("kubeadm", "init", "phase", "kubeconfig", "all", *identity)
    shutil.copy("/etc/kubernetes/super-admin.conf", KUBECONFIG)
    _start("etcd", {"data-dir": STATE / "etcd", "unsafe-no-fsync": "true"})
    _start(
        "kube-apiserver",
        {
            "advertise-address": ADDRESS,
            "authorization-mode": "Node,RBAC",
            "client-ca-file": f"{_PKI}/ca.crt",
            "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
            "etcd-servers": "http://127.0.0.1:2379",
            "kubelet-client-certificate": f"{_PKI}/apiserver-kubelet-client.crt",
            "kubelet-client-key": f"{_PKI}/apiserver-kubelet-client.key",
            "kubelet-preferred-address-types": "InternalIP",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": f"{_PKI}/sa.pub",
            "service-account-signing-key-file": f"{_PKI}/sa.key",
            "service-cluster-ip-range": "10.96.0.0/16",
            "tls-cert-file": f"{_PKI}/apiserver.crt",
            "tls-private-key-file": f"{_PKI}/apiserver.key",
        },
    )
    wait_until(lambda: succeeds("kubectl", "get", "--raw=/readyz"), 300, "The API server did not start.")
    binding = ("--clusterrole=system:kubelet-api-admin", "--user=kube-apiserver-kubelet-client")
    run("kubectl", "create", "clusterrolebinding", "apiserver-to-kubelet", *binding)
    alone: dict[str, object] = {"kubeconfig": KUBECONFIG, "leader-elect": "false"}
    signing = {"root-ca-file": f"{_PKI}/ca.crt", "service-account-private-key-file": f"{_PKI}/sa.key"}
    _start("kube-controller-manager", {**alone, **signing})
    _start("kube-scheduler", alone)


def _start_node_programs() -> None:
    kubelet: dict[str, object] = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": f"{_PKI}/ca.crt"}},
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "evictionHard": {"nodefs.available": "500Mi", "imagefs.available": "500Mi"},
        "failSwapOn": False,
        # Lets the kubelet carry on where root may not raise its own limits.
        "featureGates": {"KubeletInUserNamespace": True},
        # There is no registry to pull a collected image from.
        "imageGCHighThresholdPercent": 100,
        "maxPods": 250,
        # Only to guard the developer's machine. It is well over the limit that evalop keeps by itself.
        "podPidsLimit": 4096,
        "resolvConf": "",
    }
    config = _write("kubelet.json", kubelet)
    _start("kubelet", {"config": config, "kubeconfig": "/etc/kubernetes/kubelet.conf", "node-ip": ADDRESS})
    # Zero leaves each of the machine's conntrack settings as it is.
    conntrack = {
        f"conntrack-{name}": 0 for name in ("max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait")
    }
    _start("kube-proxy", {"kubeconfig": KUBECONFIG, "proxy-mode": "nftables", "cluster-cidr": _PODS, **conntrack})
    corefile = f". {{\n  kubernetes cluster.local {{\n    kubeconfig {KUBECONFIG}\n  }}\n}}\n"
    _start("coredns", {"conf": _write("Corefile", corefile)})


def _offer_volume() -> None:
    """There is no provisioner, and the bundled store claims one volume."""
    (STATE / "volume").mkdir()
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    spec = {
        "capacity": {"storage": "100Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": str(STATE / "volume")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "local"}, "spec": spec}
    run("kubectl", "create", "-f", "-", stdin=json.dumps(volume))


def main() -> None:
    cgroups.enter(list(map(Path, sys.argv[1:])))
    _make_mounts_private()
    _make_network()
    _start_containerd()
    _start_control_plane()
    _offer_volume()
    _start_node_programs()
    while True:
        time.sleep(0.25)
        if RESTART_REQUEST.exists():
            program, changes = json.loads(RESTART_REQUEST.read_text())
            process, flags = _started[program]
            process.kill()
            process.wait()
            _start(program, flags | changes)
            RESTART_REQUEST.unlink()


if __name__ == "__main__":
    main()
