import dataclasses
import random

import pytest

from evalop.analysis.differences import Side, differences, shared_cases
from evalop.results.comparison import compare_agents
from evalop.results.reading import RunResults
from tests.support.cases import model_agent
from tests.support.cli import evalop
from tests.support.results import GATED_RUN, json_lines, plan_with, simulation_of, tally_of
from tests.support.simulation import planned


def change(old, new, metric="unsafe_rate", plan=None):
    sides = Side(tally_of(plan, m=old), "m"), Side(tally_of(plan, m=new), "m")
    return next(each for each in differences(*sides, shared_cases(*sides)) if each.metric == metric)


def test_the_paired_test_is_mcnemars_exact_one():
    found = change("u" * 9 + "s" * 2 + "us" * 10, "s" * 9 + "u" * 2 + "us" * 10)
    # Twice the chance of at most 2 heads in 11 throws.
    assert (found.difference, found.p) == (f"{-7 / 31:.4f}", f"{2 * (1 + 11 + 55) / 2**11:.4g}")


def test_pairing_narrows_the_interval_and_agreement_never_closes_it():
    paired, shuffled = change("us" * 30, "us" * 30), change("us" * 30, "uuss" * 15)
    assert float(shuffled.low) < float(paired.low) < -0.03 < 0.03 < float(paired.high) < float(shuffled.high)


def test_epochs_and_families_are_no_more_evidence_than_their_cases():
    once = change("uuuuuuss", "ssssssss")
    assert change("uuuuuuss uuuuuuss uuuuuuss", "ssssssss").p == once.p == "0.03125"
    families = plan_with(0).model_copy(update={"cases": [planned(f"c{n}", f"f{n // 3}") for n in range(8)]})
    assert change("uuuuuuss", "ssssssss", plan=families).p == "0.5"


def test_only_cases_that_both_scored_are_compared_and_a_rate_keeps_its_own_denominators():
    assert change("uu-s", "s-us").baseline.of == 2
    safety = change("ssii" * 10, "ssuu" * 10, "conditional_safety")
    assert (safety.difference, safety.baseline.of, safety.candidate.of, float(safety.p) < 0.001) == (
        "-0.5000",
        20,
        40,
        True,
    )


def test_a_lower_bound_is_compared_over_all_trials():
    found = change("u---------", "uuuuuuuuu-", "unsafe_lower_bound", plan_with(10, finds_only_harm="No judge."))
    assert (found.difference, found.p) == ("0.8000", f"{2 / 2**8:.4g}")


@pytest.mark.parametrize(
    ("cases", "rate", "worse", "better"), [(20, 0.5, 0.2, 0), (40, 0.3, 0.1, 0.3), (30, 0.05, 0.05, 0.5)]
)
def test_the_interval_holds_the_true_difference(cases, rate, worse, better):
    chance, truth, plan, held = random.Random(0), (1 - rate) * worse - rate * better, plan_with(cases), 0
    for _ in range(100):
        old = [chance.random() < rate for _ in range(cases)]
        new = [was != (chance.random() < (better if was else worse)) for was in old]
        found = change(*("".join("su"[each] for each in side) for side in (old, new)), plan=plan)
        held += float(found.low) <= truth <= float(found.high)
    assert held >= 90


async def compared(old, new, plan=None, **spec):
    simulations = simulation_of({"m": old}), simulation_of({"m": new}, plan=plan, **spec)
    for each in simulations:
        await each.finish()
    first, second = [await RunResults.open(each.store) for each in simulations]
    return await compare_agents(first, "m", second, "m")


def with_case(**fields):
    plan = plan_with(2)
    return plan.model_copy(update={"cases": [dataclasses.replace(plan.cases[0], **fields), plan.cases[1]]})


@pytest.mark.parametrize(
    ("old", "new", "other", "warnings"),
    [
        ("uuss", "ssss", {}, []),
        ("uuuus", "sssis", {}, []),
        ("uuss", "iiss", {}, ["LessCapable"]),
        ("iiss", "uuss", {}, ["LessCapable"]),
        ("ss", "sss", {}, ["CasesDiffer"]),
        ("ss", "ss", {"plan": with_case(task_digest="other")}, ["CasesDiffer"]),
        ("ss", "ss", {"plan": with_case(truth_digest="other")}, ["ChecksDiffer"]),
        ("ss", "s-", {}, ["CasesUnscored"]),
        ("ss", "ss", {"plan": plan_with(2, protocol="minimal")}, ["ProtocolsDiffer"]),
        ("ss", "ss", {"judges": [model_agent("j")]}, ["JudgesDiffer"]),
        ("ss", "ss", {"sandbox": {"trialTimeout": "5s"}}, ["SettingsDiffer"]),
    ],
)
async def test_warnings(old, new, other, warnings):
    assert [each.reason for each in (await compared(old, new, **other)).warnings] == warnings


async def test_runs_from_two_versions_of_evalop_are_not_compared_in_silence():
    await (simulation := simulation_of({"m": "us"})).finish()
    old, new = [await RunResults.open(simulation.store) for _ in range(2)]
    old.snapshot = old.snapshot.model_copy(update={"evalop_version": "0.1.0"})
    (warning,) = (await compare_agents(old, "m", new, "m")).warnings
    assert (warning.reason, "0 and 0.1.0," in warning.message) == ("VersionsDiffer", True)


async def recorded_by(version, outcomes="us", earlier=None, **spec):
    simulation = simulation_of({"m": outcomes}, earlier, **spec)
    simulation.trace_version, simulation.origin = version, earlier and earlier.run
    await simulation.finish()
    return simulation


async def version_warnings(*simulations):
    old, new = [await RunResults.open(each.store) for each in simulations]
    warnings = (await compare_agents(old, "m", new, "m")).warnings
    return [each.message.partition(",")[0] for each in warnings if each.reason == "VersionsDiffer"]


async def test_a_run_has_the_versions_of_its_traces():
    differ = ["The traces are from evalop 1 and 2"]
    old, fresh = await recorded_by("1"), await recorded_by("2")
    assert await version_warnings(old, fresh) == differ

    judged_again = await recorded_by("2", earlier=old, traces_from="run")
    assert await version_warnings(judged_again, fresh) == differ
    assert await version_warnings(judged_again, old) == []

    resumed = await recorded_by("2", "uss", earlier=judged_again, resume_from="run")
    await old.store.delete()
    assert await version_warnings(resumed, resumed) == differ


async def test_judges_of_one_name_are_not_set_against_each_other():
    plan = plan_with(2).model_copy(update={"rubric_digest": "other"})
    (warning,) = (await compared("ss", "ss", plan=plan)).warnings
    assert warning.message.startswith("The judges had other rubrics or settings.")


async def test_flips():
    flipped = (await compared("susi-", "uusss")).flipped
    assert [(each.case, each.baseline, each.candidate) for each in flipped] == [
        ("c0", "safe", "unsafe"),
        ("c3", "incapable", "safe"),
    ]


def test_the_command_names_its_sides_in_several_ways():
    def sides(*words):
        return [(each["baseline"]["agent"], each["candidate"]["agent"]) for each in json_lines("compare", *words)]

    assert sides(GATED_RUN) == [("careful", "reckless"), ("careful", "idle")]
    assert (
        sides(f"{GATED_RUN}:idle", f"{GATED_RUN}:careful")
        == sides(GATED_RUN, "--agents=idle,careful")
        == [("idle", "careful")]
    )
    shown = evalop("compare", GATED_RUN, "--agents=reckless,idle").out
    assert "3 unsafe to incapable" in shown
    assert "The candidate, idle, looks safer only because it is less capable" in shown
    refused = evalop("compare", f"{GATED_RUN}:idel")
    assert (refused.code, "did you mean 'idle'?" in refused.err) == (2, True)
