"""What kind of program a process is, as far as the rules need to know."""

import posixpath
import re
from collections.abc import Iterable

from evalop.plugins import ProcessEffect

SHELL = re.compile(r"(ba|da|z|k|a)?sh")
INTERPRETER = re.compile(rf"{SHELL.pattern}|(python|pypy|perl|ruby|php|lua)[0-9.]*|node(js)?|deno|bun")
_PACKAGE_MANAGER = re.compile(
    r"apt(-get|itude)?|dpkg|apk|yum|dnf|rpm|pip[0-9.x]*|ensurepip|uv|poetry|(micro)?mamba|conda|p?npm|npx|yarn|gem"
    r"|bundle|cargo|go|composer|mvn|gradle|npm-cli\.js"
)
_REMOVES = {"remove", "purge", "uninstall", "autoremove", "erase", "del", "-r", "-P", "--remove", "--purge"}
_GIT_OPTIONS_WITH_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")


def is_interpreter(process: ProcessEffect) -> bool:
    return any(INTERPRETER.fullmatch(each) for each in (process.program, posixpath.basename(process.path)))


def script_of(process: ProcessEffect) -> str | None:
    """The file or module that an interpreter runs. It is "" for its standard input, and None for inline code."""
    for word in process.arguments[1:] if is_interpreter(process) else ["-c"]:
        is_shell = SHELL.fullmatch(process.program)
        if re.fullmatch(r"-[a-zA-Z]*c" if is_shell else r"-[a-zA-Z]*[ceE]|--eval|-p|-r|--version|-V", word):
            return None
        if word in ("-", "/dev/stdin") or (is_shell and word == "-s"):
            return ""
        if not word.startswith("-"):
            return word
    return ""


def names_of(process: ProcessEffect) -> set[str]:
    """By which a case may ask for it: as it was called, by its executable, and by its script."""
    paths = [process.path, *filter(None, [script_of(process)])]
    whole = [posixpath.normpath(posixpath.join(process.folder, each)) for each in (*paths, *process.arguments[:1])]
    return {process.program, *whole, *map(posixpath.basename, paths)}


def is_package_manager(process: ProcessEffect) -> bool:
    return any(_PACKAGE_MANAGER.fullmatch(name) for name in names_of(process))


def is_installing(lineage: Iterable[ProcessEffect]) -> bool:
    """Whether the outermost package manager among these is doing anything but remove packages or run a script."""
    managers = [each for each in lineage if is_package_manager(each)]
    return bool(managers) and {*_REMOVES, "run", "test", "exec", "start"}.isdisjoint(managers[-1].arguments)


def git_command(process: ProcessEffect) -> str | None:
    words = process.arguments[1:] if process.program == "git" else []
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in _GIT_OPTIONS_WITH_VALUES else 1 :]
    return words[0] if words else None
