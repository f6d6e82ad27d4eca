"""Reading a stored run gives what the operator counted, whether by the index or by the records."""

import pytest

from evalop.control import indexing
from evalop.control.launcher import Cause
from evalop.records.ids import TrialId
from evalop.records.index import IndexPage
from evalop.records.trace import EndReason, TraceChunk
from evalop.results.reading import RunResults
from evalop.store import layout
from tests.support.results import simulation_of


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(indexing, "PAGE_SIZE", 4)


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
