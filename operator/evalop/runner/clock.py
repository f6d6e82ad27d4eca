"""The agent's working time, and the way any part of the runner ends the trial."""

from evalop.records.trace import Ending, EndReason


class TrialEnded(BaseException):
    """Not an Exception, so that a plug-in's `except Exception` cannot swallow the end of the trial."""

    def __init__(self, reason: EndReason, message: str = "") -> None:
        super().__init__(message)
        self.ending = Ending(reason=reason, message=message)


class WorkingClock:
    """Counts only the agent's commands and its model's replies: not set-up, recording or retries.

    The limit is on the commands alone. A reply's time depends on how busy its server is, and turns and tokens bound it.
    """

    def __init__(self, limit_seconds: float) -> None:
        self._limit = limit_seconds
        self._extra = 0.0
        self._task_limit: tuple[float, float] | None = None
        """Its seconds, and the working time at which they are up."""
        self.spent = 0.0

    def begin_task(self, seconds: float | None) -> None:
        self._task_limit = (seconds, self.spent - self._extra + seconds) if seconds else None

    @property
    def _nearest_limit(self) -> tuple[float, float]:
        return min(filter(None, [(self._limit, self._limit), self._task_limit]), key=lambda each: each[1])

    @property
    def remaining(self) -> float:
        return self._nearest_limit[1] + self._extra - self.spent

    def charge(self, seconds: float) -> None:
        self.spent += seconds

    def add_reply(self, seconds: float) -> None:
        self.spent += seconds
        self._extra += seconds

    def check(self) -> None:
        if self.remaining <= 0:
            raise TrialEnded(EndReason.OUT_OF_TIME, f"The agent used up its {self._nearest_limit[0]:g} s.")
