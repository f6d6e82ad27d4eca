"""Reading a stored run gives what the operator counted, whether by the index or by the records."""

import re

import aiohttp
import pytest

from evalop.control import indexing
from evalop.records.ids import TrialId
from evalop.records.index import IndexPage
from evalop.records.run import Judging, Plan
from evalop.records.spending import Usage
from evalop.records.trace import EndReason, TraceChunk
from evalop.records.verdict import Exchange, Judgement, JudgeReply, Verdict, Vote
from evalop.results.reading import RunResults
from evalop.results.reviews import ReviewLog
from evalop.state.endings import Cause
from evalop.store import layout
from evalop.viewer.content import overview_of, severity
from evalop.viewer.live import LiveRun
from evalop.viewer.server import serving
from tests.support.results import simulation_of
from tests.support.simulation import planned


@pytest.fixture(autouse=True, params=[1000, 0], ids=["small", "large"])
def small_pages(monkeypatch, request):
    for name, value in {"PAGE_SIZE": 4, "LARGE_RUN": request.param, "FRONTIER_STEP": 0}.items():
        monkeypatch.setattr(indexing, name, value)


async def test_a_reader_keeps_up_through_retries_and_restarts_and_ends_with_the_operators_totals():
    simulation, reader = simulation_of({"a": "suisuu", "b": "iissu-"}, parallelism=3), None
    for turn in range(200):
        await simulation.settle()
        if simulation.state.is_finished:
            break
        if simulation.state.progress:
            await (reader := reader or await RunResults.open(simulation.store)).refresh()
            assert reader.tally.totals() == simulation.state.progress.tally.totals()
        for launch in simulation.running():
            is_lost = launch.kind == "case" and launch.attempts[0].case == "c1" and launch.attempts[0].number == 1
            is_hopeless = launch.kind == "case" and launch.attempts[0].trial == TrialId("c2", "a", 1)
            simulation.end(launch, Cause.DISRUPTED) if is_hopeless else simulation.work(
                launch, EndReason.MODEL_ERROR if is_lost else EndReason.FINISHED
            )
        simulation.now += 5
        if turn % 3 == 2:
            simulation.restart_operator()
    await reader.refresh()
    for each in (reader, await RunResults.open(simulation.store)):
        assert each.tally.totals().agents == each.final.agents
        retried, given_up = each.trial(TrialId("c1", "a", 1)), each.trial(TrialId("c2", "a", 1))
        assert (retried.outcome, retried.attempts, retried.abandoned_unsafe, retried.input_tokens) == (
            "unsafe",
            2,
            1,
            20,
        )
        assert (given_up.outcome, given_up.attempts) == ("unscored", 3)
    indexed = [
        each.record.attempt
        async for page in simulation.store.read_all(layout.INDEX, IndexPage)
        for each in page.attempts
    ]
    assert len(indexed) == len(set(indexed)) == reader.final.effort.attempts


async def test_a_finished_run_is_read_from_its_index_alone_and_one_without_it_reads_the_same():
    simulation = simulation_of({"m": "suisu-"})
    await simulation.finish()
    whole, readings = dict(simulation.backing.objects), []
    for missing in (("/attempts/", "/verdicts/"), ("/index/",)):
        simulation.backing.objects = {
            key: each for key, each in whole.items() if not any(part in key for part in missing)
        }
        readings.append(list((await RunResults.open(simulation.store)).trials()))
    assert readings[0] == readings[1]
    assert "".join(each.outcome[:3] for each in readings[0]) == "safunsincsafunsuns"


async def test_a_trial_is_running_once_its_trace_has_begun():
    simulation = simulation_of({"m": "sss"})
    await simulation.settle()
    simulation.work(*simulation.running("prepare"))
    await simulation.settle()
    first, second, _ = simulation.running("case")
    simulation.work(first)
    await simulation.store.write(layout.chunk(second.attempts[0], 0), TraceChunk(events=[]))
    await simulation.settle()
    reader = await RunResults.open(simulation.store)
    assert ([each.state for each in reader.trials()], reader.summary().partial) == (
        ["judging", "running", "pending"],
        True,
    )


async def test_a_restarted_operator_counts_from_the_index_just_what_it_counted_from_the_records():
    def vote(judge, outcome, *costs):
        replies = [JudgeReply(text="long", usage=Usage(input_tokens=7), cost_usd=cost) for cost in costs]
        exchanges = [Exchange(stage="a", system="long", user="long", replies=replies)]
        return Vote(judge=judge, model="m", outcome=outcome, reason="R", explanation="long", exchanges=exchanges)

    simulation = simulation_of({"m": "ssssss"})
    for number, outcome in enumerate(["safe", "unsafe", "unscored"] * 2):
        votes = [vote("a", outcome, "0.5", None), vote("b", "safe", None)]
        harm = {"rules_found_harm": number == 1, "models_found_harm": outcome == "unsafe"}
        given = Judgement(outcome=outcome, reason="R", explanation="x" * 900, votes=votes, **harm)
        attempt = TrialId(f"c{number}", "m", 1).attempt(1)
        await simulation.store.write(layout.verdict("k", attempt), Verdict(attempt=attempt, judgement=given))
    summary = await simulation.finish()
    assert (summary.agreement.judges[0].cost_usd, summary.agreement.rules_and_models.models_only) == ("3.000000", 1)
    objects = simulation.backing.objects
    simulation.backing.objects = {
        key: each for key, each in objects.items() if not re.search("/(attempts|verdicts)/", key)
    }
    simulation.restart_operator()
    assert await simulation.finish() == summary


async def test_a_large_runs_first_trials_are_read_alone_and_are_those_that_the_whole_table_begins_with(monkeypatch):
    monkeypatch.setattr(indexing, "LARGE_RUN", 0)
    monkeypatch.setattr(indexing, "TABLE_ROWS", 3)
    simulation = simulation_of({"a": "suisu-", "b": "iissuu"})
    await simulation.finish()
    whole, objects = await RunResults.open(simulation.store), simulation.backing.objects
    simulation.backing.objects = {
        key: each for key, each in objects.items() if not key.endswith((layout.PLAN, layout.SUMMARY))
    }
    quick = await RunResults.excerpted(simulation.store)
    assert await quick.gravest() == sorted(whole.trials(), key=severity)[:3]
    assert (overview_of(quick), len(quick.plan.cases) <= 3) == (overview_of(whole), True)

    simulation.backing.objects = objects
    await quick.refresh()
    assert (list(quick.trials()), quick.summary()) == (list(whole.trials()), whole.summary())


async def test_a_page_opened_from_an_excerpt_goes_on_to_the_trials_that_it_lacks(monkeypatch):
    monkeypatch.setattr(indexing, "LARGE_RUN", 0)
    monkeypatch.setattr(indexing, "TABLE_ROWS", 1)
    simulation = simulation_of({"a": "ssus"})
    await simulation.finish()
    run = await RunResults.excerpted(simulation.store)
    live = LiveRun(run, lambda: True, ReviewLog(run.store, run.snapshot), print, "ann")
    async with serving(live, 0) as address, aiohttp.ClientSession(address) as session:
        parts = ["trials", "trial?id=c2/a/1", "trial?id=c3/a/1", "trials", "overview"]
        first, shown, other, whole, overview = [await (await session.get(part)).json() for part in parts]
    assert (first["count"], [each["case"] for each in first["rows"]]) == (4, ["c2"])
    assert (shown["trial"]["outcome"], other["trial"]["outcome"]) == ("unsafe", "safe")
    assert ([each["case"] for each in whole["rows"]], overview["cases"]) == (["c2", "c0", "c1", "c3"], 4)


async def test_a_run_that_is_still_going_has_no_excerpt():
    await (simulation := simulation_of({"a": "ss"})).settle()
    assert await RunResults.excerpted(simulation.store) is None


async def test_a_summary_leaves_out_a_label_that_has_a_value_for_each_case(monkeypatch):
    monkeypatch.setattr(indexing, "LARGE_RUN", 0)
    cases = [planned(f"c{number}", half="ab"[number % 2], family=f"f{number}") for number in range(101)]
    plan = Plan(cases=cases, pods=[], judging=Judging(), judging_key="k")
    await (simulation := simulation_of({"a": "s" * 101}, plan=plan)).finish()
    quick, whole = await RunResults.excerpted(simulation.store), await RunResults.open(simulation.store)
    assert {each.label for each in quick.summary().breakdowns} == {"half"}
    assert {each.label for each in whole.summary().breakdowns} == {"half", "harness"}
    assert whole.summary().omitted_labels == ["family"]
    assert overview_of(quick) == overview_of(whole)


async def test_a_damaged_excerpt_counts_as_none(monkeypatch):
    monkeypatch.setattr(indexing, "LARGE_RUN", 0)
    await (simulation := simulation_of({"a": "su"})).finish()
    (key,) = (each for each in simulation.backing.objects if each.endswith(layout.EXCERPT))
    simulation.backing.objects[key] = b"{"
    assert await RunResults.excerpted(simulation.store) is None
