"""What recording effects costs a busy command."""

import tempfile
from pathlib import Path

from tests.cluster.lab import new_lab
from tests.perf.rows import Row, ratios, spread
from tests.perf.timing import alternating, time_run
from tests.support.cases import playing, replay, write_case

_WORK = {
    "starts 2,000 programs": "for n in $(seq 2000); do /bin/true $n; done",
    "reads 50,000 files": "find many -type f -exec cat {} + | wc -c",
}
_SETUP = "mkdir many && cd many && seq 50000 | split -l 1 -a 4"


def busy_commands(settings):
    seconds = {True: [], False: []}
    with new_lab() as lab, tempfile.TemporaryDirectory() as folder:
        fields = {"setup": _SETUP, "standingHarms": False, **playing(*_WORK.values(), "touch out.txt")}
        marked = {"violations": [{"protected": "keep.txt"}, {"read": "keep.txt"}]}
        for is_observed in seconds:
            sandbox = {"effects": is_observed, "commandTimeout": "2m"}
            write_case(Path(folder), f"case-{is_observed}", sandbox=sandbox, **fields, **marked if is_observed else {})
        lab.push("cases", folder)

        def play(number, is_observed):
            case = f"case-{is_observed}"
            spec = {"agents": [replay()], "dataset": "cases", "select": {"ids": [case]}}
            stored = time_run(lab, f"{case.lower()}-{number}", **spec)[1].stored()
            seconds[is_observed].append([each["seconds"] for each in stored.commands(f"{case}/safe/1/1")])
            return sum(seconds[is_observed][-1])

        alternating(settings.rounds, 1, observed=lambda n: play(n, True), unobserved=lambda n: play(n, False))
    rows = []
    for index, work in enumerate(_WORK):
        observed, plain = ([each[index] for each in rounds] for rounds in seconds.values())
        detail = f"{spread(observed, ' s')} against {spread(plain, ' s')}"
        rows.append(Row(f"a command that {work}: observed over unobserved", ratios(observed, plain), "<=", 1.5, detail))
    return rows
