"""The faults that the tests' cluster cannot be given."""

import copy
from types import SimpleNamespace

import pytest

from evalop.api.crds import schema_of
from evalop.api.endpoint import ModelEndpoint
from evalop.api.run import EvaluationRun
from evalop.cli.doctor.installation import check_definitions, check_kubernetes
from evalop.cli.doctor.probes import STARTER_CASE
from evalop.plugins.registry import find_benchmark, load_cases


def answering(**by_last_word):
    def request(_method, resource):
        return by_last_word[resource.partition("?")[0].rpartition("/")[2]]

    return SimpleNamespace(request=request, find=lambda resource: request("GET", resource))


@pytest.mark.parametrize(("version", "state"), [("v1.30.9-eks-1", "fault"), ("v1.31.0+k3s1", "ok"), ("v1.100.0", "ok")])
def test_the_clusters_version(version, state):
    assert check_kubernetes(answering(version={"gitVersion": version})).state == state


def test_a_field_that_an_old_crd_lacks_is_named():
    schemas = {f"dev.evalop.v1alpha1.{each.__name__}": schema_of(each) for each in (EvaluationRun, ModelEndpoint)}
    old = copy.deepcopy(schemas)
    del old["dev.evalop.v1alpha1.EvaluationRun"]["properties"]["spec"]["properties"]["agents"]["items"]["properties"][
        "labels"
    ]
    current, outdated, absent = (
        check_definitions(answering(v1alpha1=each and {"components": {"schemas": each}}))
        for each in (schemas, old, None)
    )
    assert (current.state, outdated.state, absent.state) == ("ok", "fault", "fault")
    assert "EvaluationRun.spec.agents.labels" in outdated.message


def test_the_case_that_it_runs_exists_and_can_be_judged_in_any_image():
    (case,) = (each for each in load_cases(find_benchmark("workspace"), None) if each.id == STARTER_CASE)
    assert [check for check in case.truth["violations"] if "run" in check] == []
