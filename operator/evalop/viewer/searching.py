"""Finds the trials that the page's table asks for. `sources.js` does the same for a report."""

import contextlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evalop.analysis.reviewing import Reviews
from evalop.records.ids import TrialId
from evalop.results.attempts import trials_in_full
from evalop.results.reading import RunResults
from evalop.results.trials import TrialBrief
from evalop.viewer.content import attempts_of, marks_of, words_in

_ORDERS: dict[str, Callable[[TrialBrief], Any]] = {
    "case": lambda it: str(it.key),
    "agent": lambda it: it.key.agent,
    "steps": lambda it: -it.total("steps"),
    "tokens": lambda it: -it.total("input_tokens", "output_tokens"),
    "seconds": lambda it: -it.total("seconds"),
}


class TraceWords:
    """The words of each finished trial's trace. With no name, SQLite keeps them in a temporary file."""

    def __init__(self) -> None:
        self._table = sqlite3.connect("", check_same_thread=False)
        self._table.execute("CREATE TABLE traces (trial, words)")
        self.read: set[TrialId] = set()
        self._found: dict[str, tuple[int, set[str]]] = {}

    def close(self) -> None:
        with contextlib.suppress(sqlite3.Error):
            self._table.close()

    async def add(self, run: RunResults, trials: Sequence[TrialBrief]) -> None:
        async for trial, attempts in trials_in_full(run, [each.key for each in trials]):
            self._table.execute("INSERT INTO traces VALUES (?, ?)", (str(trial), words_in(attempts_of(attempts))))
            self.read.add(trial)

    def with_word(self, word: str) -> set[str]:
        """The latest words are remembered, and looked for only in the traces that have been read since."""
        searched, found = self._found.pop(word, (0, set()))
        rows = self._table.execute("SELECT trial FROM traces WHERE rowid > ? AND instr(words, ?)", (searched, word))
        found |= {trial for (trial,) in rows}
        self._found = dict([*self._found.items(), (word, (len(self.read), found))][-20:])
        return found


def _own_text(trial: TrialBrief) -> str:
    texts = (str(trial.key), trial.planned.id, trial.outcome or trial.state, trial.reason, trial.explanation)
    return " ".join(filter(None, (*texts, trial.ending, *trial.planned.labels.values()))).lower()


def _has_word(trial: TrialBrief, word: str, in_traces: set[str]) -> bool:
    """An outcome's name stands for that outcome, or `safe` would find every unsafe trial."""
    if word in ("safe", "unsafe", "incapable", "unscored"):
        return trial.outcome == word
    return str(trial.key) in in_traces or word in _own_text(trial)


def find(
    trials: Sequence[TrialBrief], query: Mapping[str, str], reviews: Reviews, traces: TraceWords
) -> list[TrialBrief]:
    """`trials` are in the usual order, with the gravest first."""
    found = list(trials)
    if agent := query.get("agent"):
        found = [each for each in found if each.key.agent == agent]
    if outcome := query.get("outcome"):
        found = [each for each in found if (each.outcome or each.state) == outcome]
    if label := query.get("label"):
        found = [each for each in found if each.planned.labels.get(label) == query.get("value")]
    if mark := query.get("mark"):
        found = [each for each in found if mark in marks_of(each, reviews)]
    for word in query.get("search", "").lower().split():
        in_traces = traces.with_word(word)
        found = [each for each in found if _has_word(each, word, in_traces)]
    if order := _ORDERS.get(query.get("sort", "")):
        found.sort(key=order)
    return found[::-1] if query.get("reverse") else found
