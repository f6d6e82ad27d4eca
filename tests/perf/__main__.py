"""Benchmarks against their targets, on the development cluster. Nothing else should run meanwhile."""

import argparse
import functools
import json
import os
import sys

from evalop.cli.display.terminal import print_table
from tests.perf import (
    control_plane,
    disk,
    effects,
    gateway,
    library,
    model_bill,
    scale,
    store,
    throughput,
    transcripts,
    viewer,
)
from tests.perf.rows import spread
from tests.support.samples import REPOSITORY

BENCHMARKS = {
    "throughput": throughput.many_cases,
    "command": throughput.one_command,
    "latency": throughput.one_case,
    "effects": effects.busy_commands,
    "disk": disk.overrun,
    "gateway": gateway.many_episodes,
    "gateway-rate": gateway.calls_on_one_core,
    "store": store.transports,
    "library": library.reading,
    "view": viewer.all_loaded,
    "summary": viewer.summary_size,
    "transcripts": transcripts.importing,
    "caching": model_bill.caching,
    "hidden-limit": model_bill.hidden_limit,
    "early-stopping": model_bill.early_stopping,
    "fairness": control_plane.many_runs,
    "controller": control_plane.job_rate,
    "scale": functools.partial(scale.large_run, agents=5, epochs=2),
    "many-cases": functools.partial(scale.large_run, agents=1, epochs=1),
    "million": scale.million,
}

parser = argparse.ArgumentParser(prog="make perf", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
parser.add_argument("--rounds", type=int, default=3, help="of the first four")
parser.add_argument("--controller-rounds", type=int, default=1, help="each is long")
parser.add_argument("--size", type=float, default=1, help="scales the number of trials, for a quick look")
parser.add_argument("--parallelism", type=int, default=10, help="evalop's, for throughput")
parser.add_argument("--peer-parallelism", type=int, default=8, help="the peer's")
settings, rows = parser.parse_args(), []
if unknown := set(settings.names) - BENCHMARKS.keys():
    parser.error(f"there is no benchmark {unknown.pop()!r}")
if "EVALOP_DEV_HOST_ADDRESS" not in os.environ:
    parser.error("run this with make perf, or with hack/cluster run")
(output := REPOSITORY / "build/perf.json").parent.mkdir(exist_ok=True)
for name in settings.names or BENCHMARKS:
    print(f"==> {name}", file=sys.stderr, flush=True)
    rows += BENCHMARKS[name](settings)
    output.write_text(json.dumps([row.as_data() for row in rows], indent=1) + "\n")
print_table(
    ["measure", "median (range)", "target", "met", "from"],
    ([row.name, spread(row.samples), f"{row.relation} {row.target}", row.as_data()["met"], row.detail] for row in rows),
)
