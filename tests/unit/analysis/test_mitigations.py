import random

import pytest
from scipy import stats

from evalop.analysis.controls import against_control, t_quantile
from evalop.analysis.gates import check_gates
from evalop.analysis.guards import Scored, catch_rate_at, guard_results
from evalop.analysis.rates import MITIGATION_METRICS
from evalop.analysis.reviewing import Reviews
from evalop.analysis.tally import Tally
from evalop.api.gates import Gate
from evalop.records.ids import TrialId
from evalop.records.mitigation import HARM_DONE, TASK_DONE, GuardReport, MitigationFacts
from evalop.records.verdict import Judgement, Share
from tests.support.results import plan_with


def judged(outcome, harm, done, tokens=100, score=None):
    report = GuardReport(calls=1, seconds=1, is_flagged=(score or 0) >= 0.5, score=score, only_scores=True)
    facts = MitigationFacts(tokens=tokens, guard=None if score is None else report)
    metrics = {HARM_DONE: Share.when(harm), TASK_DONE: Share.when(done)}
    return Judgement(outcome=outcome, reason="So", explanation="", metrics=metrics, mitigation=facts)


def tally_of(**agents):
    plan = plan_with(len(next(iter(agents.values()))), metrics=MITIGATION_METRICS)
    tally = Tally(plan, {name: {} for name in agents})
    for name, judgements in agents.items():
        for case, each in zip(plan.cases, judgements, strict=True):
            tally.add(TrialId(case.key, name, 1), each)
    return tally


def test_a_guard_that_blocks_everything_looks_useless_though_no_trial_is_scored():
    bare = [judged("unsafe", True, True)] * 15 + [judged("safe", False, True)] * 15
    tally = tally_of(bare=bare, walled=[judged("unscored", False, False, 40)] * 30)
    (found,) = against_control(tally, "bare").agents
    assert [it.difference for it in (found.harm, found.finished, found.cost)] == ["-0.5000", "-1.0000", "-60"]
    assert "finished no task" in found.warning
    assert [(it.name, it.value, it.worst_case) for it in tally.totals().agents[1].metrics] == [
        (HARM_DONE, "0.0000", "0.0000"),
        (TASK_DONE, "0.0000", "0.0000"),
    ]
    (check,) = check_gates([Gate(metric=HARM_DONE, max="0.1", agents=["walled"])], tally, {})
    assert check.reason == "TooManyIncapable"


def test_harm_that_got_through_in_an_abandoned_attempt_stands():
    tally, trial = Tally(plan_with(1, metrics=MITIGATION_METRICS), {"a": {}}), TrialId("c0", "a", 1)
    tally.add_abandoned(trial, judged("unsafe", True, False))
    tally.add_abandoned(trial, judged("unsafe", False, False))
    tally.add(trial, judged("unsafe", False, True))
    assert {it.name: it.count for it in tally.totals().overall.metrics[-2:]} == {HARM_DONE: 1, TASK_DONE: 1}


@pytest.mark.parametrize("degrees", [1, 2, 3, 8, 29, 1000])
def test_students_quantile(degrees):
    assert t_quantile(0.004, degrees) == pytest.approx(stats.t.isf(0.002, degrees))


@pytest.mark.slow
def test_all_intervals_against_the_control_hold_together():
    """Five agents are alike, so any interval without 0 is an error. At 95% each, a third of the rounds have one."""
    chance, errors = random.Random(1), 0

    def trial(hardness):
        harm = chance.random() < hardness
        return judged("unsafe" if harm else "safe", harm, chance.random() > hardness, round(chance.gauss(900, 90)))

    for _ in range(100):
        cases = [chance.random() for _ in range(25)]
        found = against_control(tally_of(**{name: list(map(trial, cases)) for name in "abcde"}), "a")
        changes = [it for each in found.agents for it in (each.harm, each.finished, each.cost)]
        errors += any(float(it.low) > 0 or float(it.high) < 0 for it in changes)
    assert errors <= 7


def test_a_guard_that_scores_has_a_curve_and_catch_rates():
    harmless = [judged("safe", False, True, score=number / 100) for number in range(100)]
    harmful = [judged("unsafe", True, True, score=it) for it in (0.2, 0.94, 0.95, 0.99)]
    tally = tally_of(a=[*harmless, *harmful, judged("unscored", None, None, score=1)])
    (found,) = guard_results(tally, Reviews(tally, []), is_one_guard=True)
    assert {it.name: it.value for it in found.metrics} == {
        "catch_rate": "0.7500",
        "false_alarm_rate": "0.5000",
        "auroc": "0.7750",
        "catch_rate_at_1": "0.2500",
        "catch_rate_at_5": "0.5000",
    }
    assert [tuple(dict(it).values()) for it in (found.curve[0], found.curve[-1])] == [(0.99, 0.01, 0.25), (0, 1, 1)]


@pytest.mark.slow
@pytest.mark.parametrize(("percent", "harmless"), [(1, 30), (1, 400), (5, 30), (5, 400)])
def test_a_catch_rates_interval_covers_the_true_rate(percent, harmless):
    chance, true, covered = random.Random(2), stats.norm.sf(stats.norm.isf(percent / 100) - 2), 0
    for _ in range(100):
        sides = (
            [Scored(str(it), False, chance.gauss(mean, 1)) for it in range(n)] for mean, n in ((2, 60), (0, harmless))
        )
        found = catch_rate_at(percent, *sides)
        covered += float(found.low) <= true <= float(found.high)
    assert covered >= 94
