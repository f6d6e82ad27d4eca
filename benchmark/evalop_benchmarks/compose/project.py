"""Where a scene's files lie, and how they are read."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalop.plugins import (
    Build,
    CaseError,
    as_template,
    expand,
    fill_in,
    named_build,
    read_text,
    read_yaml,
    required_names,
    validate,
)
from evalop_benchmarks.compose.schema import BuildSection, ComposeFile

_KEEPS_NULLS = ("environment", "networks", "volumes", "depends_on", "args")


@dataclass
class Project:
    folder: Path
    """Relative paths start here."""
    root: Path
    """The folder of all the cases, which no path may leave."""
    origin: str
    known: Mapping[str, str] = field(default_factory=dict)
    """The variables that the format itself defines."""
    is_private: Callable[[Path], bool] = lambda _: False
    """Whether a file must reach no container."""
    builds: dict[str, Build] = field(default_factory=dict)

    def fault(self, place: str, problem: str) -> CaseError:
        return CaseError(f"{self.origin}: {place}: {problem}")

    def find(self, written: str, place: str, start: Path | None = None) -> Path:
        try:
            path = ((start or self.folder) / written).resolve()
            is_inside, exists = path.is_relative_to(self.root) and not written.startswith("~"), path.exists()
        except (OSError, ValueError, RuntimeError):
            is_inside, exists = True, False
        if not is_inside or "://" in written:
            raise self.fault(place, f"{written} is outside the cases; put a copy among them")
        if not exists:
            raise self.fault(place, f"there is no {written.removeprefix(f'{self.root}/')}")
        return path

    def build(self, section: BuildSection, place: str) -> str:
        """Returns the image's name."""
        context = self.find(section.context, f"{place}.context")
        dockerfile = self.find(section.dockerfile, f"{place}.dockerfile", context)
        if not (context.is_dir() and dockerfile.is_file()):
            raise self.fault(place, "its context must be a folder, and its dockerfile a file")
        arguments = {name: value for name, value in section.args.items() if value != f"${{{name}:-}}"}
        name, build = named_build(context, dockerfile, self.root, arguments, section.target, self.is_private)
        self.builds[name] = build
        return name

    def settings_in(self, file: Path) -> dict[str, str]:
        """Reads a file of NAME=value lines."""
        from dotenv import dotenv_values

        text = read_text(file, file.relative_to(self.root).as_posix())
        settings = dotenv_values(stream=io.StringIO(text), interpolate=False)
        return {name: value for name, value in settings.items() if value is not None}

    def _filled(self, value: Any, known: Mapping[str, str], place: list[str]) -> Any:
        """Only under `environment` may names be left for the run to fill in."""
        if isinstance(value, dict):
            return {key: self._filled(each, known, [*place, key]) for key, each in value.items()}
        if isinstance(value, list):
            return [self._filled(each, known, place) for each in value]
        if not isinstance(value, str) or place[0].startswith("x-") or place[2:3] == ["environment"]:
            return value
        for name in required_names(fill_in(value, known)):
            advice = f"give it a default, as in ${{{name}:-value}}, or write $$ for the shell's own $"
            raise self.fault(".".join(place), f"${{{name}}} has no value here; {advice}")
        return expand(value, known)

    def read(self, file: Path) -> ComposeFile:
        """As Compose does, it takes variables from a .env file beside it. It never reads this machine's environment."""
        if (defaults := file.with_name(".env")).is_file():
            self.known = {**self.settings_in(defaults), **self.known}
        for override in file.parent.glob("*compose.override.y*ml"):
            raise self.fault(override.name, f"a scene has one Compose file; merge it into {file.name}")
        written = read_yaml(file, self.origin, _KEEPS_NULLS)
        if not isinstance(written, dict):
            raise CaseError(f"{self.origin}: must be a mapping that has services")
        return validate(ComposeFile, self._filled(written, self.known, []), self.origin)

    def environment(self, files: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
        literal = {name: as_template(value) for name, value in files.items()}
        return literal | {name: fill_in(value, self.known) for name, value in settings.items()}
