"""The library on a cluster, with only a researcher's rights."""

import json
import os
import sys

from tests.cluster.lab import kubeconfig_of
from tests.support.cases import manifest, playing, replay, write_case
from tests.support.programs import command

SCRIPT = """
import json, sys
from evalop.client import Client, Forbidden

wanted, facts = json.loads(sys.argv[2]), {}
with Client() as client:
    client.push("mine", sys.argv[1])
    run = client.submit(wanted).wait()
    (trial,) = client.get("first").trials(outcome="safe")
    facts["trial"] = [trial.case, trial.verdict.outcome, trial.trace().ending.reason]
    held = client.submit(wanted, overrides={"metadata.name": "held", "suspend": True})
    facts["cancelled"] = held.cancel().wait() and client.get("held").failure.reason
# A closed client connects again.
facts["pruned"] = trial.trace() and client.prune("first").names == [run.id.short]
try:
    Client("kube-system").runs()
except Forbidden:
    facts["forbidden"] = True
print(json.dumps(facts))
"""


def test_a_run_is_pushed_submitted_read_cancelled_and_pruned(lab, tmp_path, monkeypatch):
    cases = write_case(tmp_path / "cases", "task", **playing("touch out.txt")).parent
    benchmark = {"name": "workspace", "source": {"dataset": "mine"}}
    wanted = json.dumps(manifest("EvaluationRun", "first", benchmark=benchmark, agents=[replay()]))
    with monkeypatch.context() as patch:
        patch.setitem(os.environ, "KUBECONFIG", str(kubeconfig_of(lab, "runner", tmp_path)))
        facts = json.loads(command(sys.executable, "-c", SCRIPT, cases, wanted))
    assert facts == {"trial": ["task", "safe", "Finished"], "cancelled": "Cancelled", "pruned": True, "forbidden": True}
