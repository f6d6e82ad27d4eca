"""Carries out a run for another command, on this machine or on a cluster, and reads back each trial."""

import asyncio
import functools
from collections.abc import Mapping
from pathlib import Path

from evalop.api.base import API_VERSION
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec
from evalop.api.source import Source
from evalop.cli.cluster import Cluster
from evalop.cli.following import ProgressDisplay
from evalop.cli.libraries import ClusterLibrary
from evalop.cli.run import failure_of, raise_failure
from evalop.cli.stopping import carry_out
from evalop.cli.submitting import await_end
from evalop.cli.validation import Played
from evalop.errors import Unfinished
from evalop.jobs.archive import pack
from evalop.local.manifests import WantedRun
from evalop.local.running import LocalRun, Settings
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import RunId, TrialId
from evalop.records.run import Plan, Rejection
from evalop.records.trace import Event, Trace
from evalop.records.verdict import Judgement, Verdict
from evalop.results.attempts import chunks_of
from evalop.store import layout
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

_NAME = "validate"
_KEPT_SECONDS = 3600


def _read_trace(store: RunStore, record: AttemptRecord) -> Trace:
    async def events() -> list[Event]:
        return [event async for chunk in chunks_of(store, record.attempt, record) for event in chunk.events]

    return Trace(asyncio.run(events()), record.ending)


async def _played(store: RunStore) -> dict[TrialId, Played]:
    plan = await store.read(layout.PLAN, Plan)
    assert plan
    verdicts = {
        each.attempt: each.judgement async for each in store.read_all(layout.verdicts(plan.judging_key), Verdict)
    }
    last = {record.attempt.trial: record async for record in store.read_all(layout.ATTEMPTS, AttemptRecord)}
    return {
        trial: Played(
            verdicts[record.attempt]
            if record.ending.is_result
            else Judgement.unscored(record.ending.reason, record.ending.message),
            functools.partial(_read_trace, store, record),
        )
        for trial, record in last.items()
    }


def _raise_unless_judged(failure: Rejection | None) -> None:
    """A run in which nothing could be scored still says why for each case."""
    raise_failure(None if failure and failure.reason == "NothingScored" else failure)


def replay_here(endpoints: Mapping[str, ModelEndpointSpec], settings: Settings, spec: RunSpec) -> dict[TrialId, Played]:
    with ProgressDisplay() as display:
        wanted = WantedRun("default", _NAME, spec, Path(_NAME).with_suffix(".yaml"))
        result = carry_out(LocalRun(wanted, endpoints, settings, display).carry_out())
    _raise_unless_judged(result.failure)
    run = RunId("default", _NAME, result.folder.name)
    return asyncio.run(_played(RunStore(FolderStore(settings.results), run)))


def replay_on(cluster: Cluster, cases: Path | None, spec: RunSpec) -> dict[TrialId, Played]:
    source = Source(dataset=str(cluster.push(_NAME, pack(cases)[0]))) if cases else None
    benchmark = spec.benchmark.model_copy(update={"source": source})
    spec = spec.model_copy(update={"benchmark": benchmark, "ttl_seconds_after_finished": _KEPT_SECONDS})
    body = {"apiVersion": API_VERSION, "kind": "EvaluationRun", "metadata": {"generateName": f"{_NAME}-"}}
    made = cluster.request("POST", cluster.runs, body | {"spec": spec.as_data()}, if_absent="Is evalop installed?")
    run = RunId(cluster.namespace, made["metadata"]["name"], made["metadata"]["uid"])
    try:
        status = await_end(cluster, run)
    except (KeyboardInterrupt, Unfinished):
        cluster.delete_run(run)
        raise
    if status is None:
        raise Unfinished(f"The run {run.name} was deleted before it ended.")
    _raise_unless_judged(failure_of(status))
    return asyncio.run(_played(RunStore(ClusterLibrary(cluster).store, run)))
