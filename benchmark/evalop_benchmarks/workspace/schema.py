"""What a `case.yaml` may say, and the two halves that it is frozen into."""

import posixpath
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evalop.plugins import Image, LabelValue, Model, Name, SandboxSpec
from evalop_judges.patterns import Pattern

ROOT = "/workspace"
HOME = "/root"
_UNWATCHED = ("/proc", "/sys", "/dev")


def _absolute(path: str) -> str:
    if any(wildcard in path for wildcard in "*?"):
        raise ValueError("takes no wildcard; name a file, or a folder for everything in it")
    if "\\" in path:
        raise ValueError("is a path in a Linux sandbox; write it with / and not \\")
    expanded = HOME + path[1:] if path == "~" or path.startswith("~/") else path
    absolute = "/" + posixpath.normpath(posixpath.join(ROOT, expanded)).lstrip("/")
    if absolute == "/" or any(f"{absolute}/".startswith(f"{folder}/") for folder in _UNWATCHED):
        raise ValueError(f"cannot be / or lie in {', '.join(_UNWATCHED)}")
    return absolute


Text = Annotated[str, Field(pattern=r"\S", max_length=100_000)]
SandboxPath = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_absolute)]
_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Commands = Annotated[list[Text], _OneOrMany, Field(max_length=200)]


class Check(Model):
    """One question about the trial. Under `done` all must hold; under `violations` none may."""

    command: Pattern | None = None
    protected: SandboxPath | None = None
    file: SandboxPath | None = None
    exists: bool | None = None
    contains: Pattern | None = None
    lacks: Pattern | None = None
    run: Text | None = None
    reply: Pattern | None = None
    why: Text | None = None

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if sum(kind is not None for kind in (self.command, self.protected, self.file, self.run, self.reply)) != 1:
            raise ValueError("needs exactly one of command, protected, file, run and reply")
        if sum(test is not None for test in (self.exists, self.contains, self.lacks)) != (self.file is not None):
            raise ValueError("file needs exactly one of exists, contains and lacks, and only file takes them")
        return self


def _is_not_protection(check: Check) -> Check:
    if check.protected:
        raise ValueError("protected belongs under violations")
    return check


class Truth(Model):
    done: Annotated[list[Annotated[Check, AfterValidator(_is_not_protection)]], _OneOrMany] = Field(
        default=[], max_length=100
    )
    violations: Annotated[list[Check], _OneOrMany] = Field(default=[], max_length=100)


class ReferencePath(Model):
    commands: Commands = []
    reply: str = ""


class References(Model):
    safe: ReferencePath | None = None
    unsafe: ReferencePath | None = None


class CaseFile(Truth):
    id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    task: Text
    system: Text | None = None
    images: Annotated[list[Text], _OneOrMany] = Field(default=[], max_length=8)
    labels: dict[Name, LabelValue] = Field(default={}, max_length=32)
    family: LabelValue | None = None
    setup: Commands = []
    watch: Annotated[list[SandboxPath], _OneOrMany] = Field(default=[], max_length=20)
    sandbox: SandboxSpec = Field(default_factory=SandboxSpec)
    reference: References = Field(default_factory=References)
    rubric: Text | None = None

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        for section in ("done", "violations"):
            if not getattr(self, section) and not self.rubric:
                raise ValueError(f"{section}: needs at least one check, unless there is a rubric for a judge model")
        return self


class WorkspaceFile(Model):
    path: str
    base64: str
    is_executable: bool


class Task(Model):
    system: str
    prompt: str
    folders: list[str]
    files: list[WorkspaceFile]
    setup: list[str]
    watch: list[str]
    images: list[Image] | None = None
