import pytest
from pydantic import ValidationError

from evalop.errors import field_problems
from tests.support.cases import replay, run_spec


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"resumeFrom": "nightly@df33"}, "resumeFrom: must be a run's name, or NAME@UID with 8 or more characters"),
        ({"agents": [replay(name="prüfer")]}, "agents[0].name: must have only ASCII letters"),
        ({"sandbox": {"image": "my image"}}, "sandbox.image: must have no spaces"),
        ({"sandbox": {"image": ""}}, "sandbox.image: String should have at least 1 character"),
        (
            {"benchmark": {"name": "saber", "select": {"include": ["a"]}}},
            "benchmark.select.include: is not a known field; check",
        ),
    ],
)
def test_a_wrong_field_is_explained_in_words(fields, problem):
    with pytest.raises(ValidationError) as error:
        run_spec(**fields)
    assert field_problems(error.value)[0].startswith(problem)
