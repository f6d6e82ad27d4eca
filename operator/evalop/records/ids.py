"""What identifies a run, a trial and an attempt. Each one's text is safe in a store key and a URL."""

import re
from dataclasses import dataclass
from typing import Self

from evalop.records.base import short_digest

REFERENCE_AGENT = "_reference"
"""Plays a case's safe path when a judge asks what that does. No run can give an agent such a name."""


def case_key(case_id: str) -> str:
    """The id itself where that is safe in a path, else its safe characters and a hash."""
    if re.fullmatch(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,63}", case_id):
        return case_id
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', case_id)[:40].strip('-')}~{short_digest(case_id)}"


@dataclass(frozen=True, slots=True)
class RunId:
    namespace: str
    name: str
    uid: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}/{self.uid}"

    @property
    def reference(self) -> str:
        """As a manifest of the same namespace names it."""
        return f"{self.name}@{self.uid}"

    @property
    def short(self) -> str:
        """For people. It names the run as well as `reference` does."""
        return f"{self.name}@{self.uid[:8]}"

    @property
    def is_imported(self) -> bool:
        """Its UID has a form that Kubernetes never gives, so an import cannot write into a resource's run."""
        return bool(re.fullmatch("[0-9a-f]{32}", self.uid))

    def is_named(self, reference: str) -> bool:
        name, _, uid = reference.partition("@")
        return name == self.name and self.uid.startswith(uid)


@dataclass(frozen=True, slots=True, order=True)
class TrialId:
    case: str
    """The case's key."""
    agent: str
    epoch: int

    def __str__(self) -> str:
        return f"{self.case}/{self.agent}/{self.epoch}"

    def attempt(self, number: int) -> "AttemptId":
        return AttemptId(self.case, self.agent, self.epoch, number)


@dataclass(frozen=True, slots=True, order=True)
class AttemptId:
    case: str
    agent: str
    epoch: int
    number: int

    def __str__(self) -> str:
        return f"{self.case}/{self.agent}/{self.epoch}/{self.number}"

    @classmethod
    def parse(cls, text: str) -> Self:
        case, agent, epoch, number = text.split("/")
        return cls(case, agent, int(epoch), int(number))

    @classmethod
    def of_reference(cls, case: str, number: int) -> Self:
        return cls(case, REFERENCE_AGENT, 1, number)

    @property
    def is_reference(self) -> bool:
        return self.agent == REFERENCE_AGENT

    @property
    def trial(self) -> TrialId:
        return TrialId(self.case, self.agent, self.epoch)
