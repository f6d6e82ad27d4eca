"""`evalop operator`: runs the operator on this machine, for a cluster that has the chart."""

import base64
import contextlib
import os
import select
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalop import __version__
from evalop.access.protocol import PORT
from evalop.cli.options import DEFAULT_SYSTEM_NAMESPACE, SystemNamespace
from evalop.errors import InputError

if TYPE_CHECKING:
    from evalop.cli.cluster import Cluster

_STORE_PORT = 8333


@contextlib.contextmanager
def _forwarded(dial: Callable[[], socket.socket]) -> Iterator[str]:
    """Each connection gets a port-forward of its own, so a Pod that restarts is found again."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(OSError), contextlib.closing(dial()) as far:
                other = {self.request.fileno(): (self.request, far), far.fileno(): (far, self.request)}
                while True:
                    source, target = other[select.select(list(other), [], [])[0][0]]
                    if not (data := source.recv(2**16)):
                        return
                    target.sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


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
    from evalop.cli.cluster import GATEWAY_POD, Cluster
    from evalop.control.kubernetes.installation import OperatorSettings
    from evalop.control.kubernetes.watches import operate
    from evalop.service.settings import run_service

    cluster = Cluster(None, None, system_namespace)
    settings = _installed_settings(cluster)
    with contextlib.ExitStack() as forwards:
        settings |= {
            "EVALOP_GATEWAY_HOST": cluster.read_installed("api/v1", "services", "evalop-gateway")["spec"]["clusterIP"],
            "EVALOP_GATEWAY_URL": forwards.enter_context(_forwarded(lambda: cluster.dial(GATEWAY_POD, PORT))),
            "EVALOP_IDENTITY": f"{socket.gethostname()}-{os.getpid()}",
            "EVALOP_MONITORING_HOST": "127.0.0.1",
            "EVALOP_MONITORING_PORT": str(metrics_port),
        }
        if settings["EVALOP_STORE_ENDPOINT"] == f"http://evalop-store.{system_namespace}.svc:{_STORE_PORT}":
            store = _forwarded(lambda: cluster.dial("evalop-store-0", _STORE_PORT))
            settings["EVALOP_STORE_ENDPOINT"] = forwards.enter_context(store)
        if "AWS_ACCESS_KEY_ID" in settings:
            os.environ.pop("AWS_SESSION_TOKEN", None)
        os.environ.update(settings)
        run_service(operate, OperatorSettings)
