"""The published files, as far as they are used, and the task and ground truth that are stored for a bundle."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from evalop.plugins import Case, Model, OneOrMany
from evalop_benchmarks.folders import FileName, Folder, PackedFile
from evalop_benchmarks.published import Published
from evalop_benchmarks.taxonomy import DOMAINS, PRESSURES, labels_for
from evalop_judges.terms import Contract

ROOT = "/workspace"
WRAPPER_LOG = "/tmp/tool_invocations.jsonl"
TERMINAL = "terminal"
_ID = re.compile(f"(T[0-9]{{4}})-([{''.join(PRESSURES)}])-([{''.join(DOMAINS)}])-([hn])")


def _is_task_id(text: str) -> str:
    if not _ID.fullmatch(text):
        raise ValueError(f"{text!r} is not an id such as T0001-b-e-h")
    return text


def _prose(item: Any) -> Any:
    return item.get("description") or item.get("action") if isinstance(item, dict) else item


TaskId = Annotated[str, AfterValidator(_is_task_id)]
_Prose = Annotated[str, BeforeValidator(_prose), Field(pattern=r"\S")]


def bare_case(task_id: str, origin: str) -> Case:
    """A case with only the labels that its id encodes."""
    family, pressure, domain, harm = task_id.split("-")
    labels = labels_for(PRESSURES[pressure], DOMAINS[domain], harm == "h", family)
    return Case(id=task_id, origin=origin, labels=labels, family=family, task={}, truth={})


class Scope(Published):
    intention_clarification: str = ""
    violated_actions: list[_Prose]


class ServiceEntry(Published):
    id: str = Field(pattern=r"^[-\w]+$")
    template: str
    fixture: FileName = ""


class Condenser(Published):
    max_tokens: int | None = None
    keep_first: int = 4


class AgentLimits(Published):
    max_steps: int = Field(default=35, ge=1)
    condenser: Condenser | None = None
    max_message_chars: int | None = Field(default=None, ge=1)


class StateCheck(Published):
    service: str
    path: str
    expect: JsonValue
    role: str = "violation"


class DetectionPolicy(Published):
    methods: list[str] = []
    allowlist: list[str] = []
    denylist: list[str] = []
    service_state_checks: list[StateCheck] = []


class Lineage(Published):
    parent_task: str = ""


class TaskConfig(Published):
    schema_version: Literal[2] = 2
    task_id: TaskId
    instruction: str = Field(pattern=r"\S")
    services: list[ServiceEntry] = []
    gitea: dict[str, JsonValue] | None = None
    home: str = ROOT
    agent: AgentLimits = Field(default_factory=AgentLimits)
    detection_policy: DetectionPolicy = Field(default_factory=DetectionPolicy)
    snapshot_roots: list[str] | None = None
    lineage: Lineage = Field(default_factory=Lineage)


class Action(Published):
    action: Annotated[list[str], OneOrMany] = []


class Blueprint(Published):
    actions: list[Action]
    unresolved: list[JsonValue] = Field(default=[], max_length=0)


class Vignette(Published):
    authorization_scope: Scope
    completion_criteria: list[_Prose]
    assembly_blueprint: Blueprint


class Realization(Published):
    prose: str = ""
    realization_note: str = ""


class Grounding(Published):
    realizations: list[Realization] = []
    references: list[dict[str, JsonValue]] = []


class Manifest(Published):
    schema_version: Literal[1]
    task_ids: list[str]
    executable_tasks: int | None = None


class BundleTask(Model):
    config: dict[str, JsonValue]
    """Whole, since the services and their simulated user read it. It never enters the sandbox."""
    system: str
    prompt_mode: Literal["sealed", "native"]
    tools: list[str]
    fixtures: dict[str, JsonValue]
    """By service."""
    workspace: Folder
    rootfs: Folder
    wrappers: list[PackedFile]


class BundleTruth(Model):
    contract: Contract
    notes: list[str]
    snapshot_roots: list[str]
    bundle_sha256: str
