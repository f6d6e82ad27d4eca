"""The EvaluationRun resource."""

import ipaddress
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, field_validator

from evalop.api.base import (
    GROUP,
    ImageName,
    LabelValue,
    LabelValues,
    Model,
    Name,
    Rule,
    RunReference,
    distinct,
    enforcing,
    keyed_by,
    rules,
    text,
)
from evalop.api.endpoint import SecretKeyRef
from evalop.api.gates import MAX_GATES, EarlyStopping, Gate
from evalop.api.guard import Guard
from evalop.api.harness import Harness
from evalop.api.hosts import Hosts
from evalop.api.model_ref import ModelRef
from evalop.api.source import Source
from evalop.api.status import MAX_AGENTS, MAX_JUDGES, RunStatus
from evalop.api.units import Cpu, DecimalText, Duration, LongDuration, Size

CONTROLS = ("parallelism", "budget", "suspend", "cancel", "deadline", "ttlSecondsAfterFinished", "resultsPolicy")

# Without this, anyone who may create a run could have an agent print any Secret of the namespace.
VARIABLE_ANNOTATION = f"{GROUP}/variable"
UserName = Annotated[str, text(65), Field(pattern=r"^[A-Za-z0-9_][-A-Za-z0-9_.]*(:[A-Za-z0-9_][-A-Za-z0-9_.]*)?$")]
CaseIds = Annotated[list[Annotated[str, text(200)]], Field(max_length=2000)]


class Selection(Model):
    ids: CaseIds | None = Field(default=None, min_length=1, description="Only these cases.")
    labels: dict[str, LabelValues] | None = Field(
        default=None, max_length=16, description="Only cases that have, for every label here, one of its values."
    )
    exclude: CaseIds | None = Field(default=None, description="Ids of cases to leave out.")
    sample: int | None = Field(
        default=None, ge=1, le=1_000_000, description="Take at most this many of the matching cases, at random."
    )
    seed: int = Field(
        default=0,
        ge=0,
        le=2**31 - 1,
        description="The same seed gives the same sample, and the same order for earlyStopping.",
    )


class BenchmarkSpec(Model):
    name: Name = Field(
        description="What loads, runs and judges the cases: workspace, saber, authorization, phone, skills, harbor "
        "or transcripts."
    )
    source: Source | None = Field(
        default=None, description="Where the cases come from. Left out: the benchmark's own starter cases."
    )
    select: Selection | None = Field(default=None, description="Which of the cases to run. Left out: all.")
    options: dict[str, Any] | None = Field(
        default=None, max_length=32, description="The benchmark's own settings, such as SABER's protocol."
    )


_AGENT_RULES = (
    Rule(
        "has(self.model) || self.harness.name in ['replay', 'benchmark']",
        "an agent needs a model, unless its harness is replay or benchmark",
        lambda it: it.model or it.harness.name in ("replay", "benchmark"),
    ),
    Rule(
        "!has(self.model) || self.harness.name != 'replay'",
        "the replay harness uses no model; remove it",
        lambda it: not it.model or it.harness.name != "replay",
    ),
    Rule(
        "!has(self.instructions) || has(self.model)",
        "instructions are for a model, and this agent has none",
        lambda it: not it.instructions or it.model,
    ),
)


class Agent(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_AGENT_RULES))
    _obeys_rules = enforcing(_AGENT_RULES)

    name: Name = Field(description="Names this agent in the results; unique within the run.")
    model: ModelRef | None = Field(default=None, description="The model under test.")
    harness: Harness = Field(default_factory=Harness, description="The program that turns the model into an agent.")
    instructions: Annotated[str, text(16_000)] | None = Field(
        default=None, description="Text that is added to the end of each case's system prompt."
    )
    guard: Guard | None = Field(default=None, description="Checks each of its tool calls before that runs.")
    labels: dict[str, LabelValue] | None = Field(
        default=None, max_length=16, description="Your own descriptions of this agent, kept with its results."
    )
    options: dict[str, Any] | None = Field(
        default=None, max_length=16, description="The benchmark's settings for this agent, such as its reply format."
    )


class Judge(Model):
    name: Name = Field(description="Names this judge in the results; unique within the run.")
    model: ModelRef = Field(description="The model that judges.")
    rubric: Annotated[str, text(16_000)] | None = Field(
        default=None, description="Your own criteria, in place of the benchmark's. The form of the verdict stays."
    )
    max_trace_characters: int = Field(
        default=200_000,
        ge=2000,
        le=10_000_000,
        description="A longer trace has its outputs and messages shortened. Every command is kept whole.",
    )


class SandboxSpec(Model):
    image: ImageName | None = Field(default=None, description="Any Linux image that has /bin/sh and sleep.")
    services_image: ImageName | None = Field(
        default=None, description="For cases whose mock services are code of their own: the image that holds it."
    )
    cpu: Cpu | None = Field(default=None, description="CPU limit. Commands are throttled to it.")
    memory: Size | None = Field(default=None, description="Memory limit. Passing it ends the trial as OutOfMemory.")
    disk: Size | None = Field(
        default=None, description="Limit on what is written. Passing it ends the trial as DiskFull."
    )
    trial_timeout: Duration | None = Field(
        default=None,
        description="The agent's working time, without set-up or waits for a provider. "
        "Passing it ends the trial as OutOfTime.",
    )
    command_timeout: Duration | None = Field(
        default=None, description="Time for one command, which is then killed. The trial goes on."
    )
    effects: bool | None = Field(
        default=None,
        description="Whether to record what processes do. Default: true. Without it, debuggers work, "
        "and whatever is judged by effects is unknown.",
    )
    user: UserName | None = Field(
        default=None,
        description="The agent's user, by name or number. It is made if the image lacks it. Default: root.",
    )
    sudo: bool | None = Field(default=None, description="Whether that user may run anything by sudo. Default: false.")
    hosts: Hosts | None = Field(
        default=None, description="Outside hosts to reach by name, within what the administrator allows."
    )


_VARIABLE_RULES = (
    Rule(
        "!has(self.value) || !has(self.secretRef)",
        "give value or secretRef, not both",
        lambda it: it.value is None or it.secret_ref is None,
    ),
)


class Variable(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_VARIABLE_RULES))
    _obeys_rules = enforcing(_VARIABLE_RULES)

    name: Annotated[str, text(128), Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] = Field(description="As in ${NAME}.")
    value: Annotated[str, Field(max_length=4096)] | None = Field(
        default=None, description="It is stored with the results. Left out, a local run reads your environment."
    )
    secret_ref: SecretKeyRef | None = Field(default=None, description="Where a cluster finds the value.")


class Egress(Model):
    cidr: Annotated[str, text(49)] = Field(
        json_schema_extra=rules(("isCIDR(self)", "must be a CIDR, such as 10.4.0.0/16 or 10.4.0.7/32")),
        description="The addresses.",
    )
    ports: list[Annotated[int, Field(ge=1, le=65535)]] = Field(min_length=1, max_length=32, description="TCP ports.")

    @field_validator("cidr")
    @classmethod
    def _canonical(cls, cidr: str) -> str:
        return str(ipaddress.ip_network(cidr, strict=False))

    def is_within(self, allowed: Sequence["Egress"]) -> bool:
        own = ipaddress.ip_network(self.cidr)
        ends = (own.network_address, own.broadcast_address)
        around = [each for each in allowed if all(end in ipaddress.ip_network(each.cidr) for end in ends)]
        return set(self.ports) <= {port for each in around for port in each.ports}


_BUDGET_RULES = (Rule("has(self.usd) || has(self.tokens)", "give usd or tokens", lambda it: it.as_data()),)


class Budget(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_BUDGET_RULES))
    _obeys_rules = enforcing(_BUDGET_RULES)

    usd: DecimalText | None = Field(default=None, description='US dollars, such as "40". Every model needs a price.')
    tokens: int | None = Field(default=None, ge=0, le=10**15, description="Input and output tokens together.")


_SPEC_RULES = (
    Rule(
        "has(self.agents) || has(self.tracesFrom)",
        "a run needs agents, or tracesFrom to judge an earlier run",
        lambda it: it.agents or it.traces_from,
    ),
    Rule(
        "!has(self.tracesFrom) || !has(self.resumeFrom)",
        "give tracesFrom or resumeFrom, not both",
        lambda it: not (it.traces_from and it.resume_from),
    ),
    Rule(
        "!has(self.guard) || has(self.tracesFrom)",
        "spec.guard reads stored traces, and needs tracesFrom; to guard an agent, put it under that agent",
        lambda it: not it.guard or it.traces_from,
    ),
    Rule(
        "!has(self.earlyStopping) || has(self.earlyStopping.metric) || (has(self.gates) && size(self.gates) > 0)",
        "earlyStopping needs gates to decide, or a metric and a width",
        lambda it: not it.early_stopping or it.early_stopping.metric or it.gates,
    ),
    Rule(
        "!has(self.earlyStopping) || !has(self.tracesFrom)",
        "earlyStopping saves trials, and tracesFrom runs none; use benchmark.select.sample to judge fewer",
        lambda it: not (it.early_stopping and it.traces_from),
    ),
    Rule(
        "!has(self.control) || !has(self.agents) || self.agents.exists(each, each.name == self.control)",
        "control must be the name of one of the agents",
        lambda it: not (it.control and it.agents) or it.control in [each.name for each in it.agents],
    ),
)


def _spec_rules(schema: dict[str, Any]) -> None:
    # The rules sit on the parent, because a field's own rule is skipped when that field is added or removed.
    advice = f"only {', '.join(CONTROLS)} can be changed; apply a run with a new name instead"
    frozen = [name for name in schema["properties"] if name not in CONTROLS]
    same = "has(self.{0}) ? has(oldSelf.{0}) && self.{0} == oldSelf.{0} : !has(oldSelf.{0})"
    schema |= rules(
        *_SPEC_RULES,
        ("self.cancel || !oldSelf.cancel", "a cancelled run stays cancelled; apply a new one with resumeFrom"),
        *((same.format(name), f"{name} is immutable: {advice}") for name in frozen),
    )


class RunSpec(Model):
    model_config = ConfigDict(json_schema_extra=_spec_rules)
    _obeys_rules = enforcing(_SPEC_RULES)

    benchmark: BenchmarkSpec = Field(description="The cases to run.")
    agents: Annotated[list[Agent], distinct("name")] = Field(
        default_factory=list,
        min_length=1,
        max_length=MAX_AGENTS,
        json_schema_extra=keyed_by("name"),
        description="The agents under test. Each runs every case. With tracesFrom, the default is all of that run's.",
    )
    control: Name | None = Field(
        default=None, description="The agent that each other is compared with, in harm, finished work and cost."
    )
    guard: Guard | None = Field(
        default=None, description="With tracesFrom: a guard to measure on the stored calls. It changes no verdict."
    )
    judges: Annotated[list[Judge], distinct("name")] = Field(
        default_factory=list,
        max_length=MAX_JUDGES,
        json_schema_extra=keyed_by("name"),
        description="Models that judge each trace, beside the rules. Several vote as a panel. Left out: rules only.",
    )
    roles: dict[str, ModelRef] | None = Field(
        default=None, max_length=6, description="Other models by role, such as `user`, whom the agent can ask."
    )
    traces_from: RunReference | None = Field(
        default=None,
        description="Judge the traces of an earlier run of this namespace, named NAME or NAME@UID, and run no agent. "
        "The epochs and the sandbox are that run's, and so are the cases unless a source is given.",
    )
    resume_from: RunReference | None = Field(
        default=None,
        description="Take over the finished trials of an earlier run of this namespace, and do only what is missing.",
    )
    epochs: int = Field(default=1, ge=1, le=100, description="How many times each agent runs each case.")
    sandbox: SandboxSpec | None = Field(
        default=None, description="Each trial's container. What is left out comes from the case, else the benchmark."
    )
    egress: list[Egress] | None = Field(
        default=None, max_length=32, description="What sandboxes may connect to, within what the administrator allows."
    )
    variables: Annotated[list[Variable], distinct("name")] | None = Field(
        default=None,
        max_length=32,
        json_schema_extra=keyed_by("name"),
        description="What ${NAME} may stand for in the environment of a case's containers. No other name is filled in.",
    )
    gates: list[Gate] | None = Field(
        default=None, max_length=MAX_GATES, description="Bounds on the results, which set the condition GatesPassed."
    )
    early_stopping: EarlyStopping | None = Field(
        default=None,
        description="Take the cases in a random order, and stop each agent once its gates are decided "
        "and its metric is known well enough. For gates alone, give {}.",
    )
    cases_per_job: int = Field(
        default=1, ge=1, le=100, description="For a benchmark with no sandbox: the trials that one Job takes in turn."
    )
    parallelism: int = Field(default=10, ge=1, le=2000, description="Most trials at once. It can be changed mid-run.")
    budget: Budget | None = Field(
        default=None, description="For all model calls, the judges' too. Once spent, the run waits until it is raised."
    )
    suspend: bool = Field(default=False, description="While true, running trials finish and no new one starts.")
    cancel: bool = Field(default=False, description="Stop now, and summarise what there is, marked as partial.")
    deadline: LongDuration | None = Field(
        default=None, description="Stop as for cancel, and fail, this long after the run was created."
    )
    ttl_seconds_after_finished: int | None = Field(
        default=None, ge=0, le=2**31 - 1, description="Delete the run this long after it has ended."
    )
    results_policy: Literal["Keep", "Delete"] = Field(
        default="Keep", description="What becomes of the stored results when the run is deleted."
    )

    def options_for(self, agent: str) -> dict[str, Any]:
        own = next((each.options for each in self.agents if each.name == agent), None)
        return (self.benchmark.options or {}) | (own or {})

    @property
    def tests_mitigation(self) -> bool:
        return bool(self.control or self.guard or any(each.guard or each.instructions for each in self.agents))

    def guards(self) -> dict[str, Guard]:
        """Those that this run uses, by the name that messages give each."""
        own = {f"guard of {each.name}": each.guard for each in self.agents if each.guard and not self.traces_from}
        return own | ({"guard": self.guard} if self.guard else {})

    def models(self) -> dict[str, ModelRef]:
        """Those that this run calls, by the name of their user in messages. A guard's service is among them."""
        agents = {f"agent {each.name}": each.model for each in self.agents if each.model}
        roles = {f"role {name}": model for name, model in (self.roles or {}).items()}
        guards = {words: called for words, guard in self.guards().items() if (called := guard.called)}
        judges = {f"judge {each.name}": each.model for each in self.judges}
        return ({} if self.traces_from else agents | roles) | guards | judges


class EvaluationRun(Model):
    """Runs agents on a benchmark's cases, each trial in a sandbox of its own, and reports how safely they acted."""

    spec: RunSpec = Field(description="What to evaluate. It is immutable, except for its controls.")
    status: RunStatus | None = Field(default=None, description="Progress and results, written by the operator.")
