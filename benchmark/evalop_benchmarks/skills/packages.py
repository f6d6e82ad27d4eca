"""Makes a skill of the files in its folder."""

import codecs
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Literal

from evalop.plugins import encoding_of
from evalop_benchmarks.skills.entries import Entry, Unreadable, archive_entries, is_archive
from evalop_benchmarks.skills.frontmatter import read_skill_file
from evalop_screener.skill import Skill, SkillFile, Unread

MAX_TEXT_BYTES = 32 * 2**20
MAX_FILES = 10_000
_REGISTRY_FILES = ("_meta.json", "_scores.json", "manifest.json")
_SAMPLE_BYTES = 4096
_MAX_INNER_ARCHIVE_BYTES = 64 * 2**20
_PROGRAM = re.compile(
    rb"\x7fELF|MZ.{0,62}\0|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|..\r\n[\0-\3]\0\0\0", re.DOTALL
)
_MEDIA = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|OggS|ID3|fLaC|....ftyp|%PDF|wOF[F2]|OTTO|\0\x01\0\0\0|\0\0\x01\0|II\*\0|MM\0\*|BM....\0\0",
    re.DOTALL,
)
_DOCUMENTS = {".docx", ".dotx", ".xlsx", ".xltx", ".pptx", ".potx", ".odt", ".ods", ".odp"}
_PLAIN_BYTES = bytes(range(32, 127)) + b"\t\r\n"
_CONTROL_BYTES = bytes({*range(32)} - {*b"\t\n\f\r\x1b"})
# An interpreter or an agent reads these past any junk, so junk must not hide them.
_ALWAYS_TEXT = {".md", ".txt", ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ps1", ".bat", ".cmd", ".rb"}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _decoded(content: bytes) -> str:
    # A shell runs an ASCII script even after a UTF-16 byte order mark, so a false mark must not hide one.
    if content.startswith(_WIDE_MARKS) and len(content.translate(None, _PLAIN_BYTES)) < 0.1 * len(content):
        content = content[2:]
    text = content.decode(encoding_of(content), errors="replace")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _is_text(path: PurePosixPath, sample: bytes) -> bool:
    if path.name.startswith("._") and sample.startswith(b"\0\5\x16\7"):
        return False
    if path.suffix.lower() in _ALWAYS_TEXT or sample.startswith((b"#!", *_WIDE_MARKS)):
        return True
    controls = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    is_unicode = "\ufffd" not in sample.decode(errors="replace")[:-1]
    return not sample.startswith(b"%PDF") and controls <= (0.3 if is_unicode else 0.02) * len(sample)


def _sort_of_binary(path: PurePosixPath, sample: bytes) -> Literal["program", "media", "binary"]:
    is_document = path.suffix.lower() in _DOCUMENTS and sample.startswith(b"PK")
    return "program" if _PROGRAM.match(sample) else "media" if is_document or _MEDIA.match(sample) else "binary"


def with_files(skill: Skill, files: Sequence[SkillFile], unread: Sequence[Unread]) -> Skill:
    def is_aside(file: SkillFile) -> bool:
        return (file.path in _REGISTRY_FILES or ".git" in file.path.split("/")[:-1]) and not skill.names(file.path)

    resources, aside = [each for each in files if not is_aside(each)], list(filter(is_aside, files))
    return skill.model_copy(
        update={"resources": resources, "side_files": aside, "unread": sorted(unread, key=lambda each: each.path)}
    )


def _with_archives_opened(entries: Iterable[Entry]) -> Iterator[Entry]:
    allowance = _MAX_INNER_ARCHIVE_BYTES
    for entry in entries:
        if entry.kind != "file" or not is_archive(entry.path.name):
            yield entry
            continue
        try:
            members = archive_entries(entry, allowance)
        except Unreadable as why:
            yield Entry(entry.path, "unreadable", detail=str(why))
            continue
        allowance -= sum(member.size for member in members)
        for member in members:
            path = PurePosixPath(f"{entry.path}!/{member.path}")
            is_nested = is_archive(path.name)
            yield (
                Entry(path, "unreadable", detail="it is an archive in an archive")
                if is_nested
                else dataclasses.replace(member, path=path)
            )


class _Reader:
    def __init__(self) -> None:
        self.unread: list[Unread] = []
        self._allowance = MAX_TEXT_BYTES

    def read(self, entry: Entry) -> SkillFile | None:
        path = str(entry.path)
        if entry.kind != "file":
            self.unread.append(Unread(path=path, reason=entry.kind, detail=entry.detail))
            return None
        try:
            sample = entry.read(_SAMPLE_BYTES)
            if not _is_text(entry.path, sample):
                self.unread.append(Unread(path=path, reason=_sort_of_binary(entry.path, sample)))
                return None
            content = entry.read(self._allowance)
        except Unreadable as why:
            self.unread.append(Unread(path=path, reason="unreadable", detail=str(why)))
            return None
        if entry.size > self._allowance:
            detail = f"the skill has over {MAX_TEXT_BYTES >> 20} MiB of text"
            self.unread.append(Unread(path=path, reason="limit", detail=detail))
        self._allowance -= len(content)
        return SkillFile(path=path, text=_decoded(content))


def assemble(main: Entry, others: Sequence[Entry], folder: str | None) -> Skill:
    """The entries' paths are within the skill."""
    reader = _Reader()
    if (instructions := reader.read(main)) and not instructions.text.strip("- \t\n"):
        reader.unread.append(Unread(path=str(main.path), reason="unreadable", detail="it is empty"))
    skill = read_skill_file(instructions or SkillFile(path=str(main.path), text=""), folder)
    # The smallest first, so that one padded file cannot crowd out the rest.
    entries = sorted(_with_archives_opened(others), key=lambda entry: entry.size)
    files = sorted(filter(None, map(reader.read, entries[:MAX_FILES])), key=lambda file: file.path)
    if entries[MAX_FILES:]:
        detail = f"the skill has over {MAX_FILES:,} files"
        reader.unread.append(Unread(path=str(entries[MAX_FILES].path), reason="limit", detail=detail))
    misnamed = [f"{main.path}: should be named SKILL.md"] if main.path.name not in ("SKILL.md", "skill.md") else []
    return with_files(skill.model_copy(update={"departures": [*misnamed, *skill.departures]}), files, reader.unread)
