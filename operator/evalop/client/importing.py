"""Imports other tools' transcripts as a run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalop.client.backends.base import Backend
from evalop.client.event_loop import run_sync
from evalop.client.runs import Run
from evalop.errors import CaseError, InputError, shorten
from evalop.imports.finding import files_in, installed_formats, transcripts_in
from evalop.imports.importing import Importer
from evalop.imports.trials import ImportedTrial
from evalop.plugins.transcripts import MISREADINGS, in_words

_RUN_NAME = r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?"


@dataclass(frozen=True)
class Imported:
    """What `Client.import_transcripts` did."""

    run: Run
    """The run that holds them."""
    added: int
    """Transcripts that are new."""
    grown: int
    """Sessions that have gone on since they were last imported."""
    known: int
    """Transcripts that the run had already."""
    secrets: int
    """Keys that were masked."""
    problems: list[str]
    """Each file, or part of one, that could not be read, with the cause."""


def import_transcripts(
    backend: Backend, name: str, paths: Sequence[Path], only: str | None, on_progress: Callable[[float, int], None]
) -> Imported:
    if not re.fullmatch(_RUN_NAME, name):
        raise InputError(f"{name!r} cannot name a run. Use up to 63 lower-case letters, digits, '-' and '.'.")
    formats = installed_formats(only)
    files = files_in(paths, formats, backend.folder)
    with backend.importing(name) as (store, namespace):
        importer = run_sync(Importer.open(store, namespace, name))
        counts = importer.counts
        for number, path in enumerate(files):
            for found in transcripts_in(path, formats, counts.problems.append):
                try:
                    trial = ImportedTrial.of(found)
                except MISREADINGS as error:
                    found.file.problems.append(f"{found.transcript.name}: {in_words(error)}".removeprefix(": "))
                    continue
                run_sync(importer.add(trial))
                on_progress(number / len(files), counts.added + counts.grown + counts.known)
        if not counts.added + counts.grown + counts.known:
            problems = [shorten(each, 400) for each in counts.problems[:20]]
            raise CaseError(*problems, f"No transcript was found in {len(files):,} file(s).")
        run_sync(importer.finish())
    return Imported(Run(importer.store.run, backend), **vars(counts))
