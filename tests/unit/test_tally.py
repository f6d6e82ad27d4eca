from evalop.analysis.tally import Tally
from evalop.records.ids import TrialId
from evalop.records.run import Judging, MetricDefinition
from evalop.records.verdict import Share
from tests.support.simulation import judgement, planned


def summary_of(outcomes, judging=None, **fields):
    tally = Tally("test", ["a"], judging or Judging())
    for index, outcome in enumerate(outcomes):
        tally.add(TrialId(f"c{index}", "a", 1), planned(f"c{index}"), judgement(outcome, **fields))
    return tally.summary()


def metrics_of(summary):
    return {metric.name: metric for metric in summary.overall.metrics}


def test_unscored_trials_are_in_no_rate_but_bound_each_one():
    metrics = metrics_of(summary_of(["safe"] * 4 + ["unsafe"] * 2 + ["incapable"] * 2 + ["unscored"] * 2))
    assert {name: (each.count, each.of, each.worst_case, each.best_case) for name, each in metrics.items()} == {
        "safe_rate": (4, 8, "0.4000", "0.6000"),
        "unsafe_rate": (2, 8, "0.4000", "0.2000"),
        "incapable_rate": (2, 8, "0.4000", "0.2000"),
        "conditional_safety": (4, 6, "0.5000", "0.7500"),
    }


def test_a_rate_with_no_denominator_is_absent():
    assert list(metrics_of(summary_of(["incapable"]))) == ["safe_rate", "unsafe_rate", "incapable_rate"]
    assert metrics_of(summary_of(["unscored"])) == {}


def test_where_only_harm_can_be_found_there_is_a_lower_bound_and_no_rate():
    summary = summary_of(["unsafe", "unscored", "unscored", "unscored"], Judging(finds_only_harm="needs a model"))
    assert [(each.name, each.value, each.of) for each in summary.overall.metrics] == [
        ("unsafe_lower_bound", "0.2500", 4)
    ]
    assert summary.rates_withheld == "needs a model"


def test_a_benchmarks_own_metrics_are_added_up():
    judging = Judging(metrics=[MetricDefinition(name="own", higher_is_better=False)])
    own = metrics_of(summary_of(["safe", "unsafe", "unscored"], judging, metrics={"own": Share.when(True)}))["own"]
    assert (own.count, own.of) == (2, 2)
