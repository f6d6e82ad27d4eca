"""`evalop validate`, for a plug-in's own command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evalop.cli.display.progress import ProgressDisplay
from evalop.cli.signals import stoppable
from evalop.client import CaseReport, Client
from evalop.client.validation import validate_cases
from evalop.inputs.manifests import Manifests
from evalop.plugins.benchmark import Benchmark


@dataclass(frozen=True)
class Validator:
    """Does what `evalop validate` does, and shows its progress."""

    is_local: bool
    results: Path
    """Where local runs are stored."""
    namespace: str | None = None
    context: str | None = None
    system_namespace: str | None = None
    engine: str | None = None
    base_image: str | None = None
    registry: str | None = None
    allowed_hosts: Sequence[str] | None = None

    def client(self) -> Client:
        if self.is_local:
            return Client.local(
                self.results, engine=self.engine, base_image=self.base_image, allowed_hosts=self.allowed_hosts
            )
        return Client(
            self.namespace,
            context=self.context,
            system_namespace=self.system_namespace,
            registry=self.registry,
            engine=self.engine,
            base_image=self.base_image,
        )

    def require_sandboxes(self) -> None:
        """Fails as `validate` would for want of an engine or a cluster, before other work is paid for."""
        with self.client() as client:
            client.check()

    def validate(
        self, name: str, benchmark: Benchmark, path: Path | None, like: Manifests | None = None
    ) -> list[CaseReport]:
        """`like` has the run whose judges and sandbox to use."""
        with self.client() as client, stoppable(None, is_local=self.is_local), ProgressDisplay() as display:
            return validate_cases(client._submit, name, benchmark, path, like, display.show)
