"""A judge Job: gives each attempt of a batch its verdict."""

import contextlib
import functools
import sys

from evalop.access.client import GatewayClient, GatewayRefusal, GatewayUnreachable
from evalop.access.protocol import JUDGE_ROLE, POSTPONED_EXIT_CODE
from evalop.jobs.context import JobContext
from evalop.jobs.judging import judge_each, judge_safely
from evalop.jobs.lifetime import end_now
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json
from evalop.plugins.panel import JudgeModel
from evalop.plugins.registry import find_benchmark
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.run import FrozenCase, Snapshot
from evalop.records.spending import Spend
from evalop.records.trace import Trace, TraceChunk
from evalop.records.verdict import Verdict
from evalop.store import layout


def _read_trace(gateway: GatewayClient, attempt: AttemptId) -> Trace:
    record = gateway.read(layout.closing_record(attempt), AttemptRecord)
    chunks = (
        gateway.read(layout.chunk(attempt, number), TraceChunk, record.trace_run) for number in range(record.chunks)
    )
    return Trace([event for chunk in chunks for event in chunk.events], record.ending)


def _ask(context: JobContext, judge: str, attempt: AttemptId, request: Json) -> tuple[bytes, Spend]:
    """Our own outage or postponement is no vote. The Job ends, and the operator has the trace judged again."""
    try:
        with contextlib.closing(context.connect()) as gateway:
            body, receipt = gateway.ask_model(JUDGE_ROLE + judge, attempt, request)
    except ModelFailure as failure:
        if failure.fault is not Fault.POSTPONED:
            raise
        print(failure, file=sys.stderr)
        raise SystemExit(POSTPONED_EXIT_CODE) from failure
    except (GatewayRefusal, GatewayUnreachable) as error:
        raise SystemExit(str(error)) from error
    return body, receipt.spend


def judge(context: JobContext) -> None:
    grant = context.grant
    with contextlib.closing(context.connect()) as gateway:
        snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    spec, agents = snapshot.spec, {attempt.agent for attempt in grant.attempts}
    benchmarks = {agent: find_benchmark(spec.benchmark.name, spec.options_for(agent)) for agent in agents}

    def give_verdict(attempt: AttemptId) -> None:
        key = layout.verdict(grant.judging_key, attempt)
        panel = [
            JudgeModel(
                each, snapshot.endpoints[each.model.endpoint], functools.partial(_ask, context, each.name, attempt)
            )
            for each in snapshot.spec.judges
        ]
        with contextlib.closing(context.connect()) as gateway:
            if not gateway.exists(key):
                case = gateway.read(layout.case(attempt.case), FrozenCase).case
                judgement = judge_safely(benchmarks[attempt.agent], case, _read_trace(gateway, attempt), panel)
                gateway.write(key, Verdict(attempt=attempt, judgement=judgement))

    list(judge_each(give_verdict, grant.attempts, waits_on_models=bool(snapshot.spec.judges)))


if __name__ == "__main__":
    judge(JobContext.from_environment())
    end_now(0)
