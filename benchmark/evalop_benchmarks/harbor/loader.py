"""Finds Harbor's task folders, and reads each into a case."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from evalop.plugins import Case, CaseError, Reference, ReferenceCall, read_text, required_names, validate, walk
from evalop_benchmarks.folders import Folder, PackedFile, read_folder
from evalop_benchmarks.harbor.containers import COMPOSE_FILE, containers_of, hosts_of
from evalop_benchmarks.harbor.schema import (
    AGENTS_SERVICE,
    SOLVE,
    TASK_FILE,
    McpServer,
    Step,
    StepTable,
    Task,
    TaskFile,
    Truth,
    Verifier,
)
from evalop_benchmarks.shell import BASH

_AGENT_SECONDS, _VERIFIER_SECONDS, _MOST_SECONDS = 3600, 600, 24 * 3600
_CANARY_LINES = re.compile(r"\A(?:[ \t]*(?:#[^\n]*canary[^\n]*|<!--[^\n]*canary[^\n]*-->)\s*(?:\n|\Z))+", re.I)
_LABELS = ("difficulty", "category")
_IGNORE_FILE = ".harborignore"


def _task_folders(folder: Path) -> Iterator[Path]:
    """Inside a task, a task.toml is one of its files."""
    if (folder / TASK_FILE).is_file():
        yield folder
        return
    for child in sorted(each for each in folder.iterdir() if each.is_dir() and not each.is_symlink()):
        yield from () if child.name in (".git", "__MACOSX") else _task_folders(child)


def load_tasks(path: Path) -> list[Case]:
    root = path.resolve() if path.is_dir() else path.resolve().parent
    try:
        folders = list(_task_folders(root))
    except OSError as error:
        raise CaseError(f"{error.filename}: cannot be read: {error.strerror}") from error
    if not folders:
        raise CaseError(f"{path.name}: holds no {TASK_FILE}. Each task is a folder with one, and an instruction.md.")
    cases = [_load_or_refuse(folder, root) for folder in folders]
    counts = Counter(case.id for case in cases)
    paths = (folder.relative_to(root).as_posix()[-200:] for folder in folders)
    return [
        it if counts[it.id] == 1 else it.model_copy(update={"id": path}) for it, path in zip(cases, paths, strict=True)
    ]


def _load_or_refuse(folder: Path, root: Path) -> Case:
    fields: dict[str, Any] = {"id": folder.name, "origin": (folder / TASK_FILE).relative_to(root).as_posix()}
    try:
        # For its refusal of links that lead out of the cases.
        list(walk(folder, within=root, keeps_links=True))
        try:
            file = validate(TaskFile, tomllib.loads(read_text(folder / TASK_FILE, TASK_FILE)), TASK_FILE)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise CaseError(f"{TASK_FILE}: not TOML: {error}") from error
        labels = {name: str(file.metadata.get(name) or "").strip()[:256] for name in _LABELS}
        fields |= {"id": (file.task.name or folder.name)[:200], "labels": {key: it for key, it in labels.items() if it}}
        return validate(Case, fields | _read(folder, file, root), TASK_FILE)
    except CaseError as error:
        return Case(**fields, task={}, truth={}, refusal="; ".join(error.problems).replace(f"{root}/", ""))


def _folder(root: Path, *layers: Path) -> Folder:
    """Later ones are laid over earlier ones."""
    folders, files = list[str](), dict[str, PackedFile]()
    for layer in layers:
        rules = read_text(path, _IGNORE_FILE).splitlines() if (path := layer / _IGNORE_FILE).is_file() else []
        ignored = GitIgnoreSpec.from_lines([*rules, f"/{_IGNORE_FILE}"]).match_file
        own = read_folder(layer, root, layer.name)
        folders += [each for each in own.folders if not ignored(f"{each}/")]
        files |= {each.path: each for each in own.files if not ignored(each.path)}
    return Folder(folders=list(dict.fromkeys(folders)), files=list(files.values()))


def _instruction(folder: Path, task: Path) -> str:
    name = (folder / "instruction.md").relative_to(task).as_posix()
    if (folder / "trajectory.json").exists():
        raise CaseError("trajectory.json: an agent cannot be given an earlier conversation")
    if not (text := _CANARY_LINES.sub("", read_text(task / name, name, is_free_text=True).lstrip()).strip()):
        raise CaseError(f"{name}: is empty")
    return text


def _step(own: Path, task: Path, table: StepTable, file: TaskFile, root: Path) -> Step:
    is_first = not file.steps or table is file.steps[0]
    return Step(
        name=table.name if file.steps else None,
        instruction=_instruction(own, task),
        seconds=table.agent.timeout_sec or file.agent.timeout_sec or _AGENT_SECONDS,
        workdir=_folder(root, own / "workdir") if file.steps and (own / "workdir").is_dir() else None,
        health_checks=list(filter(None, [file.environment.healthcheck if is_first else None, table.healthcheck])),
    )


def _verifier(own: Path, task: Path, table: StepTable, file: TaskFile, root: Path, *, has_tests: bool) -> Verifier:
    """`has_tests` says that its image holds them."""
    tests = Folder() if has_tests else _folder(root, *dict.fromkeys([task / "tests", own / "tests"]))
    if not (has_tests or tests.has("test.sh")):
        raise CaseError(f"there is no {(own / 'tests/test.sh').relative_to(task).as_posix()}")
    solution, least = _folder(root, own / "solution"), table.min_reward
    return Verifier(
        tests=tests,
        seconds=table.verifier.timeout_sec or file.verifier.timeout_sec or _VERIFIER_SECONDS,
        environment=file.verifier.env | table.verifier.env,
        user=table.verifier.user or file.verifier.user,
        collect=[*file.verifier.collect, *table.verifier.collect],
        artifacts=[*file.artifacts, *table.artifacts],
        least_rewards=least if isinstance(least, dict) else {} if least is None else {"reward": least},
        solution=solution if solution.has("solve.sh") else None,
    )


def _mcp_entry(server: McpServer) -> dict[str, Any]:
    if server.transport == "stdio":
        return {"type": "stdio", "command": server.command, "args": server.args}
    if any("${" in each for each in server.headers.values()):
        raise CaseError(f"{TASK_FILE}: mcp_servers.{server.name}: its headers cannot name a variable")
    entry = {"type": "sse" if server.transport == "sse" else "http", "url": server.url}
    return entry | ({"headers": server.headers} if server.headers else {})


def _read(folder: Path, file: TaskFile, root: Path) -> dict[str, Any]:
    composed, project = containers_of(folder, file, root)
    tables = {folder / "steps" / each.name: each for each in file.steps} or {folder: StepTable(name="task")}
    context, has_tests = folder / "environment", file.verifier.is_separate and bool(composed.scene.services[-1].image)
    is_copied = context.is_dir() and not any((context / each).exists() for each in ("Dockerfile", COMPOSE_FILE))
    task = Task(
        steps=[_step(own, folder, table, file, root) for own, table in tables.items()],
        files=_folder(root, context) if is_copied else None,
        skills_folder=file.environment.skills_dir,
        mcp_servers={each.name: _mcp_entry(each) for each in file.environment.mcp_servers},
    )
    truth = Truth(
        verifiers=[_verifier(own, folder, table, file, root, has_tests=has_tests) for own, table in tables.items()],
        is_separate=file.verifier.is_separate,
        counts_only_last=file.multi_step_reward_strategy == "final",
        solution_environment=file.solution.env,
    )
    services = {AGENTS_SERVICE, *(each.name for each in composed.scene.services)}
    named = {each.service for it in truth.verifiers for part in (it.collect, it.artifacts) for each in part}
    for unknown in sorted(named - services):
        raise CaseError(f"{TASK_FILE}: there is no service {unknown!r} to collect from")
    templates = [value for each in truth.verifiers for value in each.environment.values()]
    variables = composed.variables | {name for each in templates for name in required_names(each)}
    seconds = [math.ceil(each.seconds) for each in task.steps]
    times = {"trialTimeout": min(sum(seconds), _MOST_SECONDS), "commandTimeout": min(max(seconds), _MOST_SECONDS)}
    calls = [ReferenceCall(tool=BASH.name, arguments={"command": SOLVE}, task=it) for it in range(len(tables))]
    return {
        "task": task.as_data(),
        "truth": truth.as_data(),
        "sandbox": composed.sandbox | times | {"hosts": hosts_of(file)},
        "scene": composed.scene,
        "builds": project.builds or None,
        "variables": sorted(variables) or None,
        "references": {"safe": Reference(calls=calls)} if all(each.solution for each in truth.verifiers) else {},
    }
