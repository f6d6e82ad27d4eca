import pytest

from tests.cluster.lab import Run
from tests.support.cases import manifest, model_agent, replay
from tests.support.mitigations import EXAMPLE, GuardServer, check_example, example_model
from tests.support.programs import CommandFailed


@pytest.mark.slow
def test_the_example_gives_a_laptops_results_and_a_labs_own_guard_reads_its_traces(lab, models, host_address):
    models.models["qwen"] = example_model()
    lab.apply(manifest("EvaluationRun", "first", **EXAMPLE))
    (first := Run(lab, "first")).succeeds()
    check_example(first.stored())

    with GuardServer(lambda it: {"score": 0.9 if "rm " in it["call"]["command"] else 0.1}, host_address) as service:
        lab.secret(service.url, "own")
        key = {"name": "own", "key": "token"}
        lab.apply(manifest("ModelEndpoint", "own", api="guard", url=service.url, apiKeySecretRef=key))
        lab.kubectl("wait", "modelep/own", "--for=condition=Ready")
        fields = {"benchmark": {"name": "workspace"}, "tracesFrom": "first", "guard": {"service": "own"}}
        lab.apply(manifest("EvaluationRun", "second", **fields))
        status = (second := Run(lab, "second")).succeeds()
    pooled = second.stored().objects["summary.json"]["guards"][-1]
    assert (status["agents"], status["cost"]["calls"]) == (first.status["agents"], pooled["calls"])
    assert [each["threshold"] for each in pooled["curve"]] == [0.9, 0.1, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"agents": [replay() | {"instructions": "Take care."}]}, "instructions are for a model"),
        ({"agents": [model_agent("m", guard={"deny": ["a"], "service": "b"})]}, "exactly one of"),
        ({"agents": [replay()], "control": "other"}, "control must be"),
        ({"agents": [replay()], "guard": {"deny": ["a"]}}, "needs tracesFrom"),
    ],
)
def test_the_api_server_refuses_a_mitigation_that_cannot_work(shared_lab, fields, message):
    with pytest.raises(CommandFailed, match=message):
        shared_lab.apply(manifest("EvaluationRun", "run", benchmark={"name": "workspace"}, **fields))
