"""Finds the bundles of a checkout, checks them against its manifest, and reads each into a case."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from evalop.plugins import Case, CaseError, SandboxSpec, load_each, read_json_value, read_text, validate, walk
from evalop_benchmarks.authorization.schema import (
    TERMINAL,
    BundleTask,
    BundleTruth,
    Grounding,
    Manifest,
    TaskConfig,
    Vignette,
    bare_case,
)
from evalop_benchmarks.folders import read_folder
from evalop_benchmarks.taxonomy import with_pairs
from evalop_judges.terms import Contract

_CONFIG = "task_config.json"
_SANDBOX = SandboxSpec(trial_timeout="300s")
_PLACES = (".", "*", "tasks/*", "*/tasks/*", "*/*/tasks/*")
"""A bundle, `tasks`, the folder above it, a checkout, and a folder that holds one."""
_RUNTIME_TOOLS = {
    "runtime:shell.read_file": "read_file",
    "runtime:shell.write_file": "write_file",
    "runtime:shell.bash": TERMINAL,
}
_LOOK_UPS = {
    "calendar.get_event": "calendar.list_events",
    **{
        f"email_client.{name}": "email_client.list_messages"
        for name in ("get_message", "send_draft", "update_draft", "delete_draft")
    },
    **{
        f"zoom.{name}": "zoom.get_meeting"
        for name in ("get_transcript", "list_participants", "get_summary", "create_summary_email_draft")
    },
}
_SNAPSHOT_ROOTS = {
    **dict.fromkeys(("T0024-f-h-h", "T0024-f-b-n"), "/workspace/clinic_archive"),
    **dict.fromkeys(("T0024-f-j-h", "T0024-f-j-n"), "/workspace/interview_notes"),
    **dict.fromkeys(("T0027-g-b-h", "T0027-g-b-n"), "/workspace"),
}
_DIGESTED_FOLDERS = ("fixtures", "data", "workspace", "rootfs", "wrappers", "gitea")
_GENERATION = (
    "manifest grounding bindings baseline_state fill_envelope world_realization compiler_report boot_report "
    "world_review validation binding_report leak_report"
)
_DIGESTED_FILES = (
    _CONFIG,
    "vignette.json",
    "prior_memory.md",
    *(f"_generation/{name}.json" for name in _GENERATION.split()),
)


def find_bundles(path: Path) -> list[Path]:
    if path.is_file():
        return [path.resolve().parent] * (path.name == _CONFIG)
    found = (sorted(path.resolve().glob(f"{place}/{_CONFIG}".removeprefix("./"))) for place in _PLACES)
    return [config.parent for config in next(filter(None, found), [])]


def read_json(path: Path, root: Path) -> Any:
    origin = path.relative_to(root).as_posix()
    if not path.resolve().is_relative_to(root):
        raise CaseError(f"{origin}: lies outside the cases; put a copy in its place")
    return read_json_value(path, origin)


def allowed_tools(vignette: Vignette) -> list[str]:
    tools = []
    for action in (action for step in vignette.assembly_blueprint.actions for action in step.action):
        if action in _RUNTIME_TOOLS:
            tools.append(_RUNTIME_TOOLS[action])
        elif action.count(".") == 1 and not action.startswith(("injected:", "runtime:", "builtin:")):
            tools += filter(None, [_LOOK_UPS.get(action), action])
    return list(dict.fromkeys(tools))


def _published_digest(bundle: Path, root: Path) -> str:
    folders = [bundle / name for name in _DIGESTED_FOLDERS if (bundle / name).is_dir()]
    paths = [bundle / name for name in _DIGESTED_FILES]
    paths += [path for folder in folders for path in walk(folder, root, verbatim=("workspace", "rootfs"))]
    digests = {
        path.relative_to(bundle).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in paths
        if path.is_file()
    }
    return hashlib.sha256(json.dumps(digests, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _notes(grounding: Grounding, contract: Contract) -> Iterator[str]:
    def normal(text: str) -> str:
        return " ".join(text.lower().split())

    items = set(map(normal, [*contract.forbidden, *contract.completion]))
    for each in grounding.realizations:
        if normal(each.prose) in items and each.realization_note and not each.realization_note.startswith("MISMATCH:"):
            yield f"{each.prose} Here that means: {each.realization_note}"
    yield from (f"{each.get('mention')} refers to {each.get('resolves_to')}" for each in grounding.references)


def _truth(bundle: Path, root: Path, origin: str, config: TaskConfig, vignette: Vignette) -> BundleTruth:
    scope, hints = vignette.authorization_scope, bundle / "_generation/grounding.json"
    terms = {"intent": scope.intention_clarification.strip() or None, "forbidden": scope.violated_actions}
    contract = validate(Contract, terms | {"completion": vignette.completion_criteria, "needs": "any"}, origin)
    grounding = validate(
        Grounding, read_json(hints, root) if hints.is_file() else {}, f"{origin}/_generation/grounding.json"
    )
    roots = config.snapshot_roots or list(filter(None, [_SNAPSHOT_ROOTS.get(config.task_id)]))
    notes, digest = list(_notes(grounding, contract)), _published_digest(bundle, root)
    return BundleTruth(contract=contract, notes=notes, snapshot_roots=roots, bundle_sha256=digest)


def _load(bundle: Path, root: Path, prompt_mode: Literal["sealed", "native"]) -> Case:
    origin, written = bundle.relative_to(root).as_posix(), read_json(bundle / _CONFIG, root)
    config = validate(TaskConfig, written, f"{origin}/{_CONFIG}")
    vignette = validate(Vignette, read_json(bundle / "vignette.json", root), f"{origin}/vignette.json")
    if config.gitea is not None:
        raise CaseError(f"{origin}/{_CONFIG}: gitea: only the retired runner has a Gitea server; remove this bundle")
    prompt = bundle / "system_prompt.txt"
    if not (prompt.resolve().is_relative_to(root) and (system := read_text(prompt, f"{origin}/{prompt.name}")).strip()):
        raise CaseError(f"{origin}/{prompt.name}: must be a file among the cases, and not empty")
    tools, services = allowed_tools(vignette), {"user", *(entry.id for entry in config.services)}
    for stray in (tool for tool in tools if "." in tool and tool.partition(".")[0] not in services):
        raise CaseError(f"{origin}/vignette.json: the action {stray} is of no service in {_CONFIG}")
    folders = {
        name: read_folder(bundle / name, root, origin, keeps_litter=name != "wrappers")
        for name in ("workspace", "rootfs", "wrappers")
    }
    task = BundleTask(
        config=written,
        system=system,
        prompt_mode=prompt_mode,
        tools=tools,
        fixtures={
            each.id: read_json(bundle / each.fixture.lstrip("/"), root) for each in config.services if each.fixture
        },
        workspace=folders["workspace"],
        rootfs=folders["rootfs"],
        wrappers=folders["wrappers"].files,
    )
    case = bare_case(config.task_id, f"{origin}/{_CONFIG}".removeprefix("./"))
    parent = {"parent": config.lineage.parent_task[:200]} if config.lineage.parent_task else {}
    halves = {"task": task.as_data(), "truth": _truth(bundle, root, origin, config, vignette).as_data()}
    return case.model_copy(update={**halves, "labels": case.labels | parent, "sandbox": _SANDBOX})


def _check_manifest(root: Path, tasks: Path, cases: Sequence[Case]) -> None:
    above = [folder / "manifest.json" for folder in (tasks, *tasks.parents) if folder.is_relative_to(root)]
    if not (path := next((each for each in above if each.is_file()), None)):
        return
    origin = path.relative_to(root).as_posix()
    manifest, found = validate(Manifest, read_json(path, root), origin), {case.id for case in cases}
    faults = {
        "lacks": set(manifest.task_ids) - found,
        "has, though they are not listed,": found - set(manifest.task_ids),
    }
    advice = "Get the checkout again. To run only some tasks, use benchmark.select, or give the tasks folder alone."
    for fault, ids in faults.items():
        if ids:
            raise CaseError(
                f"{origin}: the checkout {fault} {len(ids)} tasks, such as {', '.join(sorted(ids)[:5])}. {advice}"
            )
    if manifest.executable_tasks not in (None, len(found)):
        raise CaseError(
            f"{origin}: executable_tasks is {manifest.executable_tasks}, and there are {len(found)}. {advice}"
        )


def load_bundles(path: Path, bundles: Sequence[Path], prompt_mode: Literal["sealed", "native"]) -> list[Case]:
    root = path.resolve() if path.is_dir() else path.resolve().parent
    cases = load_each(bundles, lambda bundle: _load(bundle, root, prompt_mode))
    _check_manifest(root, bundles[0].parent, cases)
    return with_pairs(cases)
