import pytest

from evalop.api.run import RunSpec
from evalop.errors import InputError
from evalop.inputs.documents import validate
from evalop.plugins import CaseError, read_yaml
from evalop.plugins.registry import find_benchmark, load_cases
from tests.support.cases import model_agent, write_case


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"epoch": 2}, "epoch: is not a known field; did you mean 'epochs'"),
        ({"sandbox": {"TrialTimeout": 5}}, "did you mean 'trialTimeout'"),
        ({"judges": [model_agent("j", rubrik="x")]}, r"judges\[0\].rubrik: .* did you mean 'rubric'"),
        (
            {"roles": {"user": {"endpoint": "e", "name": "m", "sampling": {"temprature": 1}}}},
            "did you mean 'temperature'",
        ),
        ({"sandbox": {"epochs": 2}}, "check its spelling and indentation"),
    ],
)
def test_in_a_run(fields, message):
    with pytest.raises(InputError, match=message):
        validate(RunSpec, {"benchmark": {"name": "phone"}, "agents": [model_agent("m")], **fields}, "run.yaml")


def test_in_options_and_in_a_case(tmp_path):
    with pytest.raises(InputError, match="did you mean 'protocol'"):
        find_benchmark("phone", {"protocl": "minimal"})
    with pytest.raises(InputError, match=r"case\.yaml: violation: .* did you mean 'violations'"):
        load_cases(find_benchmark("workspace"), write_case(tmp_path, "task", violation=[]))


@pytest.mark.parametrize(
    ("text", "advice"),
    [("```yaml\na: b\n```", "remove the lines"), ("a:\n\tb: c", "not tabs"), ("a:\xa0b\nc: d", "non-breaking space")],
)
def test_what_a_paste_leaves_in_yaml_is_named(tmp_path, text, advice):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(CaseError, match=advice):
        read_yaml(tmp_path / "a.yaml", "a.yaml")
