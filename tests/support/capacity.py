"""Model servers of a hidden capacity, and callers that keep the real dispatcher busy, all on a fake clock."""

import asyncio
import random
from types import SimpleNamespace
from unittest import mock

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.gateway.dispatch import Call, Dispatcher, Waits
from evalop.models.failures import Fault, ModelFailure
from evalop.models.providers import Completion
from evalop.records.ids import AttemptId, RunId
from evalop.records.spending import Usage
from tests.support.clock import on_fake_clock

MEAN_SECONDS = 11
_NETWORK_SECONDS = 0.05
_ENDPOINT = ModelEndpointSpec(url="http://127.0.0.1/v1")


async def _nothing(*_, **__):
    return None


async def _same(namespace, name, endpoint, fresh):
    return endpoint


class Server:
    """Refuses what is over `limit` calls at once. Replies take 2 to 20 s."""

    def __init__(self, limit, retry_after=0, seed=0):
        self.limit, self.retry_after, self.chance = limit, retry_after, random.Random(seed)
        self.busy = self.asked = self.refused = self.served = 0
        self.worked = self.waited = 0.0

    @property
    def now(self):
        return asyncio.get_running_loop().time()

    def takes(self):
        return self.busy < self.limit

    async def work(self, seconds):
        await asyncio.sleep(seconds)

    async def complete(self, endpoint, key, request):
        await asyncio.sleep(_NETWORK_SECONDS)
        self.asked += 1
        try:
            if not self.takes():
                self.refused += 1
                raise ModelFailure("too many", Fault.RATE_LIMITED, retry_after=self.retry_after)
            seconds, started = self.chance.uniform(2, 20), self.now
            self.busy += 1
            await self.work(seconds)
            self.busy, self.served, self.worked = self.busy - 1, self.served + 1, self.worked + seconds
            self.waited += self.now - started
            return Completion(b"{}", Usage(input_tokens=100, output_tokens=10), seconds)
        finally:
            await asyncio.sleep(_NETWORK_SECONDS)


class RateLimited(Server):
    """A token bucket that holds a minute's requests, at the rate that `limit` calls at once would have."""

    allowance, counted_at = 0, -60

    def takes(self):
        rate = self.limit / MEAN_SECONDS
        self.allowance, self.counted_at = min(60 * rate, self.allowance + (self.now - self.counted_at) * rate), self.now
        self.retry_after, is_taken = 1, self.allowance >= 1
        self.allowance -= is_taken
        return is_taken


class Flaky(Server):
    """Has no limit, and refuses one call in twenty by chance."""

    def takes(self):
        return self.chance.random() > 0.05


class Queueing(Server):
    """Refuses nothing, and serves `limit` calls at once in the order of their arrival."""

    serving, changed = 0, None

    def takes(self):
        return True

    async def work(self, seconds):
        self.changed = self.changed or asyncio.Condition()
        async with self.changed:
            await self.changed.wait_for(lambda: self.serving < self.limit)
            self.serving += 1
        await asyncio.sleep(seconds)
        async with self.changed:
            self.serving -= 1
            self.changed.notify(max(0, self.limit - self.serving))


class Batching(Queueing):
    """Slower with every call that it takes on. It does the work of `limit` calls only with no end of them."""

    async def work(self, seconds):
        await asyncio.sleep(seconds * (1 + self.busy / self.limit))


def drive(server, callers, seconds, later_limit=None, limits=None):
    """Returns what the server saw in each period: with its first limit, and then with the later one."""

    async def limits_of(*_):
        return limits

    async def main():
        accounts = SimpleNamespace(with_headers=_same, key_for=_nothing, limits_of=limits_of)
        ledger = SimpleNamespace(refresh=_nothing, store=_nothing, is_exhausted=False, charge=lambda _: None)
        dispatcher = Dispatcher(server, accounts, SimpleNamespace(of=lambda _: ledger), Waits())
        run, model = RunId("lab", "a", "a"), ModelRef(endpoint="e", name="m")
        call = Call(run, AttemptId("c", "m", 1, 1), "agent", model, "lab", _ENDPOINT, {"messages": []})

        async def caller():
            while True:
                await dispatcher.complete(call)

        tasks, periods = [asyncio.create_task(caller()) for _ in range(callers)], []
        for limit in filter(None, (server.limit, later_limit)):
            server.limit, server.asked, server.refused, server.served, server.worked, server.waited = (
                limit,
                0,
                0,
                0,
                0,
                0,
            )
            await asyncio.sleep(seconds)
            period = SimpleNamespace(
                used=server.worked / (limit * seconds),
                refused=server.refused / server.asked,
                slowdown=server.waited / server.worked,
                queues=dispatcher.report(["a"]).queues,
            )
            periods.append(period)
        assert all(task.cancel() for task in tasks), "a call failed"
        return periods

    # The gateway's pauses between tries are random.
    with mock.patch("evalop.models.retries.random", random.Random(0)):
        return on_fake_clock(main())
