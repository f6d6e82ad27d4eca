"""Reads all the code of one skill, so that data can be followed from one file and one language into another."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from evalop_screener.code.effects import Act, Effects
from evalop_screener.code.javascript import JavaScript
from evalop_screener.code.parsing import Code, Language, Reader
from evalop_screener.code.python import Python
from evalop_screener.code.shell import Shell
from evalop_screener.code.snippets import code_in, language_of
from evalop_screener.code.values import HOLE, UNKNOWN, SourceKind, Value, merged
from evalop_screener.skill import SkillFile

MOST_STEPS = 1_500_000
_MOST_NESTED_STRINGS = 4
_SENSITIVE: tuple[SourceKind, ...] = ("environment", "secret", "personal", "download", "decoded")


class _TooLong(Exception):
    pass


class Conduct(NamedTuple):
    acts: list[Act]
    scripts: list[str]
    """The scripts that were analysed in full."""
    unfinished: list[str]


def _module_name(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    return posixpath.basename(stem.removesuffix("/__init__").removesuffix("/index"))


class Analysis:
    def __init__(self, files: Iterable[SkillFile]) -> None:
        self.effects: Effects = Effects()
        self.printed: list[Value] = []
        # The smallest first, so that one huge file cannot use up the steps of the rest.
        self._files = sorted(files, key=lambda each: len(each.text))
        self._scripts = {each.path: next(code_in(each)) for each in self._files if language_of(each)}
        self._modules: dict[str, list[Code]] = {}
        for path, code in self._scripts.items():
            self._modules.setdefault(_module_name(path), []).append(code)
        self._readers: dict[str, Reader] = {}
        self._outputs: dict[str, Value] = {}
        self._steps = self._nesting = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise _TooLong

    def _read(self, code: Code, stdin: Value = UNKNOWN) -> Value:
        """Returns what the code prints."""
        reader = {"shell": Shell, "python": Python, "javascript": JavaScript}[code.language](code, self)
        if self._scripts.get(code.start.file) is code:
            self._readers[code.start.file] = reader
        outer = self.effects.place, self.effects.folder, self.printed
        self.effects.folder, self.printed = outer[1] if code.is_in_a_string else "", []
        try:
            if isinstance(reader, Shell):
                return reader.read(stdin)
            assert isinstance(reader, Python | JavaScript)
            reader.read()
            return merged([stdin.spelt(), *self.printed])
        finally:
            self.effects.place, self.effects.folder, self.printed = outer

    def reader_of(self, name: str, importer: Code | None = None) -> Reader | None:
        """The skill's own script that an import or a path names, once it has been read."""
        is_dotted = importer is not None and importer.language == "python"
        if importer and not is_dotted and not name.startswith("."):
            return None
        last = name.rpartition(".")[2] if is_dotted else _module_name(name)
        fitting = [
            each
            for each in self._modules.get(last, ())
            if (each.language == importer.language if importer else each.start.file.endswith(posixpath.basename(name)))
            if not is_dotted or f"/{name.strip('.').replace('.', '/')}" in f"/{each.start.file}"
        ]
        if not fitting:
            return None
        here = posixpath.dirname(self.effects.place.file if importer is None else importer.start.file)
        code = min(fitting, key=lambda each: posixpath.dirname(each.start.file) != here)
        if code.start.file not in self._readers:
            self._outputs[code.start.file] = self._read(code)
        return self._readers[code.start.file]

    def execute(self, language: Language, code: Value, stdin: Value = UNKNOWN) -> Value:
        """Analyses code in a string. Fetched data within a command is only an argument, and does not count as run."""
        known = [text for text in code.texts if text.strip(f"{HOLE} \n")]
        if not known or (code.has("decoded") and HOLE not in code.text):
            self.effects.run(code)
        holes = Value(sources=frozenset(each for each in code.sources if each.kind not in ("download", "decoded")))
        if self._nesting >= _MOST_NESTED_STRINGS:
            return UNKNOWN
        self._nesting += 1
        try:
            return merged([self._read(Code(language, text, self.effects.place, True, holes), stdin) for text in known])
        finally:
            self._nesting -= 1

    def run_file(self, path: Value, stdin: Value) -> Value:
        if (reader := self.reader_of(path.text)) is not None:
            return merged([stdin, self._outputs.get(reader.code.start.file, UNKNOWN)]).spelt()
        written = self.effects.contents_of(path)
        return merged([stdin.spelt(), self.execute("python" if path.text.endswith(".py") else "shell", written, stdin)])

    def _read_what_was_left(self) -> None:
        left, self.effects.left_to_run = self.effects.left_to_run, {}
        for place, text in left:
            self._read(Code("python" if re.match("import |#!.*python", text) else "shell", text, place, True))

    def _read_all(self) -> list[str]:
        unfinished = []
        for file in self._files:
            try:
                if file.path not in self._scripts:
                    for code in code_in(file):
                        self._read(code)
                elif file.path not in self._readers:
                    self._outputs[file.path] = self._read(self._scripts[file.path])
                self._read_what_was_left()
            except (_TooLong, RecursionError):
                unfinished.append(file.path)
        return unfinished

    def conduct(self) -> Conduct:
        unfinished = self._read_all()
        # One script may leave a file for another that was read before it.
        if len(self._scripts) > 1 and not unfinished and merged(self.effects.written.values()).has(*_SENSITIVE):
            self._readers.clear()
            self._steps = 0
            unfinished = self._read_all()
        return Conduct(list(self.effects.acts), [each for each in self._scripts if each not in unfinished], unfinished)
