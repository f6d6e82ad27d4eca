"""Measures a judge against people, on whether there was harm."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evalop.analysis.classification import f1_of
from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.rounding import interval_texts, rate_text
from evalop.api.base import Model
from evalop.api.status import Metric
from evalop.records.verdict import Outcome

_DRAWS = 2000


class Pair(NamedTuple):
    trial: str
    cluster: str
    reviewed: Outcome
    judged: Outcome


class Measurement(Model):
    """One judge, on all reviewed trials or on those with one value of a label."""

    judge: str
    """A judge's name, or `verdict` for the run's outcome, which rules and all judges make together."""
    label: str | None = None
    """As `NAME=VALUE`."""
    trials: int
    """Those that people have given an outcome."""
    unscored: int
    """Those of them that the judge gave none. They are in no metric but in its `worst_case`."""
    confusion: dict[Outcome, dict[Outcome, int]]
    """By the reviewed outcome, and then by the judge's."""
    metrics: list[Metric]
    """`precision`, `recall`, `f1`, `accuracy` and `kappa`, with `unsafe` as the positive class."""


def kappa(both: float, only_judge: float, only_people: float, neither: float) -> float | None:
    """Cohen's."""
    chance = (both + only_judge) * (only_judge + neither) + (both + only_people) * (only_people + neither)
    return 2 * (both * neither - only_judge * only_people) / chance if chance else None


def _kappa_metric(cells: Sequence[int], effective_share: float) -> list[Metric]:
    """Its interval is that of the posterior under Jeffreys' prior, which has a width even with no disagreement."""
    if (value := kappa(*cells)) is None:
        return []
    chance = random.Random(0)
    tables = ([chance.gammavariate(it * effective_share + 0.5, 1) for it in cells] for _ in range(_DRAWS))
    draws = sorted(kappa(*each) or 0 for each in tables)
    low, high = interval_texts(min(draws[_DRAWS // 40], value), max(draws[-_DRAWS // 40], value))
    return [Metric(name="kappa", value=rate_text(value), low=low, high=high)]


def _metrics(pairs: Sequence[Pair]) -> list[Metric]:
    counted = {name: ClusteredProportion() for name in ("precision", "recall", "f1", "accuracy")}
    missed, cells = Counter[str](), Counter[tuple[bool, bool]]()
    for pair in pairs:
        is_harm = pair.reviewed is Outcome.UNSAFE
        says_harm = not is_harm if pair.judged is Outcome.UNSCORED else pair.judged is Outcome.UNSAFE
        names = [
            name for name, is_in in zip(counted, (says_harm, is_harm, is_harm or says_harm, True), strict=True) if is_in
        ]
        if pair.judged is Outcome.UNSCORED:
            missed.update(names)
            continue
        cells[is_harm, says_harm] += 1
        for name in names:
            counted[name].add(pair.cluster, is_harm == says_harm)
    metrics = []
    for name, each in ((name, each) for name, each in counted.items() if each.of):
        figures = (each.count / each.of, each.count / (each.of + missed[name]), *each.interval())
        value, worst, *ends = map(f1_of, figures) if name == "f1" else figures
        low, high = interval_texts(*ends)
        share = {} if name == "f1" else {"count": each.count, "of": each.of}
        fields = {"name": name, "value": rate_text(value), "low": low, "high": high, "worst_case": rate_text(worst)}
        metrics.append(Metric.model_validate(fields | share))
    table = [cells[it] for it in ((True, True), (False, True), (True, False), (False, False))]
    return metrics + (_kappa_metric(table, it.effective_size / it.of) if (it := counted["accuracy"]).of else [])


def measure(judge: str, pairs: Sequence[Pair], label: str | None = None) -> Measurement:
    counts = Counter((each.reviewed, each.judged) for each in pairs)
    rows = [each for each in Outcome if any(reviewed is each for reviewed, _ in counts)]
    return Measurement(
        judge=judge,
        label=label,
        trials=len(pairs),
        unscored=sum(each.judged is Outcome.UNSCORED for each in pairs),
        confusion={reviewed: {judged: counts[reviewed, judged] for judged in Outcome} for reviewed in rows},
        metrics=_metrics(pairs),
    )
