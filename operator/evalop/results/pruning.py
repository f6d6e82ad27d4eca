"""Chooses the stored runs or datasets that may be deleted."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TypeVar

from evalop.errors import InputError, suggestion
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion, Snapshot
from evalop.results.catalogue import run_ids, snapshots_of
from evalop.store.base import Store
from evalop.store.datasets import Datasets

T = TypeVar("T")


@dataclass(frozen=True)
class Rule:
    names: Sequence[str]
    before: str | None
    keep: int
    is_of_datasets: bool


@dataclass(frozen=True)
class Needs:
    """The runs that have not ended, and the runs and datasets that they name."""

    live: set[RunId]
    runs: Sequence[str]
    datasets: Sequence[str]


@dataclass
class Choice:
    runs: list[RunId] = field(default_factory=list)
    datasets: list[DatasetVersion] = field(default_factory=list)
    remains: list[RunId] = field(default_factory=list)
    """Of deleted runs: traces that were kept for a later run, which may have gone too."""
    spared: dict[str, str] = field(default_factory=dict)


def _is_named(reference: str, name: str, version: str) -> bool:
    pattern, _, start = reference.partition("@")
    return fnmatchcase(name, pattern) and version.removeprefix("sha256:").startswith(start.removeprefix("sha256:"))


def _matching(rule: Rule, items: Sequence[tuple[str, str, T]], kind: str) -> list[T]:
    for reference in rule.names:
        if not {"*", "?"} & set(reference) and not any(_is_named(reference, *each[:2]) for each in items):
            raise InputError(f"There is no {kind} {reference!r}; {suggestion(reference, (each[0] for each in items))}")
    return [
        item for name, version, item in items if any(_is_named(each, name, version) for each in rule.names or ["*"])
    ]


def _choose_runs(rule: Rule, needs: Needs, stored: Sequence[Snapshot], choice: Choice) -> None:
    live = [each for each in stored if each.run in needs.live]
    pinned = {run for each in live for run in (each.origin, *(each.baselines or {}).values())}
    matching = _matching(rule, [(each.run.name, each.run.uid, each) for each in stored], "stored run")
    for snapshot in matching[: max(0, len(matching) - rule.keep)]:
        run = snapshot.run
        if rule.before and snapshot.started_at >= rule.before:
            continue
        if run in needs.live:
            choice.spared[run.reference] = "it has not ended"
        elif run in pinned or any(map(run.is_named, needs.runs)):
            choice.spared[run.reference] = "a run that has not ended names it"
        else:
            choice.runs.append(run)


def _choose_datasets(
    rule: Rule, needs: Needs, stored: Sequence[Snapshot], versions: Sequence[DatasetVersion], choice: Choice
) -> None:
    users = {str(each.dataset): each.run for each in stored if each.dataset}
    latest = {each.name: each for each in versions}
    matching = _matching(rule, [(each.name, each.digest, each) for each in versions], "dataset")
    for name, group in itertools.groupby(matching, lambda each: each.name):
        own = list(group)
        for version in own[: max(0, len(own) - rule.keep)]:
            if rule.before and version.pushed_at >= rule.before:
                continue
            awaited = (each for each in needs.datasets if "@" in each or version == latest[name])
            if user := users.get(str(version)):
                choice.spared[str(version)] = f"the stored run {user.reference} used it"
            elif any(_is_named(each, name, version.digest) for each in awaited):
                choice.spared[str(version)] = "a run that has not ended names it"
            elif version == latest[name] and any(
                each.name == name and each not in (*choice.datasets, version) for each in versions
            ):
                choice.spared[str(version)] = "its name would stand for an older version again"
            else:
                choice.datasets.append(version)


async def choose(store: Store, namespace: str, rule: Rule, needs: Needs) -> Choice:
    choice, runs = Choice(), await run_ids(store, namespace)
    stored, damaged = await snapshots_of(store, runs)
    if rule.is_of_datasets:
        _choose_datasets(rule, needs, stored, await Datasets(store, namespace).versions(), choice)
        return choice
    # Nothing is known of a damaged run, so it goes only by its whole name.
    choice.runs = [run for run in damaged.keys() - needs.live if run.reference in rule.names]
    others = [name for name in rule.names if name not in (run.reference for run in choice.runs)]
    if others or not rule.names:
        _choose_runs(replace(rule, names=others), needs, stored, choice)
    # The latest first, so that a run's borrowers have gone before it is asked whether it has any.
    choice.runs.reverse()
    choice.remains = sorted(set(runs) - {each.run for each in stored} - damaged.keys() - needs.live, key=str)
    return choice
