"""Tokens and dollars: of one call, and in a run's ledger."""

import operator
from decimal import Decimal
from typing import Self

from pydantic import Field

from evalop.api.base import Model
from evalop.api.endpoint import TokenPrices
from evalop.api.run import Budget
from evalop.records.base import Record
from evalop.records.ids import AttemptId


class Usage(Model):
    input_tokens: int = Field(default=0, ge=0)
    output_tokens: int = Field(default=0, ge=0)
    cached_tokens: int = Field(default=0, ge=0, exclude_if=operator.not_)
    """This and the next are part of the input."""
    cache_write_tokens: int = Field(default=0, ge=0, exclude_if=operator.not_)
    reasoning_tokens: int = Field(default=0, ge=0, exclude_if=operator.not_)
    """Part of the output."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            reasoning_tokens=self.reasoning_tokens + other.reasoning_tokens,
        )

    def at(self, prices: TokenPrices | None) -> Decimal | None:
        """In dollars."""
        if prices is None:
            return None
        parts = (
            (prices.input, max(0, self.input_tokens - self.cached_tokens - self.cache_write_tokens)),
            (prices.cached_input or prices.input, self.cached_tokens),
            (prices.cache_write or prices.input, self.cache_write_tokens),
            (prices.output, self.output_tokens),
        )
        return sum((Decimal(price) * count for price, count in parts), Decimal(0)) / 10**6


class Spend(Model):
    calls: int = 0
    usage: Usage = Field(default_factory=Usage)
    usd: Decimal | None = None
    """None if any of the calls had no price."""

    @classmethod
    def of(cls, usage: Usage, prices: TokenPrices | None) -> Self:
        return cls(calls=1, usage=usage, usd=usage.at(prices))

    def __add__(self, other: "Spend") -> "Spend":
        if not (self.calls and other.calls):
            return self if self.calls else other
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Spend(calls=self.calls + other.calls, usage=self.usage + other.usage, usd=usd)

    def exhausts(self, budget: Budget | None) -> bool:
        """What has no price cannot be held to a sum of dollars, so it exhausts any."""
        if budget is None:
            return False
        is_over_tokens = budget.tokens is not None and self.usage.tokens >= budget.tokens
        usd = self.usd if self.calls else 0
        return is_over_tokens or (budget.usd is not None and (usd is None or usd >= Decimal(budget.usd)))


class Charge(Model):
    attempt: AttemptId
    role: str
    spend: Spend


class RoleSpend(Model):
    agent: str
    role: str
    spend: Spend


class LedgerPage(Record):
    number: int
    charges: list[Charge]
    totals: list[RoleSpend]
    """Of this page and all before it, so that the last page is all that a restart reads."""


class BudgetRecord(Record):
    """The run's budget as it is now. Unlike most records, it is replaced."""

    budget: Budget | None = None
