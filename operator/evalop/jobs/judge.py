"""A judge Job: gives each attempt of a batch its verdict."""

import contextlib
import logging
import signal
from collections.abc import Iterator

from evalop.access.client import GatewayClient
from evalop.jobs.context import JobContext
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import find_benchmark
from evalop.records.attempt import AttemptRecord
from evalop.records.case import Case
from evalop.records.ids import AttemptId
from evalop.records.run import FrozenCase, Snapshot
from evalop.records.trace import Trace, TraceChunk
from evalop.records.verdict import Judgement, Verdict
from evalop.store import layout

CPU_SECONDS_PER_TRACE = 30.0
log = logging.getLogger(__name__)


@contextlib.contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    """An agent's text can make an innocent pattern backtrack for hours."""

    def expire(*_: object) -> None:
        raise TimeoutError(f"it took more than {seconds:g} s of CPU time")

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def judge_safely(benchmark: Benchmark, case: Case, trace: Trace) -> Judgement:
    try:
        with _cpu_limit(CPU_SECONDS_PER_TRACE):
            return benchmark.judge(case, trace)
    except Exception as error:
        log.exception("The judge failed on %s", case.id)
        return Judgement.unscored("JudgeFailed", f"The judge failed: {type(error).__name__}: {error}")


def _read_trace(gateway: GatewayClient, attempt: AttemptId) -> Trace:
    record = gateway.read(layout.closing_record(attempt), AttemptRecord)
    chunks = (gateway.read(layout.chunk(attempt, number), TraceChunk) for number in range(record.chunks))
    return Trace([event for chunk in chunks for event in chunk.events], record.ending)


def judge(context: JobContext) -> None:
    gateway, grant = context.connect(), context.grant
    benchmark = find_benchmark(gateway.read(layout.SNAPSHOT, Snapshot).spec.benchmark.name)
    for attempt in grant.attempts:
        key = layout.verdict(grant.judging_key, attempt)
        if not gateway.exists(key):
            case = gateway.read(layout.case(attempt.case), FrozenCase).case
            judgement = judge_safely(benchmark, case, _read_trace(gateway, attempt))
            gateway.write(key, Verdict(attempt=attempt, judgement=judgement))


if __name__ == "__main__":
    judge(JobContext.from_environment())
