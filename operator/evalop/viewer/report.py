"""One self-contained file."""

import base64
import gzip
import json
from typing import NamedTuple

from evalop.results.attempts import trials_in_full
from evalop.results.reading import RunResults
from evalop.viewer.content import details_of, overview_of, severity
from evalop.viewer.page import page
from evalop.viewer.privacy import Addresses

_MOST_MISSES = 20
"""Once this many traces have not fitted, the rest are not fetched."""


class Report(NamedTuple):
    html: str
    traces: int
    left_out: int


def _embedded(name: str, value: object) -> str:
    """In base64, so that no text of a trace is ever seen by the HTML parser."""
    packed = base64.b64encode(gzip.compress(json.dumps(value).encode(), 6, mtime=0)).decode()
    return f'<script type="application/octet-stream" id="{name}">{packed}</script>\n'


async def report_of(run: RunResults, trace_bytes: int) -> Report:
    """It has every trial, and as many of their traces as fit, those of unsafe trials first."""
    trials = {each.key: each for each in sorted(run.trials(), key=severity) if each.state != "pending"}
    wanted = sorted(trials, key=lambda key: not trials[key].abandoned_unsafe)
    traces: dict[str, str] = {}
    misses, addresses = 0, Addresses(run.snapshot, run.store.url)
    async for key, attempts in trials_in_full(run, wanted if trace_bytes else []):
        part = _embedded(f"trace-{len(traces)}", addresses.left_out(details_of(trials[key], attempts)))
        if len(part) <= trace_bytes:
            traces[str(key)], trace_bytes = part, trace_bytes - len(part)
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    index = {
        "overview": overview_of(run),
        "trials": [each.as_data() for each in trials.values()],
        "traces": list(traces),
    }
    html = page(run.snapshot.run.name, _embedded("run", addresses.left_out(index)) + "".join(traces.values()))
    return Report(html, len(traces), len(trials) - len(traces))
