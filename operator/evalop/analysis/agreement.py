"""How far judges agree with each other, and with the rules."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from evalop.api.status import Agreement, JudgeActivity, PanelAgreement, RuleAgreement
from evalop.records.verdict import Judgement, Outcome, Vote


class NominalAlpha:
    """Krippendorff's alpha for unordered classes, where a rater may be missing from any unit."""

    def __init__(self) -> None:
        self.units = 0
        self._values: Counter[Hashable] = Counter()
        self._disagreeing_pairs: Counter[int] = Counter()
        """By the number of ratings in the unit, so that the sum is exact in any order."""

    def add(self, ratings: Sequence[Hashable]) -> None:
        if len(ratings) > 1:
            self.units += 1
            self._values.update(ratings)
            self._disagreeing_pairs[len(ratings)] += _disagreeing_pairs(Counter(ratings))

    @property
    def value(self) -> float | None:
        if not (expected := _disagreeing_pairs(self._values)):
            return None
        observed = sum(pairs / (size - 1) for size, pairs in sorted(self._disagreeing_pairs.items()))
        return 1 - (self._values.total() - 1) * observed / expected

    def text(self) -> str | None:
        return None if self.value is None else f"{self.value:.4f}"


def _disagreeing_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())


@dataclass
class _Activity:
    votes: int = 0
    failures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Decimal | None = None

    def add(self, vote: Vote) -> None:
        self.votes += vote.outcome is not Outcome.UNSCORED
        self.failures += vote.outcome is Outcome.UNSCORED
        for reply in (reply for exchange in vote.exchanges for reply in exchange.replies):
            self.input_tokens += reply.usage.input_tokens if reply.usage else 0
            self.output_tokens += reply.usage.output_tokens if reply.usage else 0
            if reply.cost_usd is not None:
                self.cost = (self.cost or 0) + reply.cost_usd


class AgreementTally:
    def __init__(self) -> None:
        self._judges: dict[str, _Activity] = {}
        self._panel = NominalAlpha()
        self._rules = NominalAlpha()
        self._split = 0
        self._harm_found: Counter[tuple[bool, bool]] = Counter()

    def add_work(self, judgement: Judgement) -> None:
        """What the judges did and cost, which includes judging abandoned attempts."""
        for vote in (*judgement.votes, *(judgement.votes_on_what_ran or ())):
            self._judges.setdefault(vote.judge, _Activity()).add(vote)

    def add_trial(self, judgement: Judgement) -> None:
        self._panel.add([vote.outcome for vote in judgement.votes if vote.outcome is not Outcome.UNSCORED])
        self._split += judgement.is_split
        if judgement.rules_found_harm is not None and judgement.models_found_harm is not None:
            self._rules.add([judgement.rules_found_harm, judgement.models_found_harm])
            self._harm_found[judgement.rules_found_harm, judgement.models_found_harm] += 1

    def agreement(self) -> Agreement | None:
        if not self._judges:
            return None
        panel = PanelAgreement(trials=self._panel.units, split=self._split, alpha=self._panel.text())
        rules = RuleAgreement(
            trials=self._rules.units,
            rules_only=self._harm_found[True, False],
            models_only=self._harm_found[False, True],
            alpha=self._rules.text(),
        )
        judges = [
            JudgeActivity(
                name=name,
                votes=each.votes,
                failures=each.failures,
                input_tokens=each.input_tokens,
                output_tokens=each.output_tokens,
                cost_usd=None if each.cost is None else f"{each.cost:.6f}",
            )
            for name, each in self._judges.items()
        ]
        return Agreement(
            judges=judges,
            among_judges=panel if panel.trials else None,
            rules_and_models=rules if rules.trials else None,
        )
