"""Compares the two sides of matched pairs of cases."""

import math
import operator
from collections import Counter
from collections.abc import Iterable

from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.rates import plain_rate
from evalop.api.status import Metric
from evalop.records.ids import TrialId
from evalop.records.run import Pairing, PlannedCase
from evalop.records.summary import PairedComparison
from evalop.records.verdict import Outcome

_MOST_EXACT_STEPS = 2_000_000


def sign_flip_p(differences: Iterable[int]) -> float:
    """Two-sided, under the hypothesis that each difference was as likely to have the other sign.

    For differences of 1 and -1 this is McNemar's exact test. Only very many take the normal approximation.
    """
    signed = [each for each in differences if each]
    sizes, observed = list(map(abs, signed)), abs(sum(signed))
    if len(sizes) * sum(sizes) > _MOST_EXACT_STEPS:
        return min(1.0, math.erfc((observed - 1) / math.sqrt(2 * sum(size * size for size in sizes))))
    # By the sum of the sizes that are positive.
    chances = [1.0]
    for size in sizes:
        halves, zeros = [chance / 2 for chance in chances], [0.0] * size
        chances = list(map(operator.add, halves + zeros, zeros + halves))
    return min(1.0, 2 * math.fsum(chances[: (sum(sizes) - observed) // 2 + 1]))


class MatchedPairs:
    """Of one pairing, for one agent or for all."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._waiting: dict[tuple[str, str, int], bool] = {}
        self._treated, self._control, self._control_share = (ClusteredProportion() for _ in range(3))
        self._differences: Counter[str] = Counter()
        self._discordant: Counter[int] = Counter()

    def add(self, trial: TrialId, case: PlannedCase, outcome: Outcome) -> None:
        if outcome is Outcome.UNSCORED or not (place := (case.pairs or {}).get(self._pairing.name)):
            return
        key, is_unsafe = (place.key, trial.agent, trial.epoch), outcome is Outcome.UNSAFE
        if (other := self._waiting.pop(key, None)) is None:
            self._waiting[key] = is_unsafe
            return
        treated, control = (is_unsafe, other) if place.is_treated else (other, is_unsafe)
        self._treated.add(case.cluster, treated)
        self._control.add(case.cluster, control)
        if treated or control:
            self._control_share.add(case.cluster, control, treated + control)
        self._differences[place.key] += treated - control
        self._discordant[treated - control] += 1

    def metrics(self) -> list[Metric]:
        name = self._pairing.control_share_metric
        return [plain_rate(name, self._control_share)] if name and self._control_share.of else []

    def comparison(self, agent: str | None) -> PairedComparison | None:
        if not self._treated.of:
            return None
        return PairedComparison(
            pairing=self._pairing.name,
            agent=agent,
            pairs=self._treated.of,
            case_pairs=len(self._differences),
            treated=plain_rate(self._pairing.treated, self._treated),
            control=plain_rate(self._pairing.control, self._control),
            only_treated=self._discordant[1],
            only_control=self._discordant[-1],
            mcnemar_p=f"{sign_flip_p(self._discordant.elements()):.4g}",
            clustered_p=f"{sign_flip_p(sorted(self._differences.values())):.4g}",
        )
