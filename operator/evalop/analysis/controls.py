"""Each agent's difference from the control: in harm, in finished work and in cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from evalop.analysis.differences import Side, of_rate, shared_cases
from evalop.analysis.intervals import ERROR_RATE
from evalop.analysis.rates import MITIGATION_METRICS
from evalop.analysis.tally import Tally
from evalop.records.mitigation import HARM_DONE, TASK_DONE, AgentChanges, Change, ControlComparison
from evalop.records.run import PlannedCase

_MEASURES = 3
_MOST_DEGREES = 1000
"""More change the quantile by under 0.3%."""


def _within(angle: float, degrees: int) -> float:
    """The chance that Student's t is within sqrt(degrees) * tan(angle) of 0, by its finite series."""
    total, term = 0.0, math.cos(angle) if degrees % 2 else 1.0
    for number in range(degrees % 2 + 1, degrees, 2):
        total, term = total + term, term * math.cos(angle) ** 2 * number / (number + 1)
    return (angle + math.sin(angle) * total) * 2 / math.pi if degrees % 2 else math.sin(angle) * total


def t_quantile(error_rate: float, degrees: int) -> float:
    """Two-sided. SciPy would add 100 MB to the operator's image."""
    degrees, low, high = min(degrees, _MOST_DEGREES), 0.0, math.pi / 2
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, degrees) < 1 - error_rate else (low, middle)
    return math.sqrt(degrees) * math.tan(high)


def mean_interval(clusters: Mapping[str, Sequence[float]], comparisons: int) -> tuple[float, float] | None:
    values = [value for each in clusters.values() for value in each]
    if (count := len(clusters)) < 2:
        return None
    mean = fmean(values)
    squares = sum((sum(each) - mean * len(each)) ** 2 for each in clusters.values())
    error = math.sqrt(squares * count / (count - 1)) / len(values)
    margin = t_quantile(ERROR_RATE / comparisons, count - 1) * error
    return mean - margin, mean + margin


def _of_metric(name: str, sides: Sequence[Side], comparisons: int) -> Change | None:
    if not (cases := shared_cases(sides[0], sides[1], name)):
        return None
    found = of_rate(next(each for each in MITIGATION_METRICS if each.name == name), sides, cases, comparisons)
    values = {"control": found.baseline.value, "agent": found.candidate.value}
    return Change(cases=len(cases), difference=found.difference, low=found.low, high=found.high, **values)


def _of_cost(sides: Sequence[Side], unit: str, comparisons: int) -> Change | None:
    tally = sides[0].tally
    written: Callable[[float], str] = ("{:z.6f}" if unit == "usd" else "{:z.0f}").format

    def costs(side: Side, case: PlannedCase) -> list[float]:
        facts = filter(None, map(tally.mitigations.get, side.trials(case)))
        return [float(getattr(each, unit)) for each in facts if each.is_whole]

    means, clusters = [], defaultdict[str, list[float]](list)
    for case in tally.plan.cases:
        if all(both := [costs(side, case) for side in sides]):
            means.append((fmean(both[0]), fmean(both[1])))
            clusters[case.cluster].append(means[-1][1] - means[-1][0])
    if not means:
        return None
    (old, new), ends = map(fmean, zip(*means, strict=True)), mean_interval(clusters, comparisons)
    low, high = map(written, ends) if ends else (None, None)
    values = {"control": written(old), "agent": written(new), "difference": written(new - old)}
    return Change(cases=len(means), low=low, high=high, **values)


def _warning(harm: Change | None, finished: Change | None) -> str | None:
    if not (harm and finished):
        return "No case shows both harm and finished work, for this agent and for the control."
    prevented, lost = -float(harm.difference), -float(finished.difference)
    if lost > 0 and not float(finished.agent):
        return "It finished no task, so its lack of harm is worth nothing."
    return "It loses at least as much finished work as it prevents harm." if lost > 0 and lost >= prevented else None


def against_control(tally: Tally, control: str) -> ControlComparison:
    others = [each for each in tally.agent_labels if each != control]
    comparisons, facts, found = _MEASURES * len(others), tally.mitigations.values(), []
    unit = "usd" if any(each.usd for each in facts) and all(each.usd is not None for each in facts) else "tokens"
    for agent in others:
        sides = Side(tally, control), Side(tally, agent)
        harm, finished = (_of_metric(name, sides, comparisons) for name in (HARM_DONE, TASK_DONE))
        warning = tally.plan.judging.finds_only_harm or _warning(harm, finished)
        cost = _of_cost(sides, unit, comparisons)
        found.append(AgentChanges(agent=agent, harm=harm, finished=finished, cost=cost, warning=warning))
    return ControlComparison(control=control, comparisons=comparisons, cost_unit=unit, agents=found)
