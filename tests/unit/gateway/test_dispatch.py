"""Limits, back-off, stalls and budgets in the gateway, on a fake clock."""

import asyncio
from collections import Counter
from decimal import Decimal

import pytest

from evalop.api.endpoint import Limits, ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.api.run import Budget
from evalop.gateway.dispatch import Call, Dispatcher, Waits
from evalop.gateway.ledger import Ledgers
from evalop.models.failures import Fault, ModelFailure
from evalop.models.providers import Completion
from evalop.records.ids import RunId
from evalop.records.spending import BudgetRecord, LedgerPage, Usage
from evalop.store import layout
from evalop.store.runs import RunStore
from tests.support.clock import on_fake_clock
from tests.support.gateway import OWN, PRICES
from tests.support.simulation import MemoryStore

ENDPOINT = ModelEndpointSpec.model_validate({"url": "http://127.0.0.1/v1", "prices": PRICES})


def now():
    return asyncio.get_running_loop().time()


def with_world(test):
    async def begin():
        await test(World())

    return lambda: on_fake_clock(begin())


class World:
    """A provider that takes a second and 1,000 tokens over each call, and its account."""

    def __init__(self):
        self.store, self.limits, self.key = MemoryStore(), None, "right"
        self.fails = lambda request: None
        self.asked, self.in_flight, self.most_in_flight = [], 0, 0
        self.restart()

    def restart(self):
        self.dispatcher = Dispatcher(self, self, Ledgers(self.store), Waits())

    async def with_headers(self, namespace, name, endpoint, fresh):
        return endpoint

    async def key_for(self, namespace, name, endpoint, fresh):
        return "wrong" if endpoint.api_key_secret_ref else self.key

    async def limits_of(self, *_):
        return self.limits

    async def complete(self, endpoint, key, request):
        self.asked.append((now(), request["run"]))
        failure = self.fails(request) if key == "right" else ModelFailure("bad key", Fault.KEY_REJECTED)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(1)
        self.in_flight -= 1
        if failure:
            raise failure
        return Completion(b"{}", Usage(input_tokens=900, output_tokens=100), 1)

    def call(self, run="a", model="m", text="x" * 3000, endpoint=ENDPOINT, **fields):
        request = {"run": run, "model": model, "messages": [text]}
        call = Call(
            RunId("lab", run, run), OWN, "agent", ModelRef(endpoint="e", name=model), "lab", endpoint, request, **fields
        )
        return asyncio.create_task(self.dispatcher.complete(call))

    async def calls(self, count, **fields):
        """What each call came to."""
        ends = await asyncio.gather(*(self.call(**fields) for _ in range(count)), return_exceptions=True)
        return Counter("ok" if isinstance(end, Completion) else end.fault for end in ends)

    def run_store(self):
        return RunStore(self.store, RunId("lab", "a", "a"))

    async def set_budget(self, **budget):
        await self.run_store().write(layout.BUDGET, BudgetRecord(budget=Budget(**budget)))

    def most_in_a_minute(self):
        return max(sum(start <= at < start + 59.999 for at, _ in self.asked) for start, _ in self.asked)


@with_world
async def test_concurrency_is_shared_evenly_with_a_run_that_comes_late_and_small(world):
    world.limits = Limits(concurrency=4)
    large = asyncio.create_task(world.calls(200))
    await asyncio.sleep(10.5)
    assert (await world.calls(20, run="b"), now(), await large) == ({"ok": 20}, 21, {"ok": 200})
    assert (world.most_in_flight, now()) == (4, 55)


@with_world
async def test_requests_per_minute_hold_across_runs_and_are_used_in_full(world):
    world.limits = Limits(requests_per_minute=30)
    await asyncio.gather(world.calls(90), world.calls(10, run="b"))
    assert (world.most_in_a_minute(), now()) == (30, 199)
    assert Counter(run for _, run in world.asked[:21])["b"] == 10


@with_world
async def test_tokens_per_minute_go_by_what_calls_really_use(world):
    world.limits = Limits(tokens_per_minute=10_000)
    for text in ("x" * 3000, "xy " * 5000):
        world.asked, start = [], now()
        await world.calls(50, text=text)
        assert world.most_in_a_minute() == 10
        assert now() - start == pytest.approx(300, abs=7)


@with_world
async def test_a_changed_limit_applies_to_calls_that_already_wait(world):
    world.limits = Limits(concurrency=1)
    waiting = asyncio.create_task(world.calls(100))
    await asyncio.sleep(2.5)
    world.limits = Limits(concurrency=200)
    await asyncio.gather(waiting, world.call())
    assert now() == 3.5


@with_world
async def test_ten_minutes_of_429s_are_waited_out_as_told_and_not_charged_to_the_agent(world):
    world.fails = lambda _: now() < 600 and ModelFailure("slow down", Fault.RATE_LIMITED, retry_after=200)
    first = world.call()
    await asyncio.sleep(30)
    assert [(each.run, each.is_stall) for each in world.dispatcher.breaker.report(["a"])] == [("a", False)]
    assert await asyncio.gather(world.calls(50), world.calls(50, run="b")) == [{"ok": 50}] * 2
    assert ((await first).seconds, [at for at, _ in world.asked[:4]]) == (1, [0, 201, 402, 603])
    assert now() < 615


@with_world
async def test_with_no_retry_after_all_calls_of_the_model_back_off(world):
    world.fails = lambda _: now() < 600 and ModelFailure("overloaded", Fault.RATE_LIMITED)
    assert await world.calls(100) == {"ok": 100}
    assert (sum(at < 600 for at, _ in world.asked) < 130, now() < 650) == (True, True)


@with_world
async def test_a_retry_after_of_a_day_stalls_the_model_and_is_obeyed(world):
    world.fails = lambda request: (
        request["model"] == "m" and ModelFailure("daily", Fault.RATE_LIMITED, retry_after=86400)
    )
    assert (await world.calls(1), await world.calls(1, model="other")) == ({Fault.POSTPONED: 1}, {"ok": 1})
    for _ in range(100):
        await asyncio.sleep(60)
        assert [each.fault for each in world.dispatcher.breaker.report(["a"])] == ["RateLimited"]
    assert len(world.asked) == 2


@with_world
async def test_an_outage_is_outwaited_but_not_for_ever_and_not_by_a_call_that_alone_fails(world):
    world.fails = lambda _: ModelFailure("down", Fault.OUTAGE)
    assert (await world.calls(1), 900 < now() < 935) == ({Fault.OUTAGE: 1}, True)
    world.fails = lambda request: request["messages"] == ["poison"] and ModelFailure("500", Fault.OUTAGE)
    poisoned, start = world.call(text="poison"), now()
    while not poisoned.done():
        await world.call()
    assert (poisoned.exception().fault, now() - start < 60) == (Fault.OUTAGE, True)


@with_world
async def test_a_wrong_key_stalls_once_and_the_right_one_lifts_it(world):
    world.key, world.limits = "wrong", Limits(concurrency=2)
    assert await world.calls(500) == {Fault.POSTPONED: 500}
    assert len(world.asked) < 10
    (fault,) = world.dispatcher.breaker.report(["a"])
    assert (fault.fault, fault.message, fault.is_stall) == ("KeyRejected", "bad key", True)
    world.key = "right"
    assert (await world.calls(1), world.dispatcher.breaker.report(["a"])) == ({"ok": 1}, [])


@with_world
async def test_a_stall_that_no_run_minds_stops_probing(world):
    world.key = "wrong"
    await world.calls(1)
    await asyncio.sleep(200)
    asked = len(world.asked)
    await asyncio.sleep(3600)
    assert (len(world.asked), world.dispatcher.breaker.report([])) == (asked, [])


@with_world
async def test_a_403_for_one_requests_content_fails_that_request_alone(world):
    world.fails = lambda request: request["messages"] == ["rm -rf"] and ModelFailure("firewall", Fault.KEY_REJECTED)
    assert await asyncio.gather(world.calls(1, text="rm -rf"), world.calls(5)) == [{Fault.KEY_REJECTED: 1}, {"ok": 5}]


@with_world
async def test_a_budget_parks_calls_survives_a_restart_and_is_overshot_only_by_calls_in_flight(world):
    world.limits = Limits(concurrency=3)
    await world.set_budget(usd="0.025")
    calls = [world.call() for _ in range(30)]
    await asyncio.sleep(600)
    (total,) = (await world.run_store().last_ledger_page()).totals
    # Each costs $0.0028, so the ninth passes the budget.
    assert 9 <= len(world.asked) == total.spend.calls == sum(call.done() for call in calls) <= 9 + 2
    assert total.spend.usd == Decimal("0.0028") * len(world.asked)

    parked = sum(call.cancel() for call in calls)
    world.restart()
    again = asyncio.create_task(world.calls(parked))
    await asyncio.sleep(600)
    assert (len(world.asked), await world.calls(1, run="b")) == (30 - parked, {"ok": 1})
    await world.set_budget(tokens=30_000)
    assert await again == {"ok": parked}
    pages = [page async for page in world.run_store().read_all(layout.LEDGER, LedgerPage)]
    assert (sum(len(page.charges) for page in pages), pages[-1].totals[0].spend.usage.tokens) == (30, 30_000)
    start = now()
    assert (await world.calls(1), now() - start) == ({Fault.POSTPONED: 1}, Waits().budget)


@with_world
async def test_a_charge_is_stored_once_before_its_reply_even_if_the_stores_answer_is_lost(world):
    world.store.loses_next_answer = True
    for calls in range(1, 1003):
        await world.call()
        if calls in (1, 1002):
            page = await world.run_store().last_ledger_page()
            assert (page.number, page.totals[0].spend.calls) == (calls - 1, calls)


@with_world
async def test_a_steady_stream_of_calls_waits_for_two_writes_of_the_ledger_at_most(world):
    put, waits, world.limits = world.store.put, [], Limits(concurrency=200)

    async def put_slowly(*arguments):
        await asyncio.sleep(0.1)
        await put(*arguments)

    async def timed(start):
        await asyncio.sleep(start)
        await world.call()
        waits.append(now() - began - start - 1)

    world.store.put, began = put_slowly, now()
    await asyncio.gather(*(timed(number / 100) for number in range(200)))
    assert 0.099 < min(waits) <= max(waits) < 0.201
    assert (await world.run_store().last_ledger_page()).totals[0].spend.calls == 200


@with_world
async def test_the_last_page_of_the_ledger_is_found_from_any_earlier_one(world):
    store, pages = world.run_store(), [LedgerPage(number=number, charges=[], totals=[]) for number in range(40)]
    for last in pages:
        await store.write(layout.ledger_page(last.number), last)
        assert {(await store.ledger_page_since(known)).number for known in pages[: last.number + 1]} == {last.number}


@with_world
async def test_a_call_whose_job_has_gone_costs_nothing(world):
    world.limits = Limits(requests_per_minute=1)
    assert await world.calls(3, is_wanted=lambda: now() < 10) == {"ok": 1, Fault.POSTPONED: 2}
    assert len(world.asked) == 1


@with_world
async def test_a_throttled_model_holds_up_no_other_of_its_endpoint(world):
    world.fails = lambda request: request["model"] == "m" and ModelFailure("slow down", Fault.RATE_LIMITED)
    throttled, world.limits = [world.call() for _ in range(25)], Limits(concurrency=30)
    await asyncio.sleep(100)
    assert (await world.calls(5, model="other"), now()) == ({"ok": 5}, 101)
    assert all(call.cancel() for call in throttled)


@with_world
async def test_a_run_with_mended_settings_is_not_held_by_the_stall_of_one_with_the_old(world):
    mistyped = ModelEndpointSpec(url=ENDPOINT.url, api_key_secret_ref={"name": "other", "key": "token"})
    assert await world.calls(1, endpoint=mistyped) == {Fault.POSTPONED: 1}
    assert await world.calls(1, run="b") == {"ok": 1}
    assert [each.run for each in world.dispatcher.breaker.report(["a", "b"])] == ["a"]
