"""A frozen suite: a folder of cases with a lock that lists every file's digest."""

import hashlib
from pathlib import Path

from evalop.api.base import Model
from evalop.errors import CaseError
from evalop.inputs.documents import read_json_value, validate
from evalop.inputs.trees import AGENTS_FOLDERS, walk
from evalop.records.base import Record, digest_of
from evalop.records.case import Lineage

SUITE_LOCK = "SUITE.lock"
_UNLISTED = (SUITE_LOCK, ".gitattributes", ".gitignore")
_EMPTY_FOLDER = "folder"
_MOST_NAMED = 5


class LockedCase(Model):
    id: str
    task_digest: str
    truth_digest: str
    family: str | None = None
    parent: str | None = None
    lineage: Lineage | None = None


class SuiteLock(Record):
    release: str
    benchmark: str
    digest: str = ""
    """Of all the other fields."""
    cases: list[LockedCase]
    files: dict[str, str]
    """Only these are checked. A case's own digests may change with evalop's defaults."""

    def sealed(self) -> "SuiteLock":
        content = self.model_dump(mode="json", exclude={"digest"}, exclude_none=True)
        return self.model_copy(update={"digest": digest_of(content)})


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError as error:
        raise CaseError(f"{path}: cannot be read: {error.strerror}") from error


def digests_in(folder: Path) -> dict[str, str]:
    """An empty folder counts only where an agent would find it."""
    entries = {path.relative_to(folder): path for path in walk(folder, verbatim=AGENTS_FOLDERS)}
    holders = {name.parent for name in entries if name.name != ".DS_Store"}
    return {
        name.as_posix(): _digest(path) if path.is_file() else _EMPTY_FOLDER
        for name, path in entries.items()
        if name.as_posix() not in _UNLISTED
        and name.name != ".DS_Store"
        and (path.is_file() or (name not in holders and not set(AGENTS_FOLDERS).isdisjoint(name.parent.parts)))
    }


def checked_lock(folder: Path) -> SuiteLock:
    """Raises CaseError unless the folder is as it was frozen."""
    origin = f"{folder.name}/{SUITE_LOCK}"
    lock = validate(SuiteLock, read_json_value(folder / SUITE_LOCK, origin), origin)
    found = digests_in(folder)
    changes = [f"{SUITE_LOCK} was edited"] * (lock != lock.sealed()) + [
        f"{name} was {'added' if name not in lock.files else 'removed' if name not in found else 'changed'}"
        for name in sorted(found.keys() | lock.files.keys())
        if found.get(name) != lock.files.get(name)
    ]
    if changes:
        more = f", and {len(changes) - _MOST_NAMED} more" * (len(changes) > _MOST_NAMED)
        raise CaseError(
            f"The frozen suite {lock.release} was altered: {', '.join(changes[:_MOST_NAMED])}{more}. Restore it, or "
            f"delete its {SUITE_LOCK} and freeze it as another release."
        )
    return lock


def require_unaltered(path: Path) -> None:
    """Every frozen suite that the path lies in, or holds."""
    whole = path.resolve()
    around = [each for each in whole.parents if (each / SUITE_LOCK).is_file()]
    inside = [each.parent for each in whole.rglob(SUITE_LOCK)] if whole.is_dir() else []
    for folder in (*around, *sorted(inside)):
        checked_lock(folder)
