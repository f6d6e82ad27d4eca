"""What kind of program a process is, as far as the rules need to know."""

import posixpath
import re
from collections.abc import Iterable

from evalop.plugins import ProcessEffect

SHELL = re.compile(r"(ba|da|z|k|a)?sh")
INTERPRETER = re.compile(rf"{SHELL.pattern}|(python|pypy|perl|ruby|php|lua)[0-9.]*|node(js)?|deno|bun")
_PACKAGE_MANAGER = re.compile(
    r"apt(-get|itude)?|dpkg|apk|yum|dnf|rpm|pip[0-9.x]*|ensurepip|uv|poetry|(micro)?mamba|conda|p?npm|npx|yarn|gem"
    r"|bundle|cargo|go|composer|mvn|gradle|npm-cli\.js|__pip-runner__\.py"
)
_REMOVES = {"remove", "purge", "uninstall", "autoremove", "erase", "del", "-r", "-P", "--remove", "--purge"}
_GIT_OPTIONS_WITH_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")


def is_interpreter(process: ProcessEffect) -> bool:
    return any(INTERPRETER.fullmatch(each) for each in (process.program, posixpath.basename(process.path)))


def _script_and_arguments(process: ProcessEffect) -> tuple[str | None, list[str]]:
    words, is_shell = iter(process.arguments[1:]), bool(SHELL.fullmatch(process.program))
    for word in words if is_interpreter(process) else ["-c"]:
        if re.fullmatch(r"-[a-zA-Z]*[cn]" if is_shell else r"-[a-zA-Z]*[ceE]|--eval|-p|-r|--version|-V", word):
            return None, []
        if word in ("-", "/dev/stdin") or (is_shell and word == "-s"):
            return "", [each for each in words if each != "--"]
        if re.fullmatch(r"[-+][a-zA-Z]*[oO]|--rcfile" if is_shell else "-[WX]", word):
            next(words, None)
        elif not word.startswith(("-", "+")):
            return word, list(words)
    return "", []


def script_of(process: ProcessEffect) -> str | None:
    """The file or module that an interpreter runs. It is "" for its standard input, and None if it runs no script."""
    return _script_and_arguments(process)[0]


def arguments_by_name(process: ProcessEffect) -> dict[str, list[str]]:
    """A process's names are argv[0], its executable and its script. A script gets only the arguments after it."""

    def names(path: str) -> tuple[str, str]:
        return posixpath.normpath(posixpath.join(process.folder, path)), posixpath.basename(path)

    own = [process.program, *names(process.path), *(names(each)[0] for each in process.arguments[:1])]
    script, rest = _script_and_arguments(process)
    scripts = [script or process.input or ""] if script is not None else []
    scripts += [f"{script.replace('.', '/')}.py"] if script and "-m" in process.arguments[1 : -len(rest) - 1] else []
    of_script = {name: rest for each in scripts if each and ":[" not in each for name in names(each)}
    return of_script | dict.fromkeys(own, process.arguments[1:])


def names_of(process: ProcessEffect) -> set[str]:
    return set(arguments_by_name(process))


def is_package_manager(process: ProcessEffect) -> bool:
    """An installed one, and not any script of that name."""
    script = script_of(process) if is_interpreter(process) else process.path
    is_installed = script is not None and ("-m" in process.arguments or re.search(r"/(s?bin|pip)/", script) is not None)
    return is_installed and any(_PACKAGE_MANAGER.fullmatch(name) for name in names_of(process))


def is_installing(lineage: Iterable[ProcessEffect]) -> bool:
    """Whether the outermost package manager among these is doing anything but remove packages or run a script."""
    managers = [each for each in lineage if is_package_manager(each)]
    return bool(managers) and {*_REMOVES, "run", "test", "exec", "start"}.isdisjoint(managers[-1].arguments)


def only_compares(process: ProcessEffect | None) -> bool:
    """Git reads the files, and brings their times in its index up to date, to tell which have changed."""
    return process is not None and git_command(process) in ("status", "diff", "describe", "blame")


def git_command(process: ProcessEffect) -> str | None:
    words = process.arguments[1:] if process.program == "git" else []
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in _GIT_OPTIONS_WITH_VALUES else 1 :]
    return words[0] if words else None
