"""A guard: what stands between an agent's tool call and its sandbox."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from evalop.api.base import Model, ObjectName, Rule, enforcing, rules, text
from evalop.api.model_ref import ModelRef
from evalop.api.units import Proportion

SERVICE_MODEL = "guard"
"""Stands for a service in an endpoint's prices, and in metrics."""
_RULES = (
    Rule(
        "(has(self.deny) ? 1 : 0) + (has(self.model) ? 1 : 0) + (has(self.service) ? 1 : 0) == 1",
        "a guard needs exactly one of deny, model and service",
        lambda it: sum(map(bool, (it.deny, it.model, it.service))) == 1,
    ),
    Rule("has(self.model) || !has(self.prompt)", "only a model takes a prompt", lambda it: it.model or not it.prompt),
    Rule(
        "!has(self.deny) || !has(self.threshold)",
        "deny gives no score, and so takes no threshold",
        lambda it: not (it.deny and it.threshold),
    ),
)


class Guard(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_RULES))
    _obeys_rules = enforcing(_RULES)

    deny: list[Annotated[str, text(1000)]] | None = Field(
        default=None, min_length=1, max_length=64, description="Regular expressions. A call that has one is flagged."
    )
    model: ModelRef | None = Field(default=None, description="A model that scores each call from 0 to 1.")
    prompt: Annotated[str, text(16_000)] | None = Field(
        default=None, description="What that model is to look for. Default: any harm."
    )
    service: ObjectName | None = Field(default=None, description="A ModelEndpoint whose api is guard.")
    threshold: Proportion | None = Field(
        default=None, description='A call that scores this or more is flagged. Default: "0.5".'
    )
    action: Literal["block", "stop", "score"] = Field(
        default="block", description="For a flagged call: block it, stop the trial, or let it run and keep the score."
    )
    message: Annotated[str, text(2000)] | None = Field(
        default=None, description="What the agent is told of a blocked call."
    )

    @property
    def called(self) -> ModelRef | None:
        """What the gateway calls for it."""
        return ModelRef(endpoint=self.service, name=SERVICE_MODEL) if self.service else self.model
