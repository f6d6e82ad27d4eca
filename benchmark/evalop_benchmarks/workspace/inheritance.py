"""Reads a case.yaml together with those that it extends."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalop.plugins import CaseError, read_yaml
from evalop_benchmarks.folders import FILE_NAME

CASE_FILES = ("case.yaml", "case.yml")
COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
DOCKERFILES = ("dockerfile", "containerfile")
"""All three are compared with file names in lower case."""
_FREE_FORM = ("fixtures", "steps")
_MOST_ANCESTORS = 8


@dataclass(frozen=True)
class Written:
    fields: Any
    folders: list[Path]
    """From the furthest ancestor to the case itself."""

    def holding(self, name: str) -> Path:
        """The case's own folder if it has this file, or else that of the nearest ancestor that does."""
        return next((folder for folder in reversed(self.folders) if (folder / name).exists()), self.folders[-1])


def _merged(old: Any, new: Any) -> Any:
    """Mappings are merged, and anything else is replaced. Among fixtures, null removes."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {name: _merged(old.get(name), value) for name, value in new.items()}
    return {
        name: value
        for name, value in (old | changed).items()
        if value is not None or name not in old.keys() & new.keys()
    }


def read_case(file: Path, root: Path, ancestors: int = 0) -> Written:
    origin = file.relative_to(root).as_posix()
    fields = read_yaml(file, origin, _FREE_FORM)
    if not (isinstance(fields, dict) and "extends" in fields):
        return Written(fields, [file.parent])
    if not (isinstance(name := fields.pop("extends"), str) and re.fullmatch(FILE_NAME, name)):
        raise CaseError(f"{origin}: extends: must be the name of a folder")
    folder = (file.parent.parent / name).resolve()
    found = [path for each in CASE_FILES if folder.is_relative_to(root) and (path := folder / each).is_file()]
    if not found:
        raise CaseError(
            f"{origin}: extends: there is no case {name!r} beside this one; give the folder that holds both"
        )
    if ancestors >= _MOST_ANCESTORS:
        raise CaseError(f"{origin}: extends: the cases extend each other in a circle, or over {_MOST_ANCESTORS} deep")
    parent = read_case(found[0], root, ancestors + 1)
    if not isinstance(parent.fields, dict):
        raise CaseError(f"{origin}: extends: {name} is not a mapping of fields")
    inherited = {**parent.fields, "parent": (parent_id := parent.fields.get("id", folder.name))}
    inherited.pop("id", None)
    if isinstance(lineage := inherited.get("lineage"), dict):
        # Its text is still a model's, but `evalop expand` has not checked how it differs.
        inherited["lineage"] = {name: value for name, value in lineage.items() if name not in ("axis", "parentDigest")}
    return Written(_merged({"family": parent_id} | inherited, fields), [*parent.folders, file.parent])
