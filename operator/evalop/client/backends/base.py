"""What a client needs of a cluster or of this machine."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from evalop.api.status import RunStatus
from evalop.inputs.manifests import Manifests
from evalop.records.ids import RunId
from evalop.records.review import Review
from evalop.records.run import DatasetVersion
from evalop.store.base import Store

POLL_SECONDS = 1


@dataclass(frozen=True)
class Resource:
    """An EvaluationRun, or a local run that is going on."""

    run: RunId
    phase: str
    has_ended: bool
    spec: dict[str, Any]


class Backend(Protocol):
    """Serves one namespace. Its `str` names the place, for messages."""

    @property
    def namespace(self) -> str: ...

    @property
    def store(self) -> Store: ...

    @property
    def folder(self) -> Path | None:
        """Where the store is, if that is on this machine."""

    def importing(self, name: str) -> AbstractContextManager[tuple[Store, str]]:
        """A store that takes the records of the imported run of that name, and its namespace."""

    def add_review(self, run: RunId, review: Review) -> None: ...

    def check(self) -> None:
        """Raises unless sandboxes can be started."""

    def push(self, name: str, archive: bytes) -> DatasetVersion:
        """Stores a dataset, and builds the images that its cases need."""

    def submit(self, manifests: Manifests, cases: Path | None, *, replace: bool) -> Iterator[RunId]:
        """Checks and uploads at once. Each run starts when the iterator reaches it."""

    def watch(self, run: RunId) -> Iterator[RunStatus | None]:
        """Yields its status about every second, until it has ended or is gone. None while it has no status."""

    def cancel(self, run: RunId) -> None: ...

    def has_ended(self, run: RunId) -> bool:
        """True too of a run that was deleted or killed, and so stored no summary."""

    def resources(self) -> list[Resource]: ...

    def resource(self, name: str) -> Resource | None: ...

    def delete_run(self, run: RunId) -> None: ...

    def delete_dataset(self, version: DatasetVersion) -> None: ...

    def close(self) -> None: ...
