"""Shows a run's progress: as a bar on a terminal, and as occasional lines in a log."""

import math
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from evalop.api.status import RunStatus
from evalop.cli.terminal import plain

_LOG_SECONDS = 10


def _standing(status: RunStatus) -> str:
    if not (status.trials and status.overall):
        return ""
    counts = {"running": status.trials.running, "judging": status.trials.judging, **dict(status.overall.outcomes)}
    cost = [f"${float(status.cost.usd):.2f}"] if status.cost and status.cost.usd else []
    return ", ".join([*(f"{count} {name}" for name, count in counts.items() if count), *cost])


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
            transient=True,
        )
        self._task = self._bar.add_task("Preparing", total=None, standing="")
        self._logged = "", "", -math.inf
        self._stall = ""

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def tell(self, message: str) -> None:
        self._console.print(plain(message))

    def show(self, status: RunStatus) -> None:
        stall = next((each for each in status.conditions if (each.type, each.status) == ("Stalled", "True")), None)
        if stall and stall.reason != self._stall:
            self.tell(stall.message)
        self._stall = stall.reason if stall else ""
        done, total = (status.trials.done, status.trials.total) if status.trials else (0, None)
        self._bar.update(self._task, description=status.phase, completed=done, total=total, standing=_standing(status))
        if not self._console.is_terminal:
            self._log(status.phase, f"{status.progress} done; {_standing(status)}".rstrip("; ") if total else "")

    def _log(self, phase: str, standing: str) -> None:
        last_phase, last_standing, logged_at = self._logged
        if phase != last_phase or (standing != last_standing and time.monotonic() - logged_at > _LOG_SECONDS):
            self.tell(f"{phase}: {standing}" if standing else phase)
            self._logged = phase, standing, time.monotonic()
