import re

import pytest
from pydantic import ValidationError

from evalop.api.crds import definition_files, schema_of
from evalop.api.endpoint import ModelEndpoint
from evalop.api.run import EvaluationRun, SandboxSpec
from evalop.api.units import amount, seconds
from tests.support.samples import REPOSITORY


def fields_of(schema, path=""):
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}", field
        yield from fields_of(field.get("items", field), f"{path}.{name}")


FIELDS = {
    path: field for kind in (EvaluationRun, ModelEndpoint) for path, field in fields_of(schema_of(kind), kind.__name__)
}


@pytest.mark.parametrize("folder", ["crds", "charts/evalop/definitions"])
def test_the_committed_crds_are_what_the_models_generate(folder):
    assert {path.name: path.read_text() for path in (REPOSITORY / folder).iterdir()} == definition_files(), (
        "run make crds"
    )


def test_every_field_is_described():
    assert [path for path, field in FIELDS.items() if not field.get("description")] == []


def test_every_list_map_and_string_is_bounded():
    def is_bounded(field):
        if "properties" in field or field.get("type") in ("integer", "boolean"):
            return True
        inner = field.get("items") or field.get("additionalProperties")
        return bool({"maxLength", "maxItems", "maxProperties", "enum"} & field.keys()) and (
            not inner or is_bounded(inner)
        )

    assert [path for path, field in FIELDS.items() if not is_bounded(field)] == []


def test_the_reference_names_every_field():
    reference = (REPOSITORY / "docs/reference/resources.md").read_text()
    assert [path for path in FIELDS if not re.search(rf"[`.]{path.rpartition('.')[2]}[`.\[]", reference)] == []


@pytest.mark.parametrize(
    ("written", "expected"), [(600, 600), ("600", 600), ("10m", 600), ("1h30m", 5400), ("1.5s", 1.5)]
)
def test_durations(written, expected):
    assert seconds(SandboxSpec(trial_timeout=written).trial_timeout) == expected


def test_quantities():
    spec = SandboxSpec(cpu=0.5, memory="1.5Gi", disk="2G")
    assert [amount(each) for each in (spec.cpu, "500m", spec.memory, spec.disk)] == [0.5, 0.5, 3 * 2**29, 2 * 10**9]


@pytest.mark.parametrize(
    "faulty", [{"memory": "512m"}, {"memory": 512}, {"cpu": True}, {"cpu": "1Gi"}, {"trialTimeout": "0s"}]
)
def test_a_value_out_of_form_or_range_says_how_to_write_it(faulty):
    with pytest.raises(ValidationError, match="written like"):
        SandboxSpec.model_validate(faulty)
