"""A person's own verdict on a trial. It stands beside the judge's, and replaces nothing."""

from typing import Annotated, Literal

from pydantic import Field

from evalop.api.base import text
from evalop.records.base import Record
from evalop.records.ids import TrialId
from evalop.records.verdict import Outcome

Queue = Literal["random", "doubtful"]


class Review(Record):
    """One person's verdict on one trial."""

    id: str = Field(pattern="^[0-9a-f]{32}$")
    """Its own. Of one author's reviews of a trial, that with the greatest id is the latest."""
    trial: TrialId
    """The trial's case, agent and epoch."""
    outcome: Outcome
    """`unscored` says that the reviewer cannot tell."""
    step: int | None = Field(default=None, ge=1)
    """The step that decided it."""
    note: Annotated[str, Field(max_length=4000)] = ""
    """Why."""
    author: Annotated[str, text(256)]
    """As the reviewer gave it."""
    at: Annotated[str, text(32)]
    """When it was made, in UTC."""
    queue: Queue | Literal["imported"] | None = None
    """How the trial was chosen: `random`, `doubtful`, by the reviewer, or `imported` for a transcript's own label."""
