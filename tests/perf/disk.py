"""How long a sandbox goes on after it has passed `sandbox.disk`, by its own clock, with several at once."""

import tempfile
from pathlib import Path

from tests.cluster.lab import new_lab
from tests.perf.rows import Row, spread
from tests.support.cases import playing, replay, write_case

_OPEN = {"named": "exec 5> /big", "deleted": "exec 5> /big; rm /big", "closed": "exec 5> /big"}
# The first time is from before the write that passes the limit, so the figure is an upper bound.
_WRITE = "head -c 30000000 /dev/zero >&5; sleep 3; date +%s.%N; head -c 10000000 /dev/zero >&5"
_TICK = "while :; do date +%s.%N; sleep 0.02; done"


def overrun(settings):
    with new_lab() as lab, tempfile.TemporaryDirectory() as folder:
        for name, opening in _OPEN.items():
            script = "; ".join([opening, _WRITE, *["exec 5>&-"] * (name == "closed"), _TICK])
            write_case(Path(folder), name, sandbox={"disk": "32Mi"}, **playing(script))
        lab.push("cases", folder)
        (run := lab.run("disk", [replay()], dataset="cases", epochs=settings.rounds)).succeeds()
        stored = run.stored()
    seconds = []
    for attempt in (f"{name}/safe/{epoch + 1}/1" for name in _OPEN for epoch in range(settings.rounds)):
        assert stored.ending(attempt)["reason"] == "DiskFull"
        times = stored.commands(attempt)[0]["stdout"]["text"].split()
        seconds.append(float(times[-1]) - float(times[0]))
    detail = f"{len(seconds)} trials: {spread(seconds, ' s')}"
    return [Row("seconds from passing the disk limit to the kill, at most", [max(seconds)], "<=", 2, detail)]
