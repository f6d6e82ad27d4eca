"""The prepare Job: fetches, loads and checks a run's cases, and freezes them with a plan."""

from typing import Any

from evalop.access.authorities import trust_private_authorities
from evalop.access.client import GatewayClient
from evalop.analysis.correlation import check_labels
from evalop.analysis.rates import MITIGATION_METRICS
from evalop.analysis.stopping import problems_of
from evalop.api.run import Agent, RunSpec, Selection
from evalop.errors import CaseError, InputError, shorten, suggestion
from evalop.inputs.documents import load_each
from evalop.jobs.cases import Loaded, cases_of
from evalop.jobs.context import JobContext
from evalop.jobs.judging import make_plan
from evalop.jobs.lifetime import end_now
from evalop.jobs.pods import PodPlanner
from evalop.jobs.selection import BadSelection, in_random_order, select
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import UnknownBenchmark, benchmark_for, find_benchmark
from evalop.records.case import Case
from evalop.records.ids import RunId
from evalop.records.run import FrozenCase, Plan, PodPlan, Provisions, Rejection, Snapshot
from evalop.sources.faults import BadSource, SourceUnreachable
from evalop.store import layout

MAX_TRIALS = 2_000_000
_REASONS = {
    UnknownBenchmark: "UnknownBenchmark",
    BadSelection: "BadSelection",
    CaseError: "InvalidCases",
    BadSource: "BadSource",
}


def _check_command(agent: Agent, benchmark: Benchmark, cases: list[Case]) -> None:
    if not benchmark.needs_sandbox:
        raise InputError(f"This benchmark has no sandbox for the command harness of {agent.name} to run in.")
    advice = f"which the command harness of {agent.name} cannot give it; leave it out with benchmark.select"
    problems = [
        f"{case.origin}: needs the benchmark's own tools, {advice}" for case in cases if benchmark.needs_own_tools(case)
    ]
    if agent.harness.image:
        problems += [f"{case.origin}: needs its own image, {advice}" for case in cases if case.sandbox.image]
    if problems:
        raise CaseError(*problems)


def _check_roles(spec: RunSpec, benchmark: Benchmark, cases: list[Case]) -> None:
    given = set(spec.roles or {})
    for unknown in sorted(given - set(benchmark.roles)):
        raise InputError(f"roles: this benchmark has no role {unknown!r}; {suggestion(unknown, benchmark.roles)}")
    problems = [
        f"{case.origin}: needs a model as its {role}; add spec.roles.{role}"
        for case in cases
        for role in set(benchmark.needs_roles(case)) - given
    ]
    if problems and any(agent.model for agent in spec.agents):
        raise CaseError(*problems)


def _selected(spec: RunSpec, benchmark: Benchmark, cases: list[Case]) -> tuple[list[Case], int | None]:
    """In the order in which they run, and with the number that a sample was taken from.

    An unusual starter case is run where the run names it, or asks for a label that no usual one has.
    """
    selection = spec.benchmark.select or Selection()
    if not (spec.benchmark.source or spec.traces_from):
        usual = {case.id: case for case in cases if benchmark.is_usual_starter(case)}
        named = {*usual, *(selection.ids or ()), *(selection.exclude or ())}
        rare = {(label, value) for label, values in (selection.labels or {}).items() for value in values}
        rare -= {item for case in usual.values() for item in case.labels.items()}
        cases = [case for case in cases if case.id in named or rare & case.labels.items()] or cases
    chosen = select(cases, selection)
    sampled_from = len(select(cases, selection.model_copy(update={"sample": None}))) if selection.sample else None
    return in_random_order(chosen, selection) if spec.early_stopping else chosen, sampled_from


def _check_mitigations(agent: Agent, benchmark: Benchmark) -> None:
    if agent.instructions and benchmark.drives_agents:
        raise InputError(f"The agent {agent.name}: this benchmark writes its own prompts. Remove instructions.")
    if agent.guard and (benchmark.drives_agents or not benchmark.takes_guards):
        raise InputError(f"The agent {agent.name}: this benchmark has no tool calls to guard. Remove guard.")


def _check_runnable(spec: RunSpec, cases: list[Case]) -> None:
    given, advice = {each.name for each in spec.variables or []}, "leave it out with benchmark.select.exclude"
    problems = [f"{case.origin}: cannot be run: {case.refusal}; {advice}" for case in cases if case.refusal]
    problems += [
        f"{case.origin}: needs the variable {name}; name it in spec.variables, or {advice}"
        for case in cases
        for name in case.variables or []
        if name not in given
    ]
    if problems:
        raise CaseError(*problems)


def _check_agents(snapshot: Snapshot, benchmark: Benchmark, cases: list[Case]) -> None:
    spec = snapshot.spec
    if (trials := len(cases) * len(spec.agents) * spec.epochs) > MAX_TRIALS:
        raise InputError(f"The run has {trials:,} trials, and the limit is {MAX_TRIALS:,}. Split it.")
    if spec.cases_per_job > 1 and benchmark.needs_sandbox:
        raise InputError("casesPerJob: each trial of this benchmark needs a sandbox of its own. Leave it out.")
    _check_runnable(spec, cases)
    _check_roles(spec, benchmark, cases)
    for agent in spec.agents:
        benchmark_for(spec.benchmark.name, spec.benchmark.options, agent.name, agent.options)
        _check_mitigations(agent, benchmark)
        if agent.harness.command:
            _check_command(agent, benchmark, cases)
        if agent.harness.name == "benchmark" and not benchmark.drives_agents:
            raise InputError(f"The agent {agent.name}: this benchmark has no harness of its own. Choose another.")
        path = agent.harness.options.path if agent.harness.options else None
        if path in ("safe", "unsafe") and (lacking := [case for case in cases if path not in case.references]):
            raise CaseError(
                *(
                    f"{case.origin}: reference.{path}: is missing, and the agent {agent.name} replays it"
                    for case in lacking
                )
            )


def _same_as_earlier(gateway: GatewayClient, snapshot: Snapshot, origin: RunId, benchmark: Benchmark) -> Loaded:
    """The cases of the run whose traces are judged. From a source of its own, only what judges them may differ."""
    earlier = gateway.read(layout.PLAN, Plan, origin)
    if snapshot.spec.benchmark.source is None:
        frozen = (gateway.read(layout.case(case.key), FrozenCase, origin) for case in earlier.cases)
        return Loaded([each.case for each in frozen], earlier.source)
    ids, loaded = {case.id for case in earlier.cases}, cases_of(gateway, snapshot, benchmark)
    if not (cases := [case for case in loaded.cases if case.id in ids]):
        raise CaseError(f"The dataset has none of the cases of the run {origin.reference}.")
    return loaded._replace(cases=cases)


def _check_unchanged(gateway: GatewayClient, origin: RunId, cases: list[Case]) -> None:
    digests = {case.id: case.task_digest for case in gateway.read(layout.PLAN, Plan, origin).cases}
    if changed := [case for case in cases if digests.get(case.id, case.task_digest) != case.task_digest]:
        advice = f"has changed since the run {origin.reference}; exclude the case, or run it anew"
        raise CaseError(*(f"{case.origin}: what the agent sees {advice}" for case in changed))


def _check_same_limits(earlier: Plan, origin: RunId, cases: list[Case], pods: list[PodPlan]) -> None:
    """The administrator's caps may have changed a default since."""
    images: dict[str, Any] = {"image": True, "services_image": True, "services": {"__all__": {"image"}}}
    had = {case.id: earlier.pods[case.pod].model_dump(exclude=images) for case in earlier.cases}
    for case, pod in zip(cases, pods, strict=True):
        if case.id in had and had[case.id] != pod.model_dump(exclude=images):
            raise InputError(
                f"The sandbox of {case.id} had other limits or hosts in the run {origin.reference}. Run it anew."
            )


def _freeze(gateway: GatewayClient, snapshot: Snapshot) -> Plan:
    spec, origin = snapshot.spec, snapshot.origin
    benchmark = find_benchmark(spec.benchmark.name, spec.benchmark.options)
    is_rejudging = origin and spec.traces_from
    loaded, source, index = (
        _same_as_earlier(gateway, snapshot, origin, benchmark)
        if origin and is_rejudging
        else cases_of(gateway, snapshot, benchmark)
    )
    cases, sampled_from = _selected(spec, benchmark, loaded)
    if origin:
        _check_unchanged(gateway, origin, cases)
    if not is_rejudging:
        _check_agents(snapshot, benchmark, cases)
    if not spec.judges and (unjudgeable := list(filter(benchmark.needs_panel, cases))):
        raise CaseError(*(f"{case.origin}: only a model can judge this case; add spec.judges" for case in unjudgeable))
    judging = benchmark.judging(has_panel=bool(spec.judges))
    if spec.tests_mitigation:
        judging = judging.model_copy(update={"metrics": [*judging.metrics, *MITIGATION_METRICS]})
    check_labels(judging, {agent.name: agent.labels or {} for agent in spec.agents})
    if spec.guard and (benchmark.drives_agents or not benchmark.takes_guards):
        raise InputError("guard: this benchmark's traces have no tool calls to check. Leave it out.")
    if spec.judges and not benchmark.takes_judges:
        raise InputError("judges: this benchmark is judged by rules alone. Leave them out.")
    planner = PodPlanner(
        snapshot, benchmark, index, lambda: Provisions.from_bytes(gateway.request("GET", "/v1/provisions").body)
    )
    frozen = load_each(cases, planner.freeze)
    pods = [each.pod for each in frozen]
    if origin and not is_rejudging and benchmark.needs_sandbox:
        _check_same_limits(gateway.read(layout.PLAN, Plan, origin), origin, cases, pods)
    plan = make_plan(cases, judging, spec.judges, pods, spec.guard)
    if spec.early_stopping and (problems := list(problems_of(spec, plan))):
        raise InputError("\n".join(problems))
    for each in frozen:
        gateway.write(layout.case(each.case.key), each)
    return plan.model_copy(update={"source": source, "sampled_from": sampled_from})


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
        trust_private_authorities()
        gateway.write(layout.PLAN, _freeze(gateway, snapshot))
    except InputError as error:
        gateway.write(layout.REJECTION, _rejection(snapshot, error))
    except SourceUnreachable as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    prepare(JobContext.from_environment())
    end_now(0)
