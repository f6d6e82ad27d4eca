"""A throwaway cluster with evalop on it. It has a kubeconfig of its own and never reads or writes yours."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Protocol

import typer

from devcluster import buildah, engines, host
from devcluster.host import REPOSITORY, SetupError, say
from devcluster.images import (
    ALL_IMAGES,
    CHART_IMAGES,
    DEMO_IMAGES,
    EVALOP_IMAGE,
    PLUG_IN_IMAGE,
    SANDBOX_IMAGES,
    SKILLS_IMAGE,
    Image,
    harness_image,
    released_images,
)
from devcluster.kind import KindCluster
from devcluster.namespaces import NamespaceCluster
from evalop import __version__

app = typer.Typer(help=__doc__, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_TAKES_A_COMMAND = {"allow_interspersed_args": False}


class Cluster(Protocol):
    provider: str

    def up(self) -> None: ...

    def down(self) -> None: ...

    def build(self, image: Image) -> None: ...

    def load(self, image: Image) -> None: ...

    def push(self, images: Sequence[Image], destination: str) -> None:
        """One image in several architectures, under one name."""

    def crash_api_server(self) -> None: ...

    def limit_controllers(self, rate: int) -> None: ...

    def command_prefix(self) -> list[str]:
        """What to put before a command so that it can reach the API server."""

    def host_address(self) -> str:
        """Where Pods find a server that such a command starts."""


def _cluster() -> Cluster:
    provider = os.environ.get("EVALOP_DEV_PROVIDER") or ("kind" if host.succeeds("docker", "info") else "namespaces")
    if provider not in ("kind", "namespaces"):
        raise SetupError(f"EVALOP_DEV_PROVIDER is {provider!r}; set it to kind or namespaces.")
    if provider == "namespaces" and os.geteuid() != 0:
        say("Without a Docker engine the cluster needs root; asking sudo")
        ours = ("EVALOP_", "PYTHONPATH", "REGISTRY_AUTH_FILE")
        kept = [f"{name}={value}" for name, value in os.environ.items() if name.startswith(ours)]
        kept += ["EVALOP_DEV_PROVIDER=namespaces", "PYTHONDONTWRITEBYTECODE=1"]
        os.execvp("sudo", ["sudo", "-H", "env", *kept, sys.executable, "-m", "devcluster", *sys.argv[1:]])
    for name in [name for name in os.environ if name.startswith("HELM_KUBE")]:
        del os.environ[name]
    os.environ.update(KUBECONFIG=str(host.KUBECONFIG), KUBECACHEDIR=str(host.STATE / "kubectl-cache"))
    host.use_conda_packages("clients", [f"kubernetes-client={host.KUBERNETES_VERSION}", "kubernetes-helm=4.2.0"])
    host.add_to_path(Path(sys.executable).parent)
    return KindCluster() if provider == "kind" else NamespaceCluster()


def _use_test_servers() -> None:
    """Debian's, since conda-forge's Prometheus has no promtool. Elsewhere the tests take them from the PATH."""
    if shutil.which("apt-get"):
        host.unpack_debian_packages(host.HOME / "programs/servers", ["docker-registry", "prometheus"])


def _engine_settings(cluster: Cluster) -> dict[str, str]:
    return {"EVALOP_ENGINE": "docker"} if cluster.provider == "kind" else buildah.podman_settings()


def _run(cluster: Cluster, *command: str | Path) -> int:
    environment = {
        **os.environ,
        "EVALOP_DEV_HOST_ADDRESS": cluster.host_address(),
        "EVALOP_DEV_PROVIDER": cluster.provider,
        **_engine_settings(cluster),
    }
    return subprocess.run([*cluster.command_prefix(), *command], env=environment).returncode


def _install(cluster: Cluster) -> None:
    say("Installing the chart")
    chart = REPOSITORY / "charts" / "evalop"
    release = ("evalop", chart, "--namespace=evalop-system", "--create-namespace", "--wait", "--timeout=3m")
    host.run(*cluster.command_prefix(), "helm", "upgrade", "--install", *release)


def _start(cluster: Cluster, images: Sequence[Image]) -> None:
    for image in images:
        cluster.build(image)
    cluster.up()
    say("Loading the images")
    for image in images:
        cluster.load(image)
    _install(cluster)


@app.command()
def up() -> None:
    """Start a fresh cluster with every image and the chart, in place of any earlier one."""
    _start(_cluster(), ALL_IMAGES)


@app.command()
def down() -> None:
    """Delete the cluster and all that it stored."""
    _cluster().down()


@app.command()
def build() -> None:
    """Build every image."""
    cluster = _cluster()
    for image in ALL_IMAGES:
        cluster.build(image)


@app.command()
def push(registry: str, tag: str = "", architectures: str = "amd64,arm64") -> None:
    """Build the chart's images, and push them to a registry that you have logged in to."""
    registry = registry.rstrip("/")
    if not re.fullmatch(r"[-\w.]+(:[0-9]+)?(/[-a-z0-9_.]+)*", registry):
        raise SetupError("Name the registry, with no scheme: make push REGISTRY=registry.lab.example/evalop")
    if not set(wanted := architectures.split(",")) <= {"amd64", "arm64"}:
        raise SetupError("ARCHITECTURES must be amd64, arm64, or amd64,arm64.")
    cluster = _cluster()
    for image in CHART_IMAGES:
        say(f"Pushing {(destination := f'{registry}/{image.repository}:{tag or __version__}')}")
        cluster.push(list(map(image.on, wanted)), destination)
    say(f"Install with --set images.registry={registry}" + f" --set-string images.tag={tag}" * bool(tag))


@app.command()
def update() -> None:
    """Bring the running cluster up to date with the source, the CRDs and the chart."""
    cluster = _cluster()
    for image in (EVALOP_IMAGE, SKILLS_IMAGE, PLUG_IN_IMAGE):
        cluster.build(image)
        cluster.load(image)
    kubectl = (*cluster.command_prefix(), "kubectl", "--namespace=evalop-system")
    host.run(*kubectl, "delete", "pods", "--wait=false", "--selector=app.kubernetes.io/component in (operator,gateway)")
    _install(cluster)


@app.command()
def load_harness(name: str) -> None:
    """Build one of examples/harnesses, and load it into the running cluster."""
    cluster = _cluster()
    cluster.build(harness_image(name))
    cluster.load(harness_image(name))


@app.command()
def load_release() -> None:
    """Build the last release's images, and load them into the running cluster."""
    cluster = _cluster()
    for image in released_images():
        cluster.build(image)
        cluster.load(image)


@app.command()
def crash_api_server() -> None:
    """Kill the API server, which then starts again."""
    _cluster().crash_api_server()


@app.command()
def limit_controllers(rate: int) -> None:
    """Restart the controller manager with this limit on each controller's requests a second. The stock one is 20."""
    _cluster().limit_controllers(rate)


@app.command(context_settings=_TAKES_A_COMMAND)
def run(command: list[str]) -> None:
    """Run a command, such as kubectl, helm, evalop or bash, against the cluster."""
    _use_test_servers()
    raise typer.Exit(_run(_cluster(), *command))


@app.command(context_settings=_TAKES_A_COMMAND)
def after_demo(
    command: list[str],
    harness: Annotated[list[str] | None, typer.Option(help="Also load this one.")] = None,
    release: Annotated[bool, typer.Option(help="Also load the last release's images.")] = False,
) -> None:
    """Give the demo's cluster the other images, run a command against it, and delete it."""
    cluster = _cluster()
    try:
        _use_test_servers()
        for image in (each for each in (*ALL_IMAGES, *map(harness_image, harness or [])) if each not in DEMO_IMAGES):
            cluster.build(image)
            cluster.load(image)
        if release:
            load_release()
        raise typer.Exit(_run(cluster, *command))
    finally:
        cluster.down()


@app.command(context_settings=_TAKES_A_COMMAND)
def with_engine(
    command: list[str], engine: Annotated[str | None, typer.Option(help=f"One of {', '.join(engines.ENGINES)}.")] = None
) -> None:
    """Run a command with no cluster, but with a container engine that has the tests' images."""
    cluster = _cluster()
    for image in SANDBOX_IMAGES:
        cluster.build(image)
    if engine and cluster.provider != "namespaces":
        raise SetupError("The other engines need a Debian machine with no Docker engine of its own.")
    if engine:
        raise typer.Exit(engines.run_with(engine, command))
    raise typer.Exit(subprocess.run(command, env={**os.environ, **_engine_settings(cluster)}).returncode)


@app.command(context_settings=_TAKES_A_COMMAND)
def with_minio(command: list[str]) -> None:
    """Run a command with no cluster, and with MinIO on its PATH."""
    host.use_conda_packages("minio", ["minio-server=2025.01.20.14.49.07"])
    raise typer.Exit(subprocess.run(command).returncode)


@app.command(context_settings=_TAKES_A_COMMAND)
def with_browser(command: list[str]) -> None:
    """Run a command with no cluster, once Chromium is installed."""
    if not shutil.which("chromium"):
        host.install_debian_packages(["chromium", "fonts-dejavu-core"])
    raise typer.Exit(subprocess.run(command).returncode)


@app.command()
def demo() -> None:
    """Start a fresh cluster and run examples/quickstart.yaml on it."""
    cluster = _cluster()
    _start(cluster, DEMO_IMAGES)
    say("kubectl apply -f examples/quickstart.yaml")
    host.run(*cluster.command_prefix(), "kubectl", "apply", "-f", REPOSITORY / "examples/quickstart.yaml")
    raise typer.Exit(_run(cluster, sys.executable, "-m", "devcluster.follow", "quickstart"))


try:
    app(prog_name="hack/cluster")
except SetupError as error:
    sys.exit(str(error))
