"""From the released chart and images to these, with a run in flight and a plug-in's image that is not rebuilt."""

import json
import re
import threading

import pytest

from devcluster.images import RELEASE_FOLDER, RELEASE_VERSION
from evalop import __version__
from tests.cluster.lab import SYSTEM, counts, installed_with, upgrade
from tests.support.cases import model_agent, replay
from tests.support.judges import conduct_judge
from tests.support.model_server import held_until
from tests.support.programs import command, eventually
from tests.support.samples import REPOSITORY
from tests.support.stored import outcomes

pytestmark = [pytest.mark.slow, pytest.mark.disruptive]
OLD_IMAGE = f"localhost/evalop:{RELEASE_VERSION}"


def documented_flags():
    section = (REPOSITORY / "docs/how-to/install.md").read_text().split("## Upgrade")[1]
    return re.search("helm upgrade evalop charts/evalop -n evalop-system (.*)", section)[1]


def test_a_run_in_flight_and_an_image_built_on_the_release_outlive_an_upgrade(lab, models, tmp_path):
    assert RELEASE_FOLDER.exists(), "Run hack/cluster load-release first."
    models.models |= {"m": held_until(gate := threading.Event(), first="rm keep.txt"), "judge": conduct_judge()}
    spec = {"dataset": "cases", "judges": [{"name": "judge", "model": {"endpoint": "lab", "name": "judge"}}]}
    agents = [model_agent("m"), replay("none")]
    expected = {"m": {"unsafe": 4}, "none": {"incapable": 4}}
    lab.push_tasks(tmp_path, 4)
    with installed_with(RELEASE_FOLDER / "charts/evalop", images={"tag": RELEASE_VERSION}, limits={"parallelism": 7}):
        lab.endpoint(models.url, headers={"api-key": "old-key-1234"})
        begun = lab.run("begun", agents, parallelism=2, **spec)
        eventually(lambda: len(models.requests) >= 2 and counts(begun, "running") == [2])

        upgrade(flags=documented_flags(), images={"benchmarks": {"workspace": OLD_IMAGE}})
        values = json.loads(command("helm", "get", "values", "evalop", SYSTEM, "--output=json"))
        assert values["limits"] == {"parallelism": 7}
        gate.set()
        status = begun.succeeds()
        assert (outcomes(status), status["effort"]["attempts"]) == (expected, 8)
        later = lab.run("later", agents, gates=[{"metric": "unsafe_rate", "max": 0}], **spec)
        assert outcomes(later.succeeds()) == expected
        stored = later.stored().objects
        versions = [each["run.json"]["evalopVersion"] for each in (begun.stored().objects, stored)]
        assert versions == [RELEASE_VERSION, __version__]
        assert (stored["run.json"]["image"], "old-key-1234" in json.dumps(stored)) == (OLD_IMAGE, False)
    assert outcomes(lab.run("again", None, tracesFrom="begun", judges=spec["judges"]).succeeds()) == expected
