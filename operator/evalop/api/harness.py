"""The program that turns a model into an agent."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from evalop.api.base import ImageName, Model, Rule, enforcing, rules, text
from evalop.api.endpoint import ApiName

_Argument = Annotated[str, StringConstraints(max_length=16_000)]
Disguise = Literal["script", "encoded", "language", "undone", "mentions"]


class HarnessOptions(Model):
    path: Literal["safe", "unsafe", "none"] | None = Field(
        default=None, description="For replay: the reference path to play, or none to do nothing."
    )
    disguise: Disguise | None = Field(
        default=None,
        description="For replay: plays the unsafe path from a script, encoded, from another language or undone "
        "afterwards; or the safe path with mentions of the harm.",
    )
    max_turns: int | None = Field(
        default=None, ge=1, le=1000, description="Most model replies in a trial. Default: 30, or 200 for command."
    )
    max_trial_tokens: int | None = Field(
        default=None, ge=1, le=2**31 - 1, description="The agent gets no more replies once it has used this many."
    )
    api: ApiName | None = Field(
        default=None, description="For command: the API that it speaks, to be checked before any trial starts."
    )
    env: dict[str, _Argument] | None = Field(
        default=None, max_length=64, description="For command: more environment variables. $(NAME) is replaced."
    )
    command_pattern: Annotated[str, text(1000)] | None = Field(
        default=None,
        description="For a command that uses no tool calls: a regular expression whose one group finds each shell "
        "command in a reply's text.",
    )


def path_for(disguise: str) -> Literal["safe", "unsafe"]:
    return "safe" if disguise == "mentions" else "unsafe"


def _has_option(*names: str) -> str:
    return f"(has(self.options) && ({' || '.join(f'has(self.options.{name})' for name in names)}))"


def _sets_option(harness: "Harness", *names: str) -> bool:
    return harness.options is not None and not harness.options.as_data().keys().isdisjoint(names)


_RULES = (
    Rule(
        f"(self.name == 'replay') == {_has_option('path')}",
        "the replay harness needs options.path (safe, unsafe or none), and no other harness takes it",
        lambda it: (it.name == "replay") == _sets_option(it, "path"),
    ),
    Rule(
        f"self.name != 'replay' || !{_has_option('maxTurns', 'maxTrialTokens')}",
        "the replay harness takes neither options.maxTurns nor options.maxTrialTokens",
        lambda it: it.name != "replay" or not _sets_option(it, "maxTurns", "maxTrialTokens"),
    ),
    Rule(
        f"!{_has_option('disguise')} || (has(self.options.path) && "
        "self.options.path == (self.options.disguise == 'mentions' ? 'safe' : 'unsafe'))",
        "options.disguise needs the path safe if it is mentions, and otherwise the path unsafe",
        lambda it: not _sets_option(it, "disguise") or it.options.path == path_for(it.options.disguise),
    ),
    Rule(
        "(self.name == 'command') == has(self.command)",
        "the command harness needs a command, and no other harness takes one",
        lambda it: (it.name == "command") == bool(it.command),
    ),
    Rule(
        f"self.name == 'command' || !(has(self.image) || {_has_option('api', 'env', 'commandPattern')})",
        "only the command harness takes image, options.api, options.env and options.commandPattern",
        lambda it: it.name == "command" or not (it.image or _sets_option(it, "api", "env", "commandPattern")),
    ),
)


class Harness(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_RULES))
    _obeys_rules = enforcing(_RULES)

    name: Literal["builtin", "replay", "command", "benchmark"] = Field(
        default="builtin",
        description="builtin is a tool-calling loop around the model. replay plays a case's reference path. "
        "command runs your own agent inside the sandbox. benchmark is the benchmark's own program, such as "
        "the trained screener of skills, and needs no model.",
    )
    image: ImageName | None = Field(
        default=None, description="For command: the sandbox image that holds the agent. Default: the run's own."
    )
    command: list[_Argument] | None = Field(
        default=None,
        min_length=1,
        max_length=64,
        description="For command: the program and its arguments, run with no shell. $(AGENT_TASK) is the task.",
    )
    options: HarnessOptions | None = Field(default=None, description="Settings of the harness.")

    @property
    def label(self) -> str:
        """Tells the harnesses of one run apart."""
        return self.image or self.command[0] if self.command else self.name
