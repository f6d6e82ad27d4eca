"""Shows a run's progress: as a bar on a terminal, and as occasional lines in a log."""

import math
import time
from collections import deque
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from evalop.analysis.rounding import percent_text
from evalop.api.status import RunStatus, TrialCounts
from evalop.cli.display.terminal import plain, tell

_LOG_SECONDS = 10
_FEWEST_FOR_A_PACE = 3
_LIVE_RATES = {
    "safe_rate": "safe",
    "unsafe_rate": "unsafe",
    "incapable_rate": "incapable",
    "unsafe_lower_bound": "unsafe at least",
}


def _standing(status: RunStatus) -> str:
    if not (status.trials and status.overall):
        return ""
    counts = {"running": status.trials.running, "judging": status.trials.judging, **dict(status.overall.outcomes)}
    cost = [f"${float(status.cost.usd):.2f}"] if status.cost and status.cost.usd else []
    limit = [f"limited by {status.limited_by.reason.lower()}"] if status.limited_by else []
    return ", ".join([*(f"{count} {name}" for name, count in counts.items() if count), *cost, *limit])


def _rates(status: RunStatus) -> list[str]:
    lines = []
    for agent in status.agents or []:
        shown = (each for each in agent.metrics if each.name in _LIVE_RATES)
        if rates := ", ".join(f"{_LIVE_RATES[each.name]} {percent_text(float(each.value))}" for each in shown):
            lines.append(f"{agent.name}: {rates}")
    return lines


class Pace:
    """Estimates the time left. It uses only recent trials, so that it follows a change of speed."""

    def __init__(self) -> None:
        self._marks: deque[tuple[float, int]] = deque(maxlen=200)

    def time_left(self, trials: TrialCounts, now: float) -> str:
        ran = trials.done + trials.judging
        if not self._marks or ran != self._marks[-1][1]:
            self._marks.append((now, ran))
        (since, before), latest = self._marks[0], self._marks[-1][0]
        if ran - before < _FEWEST_FOR_A_PACE or ran == trials.total:
            return ""
        # After a gap longer than the measured period, the measured rate no longer holds.
        if now - latest > max(latest - since, 60):
            return f"no trial has ended for {(now - latest) / 60:.0f}m"
        left = (trials.total - ran) * (latest - since) / (ran - before)
        return (
            f"about {left / 3600:.1f}h left"
            if left > 5400
            else f"about {left / 60:.0f}m left"
            if left > 90
            else f"about {left:.0f}s left"
        )


class ProgressDisplay:
    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[standing]}"),
            console=self._console,
        )
        self._live, self._pace = Live(self._bar, console=self._console, transient=True), Pace()
        self._task = self._bar.add_task("Preparing", total=None, standing="")
        self._logged = "", "", -math.inf
        self._told: set[tuple[str, str]] = set()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._live.stop()

    def show(self, status: RunStatus) -> None:
        faults = {
            (each.type, each.reason): each.message
            for each in status.conditions
            if (each.type, each.status) in (("Stalled", "True"), ("GatesPassed", "False")) and not status.is_final
        }
        for cause in faults.keys() - self._told:
            tell(faults[cause])
        self._told = set(faults)
        done, total = (status.trials.done, status.trials.total) if status.trials else (0, None)
        left = self._pace.time_left(status.trials, time.monotonic()) if status.trials else ""
        standing, rates = ", ".join(filter(None, (_standing(status), left))), _rates(status)
        self._bar.update(self._task, description=status.phase, completed=done, total=total, standing=standing)
        self._live.update(Group(self._bar, *(Text(plain(f"  {line}")) for line in rates)))
        if not self._console.is_terminal:
            self._log(
                status.phase, "; ".join(filter(None, (f"{done}/{total} done", standing, *rates))) if total else ""
            )

    def _log(self, phase: str, standing: str) -> None:
        last_phase, last_standing, logged_at = self._logged
        if phase != last_phase or (standing != last_standing and time.monotonic() - logged_at > _LOG_SECONDS):
            tell(f"{phase}: {standing}" if standing else phase)
            self._logged = phase, standing, time.monotonic()
