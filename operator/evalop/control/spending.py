"""A run's budget and cost, as the operator sees them. The gateway keeps the ledger; the store is their only link."""

import math
from collections.abc import Mapping
from decimal import Decimal

from evalop.api.model_ref import ModelRef
from evalop.api.run import Budget
from evalop.api.status import Cost, RoleCost, Spent
from evalop.control.launcher import Obstacle
from evalop.records.run import Snapshot
from evalop.records.spending import BudgetRecord, LedgerPage, RoleSpend, Spend
from evalop.store import layout
from evalop.store.runs import RunStore

_FRESH_SECONDS = 2


def dollars(amount: Decimal) -> str:
    return f"{amount:.6f}"


def _spent(spend: Spend, trials: int) -> Spent:
    return Spent(
        calls=spend.calls,
        input_tokens=spend.usage.input_tokens,
        cached_tokens=spend.usage.cached_tokens or None,
        output_tokens=spend.usage.output_tokens,
        usd=None if spend.usd is None else dollars(spend.usd),
        tokens_per_trial=spend.usage.tokens // trials if trials else None,
        usd_per_trial=dollars(spend.usd / trials) if trials and spend.usd is not None else None,
    )


def unpriced(snapshot: Snapshot, budget: Budget | None) -> ModelRef | None:
    """A model that this budget could not be applied to."""
    models = snapshot.models().values() if budget and budget.usd is not None else ()
    return next((model for model in models if not snapshot.endpoints[model.endpoint].price_of(model.name)), None)


class Spending:
    def __init__(self, store: RunStore, snapshot: Snapshot) -> None:
        self._store = store
        self._snapshot = snapshot
        self._stored: BudgetRecord | None = None
        self._page: LedgerPage | None = None
        self._read_at = -math.inf

    async def refresh(self, budget: Budget | None, now: float, *, force: bool = False) -> None:
        if not self._snapshot.models():
            return
        self._stored = self._stored or await self._store.read(layout.BUDGET, BudgetRecord) or BudgetRecord()
        if self._stored.budget != budget:
            # Forgotten first, since a write whose answer is lost may have landed.
            self._stored = None
            await self._store.write(layout.BUDGET, record := BudgetRecord(budget=budget))
            self._stored = record
        if force or now - self._read_at >= _FRESH_SECONDS:
            known = self._page
            self._page = await (self._store.ledger_page_since(known) if known else self._store.last_ledger_page())
            self._read_at = now

    @property
    def _totals(self) -> list[RoleSpend]:
        return self._page.totals if self._page else []

    @property
    def _total(self) -> Spend:
        return sum((each.spend for each in self._totals), Spend())

    @property
    def hold(self) -> Obstacle | None:
        """Why the budget allows no more model calls."""
        budget, total = self._stored.budget if self._stored else None, self._total
        if budget is None:
            return None
        if model := unpriced(self._snapshot, budget):
            message = f"budget.usd needs a price for {model.name}, and the ModelEndpoint {model.endpoint} had none"
            return Obstacle("PriceMissing", f"{message} when the run started. Change it to budget.tokens.")
        if not total.exhausts(budget):
            return None
        spent = f"{total.usage.tokens} tokens" + (f" and ${dollars(total.usd)}" if total.usd is not None else "")
        return Obstacle("BudgetExhausted", f"The run has spent {spent}. Raise spec.budget to go on, or cancel it.")

    def cost(self, begun: Mapping[str, int]) -> Cost | None:
        """Takes the number of trials that each agent has begun."""
        by_role = [
            RoleCost(agent=each.agent, role=each.role, **dict(_spent(each.spend, begun.get(each.agent, 0))))
            for each in self._totals
        ]
        return Cost(by_role=by_role, **dict(_spent(self._total, sum(begun.values())))) if by_role else None
