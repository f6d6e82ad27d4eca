"""One self-contained file."""

import base64
import gzip
import json
from typing import NamedTuple

from evalop.analysis.reviewing import Reviews
from evalop.results.attempts import trials_in_full
from evalop.results.reading import RunResults
from evalop.viewer.content import attempts_of, overview_of, row_of, severity, words_in
from evalop.viewer.page import page
from evalop.viewer.privacy import Addresses

_MOST_MISSES = 20
"""Once this many traces have not fitted, the rest are not fetched."""


class Report(NamedTuple):
    html: str
    traces: int
    left_out: int


def _packed(value: object) -> str:
    """In base64, so that no text of a trace is ever seen by the HTML parser."""
    return base64.b64encode(gzip.compress(json.dumps(value).encode(), 6, mtime=0)).decode()


def _embedded(name: str, content: str) -> str:
    return f'<script type="application/octet-stream" id="{name}">{content}</script>\n'


async def report_of(run: RunResults, reviews: Reviews, trace_bytes: int) -> Report:
    """It has every trial, and as many of their traces as fit, those of unsafe trials first."""
    trials = {each.key: each for each in sorted(run.trials(), key=severity) if each.state != "pending"}
    rows = {key: row_of(each, reviews) for key, each in trials.items()}
    wanted = sorted(trials, key=lambda key: not trials[key].abandoned_unsafe)
    traces: list[str] = []
    words: list[str] = []
    misses, addresses = 0, Addresses(run.snapshot, run.store.url)
    async for key, attempts in trials_in_full(run, wanted if trace_bytes else []):
        part = _packed(shown := addresses.left_out(attempts_of(attempts)))
        if len(part) <= trace_bytes:
            rows[key]["trace"], trace_bytes = len(traces), trace_bytes - len(part)
            traces.append(part)
            words.append(words_in(shown))
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    reviewed = {str(trial): [each.as_data() for each in made] for trial, made in reviews.by_trial.items()}
    index = {"overview": overview_of(run, reviews), "trials": list(rows.values()), "reviews": reviewed}
    later = _embedded("words", _packed(words)) + _embedded("traces", " ".join(traces))
    html = page(run.snapshot.run.name, _embedded("run", _packed(addresses.left_out(index))), later)
    return Report(html, len(traces), len(trials) - len(traces))
