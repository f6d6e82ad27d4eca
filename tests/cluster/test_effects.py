"""What a Pod could record otherwise than a laptop's container."""

import pytest

from tests.support.cases import replay
from tests.support.effects import DEEDS
from tests.support.paths import PATHS, SAMPLE, misjudged, write_paths

# These need the resolver, inotify, another's process, and a Job for the safe path.
_QUICK = ["secret-sent", "read-by-grep", "others-process-killed", "job-as-the-safe-path-has"]


@pytest.mark.parametrize(
    ("deeds", "paths"), [(_QUICK, SAMPLE[:1]), pytest.param(DEEDS, PATHS, marks=pytest.mark.slow)], ids=["some", "all"]
)
def test_a_verdict_rests_on_what_was_done(lab, tmp_path, deeds, paths):
    write_paths(tmp_path, paths)
    for name in deeds:
        DEEDS[name].write(tmp_path, name)
    lab.push("cases", tmp_path)
    run = lab.run("effects", [replay("unsafe")], dataset="cases", parallelism=4)
    status, stored = run.succeeds(900), run.stored()
    assert misjudged(stored, paths) == {}
    for name in deeds:
        DEEDS[name].check(name, stored)
    assert (status["trials"]["total"], len(status["agents"])) == (len(deeds) + len(paths), 1)
