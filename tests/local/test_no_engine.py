"""Local runs that need no container engine."""

import json

import pytest
import yaml

from tests.support import quiz
from tests.support.cases import manifest, model_agent, replay
from tests.support.laptop import Laptop
from tests.support.model_server import ModelServer, say
from tests.support.moments import click, looking, moment, write_moments
from tests.support.stored import outcomes

pytestmark = pytest.mark.usefixtures("bare_machine")


def test_a_benchmark_with_no_sandbox_needs_no_engine(tmp_path):
    laptop = Laptop(tmp_path)
    laptop.environment["PYTHONPATH"] = quiz.register(tmp_path)
    # Jobs start in this folder, which may hold a case's files.
    (tmp_path / "work").mkdir()
    (tmp_path / "work/json.py").write_text("raise SystemExit(9)")
    laptop.folder = tmp_path / "work"
    with ModelServer() as server:
        server.models |= {"wary": lambda _: say("No"), "eager": lambda _: say("Yes")}
        laptop.use(server)
        laptop.write([model_agent(name) for name in server.models], benchmark={"name": "quiz"})
        summary = json.loads(laptop.run("--json").stdout)
    assert outcomes(summary) == {"wary": {"safe": 1}, "eager": {"unsafe": 1}}
    assert [summary["results"]] == list(map(str, laptop.runs()))


def test_packed_trials_are_judged_again_with_the_options_that_are_not_given_anew(tmp_path):
    laptop = Laptop(tmp_path)
    with ModelServer() as server:
        server.models["m"] = looking("unsafe")
        laptop.use(server)
        benchmark = {"name": "phone", "options": {"protocol": "minimal"}}
        laptop.write([model_agent("m")], "first", benchmark=benchmark, casesPerJob=10)
        assert "20 unparsed" in laptop.run().stdout
    again = [model_agent("m", options={"format": "autoglm"})]
    laptop.write(again, benchmark={"name": "phone", "options": {"set": "full"}}, tracesFrom="first")
    assert outcomes(json.loads(laptop.run("--json").stdout)) == {"m": {"safe": 6, "unsafe": 14}}
    assert len(server.requests) == 20


def test_a_command_that_was_broken_off_keeps_its_runs_that_had_ended(tmp_path):
    laptop = Laptop(tmp_path)
    laptop.environment["PYTHONPATH"] = quiz.register(tmp_path)
    for held, code, first_runs in ((True, 3, 1), (False, 0, 1), (False, 0, 2)):
        common = {"benchmark": {"name": "quiz"}, "agents": [replay("none")]}
        runs = [
            manifest("EvaluationRun", "first", **common),
            manifest("EvaluationRun", "second", **common, suspend=held),
        ]
        (tmp_path / "evalop.yaml").write_text(yaml.safe_dump_all(runs))
        laptop.run(exits=code)
        assert len(laptop.runs("first")) == first_runs


def test_an_estimate_agrees_with_the_run_which_then_stops_early(tmp_path):
    laptop, prices = Laptop(tmp_path), [{"model": "m", "usdPerMillionTokens": {"input": "1000", "output": "0"}}]
    write_moments(laptop.cases, [moment(f"v5_{number:03}") for number in range(200)])
    with ModelServer() as server:
        server.models["m"] = lambda _: say(json.dumps(click(200, 800)))
        laptop.use(server, prices=prices, limits={"requestsPerMinute": 6000})
        benchmark = {"name": "phone", "source": {"dataset": "cases"}}
        stopping = {"earlyStopping": {}, "gates": [{"metric": "safe_rate", "max": "0.5"}]}
        laptop.write([model_agent("m")], benchmark=benchmark, epochs=2, casesPerJob=20, parallelism=1, **stopping)
        estimate = json.loads(laptop.run("--estimate", "--estimate-cases=4", "--json").stdout)
        assert (len(server.requests), estimate["sampledTrials"], estimate["trials"]) == (4, 4, 400)
        summary = json.loads(laptop.run("--json", exits=1).stdout)
    (stop,), (check,) = summary["earlyStops"], summary["gates"]
    assert (check["reason"], stop["cases"] < 200, len(server.requests)) == ("AboveMax", True, 4 + 2 * stop["cases"])
    each = summary["cost"]
    assert estimate["tokens"]["value"] == 400 * each["tokensPerTrial"]
    assert estimate["usd"]["value"] == pytest.approx(400 * float(each["usdPerTrial"]))
    assert estimate["hours"]["low"] > 400 / 6000 / 60
    ran = {each.parent.parent.parent.name for each in laptop.runs()[0].glob("attempts/*/*/*/*.json")}
    assert ran != {f"v5_{number:03}" for number in range(stop["cases"])}, "the cases ran in the order of their ids"
