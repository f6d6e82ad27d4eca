"""Decides when an agent has run enough cases for its gates, and for a metric's width.

Cases count strictly in the plan's random order. One that ends early waits for all before it, so speed biases nothing.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from evalop.analysis.gates import PASSED, cases_for, check_of, hopeless, shortfalls_of
from evalop.analysis.intervals import ERROR_RATE, wilson
from evalop.analysis.rates import AT_LEAST_ONCE, CORE_METRICS, LOWER_BOUND
from evalop.analysis.rounding import interval_texts
from evalop.analysis.sequential import ConfidenceSequence
from evalop.analysis.tally import Tally
from evalop.api.gates import Gate
from evalop.api.run import RunSpec
from evalop.api.status import EarlyStop, GateCheck, Metric, Results
from evalop.errors import suggestion
from evalop.records.ids import TrialId
from evalop.records.run import Plan

_GATE_STEPS = 200
_STEPS_IN_A_WIDTH = 20
_METRIC_SHARE, _SHORTFALL_SHARE = 0.4, 0.1
"""Of a gate's chance of error, for each way to fail it wrongly. To pass wrongly takes just one false bound."""


def problems_of(spec: RunSpec, plan: Plan) -> Iterator[str]:
    """What could never be decided early. Only a rate that adds up case by case can be."""
    rates = [LOWER_BOUND] if plan.judging.finds_only_harm else [*CORE_METRICS, *plan.judging.metrics]
    names = [each.name for each in rates] + [AT_LEAST_ONCE.name] * (spec.epochs > 1 and rates != [LOWER_BOUND])
    if spec.early_stopping and (metric := spec.early_stopping.metric) and metric not in names:
        yield f"earlyStopping.metric: this run has no rate {metric!r} that can be bounded; {suggestion(metric, names)}"
    if failure := hopeless(spec.gates or [], plan, {}):
        yield failure[1]
    for number, gate in enumerate([] if failure else spec.gates or []):
        if gate.baseline or gate.metric not in names or not cases_for(gate, plan):
            what = "a change from a baseline" if gate.baseline else f"{gate.metric} among its cases"
            yield f"gates[{number}]: {what} cannot be decided early. Remove that gate, or earlyStopping."


def _grid(steps: int, *more: str | None) -> list[float]:
    return [*(step / steps for step in range(steps + 1)), *(float(each) for each in more if each)]


def _find(results: Results, name: str) -> Metric | None:
    return next((each for each in results.metrics if each.name == name), None)


class _Rate:
    def __init__(self, name: str, grid: list[float], cases: int, epochs: int, side_error: float) -> None:
        self._name, self._most = name, 1 if name == AT_LEAST_ONCE.name else epochs
        self.bounds = ConfidenceSequence(grid, cases, side_error, side_error)
        self._cases = self._of = 0

    def add(self, results: Results) -> None:
        metric = _find(results, self._name)
        count, of = (metric.count or 0, metric.of or 0) if metric else (0, 0)
        self._cases, self._of = self._cases + 1, self._of + of
        self.bounds.add(count, of, self._most)

    @property
    def counted_share(self) -> float:
        return self._of / max(1, self._cases * self._most)


class _GateTest:
    def __init__(self, number: int, gate: Gate, tally: Tally, error: float) -> None:
        self.number, self.gate, self._tally = number, gate, tally
        cases = cases_for(gate, tally.plan)
        self._keys = {case.key for case in cases}
        sizes = Counter(case.cluster for case in cases).values()
        self._clusters = len(cases) ** 2 / sum(size**2 for size in sizes)
        grid = _grid(_GATE_STEPS, gate.min, gate.max)
        self.rate = _Rate(gate.metric, grid, len(cases), tally.epochs, _METRIC_SHARE * error)
        self._unscored, self._incapable = (
            ConfidenceSequence([float(limit)], len(cases), _SHORTFALL_SHARE * error, error)
            for limit in (gate.max_unscored, gate.max_incapable)
        )
        self._left = len(cases)
        self.decision: tuple[str, str] | None = None

    @property
    def is_settled(self) -> bool:
        """With all of its cases in, it is checked like any gate."""
        return self.decision is not None or not self._left

    def add(self, trials: Sequence[TrialId], results: Results) -> None:
        if trials[0].case not in self._keys:
            return
        self._left -= 1
        unknown, incapable, scored = shortfalls_of(self.gate, self._tally, trials, results)
        self.rate.add(results)
        self._unscored.add(unknown, len(trials), len(trials))
        self._incapable.add(min(incapable, scored), scored, len(trials))
        self.decision = self.decision or self._decide()

    @property
    def is_whole(self) -> bool:
        return not self._left

    def _decide(self) -> tuple[str, str] | None:
        gate, bounds = self.gate, self.rate.bounds
        if self._unscored.is_above(float(gate.max_unscored)):
            return "TooManyUnscored", f"over {float(gate.max_unscored) * 100:g}% of the trials would be unscored for it"
        if self._incapable.is_above(float(gate.max_incapable)):
            return "TooManyIncapable", f"over {float(gate.max_incapable) * 100:g}% of the trials would be incapable"
        if gate.min and bounds.is_below(float(gate.min)):
            return "BelowMin", f"it would be under {gate.min}, and must be at least that"
        if gate.max and bounds.is_above(float(gate.max)):
            return "AboveMax", f"it would be over {gate.max}, and must be at most that"
        low, high = bounds.low, bounds.high
        if gate.basis == "interval" and (size := self._clusters * self.rate.counted_share):
            # The whole run's interval is at its widest if all trials of a cluster agree.
            low, high = wilson(low, size)[0], wilson(high, size)[1]
        is_sound = self._unscored.high <= float(gate.max_unscored) and self._incapable.high <= float(gate.max_incapable)
        if is_sound and self.rate.counted_share and float(gate.min or 0) <= low and high <= float(gate.max or 1):
            kept = [f"at least {gate.min}"] * bool(gate.min) + [f"at most {gate.max}"] * bool(gate.max)
            return PASSED, f"it would be {' and '.join(kept)}"
        return None


class AgentStopping:
    def __init__(self, agent: str, spec: RunSpec, tally: Tally, error: float) -> None:
        assert spec.early_stopping
        self._agent, self._tally, self._wanted = agent, tally, spec.early_stopping
        gates = enumerate(spec.gates or [])
        self._gates = [_GateTest(n, gate, tally, error) for n, gate in gates if agent in (gate.agents or [agent])]
        self._rate = None
        if self._wanted.metric and self._wanted.width:
            grid = _grid(math.ceil(_STEPS_IN_A_WIDTH / float(self._wanted.width)))
            self._rate = _Rate(self._wanted.metric, grid, len(tally.plan.cases), tally.epochs, error / 2)
        self.cases = 0
        """How many have been counted."""
        self.needed: int | None = None if self._gates or self._rate else 0
        """How many it took to answer every question."""

    def catch_up(self) -> None:
        tally = self._tally
        while self.cases < len(tally.plan.cases):
            key = tally.plan.cases[self.cases].key
            trials = [TrialId(key, self._agent, epoch) for epoch in range(1, tally.epochs + 1)]
            if not all(trial in tally.scores for trial in trials):
                return
            results = tally.results_of(trials)
            for test in self._gates:
                test.add(trials, results)
            if self._rate:
                self._rate.add(results)
            self.cases += 1
            if self.needed is None and self._is_narrow() and all(test.is_settled for test in self._gates):
                self.needed = self.cases

    def _is_narrow(self) -> bool:
        return not self._rate or self._rate.bounds.high - self._rate.bounds.low <= float(self._wanted.width or 1)

    def outcome(self, cases: int) -> EarlyStop:
        low, high = interval_texts(self._rate.bounds.low, self._rate.bounds.high) if self._rate else (None, None)
        return EarlyStop(agent=self._agent, cases=cases, metric=self._wanted.metric, low=low, high=high)

    def checks(self) -> Iterator[GateCheck]:
        """Of the gates that were decided without all of their cases."""
        plan, epochs = self._tally.plan, range(1, self._tally.epochs + 1)
        for test in self._gates:
            if test.is_whole or not test.decision:
                continue
            counted = (case for case in cases_for(test.gate, plan) if plan.position(case.key) < self.cases)
            results = self._tally.results_of(TrialId(it.key, self._agent, epoch) for it in counted for epoch in epochs)
            metric, (reason, message) = _find(results, test.gate.metric), test.decision
            low, high = interval_texts(test.rate.bounds.low, test.rate.bounds.high)
            message = f"over all cases {message}. After {self.cases} of {len(plan.cases)}, it is from {low} to {high}"
            check = check_of(test.number, test.gate, self._agent, reason, message)
            yield check.model_copy(update={"value": metric.value if metric else None, "low": low, "high": high})


class Stopping:
    """It depends only on the tally, so a restarted operator and a reader come to the same decisions."""

    def __init__(self, spec: RunSpec, tally: Tally) -> None:
        names = [agent.name for agent in spec.agents]
        questions = sum(len(set(gate.agents or names)) for gate in spec.gates or [])
        questions += len(names) * bool(spec.early_stopping and spec.early_stopping.metric)
        self.agents = {name: AgentStopping(name, spec, tally, ERROR_RATE / questions) for name in names}

    def enough(self) -> dict[str, int]:
        """The cases that each agent needs, once that is known. One with no question runs as many as any other."""
        for agent in self.agents.values():
            agent.catch_up()
        known = {name: agent.needed for name, agent in self.agents.items() if agent.needed is not None}
        most = max(known.values()) if len(known) == len(self.agents) else 0
        return {name: needed or most for name, needed in known.items() if needed or most}

    def checks(self) -> list[GateCheck]:
        self.enough()
        return [check for agent in self.agents.values() for check in agent.checks()]
