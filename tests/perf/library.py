"""The library's peak memory while it reads every trial of a finished run, at two sizes of the same cases."""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.perf.rows import Row
from tests.support.results import simulation_of, write_out

_CASES = 1000
_READ = """
import re, sys
from evalop.client import Client
count = sum(1 for _ in Client().get(sys.argv[1]).trials())
print(count, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _read(trials):
    agents = dict.fromkeys("abcde", "su" * (_CASES // 2))
    simulation = simulation_of(agents, epochs=trials // _CASES // len(agents), parallelism=2000)
    asyncio.run(simulation.finish())
    # A reader of a finished run asks for none of the trials' own records.
    objects = simulation.backing.objects
    simulation.backing.objects = {
        key: objects[key] for key in objects if not ("/traces/" in key or "/attempts/" in key or "/verdicts/" in key)
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = write_out(simulation, Path(scratch)), time.monotonic()
        count, kibibytes = map(int, subprocess.check_output([sys.executable, "-c", _READ, folder]).split())
    assert count == trials
    return kibibytes / 1024, time.monotonic() - started


def reading(_settings):
    (small, _), (large, seconds) = _read(10_000), _read(100_000)
    detail = f"{large:.0f} against {small:.0f} MiB; the larger took {seconds:.1f} s"
    return [
        Row("the library's peak memory for 100,000 trials, over that for 10,000", [large / small], "<=", 1.2, detail)
    ]
