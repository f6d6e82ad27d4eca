"""Adds what a run has found of its mitigations to its summary."""

from collections.abc import Iterable

from evalop.analysis.controls import against_control
from evalop.analysis.guards import guard_results
from evalop.analysis.reviewing import Reviews
from evalop.analysis.tally import Tally
from evalop.api.run import RunSpec
from evalop.records.review import Review
from evalop.records.summary import Summary


def with_mitigations(summary: Summary, tally: Tally, spec: RunSpec, reviews: Iterable[Review] = ()) -> Summary:
    if not spec.tests_mitigation:
        return summary
    control = against_control(tally, spec.control) if spec.control and len(spec.agents) > 1 else None
    guards = guard_results(tally, Reviews(tally, reviews), is_one_guard=spec.guard is not None)
    return summary.model_copy(update={"control": control, "guards": guards or None})
