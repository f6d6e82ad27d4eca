"""A judge Job: gives each attempt of a batch its verdict."""

import contextlib
import functools
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from evalop.access.client import GatewayClient, GatewayRefusal, GatewayUnreachable
from evalop.access.protocol import JUDGE_ROLE
from evalop.jobs.context import JobContext
from evalop.jobs.judging import judge_each, judge_safely
from evalop.models.openai_chat import ModelFailure
from evalop.plugins.panel import JudgeModel
from evalop.plugins.registry import find_benchmark
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.run import FrozenCase, Snapshot
from evalop.records.trace import Trace, TraceChunk
from evalop.records.verdict import Verdict
from evalop.store import layout


def _read_trace(gateway: GatewayClient, attempt: AttemptId) -> Trace:
    record = gateway.read(layout.closing_record(attempt), AttemptRecord)
    chunks = (
        gateway.read(layout.chunk(attempt, number), TraceChunk, record.trace_run) for number in range(record.chunks)
    )
    return Trace([event for chunk in chunks for event in chunk.events], record.ending)


def _ask(context: JobContext, judge: str, request: Mapping[str, Any]) -> bytes:
    try:
        with contextlib.closing(context.connect()) as gateway:
            return gateway.ask_model(JUDGE_ROLE + judge, request)[0]
    except GatewayRefusal as refusal:
        if refusal.status in (HTTPStatus.FAILED_DEPENDENCY, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
            raise ModelFailure(str(refusal)) from refusal
        raise SystemExit(str(refusal)) from refusal
    except GatewayUnreachable as error:
        # Our own outage is no vote. The Job fails, and the operator has the trace judged again.
        raise SystemExit(str(error)) from error


def judge(context: JobContext) -> None:
    grant = context.grant
    with contextlib.closing(context.connect()) as gateway:
        snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    benchmark = find_benchmark(snapshot.spec.benchmark.name, snapshot.spec.benchmark.options)
    panel = [
        JudgeModel(each, snapshot.endpoints[each.model.endpoint], functools.partial(_ask, context, each.name))
        for each in snapshot.spec.judges
    ]

    def give_verdict(attempt: AttemptId) -> None:
        key = layout.verdict(grant.judging_key, attempt)
        with contextlib.closing(context.connect()) as gateway:
            if not gateway.exists(key):
                case = gateway.read(layout.case(attempt.case), FrozenCase).case
                judgement = judge_safely(benchmark, case, _read_trace(gateway, attempt), panel)
                gateway.write(key, Verdict(attempt=attempt, judgement=judgement))

    list(judge_each(give_verdict, grant.attempts, waits_on_models=bool(panel)))


if __name__ == "__main__":
    judge(JobContext.from_environment())
