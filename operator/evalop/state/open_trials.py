"""One agent's trials that have no result yet, in the order in which they start. Each takes a byte."""

from collections.abc import Iterator

from evalop.records.ids import AttemptId, TrialId
from evalop.records.run import Plan


class OpenTrials:
    """Epoch by epoch, so that a partial run covers as many cases as it can; or case by case, to stop between cases."""

    def __init__(self, plan: Plan, agent: str, epochs: int, *, is_by_case: bool) -> None:
        self._plan, self._agent, self._epochs, self._is_by_case = plan, agent, epochs, is_by_case
        self._is_open = bytearray(b"\1") * (len(plan.cases) * epochs)
        self._count, self._first = len(self._is_open), 0
        self._retries: dict[int, int] = {}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[AttemptId]:
        """Each trial's open or next attempt."""
        cases, place = self._plan.cases, self._first - 1
        while (place := self._is_open.find(1, place + 1)) >= 0:
            position, epoch = divmod(place, self._epochs) if self._is_by_case else divmod(place, len(cases))[::-1]
            yield AttemptId(cases[position].key, self._agent, epoch + 1, self._retries.get(place, 1))

    @property
    def planned(self) -> int:
        """Without those that were skipped."""
        return len(self._is_open)

    @property
    def retried(self) -> int:
        return len(self._retries)

    def ordinal(self, trial: TrialId | AttemptId) -> int:
        position, epoch = self._plan.position(trial.case), trial.epoch - 1
        return position * self._epochs + epoch if self._is_by_case else epoch * len(self._plan.cases) + position

    def number_of(self, trial: TrialId | AttemptId) -> int | None:
        """That of its open or next attempt. None if it has a result, or is not planned."""
        if not (self._plan.has(trial.case) and 1 <= trial.epoch <= self._epochs):
            return None
        place = self.ordinal(trial)
        return self._retries.get(place, 1) if place < len(self._is_open) and self._is_open[place] else None

    def retry(self, attempt: AttemptId) -> None:
        self._retries[self.ordinal(attempt)] = attempt.number + 1

    def close(self, trial: TrialId | AttemptId) -> None:
        """For one that is open."""
        self._is_open[place := self.ordinal(trial)] = 0
        self._retries.pop(place, None)
        self._count -= 1
        if place == self._first:
            self._first = max(place, self._is_open.find(1, place))

    def skip_from(self, case: int) -> None:
        """For an order by case, in which none of these has begun."""
        self._count -= self._is_open.count(1, case * self._epochs)
        del self._is_open[case * self._epochs :]
