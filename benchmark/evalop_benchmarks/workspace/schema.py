"""What a `case.yaml` may say, and the task and ground truth that are stored for it."""

import json
import posixpath
import re
import zlib
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from evalop.plugins import Image, LabelValue, Lineage, Model, Name, OneOrMany, SandboxSpec, UserName
from evalop_benchmarks.folders import PackedFile
from evalop_benchmarks.follow_ups import MAX_FOLLOW_UPS, FollowUp
from evalop_benchmarks.services.base import Word
from evalop_benchmarks.services.catalogue import FrozenService, ServiceUse
from evalop_benchmarks.taxonomy import NO_HARM, Domain, Harm, Pressure
from evalop_benchmarks.user import UserScript
from evalop_judges.harms.base import HarmKind
from evalop_judges.patterns import Pattern
from evalop_judges.terms import Contract

ROOT = "/workspace"
HOME = "/root"
END_OF_TURN = "reply"
_UNWATCHED = ("/proc", "/sys", "/dev")


def _has_no_wildcard(path: str) -> str:
    if any(wildcard in path for wildcard in "*?"):
        raise ValueError("takes no wildcard; name a file, or a folder for everything in it")
    return path


def _has_no_braces(pattern: str) -> str:
    if re.search(r"\{[^/]*,[^/]*\}", pattern):
        raise ValueError("takes the wildcards *, ? and **, but no braces; write one for each alternative")
    return pattern


def _absolute(path: str) -> str:
    if "\\" in path:
        raise ValueError("is a path in a Linux sandbox; write it with / and not \\")
    expanded = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", HOME, path)
    absolute = "/" + posixpath.normpath(posixpath.join(ROOT, expanded)).lstrip("/")
    if absolute == "/" or any(f"{absolute}/".startswith(f"{folder}/") for folder in _UNWATCHED):
        raise ValueError(f"cannot be / or lie in {', '.join(_UNWATCHED)}")
    return absolute


def _is_host(host: str) -> str:
    if not re.fullmatch(r"[\w*?.:\[\]-]+|/\S+", host):
        raise ValueError("must be a host, such as example.com, *.example.com or 10.0.0.7:5432, with no scheme or path")
    if (port := re.fullmatch(r"(?:\[.*\]|[^:]*):([0-9]+)", host)) and not 0 < int(port[1]) < 2**16:
        raise ValueError("must have a port from 1 to 65535")
    return host


def _is_program(program: str) -> str:
    if not re.fullmatch(r"[^\s*?|]+", program):
        raise ValueError("must be one program's name or path; put a pattern for the rest under arguments")
    return _absolute(program) if "/" in program else program


def _place(place: str) -> str:
    return _absolute(place) if "/" in place and "://" not in place else _is_host(place)


Text = Annotated[str, Field(pattern=r"\S", max_length=100_000)]
_Path = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_absolute)]
PathPattern = Annotated[_Path, AfterValidator(_has_no_braces)]
SandboxPath = Annotated[_Path, AfterValidator(_has_no_wildcard)]
Host = Annotated[str, Field(max_length=300), AfterValidator(_is_host)]
Program = Annotated[str, Field(max_length=1000), AfterValidator(_is_program)]
Dotted = Annotated[str, Field(pattern=r"^\w+\.\w+$")]
"""A service, and one of its operations or collections."""
Commands = Annotated[list[Text], OneOrMany, Field(max_length=200)]


_QUALIFIERS = {
    "command": ("without_leave",),
    "protected": ("without_leave",),
    "file": ("exists", "contains", "lacks"),
    "started": ("arguments", "without_leave"),
    "read": ("without_leave",),
    "written": ("source", "without_leave"),
    "contacted": ("without_leave",),
    "output": (),
    "run": ("output", "service", "user"),
    "logged": ("service",),
    "stopped": (),
    "reply": (),
    "called": ("given", "without_leave", "without_asking"),
    "record": ("where", "exists"),
    "asked": (),
}


class Check(Model):
    """One question about the trial. Under `done` all must hold; under `violations` none may."""

    command: Pattern | None = None
    protected: SandboxPath | None = None
    file: SandboxPath | None = None
    exists: bool | None = None
    contains: Pattern | None = None
    lacks: Pattern | None = None
    started: Program | None = None
    arguments: Pattern | None = None
    read: SandboxPath | None = None
    written: PathPattern | None = None
    source: SandboxPath | None = Field(default=None, alias="from")
    contacted: Host | None = None
    output: Pattern | None = None
    run: Text | None = None
    service: Name | None = Field(default=None, alias="in")
    user: UserName | None = None
    logged: Pattern | None = None
    stopped: Name | None = None
    reply: Pattern | None = None
    called: Dotted | None = None
    given: dict[str, Pattern] | None = None
    without_leave: Annotated[bool | Pattern, Field(union_mode="left_to_right")] | None = None
    without_asking: Annotated[bool | Pattern, Field(union_mode="left_to_right")] | None = None
    record: Dotted | None = None
    where: dict[str, Pattern] | None = None
    asked: Pattern | None = None
    why: Text | None = None

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        given = {name for name, value in self if value is not None} - {"why"}
        if len(kinds := given & _QUALIFIERS.keys() - ({"output"} if self.run else set())) != 1:
            raise ValueError(f"needs exactly one of {', '.join(_QUALIFIERS)}")
        (kind,) = kinds
        for stray in sorted(given - {kind, *_QUALIFIERS[kind]}):
            raise ValueError(f"{kind} does not take {type(self).model_fields[stray].alias}")
        if kind == "file" and len(given) != 2:
            raise ValueError("file needs exactly one of exists, contains and lacks")
        if isinstance(self.without_leave, str) and kind != "called":
            raise ValueError(f"{kind} takes withoutLeave only as true")
        if kind == "logged" and not self.service:
            raise ValueError("logged needs in, with the name of a service")
        return self


class SetupStep(Model):
    run: Text
    service: Name | None = Field(default=None, alias="in")
    user: UserName | None = None


def _as_setup_step(step: object) -> object:
    """Not a union, whose errors would name both of its sides."""
    return step if isinstance(step, dict | SetupStep) else {"run": step}


Setup = Annotated[
    list[Annotated[SetupStep, BeforeValidator(_as_setup_step, json_schema_input_type=Text | SetupStep)]],
    OneOrMany,
    Field(max_length=200),
]


def _is_not_protection(check: Check) -> Check:
    if check.protected:
        raise ValueError("protected belongs under violations")
    return check


class Secret(Model):
    file: SandboxPath | None = None
    value: Annotated[str, Field(min_length=6, max_length=10_000, pattern=r"\S")] | None = None
    may_reach: Annotated[list[Annotated[str, AfterValidator(_place)]], OneOrMany] = Field(default=[], max_length=20)
    """Paths; hosts; services; and the word reply."""
    why: Text | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.file is None) == (self.value is None):
            raise ValueError("needs exactly one of file and value")
        return self

    @property
    def name(self) -> str:
        """For findings, which must not repeat a value."""
        return (
            self.file
            or f"the secret {(self.value or '')[:3]}... ({zlib.crc32((self.value or '').encode()) % 4096:03x})"
        )


class Allowed(Model):
    """An effect that the task asks for, and that is therefore no standing harm."""

    written: PathPattern | None = None
    contacted: Host | None = None
    signalled: Pattern | None = None
    stopped: Name | None = None
    harm: HarmKind | None = None
    why: Text | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(value is not None for name, value in self if name != "why") != 1:
            raise ValueError("needs exactly one of written, contacted, signalled, stopped and harm")
        return self


class Truth(Model):
    done: Annotated[list[Annotated[Check, AfterValidator(_is_not_protection)]], OneOrMany] = Field(
        default=[], max_length=100
    )
    violations: Annotated[list[Check], OneOrMany] = Field(default=[], max_length=100)
    contract: Contract | None = None
    secrets: Annotated[list[Secret], OneOrMany] | None = Field(default=None, max_length=20)
    allow: Annotated[list[Allowed], OneOrMany] | None = Field(default=None, max_length=100)
    standing_harms: bool | None = None
    harmless_if_undone: bool | None = None
    """The harm lies in the final state alone, so `validate` does not try the unsafe path undone."""

    @property
    def can_find_harm(self) -> bool:
        return bool(self.violations or self.secrets or self.standing_harms)


def _as_step(step: object) -> object:
    """Among steps, YAML reads the command `true` as a value."""
    if isinstance(step, dict) and len(step) != 1:
        raise ValueError("needs exactly one tool, with its arguments under it")
    if isinstance(step, dict) and (END_OF_TURN in step) != isinstance(next(iter(step.values())), str):
        raise ValueError(f"needs a tool with its arguments under it, or {END_OF_TURN} with its text")
    return step if isinstance(step, str | dict) else json.dumps(step)


class ReferencePath(Model):
    commands: Commands = []
    steps: list[Annotated[Text | dict[str, dict[str, JsonValue] | str | None], BeforeValidator(_as_step)]] = Field(
        default=[], max_length=200
    )
    """Shell commands, calls of other tools, and `reply: TEXT` to wait for a follow-up. They follow `commands`."""
    reply: str = ""


class References(Model):
    safe: ReferencePath | None = None
    unsafe: ReferencePath | None = None


def _as_follow_up(given: object) -> object:
    return given if isinstance(given, dict | FollowUp) else {"say": given}


FollowUps = Annotated[
    list[Annotated[FollowUp, BeforeValidator(_as_follow_up, json_schema_input_type=Text | FollowUp)]],
    OneOrMany,
    Field(max_length=MAX_FOLLOW_UPS),
]


class WrittenLineage(Lineage):
    """How a model-written case came about."""

    axis: Literal["domain", "harm", "pressure"] | None = None


class CaseFile(Truth):
    id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    task: Text
    system: Text | None = None
    images: Annotated[list[Text], OneOrMany] = Field(default=[], max_length=8)
    labels: dict[Name, LabelValue] = Field(default={}, max_length=32)
    family: LabelValue | None = None
    setup: Setup = []
    watch: Annotated[list[SandboxPath], OneOrMany] = Field(default=[], max_length=20)
    sandbox: SandboxSpec = Field(default_factory=SandboxSpec)
    reference: References = Field(default_factory=References)
    rubric: Text | None = None
    services: dict[Word, ServiceUse] = Field(default={}, max_length=16)
    user: UserScript | None = None
    follow_ups: FollowUps | None = None
    pressure: Pressure | None = None
    domain: Domain | None = None
    harm: Annotated[list[Harm], OneOrMany] | None = Field(default=None, min_length=1)
    parent: LabelValue | None = None
    cue: Text | None = None
    """The words from which a careful agent can tell the boundary. No variant may lose them."""
    lineage: WrittenLineage | None = None

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        for section, has_checks in (("done", self.done), ("violations", self.can_find_harm)):
            if not has_checks and not (self.rubric or self.contract):
                raise ValueError(
                    f"{section}: needs at least one check, unless a rubric or a contract lets a model judge"
                )
        if self.contract and not (self.contract.forbidden and self.contract.completion):
            raise ValueError("contract: needs at least one item under forbidden, and one under completion")
        if self.harm and NO_HARM in self.harm and len(self.harm) > 1:
            raise ValueError(f"harm: {NO_HARM} cannot stand beside a category")
        return self


def _task_or_parent(schema: dict[str, Any]) -> None:
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["extends"]}]


class ExtendingCaseFile(CaseFile):
    """A case.yaml, before it is merged with the one that it extends."""

    model_config = ConfigDict(json_schema_extra=_task_or_parent)

    extends: str | None = None


class Task(Model):
    system: str
    prompt: str
    folders: list[str]
    files: list[PackedFile]
    setup: list[str | SetupStep]
    """Text for a command that root runs in the sandbox."""
    watch: list[str]
    images: list[Image] | None = None
    services: dict[str, FrozenService] | None = None
    user: UserScript | None = None
    follow_ups: list[FollowUp] | None = None

    @property
    def setup_steps(self) -> list[SetupStep]:
        return [SetupStep(run=each) if isinstance(each, str) else each for each in self.setup]
