"""The operator from an installed package, outside the cluster, with only a kubeconfig."""

import signal
import subprocess

import pytest

from tests.cluster.lab import installed_with, leader
from tests.support.cases import model_agent
from tests.support.installs import install
from tests.support.model_server import bash, in_turn
from tests.support.programs import eventually
from tests.support.stored import outcomes

pytestmark = pytest.mark.disruptive


@pytest.fixture(scope="module", autouse=True)
def _no_operator_in_the_cluster():
    with installed_with(operator={"replicas": 0}):
        yield


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_it_runs_a_run_and_hands_over_its_lease_on_ctrl_c(lab, models, tmp_path, source):
    models.models["m"] = in_turn(bash("touch out.txt"))
    lab.push_tasks(tmp_path / "cases", 1)
    with subprocess.Popen([install(source, tmp_path), "operator", "--metrics-port=0"], cwd=tmp_path) as operator:
        try:
            eventually(lambda: leader().endswith(f"-{operator.pid}"))
            assert outcomes(lab.run("outside", [model_agent("m")], dataset="cases").succeeds()) == {"m": {"safe": 1}}
            operator.send_signal(signal.SIGINT)
            assert (operator.wait(60), leader()) == (0, "")
        finally:
            operator.kill()
