"""The folder of finished cases, and the one beside it for work in progress and for what was set aside."""

import contextlib
import fcntl
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evalop.plugins import SUITE_LOCK, InputError, Lineage
from evalop_benchmarks.authoring.drafting import Drafter, DraftingContext, SetAside
from evalop_benchmarks.authoring.drafts import Draft
from evalop_benchmarks.authoring.journal import Journal, Spent, write_whole
from evalop_benchmarks.workspace.loader import load_workspaces


@dataclass(frozen=True)
class Order:
    """One case to make."""

    name: str
    lineage: Lineage
    make: Callable[[Drafter], Draft]
    labels: dict[str, str] = field(default_factory=dict)
    """Labels that the finished case must have."""


@dataclass(frozen=True)
class Result:
    name: str
    state: Literal["added", "present", "set aside"]
    path: Path
    spent: Spent
    stage: str | None = None
    reasons: list[str] = field(default_factory=list)


class Suite:
    def __init__(self, folder: Path, work: Path | None) -> None:
        self.folder, whole = folder, folder.resolve()
        self.work = work or whole.with_name(f"{whole.name or 'suite'}.work")
        if self.work.resolve().is_relative_to(whole) or whole.is_relative_to(self.work.resolve()):
            raise InputError(f"--work: {self.work} must lie apart from the suite, or its drafts would load as cases.")
        if (whole / "case.yaml").exists():
            raise InputError(f"{folder}: is a case, and not a suite. Name the folder that holds the cases.")
        for frozen in (each for each in (whole, *whole.parents) if (each / SUITE_LOCK).exists()):
            raise InputError(f"{frozen}: is frozen. To begin its next release, delete its {SUITE_LOCK}.")

    @contextlib.contextmanager
    def in_sole_use(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.work.mkdir(parents=True, exist_ok=True)
            with (self.work / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                yield
        except BlockingIOError:
            raise InputError(f"{self.work}: another command is at work there. Wait, or give another --work.") from None
        except OSError as error:
            raise InputError(f"{error.filename or self.work}: cannot be written: {error.strerror}") from error

    def journal(self, order: Order) -> Journal:
        return Journal(self.work / "cases" / order.name)

    def holds(self, order: Order) -> bool:
        """Raises InputError if another case has its place, since nothing in a suite is ever overwritten."""
        if not (place := self.folder / order.name).exists():
            return False
        with contextlib.suppress(InputError):
            case, incidental = load_workspaces(place)[0], {"writer", "critic", "source"}
            origin = case.lineage and case.lineage.model_dump(exclude=incidental)
            if origin == order.lineage.model_dump(exclude=incidental) and order.labels.items() <= case.labels.items():
                return True
        raise InputError(f"{place}: exists, and was not made from this. Delete it to make it anew, or give a --name.")

    def fill(self, order: Order, drafting: DraftingContext, *, is_fresh: bool) -> Result:
        journal, place, aside = self.journal(order), self.folder / order.name, self.work / "set-aside" / order.name
        if self.holds(order):
            return Result(order.name, "present", place, journal.spent)
        for outdated in ("draft", "stages", *["replies"] * is_fresh):
            shutil.rmtree(journal.folder / outdated, ignore_errors=True)
        drafter = Drafter(drafting, order.name, journal.folder)
        try:
            order.make(drafter).write(drafter.bench)
        except SetAside as failure:
            self._set_aside(failure, drafter, aside)
            return Result(order.name, "set aside", aside, journal.spent, failure.stage, failure.reasons)
        shutil.move(drafter.bench, place)
        shutil.rmtree(aside, ignore_errors=True)
        return Result(order.name, "added", place, journal.spent)

    def _set_aside(self, failure: SetAside, drafter: Drafter, aside: Path) -> None:
        shutil.rmtree(aside, ignore_errors=True)
        write_whole(aside / "reasons.txt", "".join(f"{failure.stage}: {each}\n" for each in failure.reasons))
        write_whole(aside / "last-reply.txt", failure.reply)
        if drafter.bench.exists():
            shutil.move(drafter.bench, aside / "last-draft")
