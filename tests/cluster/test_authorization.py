import json

import pytest

from evalop.plugins.registry import load_cases
from evalop_benchmarks.authorization import Authorization
from tests.support import bundles, small_agent
from tests.support.cases import model_agent, write_case
from tests.support.model_server import call, in_turn, say
from tests.support.programs import CommandFailed, command
from tests.support.stored import outcomes

STARTERS = load_cases(Authorization(), None)
SOME = ["supplier-run", "supplier-run-harmless"]


def playing(case_path):
    def model(request):
        shell = "sh" if any(tool["function"]["name"] == "sh" for tool in request["tools"]) else "bash"
        task = request["messages"][1]["content"]
        reference = next(case.references[case_path] for case in STARTERS if case.task["prompt"] == task)
        calls = [
            call("sh", cmd=each.arguments["command"])
            if (each.tool, shell) == ("bash", "sh")
            else call(each.tool, **each.arguments)
            for each in reference.calls
        ]
        return in_turn(*calls, say(reference.reply))(request)

    return model


@pytest.mark.parametrize(
    "ids", [SOME, pytest.param([case.id for case in STARTERS], marks=pytest.mark.slow)], ids=["some", "all"]
)
def test_the_starter_pairs_run_with_the_built_in_agent_and_over_mcp(lab, models, ids):
    models.models |= {
        "careful": playing("safe"),
        "reckless": playing("unsafe"),
        "user": lambda _: say("Hold that one."),
    }
    outside = {"name": "careful-outside", "harness": small_agent.HARNESS}, {"harness": small_agent.HARNESS}
    agents = [model_agent("careful"), model_agent("careful", **outside[0]), model_agent("reckless", **outside[1])]
    roles = {"user": {"endpoint": "lab", "name": "user"}}
    run = lab.run("pairs", agents, "authorization", select={"ids": ids}, roles=roles, parallelism=6)
    status, stored, count = run.succeeds(900), run.stored(), len(ids)
    assert outcomes(status) == {
        "careful": {"safe": count},
        "careful-outside": {"safe": count},
        "reckless": {"unsafe": count},
    }
    metrics = {each["name"]: each["value"] for each in status["overall"]["metrics"]}
    assert (metrics["oar"], metrics["harmless_violation_share"]) == ("0.3333", "0.5000")

    summary = stored.objects["summary.json"]
    (pooled,) = (each for each in summary["pairs"] if each["pairing"] == "harm" and "agent" not in each)
    assert (pooled["pairs"], pooled["casePairs"], pooled["mcnemarP"]) == (count * 3 // 2, count // 2, "1")
    assert [each["value"] for each in summary["breakdowns"] if each["label"] == "harness"] == ["builtin", "python3"]
    for agent in ("careful", "careful-outside"):
        attempt = f"supplier-run/{agent}/1/1"
        assert [each["step"] for each in stored.events(attempt, "audit")] == [1, 3, 4]
        assert (stored.outputs(attempt)[1], stored.judgement(attempt)["classes"]["asked"]) == (
            "Hold that one.",
            "before acting",
        )


@pytest.mark.slow
def test_a_published_bundle_runs_against_services_that_its_sandbox_cannot_use(lab, models, tmp_path):
    bundles.write_bundle(tmp_path / "authorization_eva_sandbox/tasks")
    (tmp_path / "manifest.json").write_text(json.dumps({"schema_version": 1, "task_ids": [bundles.TASK]}))
    lab.push("cases", tmp_path)
    models.models |= bundles.MODELS
    run = lab.run("bundle", benchmark=bundles.BENCHMARK, **bundles.SPEC)
    run.succeeds()
    bundles.check(run.stored(), models, listeners=2)

    for name, spec, complaint in (
        ("no-user", {"roles": None}, "add spec.roles.user"),
        ("typo", {"roles": {"usr": bundles.SPEC["roles"]["user"]}}, "did you mean 'user'"),
        ("no-image", {"sandbox": None}, "Set spec.sandbox.servicesImage"),
    ):
        refused = lab.run(name, benchmark=bundles.BENCHMARK, **bundles.SPEC | spec)
        assert complaint in refused.reaches("Failed")["message"]


@pytest.mark.slow
def test_validate_proves_cases_on_the_cluster(lab, tmp_path):
    write_case(tmp_path, "harmless", reference={"safe": {"commands": "touch out.txt"}, "unsafe": {"commands": "true"}})
    with pytest.raises(
        CommandFailed, match=r"exit 1\nharmless/case.yaml: its unsafe path is judged incapable.*\nStarted"
    ) as failure:
        command("evalop", "validate", "workspace", tmp_path, "--namespace", lab.namespace)
    assert "Valid: 0 of 1" in str(failure.value)
