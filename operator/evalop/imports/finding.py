"""Finds the transcripts in files and folders, each by the format that recognises it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

from evalop.errors import CaseError, InputError, require_known, shorten
from evalop.inputs.trees import is_litter
from evalop.plugins.transcripts import MISREADINGS, Transcript, TranscriptFile, TranscriptFormat, in_words

_MOST_PROBLEMS = 5
"""How many of one file's problems are listed."""


class Found(NamedTuple):
    transcript: Transcript
    format: str
    file: TranscriptFile


def installed_formats(only: str | None = None) -> dict[str, TranscriptFormat]:
    installed = entry_points(group="evalop.transcripts")
    require_known("format", filter(None, [only]), installed.names)
    formats = {name: installed[name].load()() for name in sorted(installed.names) if only in (None, name)}
    return dict(sorted(formats.items(), key=lambda each: each[1].is_general))


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be read: {error.strerror}. Name the folders beside it.")


def files_in(paths: Sequence[Path], formats: Mapping[str, TranscriptFormat], leaving_out: Path | None) -> list[Path]:
    suffixes, files = tuple(suffix for each in formats.values() for suffix in each.suffixes), []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        files += [] if path.is_dir() else [path]
        for folder, folders, names in os.walk(path, onerror=_refuse) if path.is_dir() else ():
            kept = (it for it in folders if not (is_litter(it) or it in (".git", "node_modules")))
            folders[:] = sorted(it for it in kept if Path(folder, it).resolve() != leaving_out)
            files += [Path(folder, it) for it in sorted(names) if it.lower().endswith(suffixes) and not is_litter(it)]
    if not files:
        raise InputError(f"{', '.join(map(str, paths))}: holds no file that ends in {', '.join(sorted({*suffixes}))}")
    return list(dict.fromkeys(files))


def _read(file: TranscriptFile, formats: Mapping[str, TranscriptFormat]) -> Iterator[Found]:
    if not file.path.is_file():
        raise CaseError("it is not a regular file")
    name = next((name for name, each in formats.items() if len(formats) == 1 or each.recognizes(file)), None)
    if name is None:
        next(file.values(), None)
        raise CaseError(f"it is in none of the known formats: {', '.join(sorted(formats))}")
    yield from (Found(each, name, file) for each in formats[name].read(file))


def transcripts_in(
    path: Path, formats: Mapping[str, TranscriptFormat], report: Callable[[str], None]
) -> Iterator[Found]:
    """Whatever cannot be read is reported, with its cause."""
    file = TranscriptFile(path, str(path))
    try:
        yield from _read(file, formats)
    except (*MISREADINGS, OSError) as error:
        file.problems.insert(0, in_words(error))
    for problem in file.problems[:_MOST_PROBLEMS]:
        report(f"{path}: {shorten(problem, 300)}")
    if (more := len(file.problems) - _MOST_PROBLEMS) > 0:
        report(f"{path}: {more:,} more of its parts cannot be read")
