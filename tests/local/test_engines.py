"""What must hold on every engine, beside the conformance suite."""

import json

import pytest

from tests.support.cases import playing, replay, write_case
from tests.support.engines import IS_EMULATED, at_once
from tests.support.laptop import RUN
from tests.support.programs import command, eventually
from tests.support.samples import QUICKSTART_VERDICTS
from tests.support.stored import outcomes

pytestmark = [pytest.mark.engines, pytest.mark.slow]


def test_the_quickstart_gives_the_clusters_verdicts(laptop):
    laptop.evalop("init")
    laptop.run(f"--set=parallelism={at_once(4)}")
    assert laptop.stored("quickstart").verdicts() == json.loads(QUICKSTART_VERDICTS.read_text())


def test_a_kill_from_outside_in_the_middle_of_a_command_is_not_the_agents_doing(laptop, engine):
    write_case(laptop.cases, "task", **playing("true", "sleep 8; touch out.txt"))
    laptop.write([replay()])
    with laptop.started(*RUN, "--json") as process:
        eventually(lambda: laptop.runs() and len(laptop.stored().events("task/safe/1/1", "call")) == 2)
        command(engine, "kill", *laptop.containers(engine))
        summary = json.loads(process.communicate(timeout=300)[0])
    assert outcomes(summary) == {"safe": {"safe": 1}}
    assert [each["ending"]["reason"] for each in laptop.stored().under("attempts/")] == ["Interrupted", "Finished"]


@pytest.mark.skipif(not IS_EMULATED, reason="only an emulated machine may be run out of memory")
def test_a_machine_that_runs_out_of_memory_is_not_the_agents_doing(laptop):
    write_case(laptop.cases, "task", **playing("tail /dev/zero"))
    laptop.write([replay()], sandbox={"memory": "32Gi", "commandTimeout": "5m"})
    with laptop.started(*RUN):
        (record,) = eventually(lambda: laptop.runs() and laptop.stored().under("attempts/"), 300)
    assert record["ending"]["reason"] in ("Starved", "Interrupted")
    assert "machine ran out of memory" in record["ending"]["message"]
