"""Local runs that need no container engine."""

import json

import pytest
import yaml

from tests.support import quiz
from tests.support.cases import manifest, model_agent, replay
from tests.support.laptop import Laptop
from tests.support.model_server import ModelServer, say
from tests.support.moments import looking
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
