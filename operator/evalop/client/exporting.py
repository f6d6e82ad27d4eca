"""Writes a run to files."""

import contextlib
import io
import logging
import os
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, Literal, get_args

from evalop.client.event_loop import run_sync
from evalop.errors import InputError, writing
from evalop.exports.atif import write_atif
from evalop.exports.frames import trial_table
from evalop.exports.inspect_log import write_inspect_log
from evalop.exports.junit import as_junit
from evalop.exports.tables import as_csv, as_json_lines
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow

Format = Literal["csv", "jsonl", "parquet", "junit", "atif", "inspect"]
Output = str | os.PathLike[str] | BinaryIO
_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet", ".xml": "junit", ".eval": "inspect"}
_TEXT_FILES = {"csv": as_csv, "jsonl": as_json_lines, "junit": as_junit}
_MODULES = {"pandas": "pandas", "parquet": "pyarrow", "inspect": "inspect_ai"}
"""By the name of the extra that installs each."""

log = logging.getLogger(__name__)


def require_extra(name: str) -> None:
    if name in _MODULES and not find_spec(module := _MODULES[name]):
        raise InputError(f"This needs {module}. Install it with: pip install {module.replace('_', '-')}")


def format_of(output: Output | None, given: str | None) -> str:
    suffix = Path(output).suffix.lower() if isinstance(output, str | os.PathLike) else ""
    if (kind := given or _BY_SUFFIX.get(suffix, "")) not in get_args(Format):
        raise InputError(f"Choose a --format: {', '.join(get_args(Format))}.")
    require_extra(kind)
    return kind


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield


def write_file(output: Output, content: bytes) -> list[Path]:
    if not isinstance(output, str | os.PathLike):
        output.write(content)
        return []
    with _writing(path := Path(output).expanduser()):
        path.write_bytes(content)
    log.info("Wrote %s (%s bytes).", path, f"{len(content):,}")
    return [path]


def table_file(run: RunResults, trials: Iterable[TrialRow], kind: str) -> bytes:
    if kind in _TEXT_FILES:
        return _TEXT_FILES[kind](run, trials)
    trial_table(run, trials).write_parquet(file := io.BytesIO())
    return file.getvalue()


def write_trajectories(run: RunResults, folder: Path) -> list[Path]:
    if any(folder.glob("*")):
        raise InputError(f"{folder}: is not empty, and two runs' trajectories would mix. Name another folder.")
    with _writing(folder):
        log.info("Wrote %s trajectories to %s.", run_sync(write_atif(run, folder)), folder)
    return [folder]


def write_inspect_logs(run: RunResults, output: Path) -> list[Path]:
    agents, paths = run.summary().agents, []
    for agent in agents:
        path = output / f"{agent.name}.eval"
        if output.suffix == ".eval":
            path = output.with_stem(f"{output.stem}-{agent.name}") if len(agents) > 1 else output
        with _writing(path):
            run_sync(write_inspect_log(run, agent, path))
        log.info("Wrote %s.", path)
        paths.append(path)
    return paths
