"""Ranks agents by a number that they are labelled with, and by their rates."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence

from evalop.analysis.rates import unrounded
from evalop.api.status import AgentResults
from evalop.errors import InputError
from evalop.records.run import Judging
from evalop.records.summary import RankCorrelation

_FEWEST_AGENTS = 3
AgentLabels = Mapping[str, Mapping[str, str]]


def _ranks(values: Sequence[float]) -> list[float]:
    """Ties share the mean of their places."""
    return [sum(other < value for other in values) + (values.count(value) + 1) / 2 for value in values]


def spearman(first: Sequence[float], second: Sequence[float]) -> float | None:
    try:
        return statistics.correlation(_ranks(first), _ranks(second))
    except statistics.StatisticsError:
        return None


def _numbers(label: str, labels: AgentLabels) -> dict[str, float]:
    numbers = {}
    for agent, written in ((agent, own[label]) for agent, own in labels.items() if label in own):
        try:
            numbers[agent] = float(written.removesuffix("%"))
        except ValueError:
            numbers[agent] = math.nan
        if not math.isfinite(numbers[agent]):
            raise InputError(f'The agent {agent}: labels.{label}: {written!r} must be a number, written like "62.9".')
    return numbers


def check_labels(judging: Judging, labels: AgentLabels) -> None:
    for label in judging.correlations or {}:
        _numbers(label, labels)


def correlations(judging: Judging, labels: AgentLabels, agents: Sequence[AgentResults]) -> Iterator[RankCorrelation]:
    for label, metrics in (judging.correlations or {}).items():
        numbers = _numbers(label, labels)
        for name in metrics:
            rates = {each.name: unrounded(rate) for each in agents for rate in each.metrics if rate.name == name}
            if len(both := [agent for agent in numbers if agent in rates]) >= _FEWEST_AGENTS:
                value = spearman([numbers[agent] for agent in both], [rates[agent] for agent in both])
                yield RankCorrelation(
                    label=label, metric=name, agents=len(both), spearman=None if value is None else f"{value:.4f}"
                )
