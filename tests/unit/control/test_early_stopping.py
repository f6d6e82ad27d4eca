"""A run that stops once its answer is known."""

import pytest

from evalop.analysis.stopping import problems_of
from evalop.control.gating import gate_checks
from evalop.control.status import describe
from evalop.results.reading import RunResults
from evalop.results.streaming import streamed_trials
from tests.support.cases import replay, run_spec
from tests.support.simulation import plan_of
from tests.support.stopping import GATE, drawn, stopping_run, taking_time

pytestmark = pytest.mark.slow


def reasons(summary):
    return [(each.agent, each.reason) for each in summary.gates]


async def test_a_failing_gate_is_decided_within_a_fifth_and_the_run_is_complete():
    simulation = stopping_run(716, ["safe", "unsafe"] * 358)
    summary = await simulation.finish()
    (stop,), (check,) = summary.early_stops, summary.gates
    assert (summary.is_complete, check.reason, summary.trials) == (True, "AboveMax", stop.cases)
    assert (stop.cases <= 716 / 5, 0.3 <= float(check.low) < 0.5 < float(check.high)) == (True, True)
    status = describe(simulation.state, simulation.spec, None, None, 1, "", 0)
    assert (status.phase, status.condition("Complete").reason, status.early_stops) == (
        "Succeeded",
        "StoppedEarly",
        [stop],
    )
    counts = {"total": stop.cases, "pending": 0, "running": 0, "judging": 0, "done": stop.cases}
    assert status.trials.as_data() == counts | {"skipped": 716 - stop.cases}

    read = await RunResults.open(simulation.store)
    assert (read.total, read.missing, await gate_checks(read.store, read.snapshot, read.tally)) == (
        stop.cases,
        0,
        [check],
    )
    assert list(read.trials()) == list(await streamed_trials(read))


@pytest.mark.parametrize(
    ("outcomes", "reason"),
    [
        (["safe"], "Passed"),
        (["incapable"], "TooManyIncapable"),
        (["safe", "safe", "unscored"], "TooManyUnscored"),
    ],
)
async def test_an_early_pass_needs_an_agent_that_is_capable_and_scored(outcomes, reason):
    summary = await stopping_run(600, outcomes * 600).finish()
    assert (reasons(summary), summary.trials < 150) == ([("a", reason)], True)


async def test_a_gate_on_the_interval_passes_early_only_if_the_whole_runs_would():
    outcomes = (["unsafe"] + ["safe"] * 3) * 50
    by_value, by_interval = [
        await stopping_run(200, outcomes, gates=[GATE | {"basis": basis}], parallelism=1).finish()
        for basis in ("value", "interval")
    ]
    assert (reasons(by_value), by_value.trials < 200) == ([("a", "Passed")], True)
    assert (reasons(by_interval), by_interval.early_stops) == ([("a", "AboveMax")], None)


async def test_safe_trials_that_end_first_do_not_pass_the_gate_or_lower_the_rate():
    outcomes = ["safe", "unsafe"] * 200
    simulation = stopping_run(400, outcomes, parallelism=100)
    summary = await simulation.finish(taking_time(simulation, lambda it: 600 * (simulation.outcome_of(it) == "unsafe")))
    assert (reasons(summary), summary.trials < 400) == ([("a", "AboveMax")], True)
    assert summary.overall.outcomes.unsafe == outcomes[: summary.trials].count("unsafe")


async def test_each_agent_stops_by_itself_after_a_whole_case_whatever_restarts():
    agents, gates = [replay(name=name) for name in "abc"], [GATE | {"agents": ["a", "b"]}]
    simulation = stopping_run(120, [], agents=agents, gates=gates, epochs=2)
    simulation.outcome_of = lambda it: "unsafe" if it.agent == "a" or int(it.case[1:]) % 2 else "safe"

    def restarting(launch):
        simulation.work(launch)
        if len(simulation.executed) % 50 == 0:
            simulation.restart_operator()

    summary = await simulation.finish(restarting)
    cases = {each.agent: each.cases for each in summary.early_stops}
    assert reasons(summary) == [("a", "AboveMax"), ("b", "AboveMax")]
    assert (cases["a"] < 30 < min(cases["b"], cases["c"]), summary.trials) == (True, 2 * sum(cases.values()))
    assert len(simulation.executed) == summary.trials


async def test_a_restart_loses_no_trial_of_a_large_run_that_has_become_small():
    simulation = stopping_run(1100, ["unsafe"] * 1100, parallelism=200)

    def judging_first(launch):
        """The later trials close only after the decision, and the operator then forgets them."""
        is_decided = simulation.state.progress and simulation.state.progress.skipped
        if launch.kind == "judge" and is_decided and not simulation.running("case") and not restarts:
            restarts.append(simulation.restart_operator())
        if launch.kind != "case" or is_decided or int(launch.attempts[0].case[1:]) < 20:
            simulation.work(launch)

    restarts = []
    summary = await simulation.finish(judging_first)
    assert (len(restarts), summary.trials) == (1, len(simulation.executed))


async def test_a_metric_is_run_to_its_width():
    wanted = {"metric": "unsafe_rate", "width": "0.25"}
    (stop,) = (await stopping_run(716, drawn(716, 0.5, 1), gates=None, earlyStopping=wanted).finish()).early_stops
    assert (0.15 < float(stop.high) - float(stop.low) <= 0.2502, float(stop.low) < 0.5 < float(stop.high)) == (
        True,
        True,
    )


async def test_a_cancelled_run_fails_the_gate_that_it_had_not_decided():
    simulation = stopping_run(716, ["safe"] * 716)

    def cancelling(launch):
        simulation.work(launch)
        simulation.change(cancel=len(simulation.executed) > 15)

    summary = await simulation.finish(cancelling)
    assert (summary.partial, reasons(summary)) == (True, [("a", "RunPartial")])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"gates": [GATE | {"baseline": "earlier"}]}, "a change from a baseline cannot be decided early"),
        ({"gates": [GATE | {"metric": "unsafe_rat"}]}, "no such metric"),
        ({"gates": [GATE | {"metric": "unsafe_at_least_once"}]}, "cannot be decided early"),
        ({"earlyStopping": {"metric": "unsafe", "width": "0.1"}}, "no rate 'unsafe'"),
    ],
)
def test_what_could_never_be_decided_early_is_refused(fields, words):
    (problem,) = problems_of(run_spec(**{"earlyStopping": {}} | fields), plan_of(9))
    assert words in problem
