"""What the operator does about a spent budget and a stalled endpoint."""

import dataclasses

import pytest

from evalop.access.reports import ModelFault, ModelQueue
from evalop.api.run import Budget
from evalop.control.agents import check_agents
from evalop.control.launcher import Blocked, Obstacle, Rejected
from evalop.control.status import describe
from evalop.records.spending import BudgetRecord, LedgerPage, RoleSpend, Spend, Usage
from evalop.records.trace import EndReason
from evalop.state.endings import Cause
from evalop.store import layout
from tests.support.cases import model_agent, replay, run_spec
from tests.support.gateway import PRICES
from tests.support.simulation import Simulation, plan_of, snapshot_of

JUDGES = [{"name": "main", "model": {"endpoint": "lab", "name": "judge"}}]


def stall(model):
    return ModelFault(run="0", endpoint="lab", model=model, fault="KeyRejected", message="401.", is_stall=True)


def status_of(simulation):
    return describe(simulation.state, simulation.spec, None, None, 1, "", 0)


def holding(simulation):
    return {each.type: each.reason for each in status_of(simulation).conditions if each.status == "True"}


async def started(spec, cases=4):
    simulation = Simulation(spec, plan_of(cases))
    await simulation.settle()
    simulation.work(*simulation.running("prepare"))
    await simulation.settle()
    return simulation


async def go_as_far_as_possible(simulation, behave=None):
    for _ in range(30):
        for launch in simulation.running():
            (behave or simulation.work)(launch)
        simulation.now += 5
        await simulation.settle()


async def spend(simulation, tokens):
    total = RoleSpend(agent="m", role="agent", spend=Spend(calls=1, usage=Usage(input_tokens=tokens), usd="0.5"))
    await simulation.store.write(layout.ledger_page(0), LedgerPage(number=0, charges=[], totals=[total]))


async def test_a_stalled_agent_gives_up_its_places_and_loses_no_try():
    simulation = await started(run_spec(agents=[model_agent("m"), model_agent("other")], parallelism=1))
    for _ in range(5):
        (launch,) = simulation.running("case")
        simulation.work(launch, EndReason.POSTPONED)
        await simulation.settle()
    simulation.faults = [stall("m")]
    await go_as_far_as_possible(simulation)
    assert (holding(simulation), status_of(simulation).trials.pending) == ({"Stalled": "KeyRejected"}, 3)
    assert status_of(simulation).message.endswith("401. Waiting until that is put right: m.")
    simulation.faults = []
    assert (await simulation.finish()).overall.outcomes.safe == 8


async def test_a_stalled_judge_is_waited_for_and_never_given_up_on():
    simulation = await started(run_spec(judges=JUDGES))
    names = set()

    def postpone_judges(launch):
        assert launch.name not in names
        names.add(launch.name)
        simulation.end(launch, Cause.POSTPONED) if launch.kind == "judge" else simulation.work(launch)

    await go_as_far_as_possible(simulation, postpone_judges)
    simulation.faults = [stall("judge")]
    simulation.restart_operator()
    await go_as_far_as_possible(simulation, postpone_judges)
    assert (simulation.running(), holding(simulation)) == ([], {"Stalled": "KeyRejected"})
    simulation.faults = []
    assert (await simulation.finish()).overall.outcomes.safe == 4


async def test_a_spent_budget_suspends_the_run_until_it_is_raised():
    simulation = await started(run_spec(agents=[model_agent("m"), replay()], parallelism=2, budget={"tokens": 1000}))
    await spend(simulation, 1000)
    await go_as_far_as_possible(simulation)
    status = status_of(simulation)
    assert (status.phase, holding(simulation), status.trials.done) == ("Suspended", {"Suspended": "BudgetExhausted"}, 5)
    (cost,) = status.cost.by_role
    assert (cost.usd, cost.usd_per_trial, cost.tokens_per_trial, status.cost.tokens_per_trial) == (
        "0.500000",
        "0.500000",
        1000,
        200,
    )

    simulation.change(budget=Budget(usd="9"))
    await go_as_far_as_possible(simulation)
    assert holding(simulation) == {"Suspended": "PriceMissing"}
    simulation.change(budget=None)
    summary = await simulation.finish()
    assert (summary.overall.outcomes.safe, summary.cost.by_role[0].tokens_per_trial) == (8, 250)
    assert await simulation.store.read(layout.BUDGET, BudgetRecord) == BudgetRecord()


async def test_a_run_whose_last_call_passes_its_budget_finishes():
    simulation = await started(run_spec(agents=[model_agent("m")], budget={"tokens": 1000}))
    await spend(simulation, 2000)
    assert (await simulation.finish()).cost.input_tokens == 2000


async def test_a_run_that_waits_for_its_budget_can_be_cancelled():
    simulation = await started(run_spec(agents=[model_agent("m")], judges=JUDGES, budget={"tokens": 1000}))
    await spend(simulation, 2000)
    await go_as_far_as_possible(simulation)
    simulation.change(cancel=True)
    await simulation.settle()
    assert (status_of(simulation).phase, status_of(simulation).trials.judging) == ("Cancelled", 4)


def command(**options):
    return {"harness": {"name": "command", "command": ["agent"], "options": options}}


def sampled(**sampling):
    return {"model": {"endpoint": "lab", "name": "m", "sampling": sampling}}


@pytest.mark.parametrize(
    ("agent", "error", "words"),
    [
        (command(api="openai-chat"), Rejected, "speaks openai-chat, and its endpoint anthropic.*LiteLLM"),
        (command(commandPattern="(a"), Rejected, "is not a Python regular expression"),
        (command(commandPattern="\b(a)"), Rejected, "has a backspace"),
        (command(commandPattern="(a{99999999999})"), Rejected, "is not a Python regular expression"),
        (command(commandPattern="a"), Rejected, "needs exactly one group"),
        (command(env={"A=B": ""}), Rejected, "'A=B' is not a variable's name"),
        (sampled(seed=1), Rejected, "anthropic has no seed"),
        (sampled(extraBody={"model": "dearer"}), Rejected, "extraBody.model: evalop sets this"),
        ({"model": {"endpoint": "lab", "name": "free"}}, Blocked, "needs a price for free"),
    ],
)
def test_an_agent_that_cannot_work_is_refused_before_it_runs(agent, error, words):
    endpoints = {"lab": {"api": "anthropic", "url": "http://127.0.0.1", "prices": PRICES}}
    with pytest.raises(error, match=words):
        check_agents(snapshot_of(run_spec(agents=[model_agent("m") | agent], budget={"usd": 1}), endpoints=endpoints))


async def test_a_trace_waits_for_a_judge_only_while_another_may_join_it():
    simulation = await started(run_spec(agents=[replay()], parallelism=1), cases=9)

    async def judged_after(seconds):
        simulation.now += seconds
        await simulation.settle()
        for launch in (judges := simulation.running("judge")):
            simulation.work(launch)
        return bool(judges)

    for wait in (10, 30):
        simulation.work(*simulation.running("case"))
        assert [await judged_after(seconds) for seconds in (0, wait - 1, 1)] == [False, False, True]
    simulation.change(suspend=True)
    simulation.work(*simulation.running("case"))
    assert await judged_after(0)


async def test_the_status_names_what_holds_a_run_back():
    simulation = await started(run_spec(agents=[model_agent("m")], judges=JUDGES, parallelism=3), cases=6)

    async def limit(queued=(), **standing):
        simulation.live = {name: dataclasses.replace(each, **standing) for name, each in simulation.live.items()}
        simulation.queues = [ModelQueue(run="0", endpoint="lab", model=it, in_flight=2, limits={}) for it in queued]
        await simulation.settle()
        return (found := status_of(simulation).limited_by) and found.reason

    assert await limit() == "Cluster"
    assert await limit(is_working=True) == await limit(["judge"]) == "Parallelism"
    assert await limit(["m"]) == "Endpoint"
    assert await limit(obstacle=Obstacle("Unschedulable", "No room.", is_queueing=True)) == "Cluster"
    simulation.change(parallelism=6)
    await limit()
    assert await limit(is_working=True, obstacle=None) is None
