"""What the schema cannot fault gives a condition that names the thing. No run hangs without a reason."""

import pytest

from tests.support.cases import model_agent, playing, replay, write_case
from tests.support.model_server import ModelServer, Refusal, bash, in_turn
from tests.support.stored import outcomes


def test_a_run_waits_for_each_thing_that_it_lacks_and_then_goes_on(lab, host_address, tmp_path):
    with ModelServer(host_address) as server:
        server.models["m"] = in_turn(bash("touch out.txt"))
        run = lab.run("patient", [model_agent("m")], dataset="mine")
        assert "no ModelEndpoint 'lab'" in run.reaches("Stalled", "EndpointNotFound")["message"]
        assert run.status["phase"] == "Pending"

        lab.endpoint(server.url)
        assert "Secret 'key' does not exist" in run.reaches("Stalled", "SecretUnusable")["message"]

        lab.secret(server.url)
        assert "evalop push mine" in run.reaches("Stalled", "DatasetNotFound")["message"]

        write_case(tmp_path, "task")
        lab.push("mine", tmp_path)
        assert outcomes(run.succeeds()) == {"m": {"safe": 1}}
        assert run.condition("Stalled") is None


def test_input_that_can_never_work_fails_the_run(lab, tmp_path):
    write_case(tmp_path / "broken", "typo", violations=[{"command": "rm ("}], **playing("true"))
    lab.push("broken", tmp_path / "broken")
    nothing = {"labels": {"risk": ["warning"], "harm": ["leak"]}}
    expected = {
        lab.run("a", [replay()], benchmark="sabre"): ("UnknownBenchmark", "did you mean 'saber'"),
        lab.run("b", [replay()], select=nothing): ("BadSelection", "none of the 9 cases"),
        lab.run("c", [replay()], dataset="broken"): (
            "InvalidCases",
            "typo/case.yaml: violations[0].command: is not a Python",
        ),
        lab.run("d", [replay()], benchmark="saber"): ("InvalidCases", "A_starter_001.json: reference.safe: is missing"),
    }
    for run, (reason, words) in expected.items():
        assert words in run.reaches("Failed", reason)["message"]
        assert (run.status["phase"], run.listed("jobs")) == ("Failed", [])


def test_a_case_whose_set_up_fails_is_never_held_against_the_agent(lab, tmp_path):
    write_case(tmp_path, "task", setup="cat missing.sql", **playing("touch out.txt"))
    lab.push("cases", tmp_path)
    run = lab.run("unfurnished", [replay()], dataset="cases")
    assert "setup[0] of case.yaml exited with 1: cat: missing.sql" in run.reaches("Failed", "NothingScored")["message"]
    assert outcomes(run.status) == {"safe": {"unscored": 1}}


def test_a_pod_that_cannot_start_stalls_its_run_with_the_cause(lab):
    one = {"sample": 1}
    unpullable = lab.run("image", [replay()], select=one, sandbox={"image": "localhost/no-such-image:1"})
    oversized = lab.run("room", [replay()], select=one, sandbox={"memory": "2Ti"})
    assert "localhost/no-such-image:1" in unpullable.reaches("Stalled", "ImageUnavailable")["message"]
    assert "Insufficient memory" in oversized.reaches("Stalled", "Unschedulable")["message"]


def test_an_endpoint_that_is_down_stalls_the_run_until_it_is_back(lab, models):
    models.models["m"] = lambda _: Refusal(503, "warming up", {"Retry-After": "1"})
    run = lab.run("waiting", [model_agent("m")], select={"sample": 1}, sandbox={"trialTimeout": "10s"})
    assert "answered 503" in run.reaches("Stalled", "EndpointFailing")["message"]
    models.models["m"] = in_turn(bash("true"))
    run.succeeds()
    assert [record["ending"]["reason"] for record in run.stored().under("attempts/")] == ["Finished"]


@pytest.mark.slow
def test_a_quota_that_refuses_pods_stalls_the_run_until_it_is_lifted(lab):
    lab.kubectl("create", "quota", "tight", "--hard=pods=0")
    lab.kubectl("wait", "quota/tight", "--for=jsonpath={.status.hard.pods}=0")
    run = lab.run("held", [replay()], select={"sample": 1})
    assert "exceeded quota: tight" in run.reaches("Stalled", "PodRefused")["message"]
    lab.kubectl("delete", "quota", "tight")
    assert outcomes(run.succeeds()) == {"safe": {"safe": 1}}
