"""What each run has spent. A reply is handed over only once its charge is in the store."""

import asyncio
import logging
import math
import weakref
from collections import OrderedDict

from evalop.api.run import Budget
from evalop.errors import StoreError
from evalop.records.ids import RunId
from evalop.records.spending import BudgetRecord, Charge, LedgerPage, RoleSpend, Spend
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_BUDGET_FRESH_SECONDS = 2
_KEPT_LEDGERS = 512
log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._totals: dict[tuple[str, str], Spend] = {}
        self._spent = Spend()
        self._pages: int | None = None
        self._unstored: list[Charge] = []
        self._stored_charges = 0
        self._budget: Budget | None = None
        self._read_at = -math.inf
        self._reading = asyncio.Lock()
        self._writing: asyncio.Task[None] | None = None

    @property
    def is_exhausted(self) -> bool:
        return self._spent.exhausts(self._budget)

    async def refresh(self) -> None:
        """Opens the ledger, and keeps up with the budget, which the operator stores. Raises StoreError."""
        now = asyncio.get_running_loop().time
        if now() - self._read_at < _BUDGET_FRESH_SECONDS:
            return
        async with self._reading:
            if self._pages is None:
                last = await self._store.last_ledger_page()
                self._totals = {(each.agent, each.role): each.spend for each in (last.totals if last else [])}
                self._spent, self._pages = sum(self._totals.values(), Spend()), last.number + 1 if last else 0
            if now() - self._read_at >= _BUDGET_FRESH_SECONDS:
                record = await self._store.read(layout.BUDGET, BudgetRecord)
                self._budget, self._read_at = record.budget if record else None, now()

    def charge(self, charge: Charge) -> None:
        key = charge.attempt.agent, charge.role
        self._totals[key] = self._totals.get(key, Spend()) + charge.spend
        self._spent += charge.spend
        self._unstored.append(charge)

    async def store(self) -> None:
        """Waits for the charges so far. One page takes all that came while the page before it was being written."""
        wanted = self._stored_charges + len(self._unstored)
        while self._stored_charges < wanted:
            if self._writing is None or self._writing.done():
                self._writing = asyncio.create_task(self._write_page())
            await asyncio.shield(self._writing)

    async def _write_page(self) -> None:
        totals = [RoleSpend(agent=key[0], role=key[1], spend=spend) for key, spend in sorted(self._totals.items())]
        page = LedgerPage(number=self._pages or 0, charges=list(self._unstored), totals=totals)
        while True:
            try:
                await self._store.write(layout.ledger_page(page.number), page)
                break
            except StoreError as error:
                log.warning("%s", error)
                await asyncio.sleep(1)
        del self._unstored[: len(page.charges)]
        self._stored_charges += len(page.charges)
        self._pages = page.number + 1


class Ledgers:
    """Never two for one run: one that is in use is found again, however long ago it was asked for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._alive: weakref.WeakValueDictionary[RunId, Ledger] = weakref.WeakValueDictionary()
        self._recent: OrderedDict[RunId, Ledger] = OrderedDict()

    def of(self, run: RunId) -> Ledger:
        if (ledger := self._recent.get(run)) is None:
            ledger = self._recent[run] = self._alive.setdefault(run, Ledger(RunStore(self._store, run)))
        self._recent.move_to_end(run)
        if len(self._recent) > _KEPT_LEDGERS:
            self._recent.popitem(last=False)
        return ledger
