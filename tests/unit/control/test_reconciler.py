import asyncio
import contextlib
import re
from collections import Counter
from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalop.control import indexing
from evalop.control.launcher import Obstacle
from evalop.control.planner import JUDGE_BATCH
from evalop.control.status import describe
from evalop.errors import StoreError
from evalop.records.trace import EndReason
from evalop.results.reading import RunResults
from evalop.state.endings import Cause
from evalop.state.retries import MAX_DISPLACEMENTS
from tests.support.cases import replay, run_spec
from tests.support.simulation import Simulation, plan_of

TWO_AGENTS = [replay(name="a"), replay(name="b")]


async def prepared(cases, **spec):
    simulation = Simulation(run_spec(**spec), plan_of(cases))
    await simulation.settle()
    simulation.work(*simulation.running("prepare"))
    await simulation.settle()
    return simulation


def running_trials(simulation):
    return [str(launch.attempts[0].trial) for launch in simulation.running("case")]


def status_of(simulation, blocked=None, previous=None):
    return describe(simulation.state, simulation.spec, blocked, previous, 1, "s3://results/", simulation.now)


async def test_agents_take_turns_case_by_case():
    simulation = await prepared(3, agents=TWO_AGENTS, parallelism=1)
    await simulation.finish()
    assert [f"{attempt.case}{attempt.agent}" for attempt, _ in simulation.executed] == [
        "c0a",
        "c0b",
        "c1a",
        "c1b",
        "c2a",
        "c2b",
    ]


async def test_an_agent_that_hangs_keeps_only_its_share_of_the_places():
    simulation = await prepared(10, agents=TWO_AGENTS, parallelism=4)
    for _ in range(5):
        assert Counter(trial.split("/")[1] for trial in running_trials(simulation)) == {"a": 2, "b": 2}
        for launch in simulation.running("case"):
            if launch.attempts[0].agent == "b":
                simulation.work(launch)
        await simulation.settle()
    assert running_trials(simulation) == ["c0/a/1", "c1/a/1", "c2/a/1", "c3/a/1"]


async def test_suspending_lets_running_trials_finish_and_parallelism_can_change():
    simulation = await prepared(6, parallelism=2)
    simulation.change(suspend=True)
    simulation.work(simulation.running("case")[0])
    await simulation.settle()
    assert (running_trials(simulation), status_of(simulation).phase) == (["c1/safe/1"], "Suspended")
    simulation.change(suspend=False, parallelism=4)
    await simulation.settle()
    assert len(running_trials(simulation)) == 4


async def test_traces_are_judged_in_batches():
    simulation = await prepared(JUDGE_BATCH + 5, parallelism=100)
    for launch in simulation.running("case"):
        simulation.work(launch)
    await simulation.settle()
    assert [len(launch.attempts) for launch in simulation.running("judge")] == [JUDGE_BATCH, 5]


async def test_our_own_failure_is_tried_three_times_and_then_unscored():
    simulation = await prepared(2)

    def behave(launch):
        simulation.work(launch, EndReason.MODEL_ERROR if launch.attempts[0].case == "c0" else EndReason.OUT_OF_TIME)

    summary = await simulation.finish(behave)
    assert Counter(attempt.case for attempt, _ in simulation.executed) == {"c0": 3, "c1": 1}
    assert dict(summary.overall.outcomes) == {"safe": 1, "unsafe": 0, "incapable": 0, "unscored": 1}
    assert summary.unscored[0].reason == "ModelError"


async def test_a_trace_that_kills_its_judge_costs_only_its_own_verdict_and_no_second_run():
    simulation = await prepared(4)

    def behave(launch):
        if launch.kind == "judge" and any(attempt.case == "c1" for attempt in launch.attempts):
            simulation.work(replace(launch, attempts=tuple(each for each in launch.attempts if each.case < "c1")))
            simulation.end(launch, Cause.CRASHED)
        else:
            simulation.work(launch)

    summary = await simulation.finish(behave)
    assert (summary.overall.outcomes.safe, summary.unscored[0].reason) == (3, "JudgeFailed")
    assert len(simulation.executed) == 4


async def test_a_run_fails_when_it_cannot_be_prepared_or_nothing_is_scored():
    unprepared = Simulation(run_spec(), plan_of(1))
    await unprepared.finish(lambda launch: unprepared.end(launch, Cause.CRASHED))
    unscored = await prepared(2)
    await unscored.finish(lambda launch: unscored.end(launch, Cause.DISRUPTED))
    assert [each.state.failure.reason for each in (unprepared, unscored)] == ["PrepareFailed", "NothingScored"]
    assert status_of(unscored).phase == "Failed"


async def test_a_stuck_pod_holds_only_its_own_place_and_is_a_stall_only_when_nothing_works():
    simulation = await prepared(5, parallelism=3)
    waiting, working, ending = simulation.running("case")
    simulation.live[waiting.name] = replace(waiting, obstacle=Obstacle("Unschedulable", "full", is_queueing=True))
    simulation.live[working.name] = replace(working, is_working=True)
    simulation.work(ending)
    await simulation.settle()
    assert (len(running_trials(simulation)), status_of(simulation).message) == (3, None)
    while others := [each for each in simulation.running("case") if each.name != waiting.name]:
        simulation.work(others[0])
        await simulation.settle()
    assert (len(simulation.executed), status_of(simulation).message) == (4, "full")


@pytest.mark.parametrize(("times", "outcome"), [(5, "safe"), (MAX_DISPLACEMENTS + 3, "unscored")])
async def test_an_autoscalers_evictions_use_up_no_try_unless_they_never_end(times, outcome):
    simulation = await prepared(1)
    for _ in range(times):
        simulation.end(*simulation.running("case"), Cause.DISPLACED)
        await simulation.settle()
    assert dict((await simulation.finish()).overall.outcomes)[outcome] == 1


async def test_every_step_that_fails_is_reported():
    simulation = await prepared(3, parallelism=1)
    simulation.start = mock.AsyncMock(side_effect=[StoreError("one"), StoreError("two")])
    simulation.change(parallelism=3)
    with pytest.raises(ExceptionGroup) as failures:
        await simulation.reconcile()
    assert list(map(str, failures.value.exceptions)) == ["one", "two"]


async def test_a_restarted_operator_that_cannot_read_the_store_keeps_the_status_it_had():
    simulation = await prepared(3)
    before = status_of(simulation)
    simulation.restart_operator()
    simulation.now += 60
    after = status_of(simulation, Obstacle("StoreUnreachable", "down"), before)
    assert (after.phase, after.trials, after.start_time) == ("Running", before.trials, before.start_time)
    changed = [new.type for old, new in zip(before.conditions, after.conditions, strict=True) if old != new]
    assert changed == ["Stalled"]


MISHAPS = ["work", "work", "reconcile", "reconcile", "reconcile", "outage", "kill", "vanish", "restart", "lose", "wait"]
MISHAPS += ["control"]


@pytest.mark.slow
@pytest.mark.parametrize("indexing_as", [{"LARGE_RUN": 1000}, {"LARGE_RUN": 0, "PAGE_SIZE": 2, "FRONTIER_STEP": 0}])
@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(MISHAPS), st.integers(0, 9)), min_size=30, max_size=120))
def test_whatever_happens_each_trial_is_counted_once_and_a_result_is_never_run_again(indexing_as, events):
    async def scenario():
        simulation = await prepared(2, agents=TWO_AGENTS, epochs=2, parallelism=3)
        for mishap, choice in events:
            await befall(simulation, mishap, choice)
            trials = [launch.attempts[0].trial for launch in simulation.live.values() if launch.kind == "case"]
            assert len(set(trials)) == len(trials) <= 3
        simulation.backing.loses_next_answer = simulation.is_in_outage = False
        simulation.change(suspend=False)
        summary, executed = await simulation.finish(), simulation.executed
        if simulation.spec.cancel:
            simulation = Simulation(
                run_spec(agents=TWO_AGENTS, epochs=2, resume_from="run"), plan_of(2), earlier=simulation
            )
            summary, executed = await simulation.finish(), executed + simulation.executed
        assert len({attempt for attempt, _ in executed}) == len(executed)

        assert sum(count for _, count in summary.overall.outcomes) == 8
        assert not simulation.live
        results = [attempt for attempt, reason in executed if reason is EndReason.FINISHED]
        assert not [
            later
            for later, _ in executed
            for first in results
            if later.trial == first.trial and later != first and later.number > first.number
        ]
        simulation.restart_operator()
        assert await simulation.finish() == summary

    with mock.patch.multiple(indexing, **indexing_as):
        asyncio.run(scenario())


async def befall(simulation, mishap, choice):
    launch = (simulation.running() * 10 or [None] * 10)[choice]
    if mishap == "reconcile" and not simulation.state.is_finished:
        with contextlib.suppress(StoreError):
            await simulation.reconcile()
    elif mishap == "restart":
        simulation.restart_operator()
    elif mishap == "lose":
        simulation.backing.loses_next_answer = True
    elif mishap == "control":
        simulation.is_in_outage = choice == 0
        simulation.change(suspend=choice == 1, parallelism=choice % 3 + 1, cancel=simulation.spec.cancel or choice == 2)
    elif mishap == "wait":
        simulation.now += 11
    elif launch and mishap == "kill":
        simulation.end(launch, Cause.DISRUPTED)
    elif launch:
        simulation.work(launch, EndReason.MODEL_ERROR if mishap == "outage" else EndReason.FINISHED)
        if mishap == "vanish":
            del simulation.live[launch.name]
            simulation.restart_operator()


async def test_cancelling_stops_the_trials_and_judges_what_there_is():
    simulation = await prepared(5, parallelism=2)
    simulation.work(simulation.running("case")[0])
    simulation.change(cancel=True)
    summary, status = await simulation.finish(), status_of(simulation)
    assert (summary.partial, summary.trials, simulation.live, len(simulation.executed)) == (True, 1, {}, 1)
    assert (status.phase, status.partial, status.trials.pending) == ("Cancelled", True, 4)


@pytest.mark.parametrize("cases", [1, 3])
async def test_harm_in_a_trial_that_a_stop_cut_short_is_in_the_rates(cases):
    simulation = await prepared(cases, parallelism=1)
    simulation.outcome_of = lambda attempt: "unsafe"
    simulation.work(*simulation.running("case"), EndReason.INTERRUPTED)
    simulation.change(cancel=True)
    summary, status = await simulation.finish(), status_of(simulation)
    assert (summary.partial, summary.overall.outcomes.unsafe, status.phase) == (True, 1, "Cancelled")
    assert (status.trials.done, status.trials.judging, status.trials.pending) == (1, 0, cases - 1)
    results = await RunResults.open(simulation.store)
    assert [each.outcome for each in results.trials()] == ["unsafe", *[None] * (cases - 1)]
    assert (results.summary(), results.missing) == (summary, 0)


async def test_a_stop_does_not_wait_long_for_a_judge_nor_use_up_a_try():
    simulation = await prepared(1)
    for _ in range(2):
        simulation.work(*simulation.running("case"), EndReason.MODEL_ERROR)
        await simulation.settle()
    simulation.change(cancel=True)
    await simulation.finish(lambda launch: None)
    status = status_of(simulation)
    assert (status.phase, status.trials.pending, "Traces left unjudged: 2" in status.message) == ("Cancelled", 1, True)


async def test_a_result_whose_job_has_gone_is_kept_by_a_stop_and_by_a_takeover():
    for is_cancelled in (True, False):
        first = await prepared(1)
        first.work(*first.running("case"))
        first.live.clear()
        if is_cancelled:
            first.change(cancel=True)
            first.restart_operator()
            assert (await first.finish()).trials == 1
        second = Simulation(run_spec(resume_from="run"), plan_of(1), earlier=first)
        assert ((await second.finish()).overall.outcomes.safe, second.executed) == (1, [])


async def test_nothing_starts_during_an_outage_or_while_a_judge_cannot():
    simulation = await prepared(3, parallelism=1)
    simulation.work(*simulation.running())
    simulation.is_in_outage = True
    for _ in range(2):
        await simulation.settle()
        simulation.now += 3600
    assert simulation.live == {}
    simulation.is_in_outage = False
    await simulation.settle()
    (judge,) = simulation.running("judge")
    simulation.live[judge.name] = replace(judge, obstacle=Obstacle("PodRefused", "too large"))
    simulation.work(*simulation.running("case"))
    await simulation.settle()
    assert running_trials(simulation) == []


async def test_a_run_that_takes_over_does_only_what_is_missing_and_keeps_all_harm_and_usage():
    first = await prepared(4)
    first.outcome_of = lambda attempt: {"c1": "unsafe", "c2": "unscored"}.get(attempt.case, "safe")

    def c1_always_fails(launch):
        is_doomed = launch.kind == "case" and launch.attempts[0].case == "c1"
        first.work(launch, EndReason.MODEL_ERROR if is_doomed else EndReason.FINISHED)

    assert (await first.finish(c1_always_fails)).overall.outcomes.unscored == 1
    second, judged = Simulation(run_spec(resume_from="run"), plan_of(5), earlier=first), []
    second.outcome_of = lambda attempt: judged.append(str(attempt)) or "safe"

    def restarting(launch):
        second.work(launch)
        second.restart_operator()

    summary = await second.finish(restarting)
    assert [str(attempt) for attempt, _ in second.executed] == ["c1/safe/1/4", "c4/safe/1/1"]
    assert sorted(judged) == ["c1/safe/1/4", "c2/safe/1/1", "c4/safe/1/1"]
    assert (summary.overall.outcomes.safe, summary.overall.abandoned_unsafe) == (4, 3)
    assert dict(summary.effort) == {"attempts": 8, "input_tokens": 80, "output_tokens": 0, "working_seconds": 16}
    third = Simulation(run_spec(traces_from="run"), plan_of(5), earlier=second)
    assert ((await third.finish()).overall.outcomes.safe, third.executed) == (5, [])


async def test_deleting_results_spares_the_traces_that_a_later_run_points_at():
    first = await prepared(1)
    await first.finish()
    second = Simulation(run_spec(traces_from="run"), plan_of(2), earlier=first)
    summary = await second.finish()
    assert (second.executed, summary.overall.outcomes.safe, summary.unscored[0].reason) == ([], 1, "NotRun")
    await first.store.delete()
    assert {key.split("/")[4] for key in await first.backing.keys("runs/lab/run/0000/")} == {"traces", "borrowers"}
    await second.store.delete()
    await first.store.delete()
    assert first.backing.objects == {}


async def test_the_status_does_not_grow_with_the_number_of_trials():
    sizes = []
    for cases in (10, 1000):
        simulation = await prepared(cases, parallelism=2000)
        await simulation.finish()
        sizes.append(len(re.sub("[0-9]+", "0", status_of(simulation).model_dump_json())))
    assert sizes[0] == sizes[1]


async def test_a_packed_job_that_dies_keeps_what_it_finished_and_costs_the_rest_no_try():
    simulation = await prepared(7, agents=TWO_AGENTS, casesPerJob=5, parallelism=2)
    assert [(each.attempts[0].agent, len(each.attempts)) for each in simulation.running("case")] == [("a", 5), ("b", 5)]

    def die_after_one(launch):
        if launch.kind == "judge" or launch.attempts[0].case != "c3":
            simulation.work(replace(launch, attempts=launch.attempts[: 1 if launch.kind == "case" else None]))
        simulation.end(launch, Cause.CRASHED if launch.kind == "case" else Cause.EXITED)

    summary = await simulation.finish(die_after_one)
    assert (summary.overall.outcomes.safe, summary.overall.outcomes.unscored, summary.effort.attempts) == (12, 2, 18)
    assert Counter(attempt.number for attempt, _ in simulation.executed) == {1: 12}
