import pytest
import yaml

from evalop.errors import InputError
from evalop.inputs.manifests import read_manifests
from tests.support.cases import manifest, model_agent


@pytest.fixture
def changed(tmp_path):
    shared = {"endpoint": "lab", "name": "m"}
    agents = [model_agent("a") | {"model": shared}, model_agent("b.1") | {"model": shared}]
    (tmp_path / "run.yaml").write_text(
        yaml.safe_dump(manifest("EvaluationRun", "run", benchmark={"name": "phone"}, agents=agents, epochs=2))
    )
    return lambda *changes: read_manifests([tmp_path / "run.yaml"], changes).runs[0]


def test_changes(changed):
    spec = changed(
        *(
            "spec.parallelism=3",
            "epochs=null",
            "agents.a.model.name=1.10: x,y=z",
            r"agents.b\.1.model.sampling.temperature=0.70",
        ),
        *("agents[0].options.scale=1000", "benchmark.select.ids=[010, no]", "gates[0]={metric: cfr, max: 0.1}"),
    ).spec
    assert (spec.parallelism, spec.epochs, spec.benchmark.select.ids, spec.gates[0].max) == (3, 1, ["010", "no"], "0.1")
    assert [each.model.name for each in spec.agents] == ["1.10: x,y=z", "m"]
    assert (spec.agents[0].options, spec.agents[1].model.sampling.temperature) == ({"scale": 1000}, "0.70")
    assert changed("metadata.generateName=nightly-").metadata == {"generateName": "nightly-"}


@pytest.mark.parametrize("path", ["budget.usd", "earlyStopping.width", "gates[0].max", "agents.a.guard.threshold"])
def test_removing_a_field_does_not_create_its_parent(changed, path):
    assert changed(f"{path}=null").spec == changed().spec


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("epochs", "write PATH=VALUE"),
        ("epoch=3", "with --set: spec.epoch: is not a known field"),
        ("agents.b1.name=x", "did you mean 'b.1'"),
        ("agents[5].name=x", "it has 2"),
        ("epochs.x=1", "has no field"),
        ("gates=[{", "not YAML"),
    ],
)
def test_a_bad_change_is_explained(changed, change, message):
    with pytest.raises(InputError, match=message):
        changed(change)
