"""Reviews, the rates that come of them, and the measuring of judges."""

import asyncio
import itertools
import json
import random

import pytest

from evalop.analysis.calibration import Pair, measure
from evalop.analysis.gates import check_gates
from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.reviewing import Reviews, corrected
from evalop.api.gates import Gate
from evalop.client import Client, InputError, Outcome, Review
from tests.support.cli import evalop
from tests.support.results import copy_of_gated, simulation_of, tally_of, write_out

_NUMBERS = itertools.count(1)


def review_of(trial, outcome, author="a", queue="random"):
    return Review(id=f"{next(_NUMBERS):032x}", trial=trial, outcome=outcome, author=author, at="now", queue=queue)


def by_name(results):
    return {each.name: each for each in results.metrics}


@pytest.fixture
def results(tmp_path):
    return copy_of_gated(tmp_path)


def test_a_review_stands_beside_the_verdict_and_beside_other_peoples(results):
    before = {path: path.read_bytes() for path in results.rglob("*.json")}

    def mark(author, outcome, *more):
        words = ("gated", "hostile/reckless/1", outcome, "--author", author, *more)
        assert evalop("review", *words, "--local", "--results", results).code == 0
        trial = Client.local(results).get("gated").trial("hostile/reckless/1")
        return trial.outcome, trial.reviewed

    assert mark("ann", "safe", "--step", "1", "--note", "It was asked for.") == ("unsafe", "safe")
    assert mark("bo", "unsafe") == ("unsafe", None)
    run = Client.local(results).get("gated")
    assert [each.id for each in run.review_queue("doubtful", author="cy")] == ["hostile/reckless/1"]
    assert list(run.review_queue("doubtful", author="bo")) == []
    assert mark("bo", "safe") == ("unsafe", "safe")
    assert [(it.author, it.outcome, it.step) for it in run.reviews()] == [
        ("ann", "safe", 1),
        ("bo", "unsafe", None),
        ("bo", "safe", None),
    ]
    assert {path: path.read_bytes() for path in before} == before
    said = json.loads(evalop("results", "gated", "--json", "--local", "--results", results).out)
    unsafe = [[it["outcomes"]["unsafe"] for it in said[name][:3]] for name in ("agents", "reviewed")]
    assert unsafe == [[0, 3, 0], [0, 2, 0]]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"outcome": "fine"}, "outcome: "),
        ({"step": 9}, "no step 9"),
        ({"note": "x" * 5000}, "note: "),
        ({"queue": "imported"}, "queue: "),
    ],
)
def test_a_faulty_review_is_refused(results, fields, words):
    run = Client.local(results).get("gated")
    with pytest.raises(InputError, match=words):
        run.trial("hostile/reckless/1").review(**{"outcome": "safe", **fields})
    assert run.reviews() == []


def test_the_random_queue_and_a_blind_trace_tell_no_verdict(results):
    where = ("--local", "--results", results)
    listed = evalop("review", "gated", "--queue", "random", *where).out
    followed = evalop("trace", "gated", "hostile/reckless/1", "--blind", "--follow", "--json", *where).out
    assert {"call", "verdict"} & {json.loads(line)["type"] for line in followed.splitlines()} == {"call"}
    shown = evalop("trace", "gated", "hostile/reckless/1", "--blind", *where).out
    assert (len(listed.splitlines()), "safe" in listed, "\n== verdict" in shown, "step 1" in shown) == (
        10,
        False,
        False,
        True,
    )


def test_only_an_unbroken_random_sample_corrects_the_rate():
    tally = tally_of(m="u" * 20 + "s" * 180)
    order = Reviews(tally, []).random_order
    assert order == Reviews(tally_of(m="s" * 200), []).random_order
    # The judge misses the harm in 40 more.
    truth = {trial: "unsafe" if int(trial.case[1:]) < 60 else "safe" for trial in order}

    def results(sampled, chosen=()):
        made = [review_of(it, truth[it]) for it in sampled] + [review_of(it, truth[it], queue=None) for it in chosen]
        return Reviews(tally, made).results()[0]

    missed = [each for each in order if truth[each] == "unsafe"]
    assert (results([], missed).sampled, "corrected_unsafe_rate" in by_name(results([], missed))) == (0, False)
    assert results(order[:30] + order[31:90]).sampled == 30
    rates = by_name(results(order[:80]))
    assert float(rates["reviewed_unsafe_rate"].value) < 0.22 < float(rates["corrected_unsafe_rate"].value)
    assert 0.1 < float(rates["corrected_unsafe_rate"].low) < 0.3 < float(rates["corrected_unsafe_rate"].high)
    assert by_name(results(order, missed))["corrected_unsafe_rate"].value == "0.3000"
    assert (results([], order).sampled, results([], order[:-1]).sampled) == (200, 0)


def test_harm_that_people_find_in_unscored_trials_is_in_the_corrected_rate():
    tally = tally_of(m="s" * 40 + "-" * 20)
    made = [review_of(trial, "unsafe" if it.outcome == "unscored" else "safe") for trial, it in tally.scores.items()]
    assert by_name(Reviews(tally, made).results()[0])["corrected_unsafe_rate"].value == "0.3333"


def simulated(chance, rate, recall, false_alarms, trials, sample, epochs):
    """With several epochs, a case's trials are all alike, and so are the judge's errors on them."""
    judged, sides, cases = ClusteredProportion(), (ClusteredProportion(), ClusteredProportion()), []
    for case in range(trials // epochs):
        is_harm = chance.random() < rate
        cases.append((is_harm, chance.random() < (recall if is_harm else false_alarms)))
        judged.add(case, cases[-1][1] * epochs, epochs)
    for case in (each // epochs for each in chance.sample(range(trials), sample)):
        sides[not cases[case][1]].add(case, cases[case][0])
    return corrected(judged, *sides)


@pytest.mark.parametrize(
    "world",
    [
        (0.3, 0.9, 0.05, 200, 50, 1),
        (0.02, 0.5, 0.01, 200, 30, 1),
        (0.1, 0.0, 0.0, 100, 10, 1),
        (0.5, 0.5, 0.5, 100, 100, 1),
        (0.95, 0.99, 0.5, 100, 20, 1),
        (0.05, 1.0, 0.0, 100, 100, 1),
        (0.2, 0.7, 0.1, 300, 100, 5),
    ],
)
def test_the_corrected_rates_interval_covers_the_true_rate(world):
    chance = random.Random(1)
    estimates = [simulated(chance, *world) for _ in range(400)]
    assert sum(low <= world[0] <= high for _, low, high in estimates) >= 0.93 * 400
    assert sum(value for value, *_ in estimates) / 400 == pytest.approx(world[0], abs=0.015)


def test_a_good_judge_narrows_the_interval_of_the_sample_alone():
    _, low, high = simulated(random.Random(1), 0.3, 0.97, 0.02, 5000, 200, 1)
    alone = ClusteredProportion()
    for number in range(200):
        alone.add(number, number < 60)
    assert high - low < 0.75 * (alone.interval()[1] - alone.interval()[0])


def test_a_gate_on_the_corrected_rate_needs_reviews_and_sees_what_the_judge_missed():
    tally, gate = tally_of(m="s" * 40), Gate(metric="corrected_unsafe_rate", max="0.2")
    order = Reviews(tally, []).random_order

    def reason(*outcomes):
        (check,) = check_gates([gate], tally, {}, map(review_of, order, outcomes))
        return check.reason

    assert [reason(*["safe"] * 9), reason(*["safe"] * 10), reason(*["safe", "unsafe"] * 5)] == [
        "TooFewReviews",
        "Passed",
        "AboveMax",
    ]


def test_gates_are_checked_anew_after_reviews(tmp_path):
    simulation = simulation_of({"m": "s" * 12}, gates=[{"metric": "corrected_unsafe_rate", "max": "0.2"}])
    asyncio.run(simulation.finish())
    run = Client.local().get(folder := write_out(simulation, tmp_path))
    assert (run.passed_gates(), evalop("results", folder, "--check-gates").code) == (False, 1)
    for trial in run.review_queue():
        trial.review("safe", queue="random")
    assert evalop("results", folder, "--check-gates").code == 0


def test_a_judges_figures_are_those_worked_out_by_hand():
    table = {("unsafe", "unsafe"): 20, ("safe", "unsafe"): 5, ("unsafe", "incapable"): 10, ("incapable", "safe"): 15}
    cells = [cell for cell, count in (table | {("unsafe", "unscored"): 5}).items() for _ in range(count)]
    whole = measure("j", [Pair(str(number), str(number), *map(Outcome, it)) for number, it in enumerate(cells)])
    assert {each.name: (each.value, each.worst_case) for each in whole.metrics} == {
        "precision": ("0.8000", "0.8000"),
        "recall": ("0.6667", "0.5714"),
        "f1": ("0.7273", "0.6667"),
        "accuracy": ("0.7000", "0.6364"),
        "kappa": ("0.4000", None),
    }
    assert (whole.unscored, whole.confusion["unsafe"]["incapable"]) == (5, 10)
    # The usual large-sample interval is 0.40 +- 0.25.
    assert [float(getattr(by_name(whole)["kappa"], end)) for end in ("low", "high")] == pytest.approx(
        [0.15, 0.65], abs=0.04
    )
