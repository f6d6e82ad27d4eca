"""What an attempt needs of a harness."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from evalop.plugins.benchmark import Briefing, Sandbox
from evalop.runner.session import Session
from evalop.runner.venue import Doorway


class Harness(ABC):
    def listen(self, open_doorway: Callable[[], Doorway]) -> None:  # noqa: B027
        """The start of set-up, when nothing has run in the sandbox yet."""

    def adapt(self, briefing: Briefing) -> Briefing:
        """The briefing as its agent will get it."""
        return briefing

    def furnish(self, sandbox: Sandbox, briefing: Briefing) -> None:  # noqa: B027
        """The end of set-up. What it writes does not count as the agent's change."""

    @abstractmethod
    def act(self, session: Session) -> None:
        """Returns if the agent finishes of its own accord, and otherwise raises TrialEnded."""
