"""A one-node cluster made by kind, for a machine where a Docker engine runs."""

import ipaddress
import json
import shutil
from collections.abc import Sequence

from devcluster import host
from devcluster.host import KUBECONFIG, STATE, run
from devcluster.images import Image

_NAME = "evalop-dev"
_CONFIG = {
    "apiVersion": "kind.x-k8s.io/v1alpha4",
    "kind": "Cluster",
    "kubeadmConfigPatches": ["kind: KubeletConfiguration\npodPidsLimit: 4096\n"],
}


class KindCluster:
    provider = "kind"

    def __init__(self) -> None:
        host.use_conda_packages("kind", ["kubernetes-kind=0.31.0"])

    def up(self) -> None:
        self.down()
        host.say("Starting a one-node cluster with kind")
        STATE.mkdir(parents=True)
        options = ("--name", _NAME, "--kubeconfig", KUBECONFIG, "--config", "-", "--wait", "5m")
        run("kind", "create", "cluster", *options, stdin=json.dumps(_CONFIG))

    def down(self) -> None:
        run("kind", "delete", "cluster", "--name", _NAME, "--kubeconfig", KUBECONFIG)
        shutil.rmtree(STATE, ignore_errors=True)

    def build(self, image: Image) -> None:
        host.say(f"Building {image.reference}")
        run("docker", "build", *image.build_arguments())

    def load(self, image: Image) -> None:
        run("kind", "load", "docker-image", "--name", _NAME, image.reference)

    def push(self, images: Sequence[Image], destination: str) -> None:
        parts = {f"{destination}-{image.architecture}": image for image in images}
        for part, image in parts.items():
            self.build(image)
            run("docker", "tag", image.reference, part)
            run("docker", "push", part)
        run("docker", "buildx", "imagetools", "create", "--tag", destination, *parts)

    def crash_api_server(self) -> None:
        stop = "crictl stop --timeout 0 $(crictl ps --quiet --name kube-apiserver)"
        run("docker", "exec", f"{_NAME}-control-plane", "sh", "-c", stop)

    def limit_controllers(self, rate: int) -> None:
        flags = f"\\n    - --kube-api-qps={rate}\\n    - --kube-api-burst={rate * 3 // 2}"
        edits = ("-e", "/--kube-api-/d", "-e", f"s/- kube-controller-manager$/&{flags}/")
        manifest = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
        run("docker", "exec", f"{_NAME}-control-plane", "sed", "-i", *edits, manifest)

    def command_prefix(self) -> list[str]:
        return []

    def host_address(self) -> str:
        gateways = run("docker", "network", "inspect", "kind", "--format", "{{range .IPAM.Config}}{{.Gateway}} {{end}}")
        return next(address for address in gateways.split() if ipaddress.ip_address(address).version == 4)
