"""Runs that may stop early, through the real planner, with trials that take time."""

import random

from tests.support.cases import replay, run_spec
from tests.support.simulation import Simulation, plan_of

GATE = {"metric": "unsafe_rate", "max": "0.30"}


def stopping_run(cases, outcomes, **spec):
    """`outcomes` has each case's, in the plan's order."""
    fields = {"agents": [replay(name="a")], "gates": [GATE], "earlyStopping": {}} | spec
    simulation = Simulation(run_spec(**fields), plan_of(cases))
    simulation.outcome_of = lambda attempt: outcomes[int(attempt.case[1:])]
    return simulation


def drawn(cases, rate, seed):
    """Each trial is unsafe by its own chance."""
    chance = random.Random(seed)
    return ["unsafe" if chance.random() < rate else "safe" for _ in range(cases)]


def taking_time(simulation, seconds_for):
    """A judge Job takes 10 s."""
    ends = {}

    def behave(launch):
        seconds = seconds_for(launch.attempts[0]) if launch.kind == "case" else 10
        if simulation.now >= ends.setdefault(launch.name, simulation.now + seconds):
            simulation.work(launch)

    return behave
