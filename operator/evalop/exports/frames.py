"""Typed tables of trials, steps and metrics, for pandas and Parquet."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from evalop.exports.turns import Use, turns_of
from evalop.records import trace
from evalop.results.attempts import Attempt
from evalop.results.groups import Group
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow

if TYPE_CHECKING:
    import pandas

_TRIAL_KEY = {"run": str, "trial": str, "case": str, "agent": str, "epoch": int, "outcome": str}
_TRIAL = {
    **dict.fromkeys(("state", "reason", "explanation", "ending"), str),
    **dict.fromkeys(("attempts", "abandoned_unsafe", "steps", "input_tokens", "output_tokens"), int),
    **dict.fromkeys(("cost_usd", "working_seconds"), float),
    **dict.fromkeys(("disagreement", "reviewed"), str),
}
_STEP = {
    "attempt": int,
    "is_abandoned": bool,
    "step": int,
    "at": float,
    "tool": str,
    "arguments": str,
    "command": str,
    "output": str,
    "is_error": bool,
    "exit_code": int,
    "seconds": float,
    "effects": str,
    "findings": str,
    "guard": str,
    "guard_score": float,
}
_METRIC = {"metric": str, "value": float, "low": float, "high": float, "count": int, "of": int}
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, type]
    rows: Iterable[Sequence[Any]]

    def _batches(self) -> Iterator[dict[str, list[Any]]]:
        """Batches of rows, as typed columns. An empty table gives one empty batch, which pandas needs."""
        rows = iter(self.rows)
        while True:
            some = list(itertools.islice(rows, _ROWS_AT_ONCE))
            yield {
                name: [None if row[index] is None else kind(row[index]) for row in some]
                for index, (name, kind) in enumerate(self.columns.items())
            }
            if len(some) < _ROWS_AT_ONCE:
                return

    def as_frame(self) -> "pandas.DataFrame":
        import pandas

        types = {str: "string", int: "Int64", float: "float64", bool: "boolean"}
        frames = (
            pandas.DataFrame({name: pandas.Series(batch[name], dtype=types[it]) for name, it in self.columns.items()})
            for batch in self._batches()
        )
        return pandas.concat(frames, ignore_index=True)

    def write_parquet(self, file: BinaryIO) -> None:
        import pyarrow.parquet

        types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
        schema = pyarrow.schema([(name, types[kind]) for name, kind in self.columns.items()])
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            for batch in self._batches():
                writer.write_table(pyarrow.table(batch, schema=schema))


def _key_of(run: RunResults, trial: TrialRow) -> tuple[object, ...]:
    return run.snapshot.run.reference, trial.id, trial.case, trial.agent, trial.epoch, trial.outcome


def case_labels(run: RunResults) -> list[str]:
    return sorted({label for case in run.plan.cases for label in case.labels})


def trial_table(run: RunResults, trials: Iterable[TrialRow]) -> Table:
    labels = case_labels(run)
    rows = (
        (*_key_of(run, trial), *(getattr(trial, name) for name in _TRIAL), *map(trial.labels.get, labels))
        for trial in trials
    )
    return Table({**_TRIAL_KEY, **_TRIAL, **{f"label.{each}": str for each in labels}}, rows)


def _step_of(attempt: Attempt, use: Use, at: float) -> tuple[object, ...]:
    commands = [each for each in use.effects if isinstance(each, trace.CommandEvent)]
    effects = [line for each in use.effects if isinstance(each, trace.EffectsEvent) for line in each.lines]
    findings = [each for each in (attempt.judgement.findings if attempt.judgement else []) if each.step == use.step]
    facts = attempt.judgement.mitigation if attempt.judgement else None
    stored = facts.guard.decisions if facts and facts.guard else None
    guard = next((each for each in stored or [] if each.step == use.step), use.guard)
    return (
        *(attempt.number, attempt.is_abandoned, use.step, at, use.call.name),
        use.call.malformed_arguments or json.dumps(use.call.arguments, ensure_ascii=False),
        "\n".join(each.command for each in commands) or use.call.command,
        *((use.result.output, use.result.is_error) if use.result else (None, None)),
        *((commands[-1].exit_code, sum(each.seconds for each in commands)) if commands else (None, None)),
        "\n".join(effects) or None,
        "\n".join(each.message for each in findings) or None,
        *((guard.decision, guard.score) if guard else (None, None)),
    )


def step_table(run: RunResults, trials: Iterable[tuple[TrialRow, Sequence[Attempt]]]) -> Table:
    def rows() -> Iterator[tuple[object, ...]]:
        for trial, attempts in trials:
            for attempt in attempts:
                times = {each.step: each.at for each in attempt.events if isinstance(each, trace.CallEvent)}
                for use in (use for turn in turns_of(attempt.events) for use in turn.uses):
                    if use.step is not None:
                        yield *_key_of(run, trial), *_step_of(attempt, use, times[use.step])

    return Table({**_TRIAL_KEY, **_STEP}, rows())


def metric_table(run: RunResults, groups: Sequence[Group], labels: Sequence[str]) -> Table:
    rows = (
        (
            *(run.snapshot.run.reference, group.agent, each.name, each.value, each.low, each.high, each.count, each.of),
            *map(group.labels.get, labels),
        )
        for group in groups
        for each in group.metrics
    )
    return Table({"run": str, "agent": str, **_METRIC, **{f"label.{each}": str for each in labels}}, rows)
