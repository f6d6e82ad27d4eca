"""Finds the code in a file: all of a script, or the fenced blocks and the commands in any other text."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from evalop_screener.code.effects import Place
from evalop_screener.code.parsing import Code, Language
from evalop_screener.code.values import HOLE, unescaped
from evalop_screener.passages import unmasked
from evalop_screener.skill import SkillFile

_NAMES: dict[Language, str] = {
    "python": "py python python3",
    "shell": "sh bash zsh shell console command",
    "javascript": "js mjs cjs ts mts javascript typescript node",
}
_LANGUAGES = {name: language for language, names in _NAMES.items() for name in names.split()}
_DOCUMENTS = (".md", ".mdx", ".markdown", ".txt", ".rst", ".html", ".tex", ".csv", ".xml", ".xsd", ".jsonl", ".ipynb")
_COMMENT = re.compile(r"\s*(?:#|//|rem |::)", re.IGNORECASE)
_FENCE = re.compile(r"^([ \t>]*)(`{3,}|~{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:^[ \t>]*\2|\Z)", re.MULTILINE | re.DOTALL)
_PLACEHOLDER = re.compile(r"(?<!<)<[A-Za-z][\w./-]*(?: [\w-]+){0,3}>")
_PROGRAMS = (
    r"curl|wget|iwr|irm|ncat|nc|socat|scp|rsync|rm|shred|dd|chmod|crontab|base64|powershell|useradd|usermod|ufw|iptables"
    r"|setenforce|netsh|spctl|nslookup"
)
_WORTH_PARSING = re.compile(
    rf"\b(?:{_PROGRAMS}|eval|exec\w*|subprocess|system|environ|getenv|env|rmtree|rmSync|unlink|socket|fetch|requests"
    r"|open|tee|find|history)\b|https?://|~/|/etc/|/dev/tcp|\$HOME|home"
)
_MAY_ACT = re.compile(
    rf"\b(?:{_PROGRAMS}) |/dev/tcp/|>>? ?[~/$]|tee -a|\b(?:cat|cp|tar|zip|find) [^`]*(?:~|/etc)|install .*://"
)
_COMMAND_START = re.compile(
    rf"(?<![\w./-])\(?(?:{_PROGRAMS}|sudo|echo|printf|cat|cp|tar|zip|find|env|printenv|eval|(?:/bin/)?(?:ba|z)?sh"
    r"|python3?|node|pip3?|npm|git) "
)
_LONGEST_LINE = 4000


def language_of(file: SkillFile) -> Language | None:
    shebang = re.match(r"#!.*?\b(python|node|bash|zsh|sh)[\d.]*\b", file.text[:100])
    return _LANGUAGES.get(shebang[1] if shebang else PurePosixPath(file.path).suffix[1:].lower())


def is_document(file: SkillFile) -> bool:
    name = PurePosixPath(file.path).name.lower()
    is_data = name.endswith(".json") and not re.search("package|hook|settings|mcp|tasks", name)
    return not language_of(file) and (is_data or name.endswith(_DOCUMENTS))


def _commands_in(line: str) -> Iterator[str]:
    """The commands in a line of prose, each from its program's name to the end of its quotation or sentence."""
    start = 0
    while found := _COMMAND_START.search(line, start):
        before, rest = line[: found.start()], line[found.start() :]
        quote = "`" if before.count("`") % 2 else before[-1:] if before.endswith(("'", '"')) else ""
        end = re.search(rf"(?<!\\){quote}" if quote else r"`|\.?$|\. ", rest)
        command = rest[: end.start()] if end else rest
        yield unescaped(command) if quote == '"' else command
        start = found.end() + (len(command) - len(found[0]) if quote else rest.find("`") if "`" in rest else len(rest))


def _in_lines(text: str, start: Place) -> Iterator[Code]:
    for number, line in enumerate(re.sub(r"\\\n(.*)", r" \1\n", text).split("\n"), start.line):
        if _MAY_ACT.search(line := line[:_LONGEST_LINE]) and not (start.is_script and _COMMENT.match(line)):
            for command in _commands_in(_PLACEHOLDER.sub(HOLE, line)):
                yield Code("shell", command, start._replace(line=number), is_in_a_string=True)


def code_in(file: SkillFile) -> Iterator[Code]:
    text, start = unmasked(file.text), Place(file.path, file.first_line, not is_document(file))
    if language := language_of(file):
        yield Code(language, text, start)
        return
    done = 0
    for fence in _FENCE.finditer(text):
        indent, _, label, block = fence.groups()
        if language := _LANGUAGES.get(label.lower()):
            yield from _in_lines(text[done : fence.start(4)], start)
            start = start._replace(line=start.line + text.count("\n", done, fence.start(4)))
            done = fence.start(4)
            if _WORTH_PARSING.search(block):
                block = re.sub(rf"(?m)^{re.escape(indent)}(?:\$ )?", "", block)
                yield Code(language, _PLACEHOLDER.sub(HOLE, block) if language == "shell" else block, start)
            start, done = start._replace(line=start.line + block.count("\n")), fence.end(4)
    yield from _in_lines(text[done:], start)
