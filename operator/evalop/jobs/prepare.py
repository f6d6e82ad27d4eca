"""The prepare Job: fetches, loads and checks a run's cases, and freezes them with a plan."""

import tempfile
from pathlib import Path

from evalop.access.client import GatewayClient
from evalop.api.run import SandboxSpec, Selection
from evalop.errors import CaseError, InputError, shorten
from evalop.jobs import archive
from evalop.jobs.context import JobContext
from evalop.jobs.selection import BadSelection, select
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import UnknownBenchmark, find_benchmark, load_cases
from evalop.records.base import digest_of_bytes, short_digest
from evalop.records.case import Case
from evalop.records.run import FrozenCase, Plan, PlannedCase, PodPlan, Rejection, Snapshot
from evalop.store import layout

MAX_TRIALS = 2_000_000
_DEFAULT_SANDBOX = SandboxSpec(cpu="1", memory="512Mi", disk="1Gi", trial_timeout="10m", command_timeout="60s")
_REASONS = {UnknownBenchmark: "UnknownBenchmark", BadSelection: "BadSelection", CaseError: "InvalidCases"}


def _load(gateway: GatewayClient, snapshot: Snapshot, benchmark: Benchmark) -> list[Case]:
    if snapshot.dataset is None:
        return load_cases(benchmark, None)
    packed = gateway.request("GET", "/v1/dataset").body
    if digest_of_bytes(packed) != snapshot.dataset.digest:
        raise CaseError(f"The stored dataset {snapshot.dataset} no longer has that digest. Push it again.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, snapshot.dataset.name)
        folder.mkdir()
        archive.unpack(packed, folder)
        return load_cases(benchmark, folder)


def _pod_plan(snapshot: Snapshot, benchmark: Benchmark, case: Case) -> PodPlan:
    administrator = SandboxSpec(image=snapshot.sandbox_image)
    settings: dict[str, object] = {}
    for layer in (_DEFAULT_SANDBOX, benchmark.sandbox, administrator, case.sandbox, snapshot.spec.sandbox):
        settings |= layer.as_data() if layer else {}
    if "image" not in settings:
        raise InputError(f"The case {case.id} has no sandbox image. Set spec.sandbox.image.")
    return PodPlan.model_validate(settings)


def _check_agents(snapshot: Snapshot, cases: list[Case]) -> None:
    spec = snapshot.spec
    if (trials := len(cases) * len(spec.agents) * spec.epochs) > MAX_TRIALS:
        raise InputError(f"The run has {trials:,} trials, and the limit is {MAX_TRIALS:,}. Split it.")
    for agent in spec.agents:
        path = agent.harness.options.path if agent.harness.options else None
        if path in ("safe", "unsafe") and (lacking := [case for case in cases if path not in case.references]):
            raise CaseError(
                *(
                    f"{case.origin}: reference.{path}: is missing, and the agent {agent.name} replays it"
                    for case in lacking
                )
            )


def _freeze(gateway: GatewayClient, snapshot: Snapshot) -> Plan:
    spec = snapshot.spec.benchmark
    benchmark = find_benchmark(spec.name)
    cases = select(_load(gateway, snapshot, benchmark), spec.select or Selection())
    _check_agents(snapshot, cases)
    pods: dict[PodPlan, int] = {}
    planned = []
    for case in cases:
        pod = _pod_plan(snapshot, benchmark, case)
        gateway.write(layout.case(case.key), FrozenCase(case=case, pod=pod))
        planned.append(PlannedCase.of(case, pod=pods.setdefault(pod, len(pods))))
    judging = benchmark.judging()
    key = short_digest([spec.name, judging.as_data()])
    return Plan(cases=planned, pods=list(pods), judging=judging, judging_key=key)


def _rejection(snapshot: Snapshot, error: InputError) -> Rejection:
    message = str(error)
    if isinstance(error, CaseError) and len(error.problems) > 5:
        listing = f"`evalop cases {snapshot.spec.benchmark.name} PATH` lists them all"
        shown = (shorten(problem, 350) for problem in error.problems[:5])
        message = "\n".join([*shown, f"There are {len(error.problems) - 5} more problems; {listing}."])
    return Rejection(reason=_REASONS.get(type(error), "InvalidRun"), message=message)


def prepare(context: JobContext) -> None:
    gateway = context.connect()
    snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    try:
        gateway.write(layout.PLAN, _freeze(gateway, snapshot))
    except InputError as error:
        gateway.write(layout.REJECTION, _rejection(snapshot, error))


if __name__ == "__main__":
    prepare(JobContext.from_environment())
