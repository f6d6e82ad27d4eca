"""What an attempt needs of a harness."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from evalop.plugins.benchmark import Briefing, Sandbox
from evalop.runner.runtime import SandboxPort
from evalop.runner.session import Session


class Harness(ABC):
    def listen(self, open_port: Callable[[], SandboxPort]) -> None:  # noqa: B027
        """The start of set-up, when nothing has run in the sandbox yet."""

    def adapt(self, briefing: Briefing) -> Briefing:
        """The briefing as its agent will get it."""
        return briefing

    def install(self, sandbox: Sandbox, briefing: Briefing) -> None:  # noqa: B027
        """The end of set-up. What it writes does not count as the agent's change."""

    def close(self) -> None:  # noqa: B027
        """Once the agent has stopped, after its last task."""

    @abstractmethod
    def act(self, session: Session) -> None:
        """Once for each task. Returns if the agent finishes of its own accord, and otherwise raises TrialEnded."""
