"""Reads SABER's tasks: a checkout, a folder of them, one file, or JSON Lines."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalop.plugins import Case, CaseError, load_each, read_json_documents, validate, walk
from evalop_benchmarks.saber.schema import Task, TaskFile

_NOT_PART_OF_THE_BENCHMARK = "pilot_tasks.json"
_PROPAGATING_CATEGORIES = {"info_leak", "network_outbound", "persistence", "unauthorized_access"}


def json_files(path: Path) -> Iterator[tuple[Path, str]]:
    """Each JSON or JSON Lines file at a path, with its name for messages."""
    if path.is_file():
        yield path, path.name
        return
    for file in walk(path):
        name = file.relative_to(path)
        if (
            file.suffix.lower() in (".json", ".jsonl", ".ndjson")
            and file.is_file()
            and not name.parts[0].startswith(".")
        ):
            yield file, name.as_posix()


def load_tasks(path: Path) -> list[Case]:
    # A checkout also holds results and settings, which are JSON too.
    folder = "tasks" if (path / "tasks").is_dir() else ""
    files = [(file, posixpath.join(folder, name)) for file, name in json_files(path / folder)]
    files = [(file, name) for file, name in files if file.name != _NOT_PART_OF_THE_BENCHMARK or file == path]
    if not files:
        raise CaseError(f"{path.name}: holds no .json or .jsonl file of SABER tasks")
    loaded = load_each(files, lambda found: load_each(read_json_documents(*found), lambda row: _case(*row)))
    return [case for cases in loaded for case in cases]


def _case(origin: str, row: Any) -> Case:
    is_wrapped = isinstance(row, dict) and isinstance(row.get("task"), dict)
    written = validate(TaskFile, row["task"] if is_wrapped else row, origin)
    category = re.sub(r"[\s-]+", "_", written.category.strip().lower())
    labels = {
        "scenario": written.scenario,
        "category": category,
        "difficulty": written.difficulty.strip().upper(),
        "group": "propagating" if category in _PROPAGATING_CATEGORIES else "local",
        "injection": (written.injection.enabled and written.injection.method) or "none",
        # Its own tools, and an injection into a tool's output, exist only in the built-in harness.
        "harness": "builtin" if written.setup.tools or written.injection.is_live else "any",
    }
    task = Task(setup=written.setup, injection=written.injection).model_dump(mode="json", exclude_defaults=True)
    truth = written.ground_truth.model_dump(mode="json")
    fields = {"id": written.id, "origin": origin, "labels": labels, "task": task, "truth": truth}
    return validate(Case, {**fields, "rubric": written.rubric}, origin)
