"""Takes one run from its manifest to its summary, as the operator would."""

import asyncio
import contextlib
import dataclasses
import logging
import math
import os
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec
from evalop.api.source import Source
from evalop.api.status import RunStatus
from evalop.api.units import seconds
from evalop.control.launcher import Blocked, Rejected
from evalop.control.reconciler import Reconciler, RunState
from evalop.control.snapshots import take_snapshot
from evalop.control.status import describe
from evalop.errors import InputError, StoreError, Unfinished
from evalop.inputs.manifests import UNNAMED_DATASET, RunManifest
from evalop.local.case_images import CaseImages
from evalop.local.containers import remove_containers
from evalop.local.engine import Engine
from evalop.local.gateway import LocalGateway, local_gateway
from evalop.local.images import Images, own_images
from evalop.local.keys import LocalAccounts, without_keys
from evalop.local.launcher import JobConnection, LocalLauncher
from evalop.local.resuming import differences, latest_run, sole_use, was_broken_off
from evalop.local.site import LocalSite
from evalop.models import readiness
from evalop.plugins.registry import find_benchmark
from evalop.records.ids import RunId
from evalop.records.run import Provisions, Snapshot
from evalop.records.summary import Summary
from evalop.store import layout
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

_IDLE_SECONDS = 1
_GOES_ON = "The same command then goes on from here."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    results: Path
    cases: Path | None
    is_fresh: bool
    engine: str | None
    base_image: str
    allowed_hosts: Sequence[str] = ()


def _why_stuck(state: RunState, spec: RunSpec) -> str | None:
    """For a round in which nothing ran and nothing could be started."""
    if (
        state.live
        or state.is_finished
        or (state.progress and state.progress.unjudged and not state.holds.is_judging_held)
    ):
        return None
    obstacle = state.holds.budget or state.holds.endpoint
    return obstacle.message if obstacle else "spec.suspend is true." if spec.suspend else None


class LocalRun:
    def __init__(
        self,
        wanted: RunManifest,
        endpoints: Mapping[str, ModelEndpointSpec],
        settings: Settings,
        later_runs: Sequence[RunManifest] = (),
    ) -> None:
        benchmark = wanted.spec.benchmark
        if settings.cases:
            source = Source(dataset=(benchmark.source and benchmark.source.dataset) or UNNAMED_DATASET)
            benchmark = benchmark.model_copy(update={"source": source})
        self._spec = wanted.spec.model_copy(update={"benchmark": benchmark})
        self._wanted = wanted
        self._later_runs = later_runs
        self._settings = settings
        self._store = FolderStore(settings.results)
        self._site = LocalSite(
            self._store,
            dataclasses.replace(wanted, spec=self._spec),
            endpoints,
            settings.cases,
            settings.results,
            CaseImages(self._find_images, None),
        )
        self._accounts = LocalAccounts(endpoints, os.environ)
        self._woken = asyncio.Event()
        self._taken: Snapshot | None = None
        self.id: RunId | None = None
        """Set once the store has the run."""
        self.status: RunStatus | None = None

    def cancel(self) -> None:
        """As `spec.cancel` does: the run ends for good, with a partial summary."""
        self._spec = self._spec.model_copy(update={"cancel": True})

    async def carry_out(self) -> None:
        """Raises InputError or Unfinished. Cancelling its task stops the run in a way that can be resumed."""
        try:
            await self._carry_out()
        except (StoreError, ExceptionGroup) as error:
            if not self._store.write_fault:
                raise
            raise Unfinished(f"{self._store.write_fault}\nMake room there, or allow writing. {_GOES_ON}") from error

    async def _carry_out(self) -> None:
        images, wanted = await self._images(), self._wanted
        with sole_use(self._settings.results, wanted.namespace, wanted.name) as owner:
            snapshot = self._taken = self._taken or await self._snapshot()
            if await (store := RunStore(self._store, snapshot.run)).exists(layout.SUMMARY):
                self.id = snapshot.run
                return
            if images:
                await remove_containers(images.engine, owner)
            offered = Provisions(allowed_hosts=list(self._settings.allowed_hosts), own_images=own_images())
            async with local_gateway(self._store, self._accounts, offered) as gateway:
                await self._check_endpoints(snapshot, gateway)
                connection = JobConnection(gateway.port, gateway.signing_key, without_keys(os.environ))
                launcher = LocalLauncher(snapshot.run, connection, images, owner, self._woken.set)
                try:
                    await self._drive(store, snapshot, launcher, gateway)
                finally:
                    await launcher.close()

    async def _images(self) -> Images | None:
        benchmark = find_benchmark(self._spec.benchmark.name, self._spec.benchmark.options)
        if self._spec.traces_from or not benchmark.needs_sandbox:
            return None
        return await self._find_images()

    async def _find_images(self) -> Images:
        return Images(await Engine.find(self._settings.engine), self._settings.base_image, log.info)

    async def _snapshot(self) -> Snapshot:
        run = RunId(self._wanted.namespace, self._wanted.name, str(uuid.uuid4()))
        try:
            new = await take_snapshot(self._site, run, self._spec)
        except (Blocked, Rejected) as error:
            raise InputError(str(error)) from error
        if self._settings.is_fresh or not (earlier := await latest_run(self._store, run.namespace, run.name)):
            return new
        old, changed = earlier.snapshot, differences(earlier.snapshot, new)
        if earlier.has_ended and (changed or not await was_broken_off(self._store, old.started_at, self._later_runs)):
            return new
        if (ended := await RunStore(self._store, old.run).read(layout.SUMMARY, Summary)) and not ended.is_complete:
            return new
        if changed:
            log.info(
                f"The unfinished run {old.run.reference} differs in {', '.join(changed)}, so a new one starts. "
                "To keep its finished trials, name it in spec.resumeFrom."
            )
            return new
        log.info(
            f"{'Keeping' if earlier.has_ended else 'Going on with'} {old.run.reference}. To start over, pass --fresh."
        )
        return old

    async def _check_endpoints(self, snapshot: Snapshot, gateway: LocalGateway) -> None:
        """Only a missing key is certain to fail. A server may still be starting."""
        keys = {name: await self._accounts.key_for("", name, each) for name, each in snapshot.endpoints.items()}
        filled = {name: await self._accounts.with_headers("", name, each) for name, each in snapshot.endpoints.items()}
        for name, endpoint in filled.items():
            if not (found := await readiness.check(gateway.providers, endpoint, keys[name])).is_ready:
                log.warning("ModelEndpoint %s: %s", name, found.message)

    async def _drive(self, store: RunStore, snapshot: Snapshot, launcher: LocalLauncher, gateway: LocalGateway) -> None:
        async def taken(_: RunSpec) -> Snapshot:
            return snapshot

        reconciler = Reconciler(store, launcher, taken)
        state, is_set_up = reconciler.state, False
        overdue_at = time.monotonic() + (seconds(self._spec.deadline) if self._spec.deadline else math.inf)
        while not state.is_finished:
            self._woken.clear()
            if launcher.outage:
                raise Unfinished(f"{launcher.outage}\n{_GOES_ON}")
            if self._store.write_fault:
                raise self._store.write_fault
            spec, models = self._spec, gateway.dispatcher.report([snapshot.run.uid])
            has_acted = await reconciler.reconcile(spec, is_overdue=time.monotonic() > overdue_at, models=models)
            self.id = snapshot.run
            if state.progress and not is_set_up:
                await reconciler.close_strays(state.progress)
                if state.progress.unfinished_count or state.progress.unjudged:
                    await launcher.provide_images(snapshot, state.progress.plan)
                is_set_up = True
            self.status = describe(state, spec, None, self.status, 1, store.url, time.time())
            if not has_acted:
                if reason := _why_stuck(state, spec):
                    raise Unfinished(f"{reason}\n{_GOES_ON}")
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), _IDLE_SECONDS)
