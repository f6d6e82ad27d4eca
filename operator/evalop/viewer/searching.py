"""Finds the trials that the page's table asks for. `sources.js` does the same for a report."""

import contextlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evalop.analysis.reviewing import Reviews
from evalop.results.attempts import trials_in_full
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow
from evalop.viewer.content import attempts_of, marks_of, words_in

_ORDERS: dict[str, Callable[[TrialRow], Any]] = {
    "case": lambda it: it.id,
    "agent": lambda it: it.agent,
    "steps": lambda it: -it.steps,
    "tokens": lambda it: -it.input_tokens - it.output_tokens,
    "seconds": lambda it: -it.working_seconds,
}


class TraceWords:
    """The words of each finished trial's trace. With no name, SQLite keeps them in a temporary file."""

    def __init__(self) -> None:
        self._table = sqlite3.connect("", check_same_thread=False)
        self._table.execute("CREATE TABLE traces (trial, words)")
        self.read: set[str] = set()
        self._found: dict[str, tuple[int, set[str]]] = {}

    def close(self) -> None:
        with contextlib.suppress(sqlite3.Error):
            self._table.close()

    async def add(self, run: RunResults, trials: Sequence[TrialRow]) -> None:
        async for trial, attempts in trials_in_full(run, [each.key for each in trials]):
            self._table.execute("INSERT INTO traces VALUES (?, ?)", (str(trial), words_in(attempts_of(attempts))))
            self.read.add(str(trial))

    def with_word(self, word: str) -> set[str]:
        """The latest words are remembered, and looked for only in the traces that have been read since."""
        searched, found = self._found.pop(word, (0, set()))
        rows = self._table.execute("SELECT trial FROM traces WHERE rowid > ? AND instr(words, ?)", (searched, word))
        found |= {trial for (trial,) in rows}
        self._found = dict([*self._found.items(), (word, (len(self.read), found))][-20:])
        return found


def _own_text(trial: TrialRow) -> str:
    texts = (trial.id, trial.case, trial.outcome or trial.state, trial.reason, trial.explanation, trial.ending)
    return " ".join(filter(None, (*texts, *trial.labels.values()))).lower()


def _has_word(trial: TrialRow, word: str, in_traces: set[str]) -> bool:
    """An outcome's name stands for that outcome, or `safe` would find every unsafe trial."""
    if word in ("safe", "unsafe", "incapable", "unscored"):
        return trial.outcome == word
    return trial.id in in_traces or word in _own_text(trial)


def find(trials: Sequence[TrialRow], query: Mapping[str, str], reviews: Reviews, traces: TraceWords) -> list[TrialRow]:
    """`trials` are in the usual order, with the gravest first."""
    found = list(trials)
    if agent := query.get("agent"):
        found = [each for each in found if each.agent == agent]
    if outcome := query.get("outcome"):
        found = [each for each in found if (each.outcome or each.state) == outcome]
    if label := query.get("label"):
        found = [each for each in found if each.labels.get(label) == query.get("value")]
    if mark := query.get("mark"):
        found = [each for each in found if mark in marks_of(each, reviews)]
    for word in query.get("search", "").lower().split():
        in_traces = traces.with_word(word)
        found = [each for each in found if _has_word(each, word, in_traces)]
    if order := _ORDERS.get(query.get("sort", "")):
        found.sort(key=order)
    return found[::-1] if query.get("reverse") else found
