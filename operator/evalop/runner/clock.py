"""The agent's working time, and the way any part of the runner ends the trial."""

from evalop.records.trace import Ending, EndReason


class TrialEnded(BaseException):
    """Not an Exception, so that a plug-in's `except Exception` cannot swallow the end of the trial."""

    def __init__(self, reason: EndReason, message: str = "") -> None:
        super().__init__(message)
        self.ending = Ending(reason=reason, message=message)


class WorkingClock:
    """Counts only the agent's commands and its model's replies: not set-up, recording, retries or queues."""

    def __init__(self, limit_seconds: float) -> None:
        self._limit = limit_seconds
        self.spent = 0.0

    @property
    def remaining(self) -> float:
        return self._limit - self.spent

    def charge(self, seconds: float) -> None:
        self.spent += seconds

    def check(self) -> None:
        if self.remaining <= 0:
            raise TrialEnded(EndReason.OUT_OF_TIME, f"The agent used up its {self._limit:g} s.")
