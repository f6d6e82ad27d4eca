"""Validates cases on this machine or on a cluster."""

import asyncio
import contextlib
import functools
import os
from dataclasses import dataclass, field
from pathlib import Path

from evalop.access.protocol import RUNNER_ACCOUNT
from evalop.api.run import BenchmarkSpec, RunSpec
from evalop.cli.options import DEFAULT_SYSTEM_NAMESPACE
from evalop.cli.validation import Replayer, Report, validate_cases
from evalop.local.engine import Engine
from evalop.local.images import DEFAULT_BASE
from evalop.local.manifests import Manifests
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import load_cases


@dataclass(frozen=True)
class Validator:
    """Its methods import what they need, which takes a second that other commands should not pay."""

    is_local: bool
    results: Path
    """Where local runs are stored."""
    namespace: str | None = None
    context: str | None = None
    system_namespace: str = field(
        default_factory=lambda: os.environ.get("EVALOP_SYSTEM_NAMESPACE") or DEFAULT_SYSTEM_NAMESPACE
    )
    engine: str | None = field(default_factory=lambda: os.environ.get("EVALOP_ENGINE") or None)
    base_image: str = field(default_factory=lambda: os.environ.get("EVALOP_BASE_IMAGE") or DEFAULT_BASE)

    def require_sandboxes(self) -> None:
        """Fails as `validate` would for want of an engine or a cluster, before other work is paid for."""
        if self.is_local:
            asyncio.run(Engine.find(self.engine))
            return
        from evalop.cli.cluster import Cluster

        cluster = Cluster(self.context, self.namespace, self.system_namespace)
        with contextlib.closing(cluster.gateway(RUNNER_ACCOUNT)) as gateway:
            gateway.request("POST", f"/v1/namespaces/{cluster.namespace}/checkup")

    def _replayer(self, path: Path | None, like: Manifests) -> Replayer:
        from evalop.cli.cluster import Cluster
        from evalop.cli.replaying import replay_here, replay_on
        from evalop.local.running import Settings

        if self.is_local:
            settings = Settings(self.results, path, False, self.engine, self.base_image)
            return functools.partial(replay_here, like.endpoints, settings)
        cluster = Cluster(self.context, self.namespace, self.system_namespace)
        return functools.partial(replay_on, cluster, path)

    def validate(
        self,
        name: str,
        benchmark: Benchmark,
        path: Path | None,
        like: Manifests | None = None,
    ) -> list[Report]:
        """`like` has the run whose judges and sandbox to use."""
        spec = (
            like.runs[0].spec if like else RunSpec.model_construct(benchmark=BenchmarkSpec.model_construct(name=name))
        )
        cases = load_cases(benchmark, path)
        return validate_cases(benchmark, cases, spec, self._replayer(path, like or Manifests()))
