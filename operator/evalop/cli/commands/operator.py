"""`evalop operator`: runs the operator on this machine, for a cluster that has the chart."""

import base64
import contextlib
import os
import socket
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalop import __version__
from evalop.access.protocol import PORT
from evalop.cli.options import SystemNamespace
from evalop.client.backends.port_forward import PortForward
from evalop.client.client import DEFAULT_SYSTEM_NAMESPACE
from evalop.errors import InputError

if TYPE_CHECKING:
    from evalop.client.backends.kube import Cluster

_STORE_PORT = 8333


def _installed_settings(cluster: "Cluster") -> dict[str, str]:
    """The environment that the chart gives the operator, with its Secrets filled in."""
    deployment = cluster.read_installed("apis/apps/v1", "deployments", "evalop-operator")
    if (version := deployment["metadata"]["labels"].get("app.kubernetes.io/version")) != __version__:
        raise InputError(f"The cluster has evalop {version}, and this is {__version__}. Install the same in both.")

    def value(entry: dict[str, Any]) -> str:
        if source := entry.get("valueFrom", {}).get("secretKeyRef"):
            secret = cluster.read_installed("api/v1", "secrets", source["name"])
            return base64.b64decode(secret["data"][source["key"]]).decode()
        return str(entry.get("value", ""))

    entries = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
    # The cluster's proxy need not be this machine's.
    return {entry["name"]: value(entry) for entry in entries if not entry["name"].endswith("_proxy")}


def operator(
    system_namespace: SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
    metrics_port: Annotated[int, typer.Option(min=0, max=65535, help="For /metrics, on loopback.")] = 9090,
) -> None:
    """Run the operator here, for the kubeconfig's current context. It takes its settings from the installed chart."""
    # These take a second to import, which other commands should not pay.
    from evalop.client.backends.kube import GATEWAY_POD, Cluster
    from evalop.control.kubernetes.installation import OperatorSettings
    from evalop.control.kubernetes.watches import operate
    from evalop.service.settings import run_service

    cluster = Cluster(None, None, system_namespace)
    settings = _installed_settings(cluster)
    with contextlib.ExitStack() as forwards:

        def forwarded(pod: str, port: int) -> str:
            return forwards.enter_context(contextlib.closing(PortForward(lambda: cluster.dial(pod, port)))).url

        settings |= {
            "EVALOP_GATEWAY_HOST": cluster.read_installed("api/v1", "services", "evalop-gateway")["spec"]["clusterIP"],
            "EVALOP_GATEWAY_URL": forwarded(GATEWAY_POD, PORT),
            "EVALOP_IDENTITY": f"{socket.gethostname()}-{os.getpid()}",
            "EVALOP_MONITORING_HOST": "127.0.0.1",
            "EVALOP_MONITORING_PORT": str(metrics_port),
        }
        if settings["EVALOP_STORE_ENDPOINT"] == f"http://evalop-store.{system_namespace}.svc:{_STORE_PORT}":
            settings["EVALOP_STORE_ENDPOINT"] = forwarded("evalop-store-0", _STORE_PORT)
        if "AWS_ACCESS_KEY_ID" in settings:
            os.environ.pop("AWS_SESSION_TOKEN", None)
        os.environ.update(settings)
        run_service(operate, OperatorSettings)
