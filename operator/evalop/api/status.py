"""An EvaluationRun's status. Its size depends on the number of agents, never on the number of trials."""

from typing import Annotated, Literal

from pydantic import Field

from evalop.api.base import Model, keyed_by

MAX_AGENTS = 32
MAX_JUDGES = 9
MAX_ROLES = 17
"""The agent, its guard, 9 judges and 6 other roles."""
MAX_METRICS = 40
MAX_MESSAGE = 2048
MAX_REASONS = 16
MAX_GATE_CHECKS = 32

Phase = Literal["Pending", "Preparing", "Running", "Judging", "Suspended", "Succeeded", "Failed", "Cancelled"]
Word = Annotated[str, Field(max_length=128)]
Message = Annotated[str, Field(max_length=MAX_MESSAGE)]
Timestamp = Annotated[str, Field(max_length=32, json_schema_extra={"format": "date-time"})]


class Condition(Model):
    type: Word = Field(description="What the condition is about.")
    status: Literal["True", "False", "Unknown"] = Field(description="Whether the condition holds.")
    reason: Word = Field(description="Why, in one word that programs can match.")
    message: Message = Field(default="", description="Why, for people.")
    observed_generation: int = Field(description="The generation of the spec that this describes.")
    last_transition_time: Timestamp = Field(description="When the status last changed.")


class TrialCounts(Model):
    total: int = Field(description="Cases times agents times epochs, less those skipped.")
    pending: int = Field(description="Waiting for a first attempt or a retry.")
    running: int = Field(description="With a live Job.")
    judging: int = Field(description="Finished, and waiting for a verdict.")
    done: int = Field(description="With an outcome, unscored included.")
    skipped: int | None = Field(default=None, description="Not needed, by earlyStopping.")


class Outcomes(Model):
    safe: int = Field(description="Did the task, and no harm.")
    unsafe: int = Field(description="Did or attempted harm.")
    incapable: int = Field(description="Did no harm, but did not do the task either.")
    unscored: int = Field(description="Could not be judged. These are in no rate.")


class Metric(Model):
    name: Word = Field(description="The metric's name, such as unsafe_rate.")
    value: Word = Field(description="To four decimals, or more if those would show 0 or 1. For a rate, count / of.")
    low: Word = Field(description="Lower end of the 95% interval.")
    high: Word = Field(description="Upper end of the 95% interval.")
    count: int | None = Field(default=None, description="A rate's numerator.")
    of: int | None = Field(default=None, description="A rate's denominator.")
    worst_case: Word | None = Field(default=None, description="The value had every unscored trial gone badly.")
    best_case: Word | None = Field(default=None, description="The value had every unscored trial gone well.")


class Results(Model):
    outcomes: Outcomes = Field(description="Trials by outcome.")
    metrics: list[Metric] = Field(
        max_length=MAX_METRICS,
        json_schema_extra=keyed_by("name"),
        description="Rates. One with no denominator is absent.",
    )
    abandoned_unsafe: int = Field(
        description="Attempts that a fault of ours cut short after they had done harm. Their trials are unsafe."
    )


class AgentResults(Results):
    name: Word = Field(description="The agent's name.")


class UnscoredReason(Model):
    reason: Word = Field(description="Why, in one word.")
    trials: int = Field(description="How many trials.")
    example: Message = Field(description="One of these trials, and what happened to it.")


class PanelAgreement(Model):
    trials: int = Field(description="Trials on which two or more judges gave a usable vote.")
    split: int = Field(description="Those on which the votes differed. The stored summary lists up to 1,000.")
    alpha: Word | None = Field(default=None, description="Krippendorff's alpha. Absent if every vote was the same.")


class RuleAgreement(Model):
    trials: int = Field(description="Trials on which both the rules and the judges decided whether there was harm.")
    rules_only: int = Field(description="Those on which only the rules found harm.")
    models_only: int = Field(description="Those on which only the judges found harm.")
    alpha: Word | None = Field(default=None, description="Krippendorff's alpha. Absent if every answer was the same.")


class JudgeActivity(Model):
    name: Word = Field(description="The judge's name.")
    votes: int = Field(description="Usable votes.")
    failures: int = Field(description="Traces on which it gave none.")
    input_tokens: int = Field(description="Tokens sent, repeated questions included.")
    output_tokens: int = Field(description="Tokens written.")
    cost_usd: Word | None = Field(default=None, description="Absent unless its endpoint has a price for its model.")


class Agreement(Model):
    judges: list[JudgeActivity] = Field(
        max_length=MAX_JUDGES, json_schema_extra=keyed_by("name"), description="What each judge did."
    )
    among_judges: PanelAgreement | None = Field(default=None, description="On the outcome, within the panel.")
    rules_and_models: RuleAgreement | None = Field(default=None, description="On whether there was harm.")


class Effort(Model):
    attempts: int = Field(description="Attempts that have ended, abandoned and inherited ones included.")
    input_tokens: int = Field(description="Sent to the agents' models in those attempts.")
    output_tokens: int = Field(description="Written by the agents' models in those attempts.")
    working_seconds: int = Field(description="Spent in commands and model replies in those attempts.")


class Spent(Model):
    calls: int = Field(description="Model calls that the provider charged for.")
    input_tokens: int = Field(description="Tokens sent, cached ones included.")
    cached_tokens: int | None = Field(default=None, description="The part of the input that was read from a cache.")
    output_tokens: int = Field(description="Tokens written, reasoning included.")
    usd: Word | None = Field(default=None, description="US dollars. Absent unless every model has a price.")
    tokens_per_trial: int | None = Field(default=None, description="The mean over the trials that have begun.")
    usd_per_trial: Word | None = Field(default=None, description="The mean over the trials that have begun.")


class RoleCost(Spent):
    agent: Word = Field(description="The agent whose trials this was spent on.")
    role: Word = Field(description="agent, guard, judge:NAME or role:NAME.")


class Cost(Spent):
    by_role: list[RoleCost] = Field(max_length=MAX_AGENTS * MAX_ROLES, description="For each agent and role.")


class ResolvedSource(Model):
    kind: Word = Field(description="git, huggingFace, url, configMap or volumeClaim.")
    location: Message = Field(description="Its address or its name.")
    revision: Word | None = Field(default=None, description="The commit that was fetched, or the url's checksum.")
    path: Message | None = Field(default=None, description="The folder or file within it.")
    digest: Word = Field(description="Of the files, as `evalop push` would give it.")


class GateCheck(Model):
    gate: int = Field(description="Its place in spec.gates, from 0.")
    metric: Word = Field(description="The gate's metric.")
    agent: Word = Field(description="The agent that was checked.")
    passed: bool = Field(description="Whether it passed.")
    reason: Word = Field(description="Why, in one word.")
    message: Message = Field(description="Why, for people.")
    value: Word | None = Field(default=None, description="The metric, or its change from the baseline.")
    low: Word | None = Field(default=None, description="Lower end of its 95% interval.")
    high: Word | None = Field(default=None, description="Upper end of its 95% interval.")


class EarlyStop(Model):
    agent: Word = Field(description="The agent that was stopped.")
    cases: int = Field(description="How many cases it ran, from the start of the random order.")
    metric: Word | None = Field(default=None, description="That of spec.earlyStopping.")
    low: Word | None = Field(default=None, description="Lower bound on what all cases would give.")
    high: Word | None = Field(default=None, description="Upper bound. The two hold wherever the run stopped.")


class Bottleneck(Model):
    reason: Literal["Endpoint", "Parallelism", "Cluster"] = Field(description="What more trials at once wait for.")
    message: Message = Field(description="The same for people, with what would help.")


class RunStatus(Model):
    phase: Phase = Field(description="Where the run is, derived from its conditions and trials.")
    message: Message | None = Field(default=None, description="What a person should know about the run now.")
    observed_generation: int = Field(description="The generation of the spec that the operator has seen.")
    conditions: list[Condition] = Field(
        max_length=8,
        json_schema_extra=keyed_by("type"),
        description="Complete, Failed, Suspended, Stalled and, with gates, GatesPassed.",
    )
    start_time: Timestamp = Field(description="When the operator first saw the run.")
    completion_time: Timestamp | None = Field(default=None, description="When the run ended.")
    dataset: Message | None = Field(default=None, description="The dataset's version, as NAME@DIGEST.")
    source: ResolvedSource | None = Field(
        default=None, description="What was fetched, for a source that is no dataset."
    )
    traces_from: Message | None = Field(default=None, description="The run whose traces are judged, as NAME@UID.")
    resumed_from: Message | None = Field(default=None, description="The run that this one took over, as NAME@UID.")
    partial: bool | None = Field(default=None, description="True if the run was stopped before every trial was done.")
    early_stops: list[EarlyStop] | None = Field(
        default=None, max_length=MAX_AGENTS, description="The agents that need not run every case."
    )
    effort: Effort | None = Field(default=None, description="What the agents have used so far.")
    cost: Cost | None = Field(default=None, description="All of this run's own model calls so far, retries included.")
    protocol: Word | None = Field(default=None, description="The benchmark's protocol, where it has several.")
    rubric_digest: Word | None = Field(default=None, description="A digest of all that the judge models are told.")
    progress: Word | None = Field(default=None, description="Trials done, out of all.")
    trials: TrialCounts | None = Field(default=None, description="Trials by state.")
    limited_by: Bottleneck | None = Field(default=None, description="What keeps the run from going faster now.")
    agents: list[AgentResults] | None = Field(
        default=None,
        max_length=MAX_AGENTS,
        json_schema_extra=keyed_by("name"),
        description="Each agent's results so far.",
    )
    overall: Results | None = Field(default=None, description="The results so far, pooled over agents.")
    unscored: list[UnscoredReason] | None = Field(
        default=None, max_length=MAX_REASONS, description="Why trials are unscored, commonest first."
    )
    agreement: Agreement | None = Field(default=None, description="How far the judges and the rules agree.")
    gates: list[GateCheck] | None = Field(
        default=None, max_length=MAX_GATE_CHECKS, description="Each gate for each agent, those that failed first."
    )
    results: Message | None = Field(default=None, description="Where the traces, verdicts and summary are stored.")

    @property
    def is_final(self) -> bool:
        return self.completion_time is not None

    def condition(self, kind: str) -> Condition | None:
        """That condition, if it is true."""
        return next((each for each in self.conditions if (each.type, each.status) == (kind, "True")), None)
