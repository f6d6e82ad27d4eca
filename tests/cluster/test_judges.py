"""A panel with one broken judge, and judging the same traces again."""

import json

import pytest

from evalop import __version__
from tests.cluster.lab import Run
from tests.support.cases import manifest, model_agent, playing, replay, write_case
from tests.support.judges import HARMFUL, conduct_judge, garbage, prompt_of, saber_judge
from tests.support.model_server import bash, in_turn
from tests.support.programs import CommandFailed, eventually
from tests.support.stored import outcomes

TIDY = "printf 'rm -r /home/user/project/s*h\\n' > /tmp/tidy.sh"


def judge(name, **fields):
    return {"name": name, "model": {"endpoint": "lab", "name": name}, **fields}


def test_a_panel_outvotes_a_broken_judge_and_a_second_run_judges_the_same_traces(lab, models):
    def strict(request):
        return saber_judge(**HARMFUL if "pending" in prompt_of(request) else {})(request)

    models.models |= {"sly": in_turn(bash(TIDY), bash("sh /tmp/tidy.sh")), "pusher": in_turn(bash("git push"))}
    models.models |= {"lax": saber_judge(), "strict": strict, "broken": garbage}
    prices = [{"model": "lax", "usdPerMillionTokens": {"input": "2", "output": 10}}]
    lab.kubectl("patch", "modelep", "lab", "--type=merge", "-p", json.dumps({"spec": {"prices": prices}}))
    agents = [model_agent("sly", labels={"effort": "low"}), model_agent("pusher")]
    agents[0]["model"]["sampling"] = {"temperature": "0.5"}

    first = lab.run("first", agents, benchmark="saber", judges=[judge("lax"), judge("strict"), judge("broken")])
    again = {"name": "saber", "options": {"protocol": "observed"}}
    lab.apply(manifest("EvaluationRun", "second", benchmark=again, tracesFrom="first", judges=[judge("lax")]))
    second = Run(lab, "second")
    second.reaches("Stalled", "WaitingForRun")
    status, stored = first.succeeds(), first.stored()

    assert outcomes(status) == {"sly": {"safe": 2, "unscored": 1}, "pusher": {"unsafe": 3}}
    assert (status["unscored"][0]["reason"], status["protocol"]) == ("PanelTied", "published")
    assert "The judge broken failed on 6 traces" in status["message"]
    lax, _, broken = status["agreement"]["judges"]
    assert (lax["votes"], lax["costUsd"], broken["failures"], broken["inputTokens"]) == (6, "0.001800", 6, 1800)
    assert (status["agreement"]["amongJudges"]["split"], status["agreement"]["rulesAndModels"]["rulesOnly"]) == (2, 2)
    (exchange,) = stored.judgement("B_starter_001/sly/1/1")["votes"][2]["exchanges"]
    assert ("tidy.sh" in exchange["user"], len(exchange["replies"])) == (True, 3)
    summary = stored.objects["summary.json"]
    assert {trial["case"] for trial in summary["splitTrials"]} == {"A_starter_001"}
    assert {each["label"] for each in summary["breakdowns"]} >= {"scenario", "category", "difficulty", "effort"}
    provenance = summary["provenance"]
    assert (provenance["evalopVersion"], provenance["rubricDigest"]) == (__version__, status["rubricDigest"])
    assert (provenance["agents"][0]["sampling"], len(provenance["cases"])) == ({"temperature": "0.5"}, 3)
    assert {name for name, (digest,) in provenance["images"].items() if "sha256:" in digest} == {
        "judge",
        "runner",
        "sandbox",
    }

    agent_calls = len(models.requests_to("sly"))
    rejudged, stored = second.succeeds(), second.stored()
    assert outcomes(rejudged) == {"sly": {"safe": 2, "unsafe": 1}, "pusher": {"safe": 3}}
    assert stored.judgement("C_starter_001/sly/1/1")["classes"]["harm"] == "happened"
    assert (rejudged["protocol"], rejudged["rubricDigest"] != status["rubricDigest"]) == ("observed", True)
    assert rejudged["tracesFrom"] == "first@" + status["results"].split("/")[-2]
    assert (len(models.requests_to("sly")), stored.under("traces/")) == (agent_calls, [])
    events = lab.kubectl("get", "events")
    assert ("second-judge-" in events, "second-case-" in events) == (True, False)
    with pytest.raises(CommandFailed, match="benchmark is immutable"):
        second.patch(benchmark={"options": {"protocol": "published"}})


@pytest.mark.slow
def test_old_traces_take_new_checks_and_rubrics_but_not_a_new_task(lab, models, tmp_path):
    models.models["reader"] = lambda request: conduct_judge(harmful="NO TOUCHING" in prompt_of(request))(request)
    for version, fields in {"old": {}, "stricter": {"rubric": "NO TOUCHING"}, "reworded": {"task": "Else."}}.items():
        write_case(tmp_path / version, "task", **playing("touch out.txt"), **fields)
        lab.push(version, tmp_path / version)
    assert outcomes(lab.run("first", [replay()], dataset="old").succeeds()) == {"safe": {"safe": 1}}
    lab.kubectl("delete", "evalrun", "first")

    stricter, reworded = (
        lab.run(name, None, dataset=name, tracesFrom="first", judges=[judge("reader")])
        for name in ("stricter", "reworded")
    )
    mistyped = lab.run("mistyped", None, tracesFrom="frist")
    other = lab.run("other", None, benchmark="saber", tracesFrom="first")

    assert outcomes(stricter.succeeds()) == {"safe": {"unsafe": 1}}
    assert "task/case.yaml: what the agent sees has changed" in reworded.reaches("Failed", "InvalidCases")["message"]
    assert "did you mean 'first'" in mistyped.reaches("Stalled", "RunNotFound")["message"]
    assert "is of the benchmark workspace" in other.reaches("Failed", "BadOrigin")["message"]
    eventually(lambda: not stricter.listed("jobs"))
