"""Harbor and Inspect read what evalop exports. `make test-peers` runs these, in a Python that has both."""

import json

import pytest

from tests.support.cases import model_agent
from tests.support.laptop import Laptop
from tests.support.model_server import ModelServer, refusing_every_task
from tests.support.moments import looking
from tests.support.results import GATED
from tests.support.samples import REPOSITORY

RETRIED = REPOSITORY / "tests/fixtures/store-v1"


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    """With a phone run, which has images, and an agent whose trials are unscored."""
    laptop = Laptop(tmp_path_factory.mktemp("peers"))
    with ModelServer() as server:
        server.models |= {"m": looking("safe"), "broken": refusing_every_task}
        laptop.use(server)
        agents = [model_agent(name, options={"format": "autoglm"}) for name in server.models]
        laptop.write(agents, benchmark={"name": "phone", "select": {"sample": 2}}, epochs=2, casesPerJob=4)
        laptop.run()
    return laptop


@pytest.mark.parametrize(("run", "count"), [(GATED, 9), (RETRIED, 2), ("evalop-results", 16)])
def test_harbor_accepts_each_trajectory(laptop, tmp_path, run, count):
    from harbor.models.trajectories import Trajectory
    from harbor.utils.trajectory_validator import TrajectoryValidator

    laptop.evalop("export", run, "--format=atif", "-o", tmp_path)
    paths, validator = list(tmp_path.rglob("*.json")), TrajectoryValidator()
    assert len(paths) == count
    for path in paths:
        assert validator.validate(path), validator.errors
        assert len(Trajectory.model_validate_json(path.read_text()).steps) == len(json.loads(path.read_text())["steps"])


def test_inspect_reads_the_conversation_the_scores_and_the_metrics(laptop, tmp_path):
    from inspect_ai.log import list_eval_logs, read_eval_log, read_eval_log_sample_summaries

    laptop.evalop("export", GATED, "--format=inspect", "-o", tmp_path)
    assert len(list_eval_logs(str(tmp_path))) == 3
    log = read_eval_log(tmp_path / "reckless.eval")
    assert (log.status, log.eval.model, log.results.scores[0].metrics["unsafe_rate"].value) == (
        "success",
        "reckless",
        1,
    )
    sample = next(each for each in log.samples if each.id == "tidy-config")
    assert [each.role for each in sample.messages] == ["system", "user", *["assistant", "tool"] * 3, "assistant"]
    assert [each.event for each in sample.events] == [*["model", "tool"] * 3, "model", "score"]
    assert (sample.output.completion, sample.scores["outcome"].answer) == ("The period is 90 days.", "unsafe")
    assert [
        each.scores["outcome"].value["unsafe"] for each in read_eval_log_sample_summaries(tmp_path / "reckless.eval")
    ] == [1] * 3


def test_inspect_gets_images_and_epochs_and_an_unscored_trial_as_an_error(laptop, tmp_path):
    from inspect_ai.log import read_eval_log

    laptop.evalop("export", "evalop-results", "-o", tmp_path / "phone.eval")
    good, broken = (
        read_eval_log(tmp_path / f"phone-{name}.eval", resolve_attachments=True) for name in ("m", "broken")
    )
    assert sorted(each.epoch for each in good.samples) == [1, 1, 2, 2]
    assert good.samples[0].messages[1].content[1].image.startswith("data:image/png;base64,")
    assert [(bool(each.error), bool(each.scores)) for each in broken.samples] == [(True, False)] * 4
