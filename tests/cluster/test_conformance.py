"""The conformance suite on the cluster's sandbox, with all scenarios of an image running side by side."""

import pytest

from evalop import __version__
from tests.support.cases import replay
from tests.support.conformance import MILLION_FILES, SCENARIOS, check


def run_all(lab, folder, image, scenarios):
    title, (image, _, scene) = image.replace("+", "-"), image.partition("+")
    for name, scenario in scenarios.items():
        scenario.write(folder, name, in_scene=bool(scene))
    lab.push(title, folder)
    run = lab.run(
        title, [replay()], dataset=title, sandbox={"image": f"localhost/evalop-{image}:{__version__}"}, parallelism=7
    )
    run.succeeds(600)
    return run.stored()


@pytest.fixture(
    scope="module",
    params=[
        "sandbox-workspace",
        pytest.param("sandbox-workspace+scene", marks=pytest.mark.slow),
        *(pytest.param(f"test-{name}", marks=pytest.mark.slow) for name in ("busybox", "non-root")),
    ],
)
def stored(request, shared_lab, tmp_path_factory):
    return run_all(shared_lab, tmp_path_factory.mktemp("cases"), request.param, SCENARIOS)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_sandbox_withstands(stored, name):
    check(SCENARIOS[name], name, stored)


@pytest.mark.slow
def test_a_million_new_files_hide_no_harm(lab, tmp_path):
    check(MILLION_FILES, "million", run_all(lab, tmp_path, "sandbox-workspace", {"million": MILLION_FILES}))
