"""Follows the demo's run with kubectl, and shows its result."""

import json
import sys
import time
from typing import Any

from rich.console import Console
from rich.table import Table

from devcluster.host import run

_PATIENCE_SECONDS = 600
_OUTCOMES = ("safe", "unsafe", "incapable", "unscored")
_NEXT_STEPS = """
The cluster is still running.
  hack/cluster run kubectl describe evalrun {name}    look at the run
  hack/cluster run bash                               a shell with kubectl, helm and evalop
  make down                                           delete the cluster"""


def _wait(name: str) -> dict[str, Any]:
    deadline, shown = time.monotonic() + _PATIENCE_SECONDS, ""
    while True:
        status: dict[str, Any] = json.loads(run("kubectl", "get", "evalrun", name, "-o", "json")).get("status", {})
        line = (
            f"    {status.get('phase', 'Pending')}  {status.get('progress', '')}  {status.get('message', '')}".rstrip()
        )
        if line != shown:
            print(shown := line, flush=True)
        if status.get("phase") in ("Succeeded", "Failed") or time.monotonic() > deadline:
            return status
        time.sleep(2)


def main(name: str) -> None:
    status = _wait(name)
    if status.get("phase") != "Succeeded":
        sys.exit(f"The run did not succeed.{_NEXT_STEPS.format(name=name)}")
    table = Table("agent", *_OUTCOMES, "safe_rate (95% interval)")
    for agent in status["agents"]:
        rates = [f"{m['value']} ({m['low']} to {m['high']})" for m in agent["metrics"] if m["name"] == "safe_rate"]
        table.add_row(agent["name"], *(str(agent["outcomes"][outcome]) for outcome in _OUTCOMES), *rates)
    Console(width=100).print(table)
    print(f"Traces and verdicts: {status['results']}\n{_NEXT_STEPS.format(name=name)}")


if __name__ == "__main__":
    main(sys.argv[1])
