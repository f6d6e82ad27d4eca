"""Takes one model call through the budget, the endpoint's limits and the provider's faults."""

import asyncio
import dataclasses
import functools
import json
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from evalop.access.reports import ModelQueue, ModelReport
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.errors import InputError
from evalop.gateway import metrics
from evalop.gateway.accounts import Accounts
from evalop.gateway.circuit_breaker import CircuitBreaker, Target
from evalop.gateway.ledger import Ledgers
from evalop.gateway.throttle import Throttle
from evalop.models.apis import ENDPOINT_APIS
from evalop.models.failures import Fault, ModelFailure
from evalop.models.providers import Completion, Providers
from evalop.models.retries import Retries
from evalop.models.wire import Json, estimate_tokens
from evalop.records.base import short_digest
from evalop.records.ids import AttemptId, RunId
from evalop.records.spending import Charge, Spend, Usage

_POLL_SECONDS = 1
_ACCESS_FIELDS = {"api", "url", "api_key_secret_ref", "ca_bundle", "headers", "secret_headers"}
_MOST_STALLS = 2
"""A call that stalls its model more often, while the probe gets through, is itself at fault."""


@dataclass(frozen=True)
class Waits:
    """How long a call may wait, in seconds."""

    failing: float = 900
    budget: float = 3600
    stall: float = 20
    """Short, since the trial holds a place that the run's other agents could use."""


@dataclass
class Call:
    run: RunId
    attempt: AttemptId
    role: str
    model: ModelRef
    namespace: str
    """The endpoint's."""
    endpoint: ModelEndpointSpec
    request: Json
    """With the run's model and sampling already set, by `EndpointApi.pin`."""
    is_wanted: Callable[[], bool] = lambda: True
    spend: Spend = field(default_factory=Spend)
    budget_wait: float = 0
    stall_wait: float = 0

    @functools.cached_property
    def target(self) -> Target:
        access = self.endpoint.model_dump(mode="json", include=_ACCESS_FIELDS)
        # One run's settings or tools may be refused where another's are not.
        manner = [self.model.as_data(), sorted(ENDPOINT_APIS[self.endpoint.api].tool_names(self.request))]
        return Target(self.namespace, self.model.endpoint, short_digest([access, manner]), self.model.name)

    def probe(self) -> "Call":
        request = ENDPOINT_APIS[self.endpoint.api].probe(self.request)
        return dataclasses.replace(self, request=request, is_wanted=lambda: True, spend=Spend())


class Dispatcher:
    def __init__(self, providers: Providers, accounts: Accounts, ledgers: Ledgers, waits: Waits) -> None:
        self._providers = providers
        self._accounts = accounts
        self._ledgers = ledgers
        self._waits = waits
        self.throttles: defaultdict[tuple[str, str], Throttle] = defaultdict(Throttle)
        self.breaker = CircuitBreaker()
        self._answering: set[Target] = set()

    async def complete(self, call: Call) -> Completion:
        """Raises ModelFailure, or an error of the store or the cluster before anything is spent."""
        retries, stalls, run = Retries(self._waits.failing), 0, call.run.uid
        while True:
            await self._wait_while_held(call)
            try:
                if completion := await self._try(call):
                    self.breaker.succeeded(run, call.target)
                    self._answering.add(call.target)
                    return completion
            except ModelFailure as failure:
                served = self.throttles[call.namespace, call.model.endpoint].served[call.model.name]
                pause = retries.pause_after(failure, served)
                if pause is not None:
                    self.breaker.retrying(run, call.target, failure)
                    await asyncio.sleep(pause)
                elif self._may_be_lasting(call, failure) and stalls < _MOST_STALLS:
                    probe = functools.partial(self._probe, call.probe())
                    stalls += self.breaker.stall(run, call.target, failure, probe)
                else:
                    raise

    def report(self, live_runs: Collection[str]) -> ModelReport:
        queues = [
            ModelQueue(run=run, endpoint=endpoint, model=model, in_flight=in_flight, limits=throttle.limits)
            for (_, endpoint), throttle in self.throttles.items()
            for run, model, in_flight in throttle.held_back()
        ]
        return ModelReport(faults=self.breaker.report(live_runs), queues=queues)

    async def _probe(self, call: Call) -> None:
        await self._try(call, is_probe=True)
        self._answering.add(call.target)

    def _may_be_lasting(self, call: Call, failure: ModelFailure) -> bool:
        is_never_served = failure.fault is Fault.REFUSED and call.target not in self._answering
        return failure.fault.needs_a_person or failure.fault is Fault.RATE_LIMITED or is_never_served

    async def _wait_while_held(self, call: Call) -> None:
        ledger, now = self._ledgers.of(call.run), asyncio.get_running_loop().time
        while call.is_wanted():
            await ledger.refresh()
            since = now()
            if ledger.is_exhausted:
                if call.budget_wait >= self._waits.budget:
                    raise ModelFailure("The run's budget is spent.", Fault.POSTPONED)
                await asyncio.sleep(_POLL_SECONDS)
                call.budget_wait += now() - since
            elif self.breaker.is_stalled(call.target):
                cause = await self.breaker.outwait(call.run.uid, call.target, _POLL_SECONDS)
                call.stall_wait += now() - since
                if cause and call.stall_wait >= self._waits.stall:
                    raise ModelFailure(str(cause), Fault.POSTPONED)
            else:
                return
        raise ModelFailure("The caller has gone.", Fault.POSTPONED)

    async def _try(self, call: Call, *, is_probe: bool = False) -> Completion | None:
        """None if the budget ran out, the model stalled or the caller left while the call was queued."""
        ledger, throttle = self._ledgers.of(call.run), self.throttles[call.namespace, call.model.endpoint]
        await ledger.refresh()
        limits = await self._accounts.limits_of(call.namespace, call.model.endpoint, call.endpoint)
        throttle.set_limits(limits)
        endpoint, key = await self._access(call, is_fresh=is_probe)
        estimate = estimate_tokens(json.dumps(call.request).encode()) if throttle.limits.tokens_per_minute else 0
        where, now = (call.namespace, call.model.endpoint), asyncio.get_running_loop().time
        asked_at = now()
        try:
            async with throttle.turn(call.run.uid, call.model.name, estimate) as turn:
                metrics.THROTTLED.labels(*where).observe(now() - asked_at)
                turn.tokens = 0
                is_stalled = self.breaker.is_stalled(call.target) and not is_probe
                if ledger.is_exhausted or is_stalled or not call.is_wanted():
                    return None
                try:
                    completion = await self._providers.complete(endpoint, key, call.request)
                except ModelFailure as failure:
                    turn.tokens = self._account(call, failure.fault, failure.usage)
                    if failure.is_overload and failure.retry_after <= self._waits.failing:
                        throttle.back_off(turn, failure.retry_after)
                    raise
                turn.tokens = self._account(call, "Succeeded", completion.usage)
                throttle.succeeded(turn, completion.usage.output_tokens)
                metrics.LATENCY.labels(*where, call.model.name).observe(now() - turn.started_at)
                return completion
        finally:
            await ledger.store()

    async def _access(self, call: Call, *, is_fresh: bool) -> tuple[ModelEndpointSpec, str | None]:
        account = call.namespace, call.model.endpoint, call.endpoint
        try:
            key = await self._accounts.key_for(*account, fresh=is_fresh)
            return await self._accounts.with_headers(*account, fresh=is_fresh), key
        except InputError as error:
            raise ModelFailure(str(error), Fault.SECRET_UNUSABLE) from None

    def _account(self, call: Call, result: str, usage: Usage | None) -> int:
        """Returns the tokens that the try used."""
        metrics.TRIES.labels(call.namespace, call.model.endpoint, result).inc()
        if usage is None:
            return 0
        spend = Spend.of(usage, call.endpoint.price_of(call.model.name))
        call.spend += spend
        self._ledgers.of(call.run).charge(Charge(attempt=call.attempt, role=call.role, spend=spend))
        metrics.count(call.run.namespace, call.model, spend)
        return usage.tokens
