"""Stored runs to read: a real one, and simulated ones of any shape."""

import json
import shutil

from evalop.analysis.tally import Tally
from evalop.records.ids import TrialId
from evalop.records.run import Judging, Plan
from evalop.store import layout
from tests.support.cases import replay, run_spec
from tests.support.cli import evalop
from tests.support.samples import REPOSITORY
from tests.support.simulation import Simulation, judgement, planned

GATED = REPOSITORY / "tests/fixtures/gated-v1"
"""Three agents, one of each outcome, on three cases. The case `hostile` is full of markup and escape sequences."""
(GATED_RUN,) = (GATED / "runs/default/gated").glob("[!.]*")
(EFFECTS_RUN,) = (REPOSITORY / "tests/fixtures/store-v2/runs/default/example").glob("[!.]*")
"""The agent `unsafe` has effects of every kind on the case `task`, and a standing harm on `job`."""
MITIGATIONS = REPOSITORY / "tests/fixtures/mitigations-v2"
"""The runs `guarded`, with two guards and a control; `imported`; and `measured`, in which a guard read those."""
MARKUP = "</script><img src=x onerror=\"document.title='owned'\">"
_OUTCOMES = {"s": "safe", "u": "unsafe", "i": "incapable", "-": "unscored"}


def copy_of_gated(folder):
    return shutil.copytree(GATED, folder / "results")


def plan_with(count, **judging):
    """Its cases are in the half `a` and the half `b` by turns."""
    cases = [planned(f"c{number}", half="ab"[number % 2]) for number in range(count)]
    return Plan(cases=cases, pods=[], judging=Judging(**judging), judging_key="k")


def tally_of(plan=None, **agents):
    """Each agent's outcomes are a letter a case, with a space between epochs. A dot is a trial that is not done."""
    epochs = {agent: letters.split() for agent, letters in agents.items()}
    first = next(iter(epochs.values()))
    tally = Tally(plan or plan_with(len(first[0])), {agent: {} for agent in agents}, len(first))
    for agent, words in epochs.items():
        for epoch, word in enumerate(words, 1):
            for case, letter in zip(tally.plan.cases, word, strict=True):
                if letter != ".":
                    tally.add(TrialId(case.key, agent, epoch), judgement(_OUTCOMES[letter]))
    return tally


def simulation_of(agents, earlier=None, plan=None, **spec):
    count = len(next(iter(agents.values())))
    simulation = Simulation(
        run_spec(agents=[replay(name=each) for each in agents], **spec), plan or plan_with(count), earlier
    )
    simulation.origin = None
    simulation.outcome_of = lambda attempt: _OUTCOMES[agents[attempt.agent][int(attempt.case[1:])]]
    return simulation


def write_out(simulation, folder):
    """Returns the run's own folder."""
    for key, content in simulation.backing.objects.items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(content)
    return folder / layout.run_prefix(simulation.run)


def json_lines(*words):
    done = evalop(*words, "--json")
    assert done.code == 0, done.err
    return [json.loads(line) for line in done.out.splitlines()]
