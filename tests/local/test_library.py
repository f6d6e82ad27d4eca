"""The library, with runs on this machine."""

import numpy
import pytest

from evalop.client import Client, InputError, Unfinished
from tests.support.cases import manifest, playing, replay, write_case
from tests.support.programs import eventually


def run_of(**spec):
    return manifest("EvaluationRun", "run", benchmark={"name": "workspace"}, agents=[replay()], **spec)


@pytest.fixture
def client(laptop):
    with Client.local(laptop.folder / "evalop-results") as client:
        yield client


async def test_a_dataset_is_pushed_and_run_from_a_notebook_and_nothing_is_printed(client, laptop, capfd):
    write_case(laptop.cases, "task", **playing("touch out.txt"))
    version, phases = client.push("mine", laptop.cases), []
    run = client.submit(run_of(), overrides={"benchmark.source.dataset": "mine", "epochs": numpy.int64(2)})
    summary = run.wait(on_status=lambda status: phases.append(status.phase)).summary()
    assert (phases[-1], summary.overall.outcomes.safe, summary.provenance.dataset) == ("Succeeded", 2, str(version))
    assert run.frame("steps").command.tolist() == ["touch out.txt"] * 2
    assert ([each.uid for each in client.runs()], client.datasets()) == ([run.id.uid], [version])
    assert capfd.readouterr() == ("", "")


def test_a_refused_run_raises(client):
    run = client.submit(run_of(), overrides=["benchmark.select.ids=[absent]"])
    for wait in (run.wait, lambda: run.cancel().wait()):
        with pytest.raises(InputError, match="no case has the id 'absent'"):
            wait()


def test_a_suspended_run_can_be_cancelled(client):
    run = client.submit(run_of(suspend=True))
    with pytest.raises(Unfinished, match="suspend"):
        run.wait()
    assert run.cancel().wait().failure.reason == "Cancelled"


@pytest.mark.slow
def test_closing_stops_a_run_so_that_it_resumes_and_cancelling_ends_it(client, laptop, engine):
    write_case(laptop.cases, "quick", **playing("touch out.txt"))
    write_case(laptop.cases, "slow", **playing("sleep 50"))
    first = client.submit(run_of(parallelism=1), cases=laptop.cases).wait_for_cases()
    eventually(lambda: first.trial("slow").state == "running")
    with pytest.raises(Unfinished, match="still running"):
        first.wait(timeout=0)
    client.close()
    assert laptop.containers(engine, "--all") == []

    again = client.submit(run_of(parallelism=1), cases=laptop.cases)
    eventually(lambda: again.trial("quick").outcome)
    summary = again.cancel().wait().summary()
    assert (again.id, again.failure.reason, summary.partial, summary.trials) == (first.id, "Cancelled", True, 1)
    assert laptop.containers(engine, "--all") == []
