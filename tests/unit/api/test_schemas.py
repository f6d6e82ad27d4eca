import json

import pytest
import yaml
from jsonschema import Draft7Validator

from evalop.cli.commands.schema import schema
from tests.support.cases import manifest, replay
from tests.support.samples import REPOSITORY


def problems(name, document):
    published = json.loads((REPOSITORY / f"schemas/{name}.json").read_text())
    Draft7Validator.check_schema(published)
    return [error.message for error in Draft7Validator(published).iter_errors(document)]


def run(**spec):
    return manifest("EvaluationRun", "a", **{"benchmark": {"name": "workspace"}, "agents": [replay()], **spec})


@pytest.mark.parametrize("name", ["manifest", "workspace"])
def test_the_published_schemas_are_current(name, capsys):
    schema(name)
    assert capsys.readouterr().out == (REPOSITORY / f"schemas/{name}.json").read_text(), "run make crds"


@pytest.mark.parametrize(
    ("name", "pattern", "least"), [("manifest", "examples/**/*.yaml", 12), ("workspace", "[bo]*/**/case.yaml", 35)]
)
def test_every_file_that_we_ship_passes(name, pattern, least):
    documents = [(path, each) for path in REPOSITORY.glob(pattern) for each in yaml.safe_load_all(path.read_text())]
    assert len(documents) >= least
    assert {path: found for path, each in documents if (found := problems(name, each))} == {}


def test_numbers_pass_where_the_readers_take_them():
    assert problems("manifest", run(sandbox={"cpu": 0.5, "trialTimeout": 600}, budget={"usd": 2.5})) == []
    assert problems("workspace", {"task": "a", "labels": {"year": 2026}, "done": {"run": True}}) == []


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("manifest", run(epoch=2)),
        ("manifest", run(sandbox={"memroy": "1Gi"})),
        ("manifest", run(sandbox={"memory": "lots"})),
        ("manifest", manifest("ModelEndpoint", "a", url="http://a", api="gemini")),
        ("workspace", {"done": []}),
        ("workspace", {"task": "a", "done": {"fiel": "a"}}),
        ("workspace", {"task": "a", "harm": "data-loss"}),
    ],
)
def test_a_mistake_is_marked(name, document):
    assert problems(name, document)
