"""The score of each trial that has been counted. A trial takes one pointer, since a run may have millions."""

from collections.abc import Iterator, Mapping

from evalop.analysis.rates import Score
from evalop.records.ids import TrialId
from evalop.records.run import Plan


class Scores(Mapping[TrialId, Score]):
    def __init__(self, plan: Plan) -> None:
        self._plan, self._count = plan, 0
        self._columns: dict[tuple[str, int], list[Score | None]] = {}
        """By agent and epoch, in the order of the plan's cases."""

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[TrialId]:
        for (agent, epoch), column in sorted(self._columns.items()):
            yield from (
                TrialId(case.key, agent, epoch) for case, it in zip(self._plan.cases, column, strict=True) if it
            )

    def __getitem__(self, trial: TrialId) -> Score:
        if score := self._columns[trial.agent, trial.epoch][self._plan.position(trial.case)]:
            return score
        raise KeyError(trial)

    def __setitem__(self, trial: TrialId, score: Score) -> None:
        if (column := self._columns.get((trial.agent, trial.epoch))) is None:
            column = self._columns[trial.agent, trial.epoch] = [None] * len(self._plan.cases)
        self._count += column[position := self._plan.position(trial.case)] is None
        column[position] = score
