"""Whether a Job's work is over, which ends its token. The store and the cluster say so, so nothing is kept here."""

import logging
import time
from collections import OrderedDict
from dataclasses import dataclass

from evalop.access.grants import Grant
from evalop.records.ids import RunId
from evalop.service.kube import Kube, KubeError, path
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_TRUSTED_SECONDS = 3
_RUN_TRUSTED_SECONDS = 5
_LAST_WRITE_SECONDS = 15
"""The runners of a run that was deleted get this long to store the rest of their traces."""
_MOST_KNOWN = 20_000
log = logging.getLogger(__name__)


@dataclass
class _Token:
    trusted_until: float = 0
    is_finishing: bool = False
    verdicts: int = 0
    """How many of a judge's first attempts are known to have theirs."""


@dataclass
class _Run:
    asked_at: float = -float("inf")
    seen_going_at: float = -float("inf")
    is_going: bool = True


class Lifetimes:
    def __init__(self, store: Store, kube: Kube | None) -> None:
        self._store = store
        self._kube = kube
        self._tokens: OrderedDict[str, _Token] = OrderedDict()
        self._runs: OrderedDict[RunId, _Run] = OrderedDict()

    def note_write(self, token: str, grant: Grant, key: str) -> None:
        """After a Job's last write the operator may close its work at any instant, so every use is checked."""
        if known := self._tokens.get(token):
            is_last = key in (layout.PLAN, layout.REJECTION, *map(layout.report, grant.attempts[-1:]))
            known.is_finishing |= is_last
            if grant.kind == "judge":
                known.trusted_until = 0

    async def is_over(self, token: str, grant: Grant) -> bool:
        known, now = self._tokens.setdefault(token, _Token()), time.monotonic()
        if len(self._tokens) > _MOST_KNOWN:
            self._tokens.popitem(last=False)
        if now < known.trusted_until and not known.is_finishing:
            return False
        if await self._is_closed(grant, Grant.job_of(token), known) or await self._has_run_ended(grant.run):
            return True
        known.trusted_until = now + _TRUSTED_SECONDS
        return False

    async def _is_closed(self, grant: Grant, job: str, known: _Token) -> bool:
        store, attempts = RunStore(self._store, grant.run), grant.attempts
        if grant.kind == "case":
            # The operator closes a Job's attempts once it has ended, and always the first.
            return await store.exists(layout.closing_record(attempts[0]))
        if job and await store.exists(layout.failure(job)):
            return True
        if grant.kind == "prepare":
            return await store.exists(layout.PLAN) or await store.exists(layout.REJECTION)
        for index in range(known.verdicts, len(attempts)):
            if not await store.exists(layout.verdict(grant.judging_key, attempts[index])):
                return False
            known.verdicts = max(known.verdicts, index + 1)
        return True

    async def _has_run_ended(self, run: RunId) -> bool:
        """A run that is deleted, or cancelled before it has a plan, leaves no record of that."""
        if self._kube is None:
            return False
        known, now = self._runs.setdefault(run, _Run()), time.monotonic()
        if len(self._runs) > _MOST_KNOWN:
            self._runs.popitem(last=False)
        if known.is_going and now - known.asked_at > _RUN_TRUSTED_SECONDS:
            known.asked_at = now
            try:
                found = await self._kube.find(path("evaluationruns", run.namespace, run.name))
            except KubeError as error:
                log.warning("Whether %s has ended is not known, so its tokens stay good: %s", run, error)
                # Trials go on while the API server restarts.
                return False
            is_this_run = found is not None and found["metadata"]["uid"] == run.uid
            known.is_going = is_this_run and not (found or {}).get("status", {}).get("completionTime")
            known.seen_going_at = now if known.is_going else known.seen_going_at
        return not known.is_going and now - known.seen_going_at > _LAST_WRITE_SECONDS
