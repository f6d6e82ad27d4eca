"""A case that is not yet in a suite: the fields of its case.yaml, and its files."""

import base64
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from evalop.plugins import Case, is_litter, validate
from evalop_benchmarks.workspace.inheritance import read_case
from evalop_benchmarks.workspace.loader import load_workspaces
from evalop_benchmarks.workspace.schema import CaseFile, Task

_HEADER = "# Model-written. See lineage, at the end.\n"
_MAX_PATH_BYTES = 200
_UNFIT_IN_A_NAME = re.compile(r'[\x00-\x1f\\:*?"<>|]|[ .]\Z|\A\Z')


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Among fixtures the reader takes 1e3 and tRue for values, which YAML would leave unquoted.
    is_unsafe = re.search("[\x85\u2028\u2029]", text) or re.fullmatch(r"[-+.\deE]+|(?i:true|false)", text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_unsafe else "|" if "\n" in text else None)


_Dumper.add_representer(str, _text)


def _as_yaml(data: object) -> bytes:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116).encode()


def unfit_paths(paths: Iterable[str]) -> Iterator[str]:
    """A model chose these, and they are written on this machine, whatever its file system."""
    folded = {path: unicodedata.normalize("NFC", path).casefold() for path in paths}
    for path, plain in folded.items():
        parts = plain.split("/")
        if len(path.encode()) > _MAX_PATH_BYTES or any(map(_UNFIT_IN_A_NAME.search, parts)):
            yield f"the file {path!r} needs a short relative path with /, and without .. or odd characters"
        elif ".git" in parts or any(map(is_litter, path.split("/"))):
            yield f"the file {path!r} would be left out of a case; make it with a setup command"
        elif any(other != path and f"{each}/".startswith(f"{plain}/") for other, each in folded.items()):
            yield f"the file {path!r} clashes with another file or a folder"


@dataclass(frozen=True)
class Draft:
    fields: dict[str, Any]
    files: dict[str, bytes]
    """Of the workspace."""
    folders: list[str] = field(default_factory=list)
    beside: dict[str, bytes] = field(default_factory=dict)
    """Images and the definitions of services."""
    links: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, case: Case, suite: Path) -> Self:
        """With all that it inherits written out, so that it stands alone."""
        written = validate(CaseFile, read_case(suite / case.origin, suite).fields, case.origin)
        fields, task = written.model_dump(mode="json", exclude_defaults=True), Task.model_validate(case.task)
        images = {f"image-{n}.{each.media_type[6:]}": each.base64 for n, each in enumerate(task.images or [], 1)}
        fields |= {"images": list(images)} if images else {}
        draft = cls(
            {name: fields[name] for name in ("task", *fields) if name != "id"},
            {file.path: file.content for file in task.files if not file.link},
            task.folders,
            {name: base64.b64decode(content) for name, content in images.items()},
            {file.path: file.link for file in task.files if file.link},
        )
        for name, use in written.services.items():
            if (use.type or "").endswith((".yaml", ".yml")) and (own := (task.services or {})[name].definition):
                draft.declare(name, own.model_dump(mode="json", exclude_defaults=True))
        return draft

    def declare(self, service: str, definition: dict[str, Any]) -> None:
        self.fields["services"][service]["type"] = file_name = f"{service}.service.yaml"
        self.beside[file_name] = _as_yaml(definition)

    def write(self, folder: Path) -> None:
        """Its paths must have passed `unfit_paths`, or be those of a case that was loaded."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name in self.folders:
            (folder / "workspace" / name).mkdir(parents=True, exist_ok=True)
        for name, content in (self.beside | {f"workspace/{path}": each for path, each in self.files.items()}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        for name, target in self.links.items():
            (folder / "workspace" / name).symlink_to(target)
        (folder / "case.yaml").write_bytes(_HEADER.encode() + _as_yaml(self.fields))

    def load(self, folder: Path) -> Case:
        """As a run would see it. Raises CaseError."""
        self.write(folder)
        (case,) = load_workspaces(folder)
        return case

    def shown(self) -> dict[str, Any]:
        """For a model."""
        fields = {name: value for name, value in self.fields.items() if name != "lineage"}
        texts = {name: text_of(content) or f"({len(content)} bytes)" for name, content in self.files.items()}
        return {**fields, "files": texts} | {
            name: content.decode() for name, content in self.beside.items() if name.endswith(".yaml")
        }


def text_of(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None
