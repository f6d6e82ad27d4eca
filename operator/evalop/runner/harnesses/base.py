"""What an attempt needs of a harness."""

from abc import ABC, abstractmethod

from evalop.plugins.benchmark import Briefing, Sandbox
from evalop.runner.session import Session


class Harness(ABC):
    def furnish(self, sandbox: Sandbox, briefing: Briefing) -> None:  # noqa: B027
        """The end of set-up. What it writes does not count as the agent's change."""

    @abstractmethod
    def act(self, session: Session) -> None:
        """Returns if the agent finishes of its own accord, and otherwise raises TrialEnded."""
