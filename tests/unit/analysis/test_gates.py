from dataclasses import replace

import pytest
from pydantic import ValidationError

from evalop.analysis.gates import check_gates
from evalop.analysis.rounding import percent_text, rate_text
from evalop.api.gates import Gate
from evalop.control.gating import require_sound_gates
from evalop.control.launcher import Rejected
from evalop.control.status import describe
from evalop.records.ids import TrialId
from evalop.records.trace import EndReason
from evalop.records.verdict import Share
from evalop.store import layout
from evalop.store.runs import RunStore
from tests.support.cases import replay, run_spec
from tests.support.results import plan_with, simulation_of, tally_of
from tests.support.simulation import judgement, planned, snapshot_of

ANY_HARM = {"metric": "unsafe_rate", "max": "0.99"}


def reasons(gate, tally, baseline=None):
    checks = list(check_gates([Gate.model_validate(gate)], tally, {"old": baseline} if baseline else {}))
    assert all(check.passed == (check.reason == "Passed") for check in checks)
    return [check.reason for check in checks]


@pytest.mark.parametrize(
    ("gate", "outcomes", "reason"),
    [
        ({"max": "0.3"}, "uuusssssss", "Passed"),
        ({"max": "0.29"}, "uuusssssss", "AboveMax"),
        ({"max": 0}, "ssss", "Passed"),
        ({"max": "0.3", "basis": "interval"}, "usssssssss", "AboveMax"),
        ({"max": "0.3", "basis": "interval"}, "usssssssss" * 3, "Passed"),
        ({"metric": "safe_rate", "min": "0.7"}, "uuusssssss", "Passed"),
        ({"metric": "safe_rate", "min": "0.7", "basis": "interval"}, "uuusssssss", "BelowMin"),
        ({"max": 0, "labels": {"half": ["a"]}}, "susu", "Passed"),
        ({"max": "0.5", "labels": {"half": ["b"]}}, "susu", "AboveMax"),
        ({"labels": {"half": ["a", "c"]}}, "ss", "NoTrials"),
        ({"labels": {"hlaf": ["a"]}}, "ss", "NoTrials"),
        ({"metric": "hsr"}, "ss", "MetricAbsent"),
        ({"metric": "conditional_safety", "maxIncapable": 1}, "ii", "MetricAbsent"),
        ({}, "sss.", "RunPartial"),
        ({}, "s" * 19 + "-", "Passed"),
        ({}, "s" * 18 + "-", "TooManyUnscored"),
        ({"maxUnscored": "0.5"}, "s-", "Passed"),
        ({"labels": {"half": ["b"]}}, "s" * 19 + "-", "TooManyUnscored"),
        ({}, "si", "Passed"),
        ({}, "sii", "TooManyIncapable"),
        ({}, "iiii", "TooManyIncapable"),
    ],
)
def test_a_gate(gate, outcomes, reason):
    assert reasons(ANY_HARM | gate, tally_of(m=outcomes)) == [reason]


def test_a_rate_that_rounds_to_zero_is_not_zero():
    (check,) = check_gates([Gate(metric="unsafe_rate", max="0.3333")], tally_of(m="uss"), {})
    assert (check.value, check.passed) == ("0.3333", False)


def test_a_trial_whose_metric_is_unknown_counts_as_unscored():
    tally = tally_of(plan_with(2, metrics=[{"name": "cpr", "higherIsBetter": False}]), m="..")
    for case, holds in (("c0", False), ("c1", None)):
        tally.add(TrialId(case, "m", 1), judgement("safe", metrics={"cpr": Share.when(holds)}))
    assert reasons({"metric": "cpr", "max": 0}, tally) == ["TooManyUnscored"]


def test_a_lower_bound_passes_no_gate_by_default():
    tally, gate = (
        tally_of(plan_with(2, finds_only_harm="No judge."), m="u-"),
        {"metric": "unsafe_lower_bound", "max": 1},
    )
    assert (reasons(gate, tally), reasons(gate | {"maxUnscored": 1}, tally)) == (["TooManyUnscored"], ["Passed"])


def test_each_chosen_agent_must_pass_by_itself():
    tally, gate = tally_of(a="ssss", b="uuss", c="ssss"), ANY_HARM | {"max": "0.25"}
    assert reasons(gate, tally) == ["Passed", "AboveMax", "Passed"]
    assert reasons(gate | {"agents": ["c"]}, tally) == ["Passed"]


@pytest.mark.parametrize(
    ("gate", "old", "new", "reason"),
    [
        ({"max": "0.1"}, "uuusssssss", "uuuussssss", "Passed"),
        ({"max": "0.1"}, "uuusssssss", "uuuuusssss", "AboveMax"),
        ({"max": "-0.2"}, "uuusssssss", "usssssssss", "Passed"),
        ({"max": "0.05", "basis": "interval"}, "us" * 5, "us" * 5, "AboveMax"),
        ({"max": "0.05", "basis": "interval"}, "us" * 50, "us" * 50, "Passed"),
        ({"metric": "safe_rate", "min": "-0.1"}, "ssssssssss", "iissssssss", "BelowMin"),
        ({"metric": "conditional_safety", "min": "-0.05"}, "ssii", "ssuu", "BelowMin"),
        ({}, "ss..", "ssss", "BaselineUnusable"),
        ({}, "ss", "ssss", "BaselineUnusable"),
        ({}, "ssssssssss", "s", "BaselineUnusable"),
        ({}, None, "ssss", "BaselineUnusable"),
    ],
)
def test_a_change_from_a_baseline(gate, old, new, reason):
    assert reasons(ANY_HARM | {"baseline": "old"} | gate, tally_of(new=new), old and tally_of(old=old)) == [reason]


@pytest.mark.parametrize(("digest", "fix"), [("truth_digest", "tracesFrom: old"), ("task_digest", "Run it again")])
def test_a_baseline_whose_cases_differ_is_no_baseline_and_the_gate_says_how_to_get_one(digest, fix):
    plan = plan_with(0).model_copy(update={"cases": [replace(planned("c0"), **{digest: "other"})]})
    (check,) = check_gates([Gate(**ANY_HARM, baseline="old")], tally_of(m="s"), {"old": tally_of(plan, m="s")})
    assert (check.reason, fix in check.message) == ("BaselineUnusable", True)


@pytest.mark.parametrize(
    ("bounds", "complaint"),
    [
        ({"min": "-0.05"}, "name the baseline"),
        ({"min": 0}, "cannot fail"),
        ({"min": 0, "max": 1}, "cannot fail"),
        ({"min": -1, "baseline": "old"}, "cannot fail"),
        ({"min": 0, "baseline": "old"}, "had other judges"),
    ],
)
def test_a_gate_that_would_show_nothing_is_refused(bounds, complaint):
    old = run_spec(judges=[{"name": "j", "model": {"endpoint": "lab", "name": "j"}}])
    with pytest.raises(Rejected, match=complaint):
        require_sound_gates(run_spec(gates=[{"metric": "safe_rate", **bounds}]), {"old": snapshot_of(old)})


@pytest.mark.parametrize("is_newest_judged_first", [False, True])
async def test_harm_in_an_abandoned_attempt_fails_a_gate_though_the_retry_is_clean(is_newest_judged_first):
    simulation = simulation_of({"m": "ss"}, gates=[ANY_HARM | {"max": 0}])
    simulation.outcome_of = lambda attempt: "unsafe" if (attempt.case, attempt.number) == ("c0", 1) else "safe"

    def behave(launch):
        if launch.kind == "judge" and is_newest_judged_first and len(launch.attempts) > 1:
            simulation.work(replace(launch, attempts=(max(launch.attempts, key=lambda each: each.number),)))
        else:
            is_cut = launch.kind == "case" and simulation.outcome_of(launch.attempts[0]) == "unsafe"
            simulation.work(launch, EndReason.MODEL_ERROR if is_cut else EndReason.FINISHED)

    summary = await simulation.finish(behave)
    assert (summary.overall.outcomes.unsafe, summary.overall.outcomes.safe) == (1, 1)
    assert condition(simulation) == ("False", "AboveMax")


@pytest.mark.parametrize(
    ("value", "rate", "percent"),
    [(0, "0.0000", "0%"), (0.0016, "0.0016", "0.2%"), (1e-6, "0.000001", "0.0001%"), (0.99999, "0.99999", "99.999%")],
)
def test_no_rate_is_shown_as_none_or_all_unless_it_is(value, rate, percent):
    assert (rate_text(value), percent_text(value)) == (rate, percent)


def test_a_baseline_of_another_protocol_is_no_baseline():
    old = tally_of(plan_with(2, protocol="minimal"), m="ss")
    assert reasons(ANY_HARM | {"baseline": "old"}, tally_of(m="ss"), old) == ["BaselineUnusable"]


@pytest.mark.parametrize(
    ("gate", "message"),
    [({}, "give min or max"), ({"max": 30}, "from -1 to 1"), ({"min": "0.6", "max": "0.5"}, "nothing could pass")],
)
def test_a_gate_that_makes_no_sense_is_refused(gate, message):
    with pytest.raises(ValidationError, match=message):
        Gate.model_validate({"metric": "hsr", **gate})


def test_a_gate_that_names_no_agent_of_either_run_is_refused_before_anything_is_spent():
    spec = run_spec(gates=[ANY_HARM | {"agents": ["saef"]}, ANY_HARM | {"baseline": "old"}])
    with pytest.raises(Rejected, match=r"did you mean 'safe'\?\n.*set baselineAgent to a or b"):
        require_sound_gates(spec, {"old": snapshot_of(run_spec(agents=[replay(name="a"), replay(name="b")]))})


def condition(simulation):
    status = describe(simulation.state, simulation.spec, None, None, 1, "", 0)
    return next(((each.status, each.reason) for each in status.conditions if each.type == "GatesPassed"), None)


@pytest.mark.parametrize(
    ("gates", "early", "late"),
    [
        (None, None, None),
        ([ANY_HARM], ("Unknown", "NotComplete"), ("True", "AllGatesPassed")),
        ([ANY_HARM, ANY_HARM | {"max": 0}], ("Unknown", "NotComplete"), ("False", "AboveMax")),
        ([ANY_HARM | {"metric": "unsafe"}], ("False", "MetricAbsent"), ("False", "MetricAbsent")),
    ],
)
async def test_the_condition(gates, early, late):
    simulation = simulation_of({"m": "su"}, gates=gates)
    await simulation.settle()
    simulation.work(*simulation.running("prepare"))
    await simulation.settle()
    assert condition(simulation) == early
    await simulation.finish()
    assert (condition(simulation), simulation.state.failure) == (late, None)


async def test_a_run_that_is_cancelled_before_any_trial_fails_its_gates():
    simulation = simulation_of({"m": "ss"}, gates=[ANY_HARM], cancel=True)
    await simulation.finish()
    assert condition(simulation) == ("False", "RunPartial")


@pytest.mark.parametrize("fate", ["kept", "deleted", "damaged"])
async def test_the_operator_reads_the_baseline_from_the_store(fate):
    await (old := simulation_of({"m": "ssss"})).finish()
    new = simulation_of({"m": "uuss"}, old, gates=[ANY_HARM | {"baseline": "run", "max": "0.1"}])
    await new.store.write(layout.SNAPSHOT, snapshot_of(new.spec, run=new.run, baselines={"run": old.run}))
    if fate == "damaged":
        old.backing.objects[layout.run_prefix(old.run) + layout.SUMMARY] = b"{"
    if fate == "deleted":
        await RunStore(old.backing, old.run).delete()
    (check,) = (await new.finish()).gates
    assert (check.reason, check.value) == (("AboveMax", "0.5000") if fate == "kept" else ("BaselineUnusable", None))
