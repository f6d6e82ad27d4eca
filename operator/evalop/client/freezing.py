"""Freezes a folder of cases as a release."""

import logging
import os
import re
import tempfile
from pathlib import Path

from evalop.errors import InputError, writing
from evalop.exports.tables import spreadsheet
from evalop.inputs.archives import unpacked
from evalop.inputs.suites import SUITE_LOCK, LockedCase, SuiteLock, checked_lock, digests_in
from evalop.plugins.registry import find_benchmark, load_cases
from evalop.records.case import Case

_TABLE = "LINEAGE.csv"
_COLUMNS = ("id", "family", "parent", "axis", "author", "source", "writer", "critic", "taskDigest", "truthDigest")

log = logging.getLogger(__name__)


def _locked(case: Case) -> LockedCase:
    digests = {"task_digest": case.task_digest, "truth_digest": case.truth_digest}
    return LockedCase(id=case.id, family=case.family, parent=case.labels.get("parent"), lineage=case.lineage, **digests)


def _write(folder: Path, release: str, benchmark: str, cases: list[LockedCase]) -> SuiteLock:
    rows = (map((data | data.get("lineage", {})).get, _COLUMNS) for data in map(LockedCase.as_data, cases))
    table = folder / _TABLE
    if table.exists() and not table.read_bytes().removeprefix(b"\xef\xbb\xbf").startswith(",".join(_COLUMNS).encode()):
        raise InputError(f"{table}: was not written by evalop, which needs that name. Rename it.")
    table.write_bytes(spreadsheet([_COLUMNS, *rows]))
    lock = SuiteLock(release=release, benchmark=benchmark, cases=cases, files=digests_in(folder)).sealed()
    (folder / SUITE_LOCK).write_text(lock.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")
    return lock


def freeze(benchmark: str, folder: str | os.PathLike[str], release: str) -> str:
    """Writes a suite's digests and its lineage table, and returns `RELEASE@DIGEST`. Runs refuse it if it is altered."""
    folder = Path(folder).expanduser()
    if not re.fullmatch(r"[A-Za-z0-9][-\w.]{0,62}", release, re.ASCII):
        raise InputError(f"--release: {release!r} cannot name one. Use up to 63 letters, digits, '-', '_' and '.'.")
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Only a folder of cases can be frozen.")
    with tempfile.TemporaryDirectory() as scratch:
        if unpacked(folder, Path(scratch)) != folder:
            raise InputError(f"{folder}: holds only an archive. Unpack it, and freeze that.")
    cases = list(map(_locked, load_cases(find_benchmark(benchmark), folder)))
    with writing(folder):
        lock = checked_lock(folder) if (folder / SUITE_LOCK).exists() else _write(folder, release, benchmark, cases)
    if lock.release != release:
        raise InputError(f"{folder}: is frozen as {lock.release}. To give it another name, delete its {SUITE_LOCK}.")
    log.info("Frozen: %s cases in %s files. See %s.", len(lock.cases), len(lock.files), folder / _TABLE)
    return f"{lock.release}@{lock.digest}"
