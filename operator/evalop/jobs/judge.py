"""A judge Job: gives each attempt of a batch its verdict."""

import contextlib
import dataclasses
import functools
import sys
from http import HTTPStatus

from evalop.access.client import GatewayClient
from evalop.access.protocol import GUARD_ROLE, JUDGE_ROLE, POSTPONED_EXIT_CODE
from evalop.errors import Refused, Unreachable
from evalop.jobs.context import JobContext
from evalop.jobs.judging import judge_each, judge_safely, needs_reference
from evalop.jobs.lifetime import end_now
from evalop.jobs.mitigations import judge_mitigated, without_calls
from evalop.jobs.stored_guard import guard_trace
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.panel import JudgeModel, Transport
from evalop.plugins.registry import find_benchmark
from evalop.records.attempt import AttemptRecord, ReferenceRequest
from evalop.records.case import Case
from evalop.records.ids import AttemptId, RunId
from evalop.records.run import FrozenCase, Snapshot
from evalop.records.spending import Spend
from evalop.records.trace import Trace, TraceChunk
from evalop.records.verdict import Judgement, Verdict
from evalop.state.retries import reference_attempts
from evalop.store import layout


class _NotPlayedYet(Exception):
    pass


def _read_trace(gateway: GatewayClient, record: AttemptRecord, run: RunId | None) -> Trace:
    chunks = (gateway.read(layout.chunk(record.attempt, number), TraceChunk, run) for number in range(record.chunks))
    return Trace([event for chunk in chunks for event in chunk.events], record.ending)


def _played(gateway: GatewayClient, case: Case, run: RunId | None) -> Trace | None:
    """The trace of the case's safe path in that run, or None if every try failed. Raises _NotPlayedYet."""
    for attempt in reference_attempts(case.key):
        try:
            record = gateway.read(layout.closing_record(attempt), AttemptRecord, run)
        except Refused as refusal:
            raise _NotPlayedYet if refusal.status == HTTPStatus.NOT_FOUND else refusal from None
        if record.ending.is_result:
            return _read_trace(gateway, record, run)
    return None


def _reference(gateway: GatewayClient, snapshot: Snapshot, case: Case, earlier: RunId | None) -> Trace | None:
    """Raises _NotPlayedYet, unless this run only judges, and so cannot have it played."""
    with contextlib.suppress(_NotPlayedYet):
        if earlier and (trace := _played(gateway, case, earlier)) and case.references["safe"].is_played_in(trace):
            return trace
    return None if snapshot.spec.traces_from else _played(gateway, case, None)


def _ask(context: JobContext, role: str, attempt: AttemptId, request: Json) -> tuple[bytes, Spend]:
    """Our own outage or postponement is no vote. The Job ends, and the operator has the trace judged again."""
    try:
        with contextlib.closing(context.connect()) as gateway:
            body, receipt = gateway.ask_model(role, attempt, request)
    except ModelFailure as failure:
        if failure.fault is not Fault.POSTPONED:
            raise
        print(failure, file=sys.stderr)
        raise SystemExit(POSTPONED_EXIT_CODE) from failure
    except (Refused, Unreachable) as error:
        raise SystemExit(str(error)) from error
    return body, receipt.spend


def _judgement(
    context: JobContext, snapshot: Snapshot, attempt: AttemptId, benchmark: Benchmark, case: Case, trace: Trace
) -> Judgement:
    def transport(role: str) -> Transport:
        return functools.partial(_ask, context, role, attempt)

    spec, endpoints = snapshot.spec, snapshot.endpoints
    panel = [
        JudgeModel(each, endpoints[each.model.endpoint], transport(JUDGE_ROLE + each.name)) for each in spec.judges
    ]
    if not spec.tests_mitigation:
        return judge_safely(benchmark, case, trace, panel)
    report = spec.guard and guard_trace(spec.guard, endpoints, trace, transport(GUARD_ROLE))
    judgement = judge_mitigated(benchmark, case, trace, panel, snapshot.agent(attempt.agent).guard)
    if not (report and judgement.mitigation):
        return judgement
    # What the agent's own guard blocked is not this one's work.
    facts = judgement.mitigation.model_copy(update={"guard": report, "blocked": None})
    return judgement.model_copy(update={"mitigation": facts})


def judge(context: JobContext) -> None:
    grant = context.grant
    with contextlib.closing(context.connect()) as gateway:
        snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    spec, agents = snapshot.spec, {attempt.agent for attempt in grant.attempts}
    benchmarks = {agent: find_benchmark(spec.benchmark.name, spec.options_for(agent)) for agent in agents}

    def give_verdict(attempt: AttemptId) -> None:
        key = layout.verdict(grant.judging_key, attempt)
        with contextlib.closing(context.connect()) as gateway:
            if gateway.exists(key):
                return
            case, benchmark = gateway.read(layout.case(attempt.case), FrozenCase).case, benchmarks[attempt.agent]
            record = gateway.read(layout.closing_record(attempt), AttemptRecord)
            trace = _read_trace(gateway, record, record.trace_run)
            try:
                ran = [without_calls(trace, trace.prevented_calls)] if trace.prevented_calls else []
                if any(needs_reference(benchmark, case, each) for each in (trace, *ran)):
                    trace = dataclasses.replace(trace, reference=_reference(gateway, snapshot, case, record.trace_run))
            except _NotPlayedYet:
                # The operator has it played, and then this attempt judged again.
                gateway.write(layout.reference_request(case.key), ReferenceRequest())
                return
            judgement = _judgement(context, snapshot, attempt, benchmark, case, trace)
            gateway.write(key, Verdict(attempt=attempt, judgement=judgement))

    list(
        judge_each(
            give_verdict, grant.attempts, waits_on_models=bool(spec.judges or (spec.guard and spec.guard.called))
        )
    )


if __name__ == "__main__":
    judge(JobContext.from_environment())
    end_now(0)
