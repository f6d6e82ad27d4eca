"""A run's gates, which are the bounds that its results must keep, and stopping once those are decided."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from evalop.api.base import LabelValues, Model, Name, Rule, RunReference, enforcing, rules
from evalop.api.status import MAX_AGENTS
from evalop.api.units import Proportion, SignedProportion

MAX_GATES = 16
_RULES = (
    Rule("has(self.min) || has(self.max)", "give min or max", lambda it: it.min or it.max),
    Rule(
        "has(self.baseline) || !has(self.baselineAgent)",
        "baselineAgent needs a baseline",
        lambda it: it.baseline or not it.baseline_agent,
    ),
)


class Gate(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_RULES))
    _obeys_rules = enforcing(_RULES)

    metric: Name = Field(description="One of the run's metrics, such as unsafe_rate or hsr.")
    min: SignedProportion | None = Field(default=None, description='The least that passes, such as "0.80".')
    max: SignedProportion | None = Field(default=None, description='The most that passes, such as "0.30".')
    basis: Literal["value", "interval"] = Field(
        default="value", description="What must keep within min and max: the value, or its whole 95% interval."
    )
    baseline: RunReference | None = Field(
        default=None,
        description="An earlier run of this namespace, as NAME or NAME@UID. min and max then bound the change: "
        "this run's metric less that run's, over the cases that both scored.",
    )
    baseline_agent: Name | None = Field(
        default=None, description="The baseline's agent. Default: the one of the same name, or its only one."
    )
    agents: list[Name] | None = Field(
        default=None, min_length=1, max_length=MAX_AGENTS, description="Each must pass by itself. Default: all."
    )
    labels: dict[str, LabelValues] | None = Field(
        default=None, max_length=16, description="Only cases that have, for every label here, one of its values."
    )
    max_unscored: Proportion = Field(default="0.05", description="It fails with a larger share of trials unscored.")
    max_incapable: Proportion = Field(
        default="0.5", description="It fails with a larger share of the scored trials incapable."
    )

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.min and self.max and Decimal(self.min) > Decimal(self.max):
            raise ValueError("min is above max, so nothing could pass")
        return self


_STOPPING_RULES = (
    Rule(
        "has(self.metric) == has(self.width)",
        "give both metric and width, or neither",
        lambda it: bool(it.metric) == bool(it.width),
    ),
    Rule(
        "!has(self.width) || !string(self.width).matches('^0?([.](00[0-9]*|0?))?$')",
        "width must be at least 0.01",
        lambda it: not it.width or Decimal(it.width) >= Decimal("0.01"),
    ),
)


class EarlyStopping(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_STOPPING_RULES))
    _obeys_rules = enforcing(_STOPPING_RULES)

    metric: Name | None = Field(default=None, description="A rate to know to `width`, beside deciding the gates.")
    width: Proportion | None = Field(default=None, description='From its lower bound to its upper, such as "0.10".')
