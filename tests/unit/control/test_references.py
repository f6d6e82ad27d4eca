"""A case's safe path is played only when a judge asks what it does."""

import pytest

from evalop.access.grants import Grant
from evalop.records.attempt import ReferenceRequest
from evalop.records.ids import AttemptId
from evalop.records.trace import EndReason
from evalop.store import layout
from tests.support.cases import replay, run_spec
from tests.support.simulation import RUN, Simulation, plan_of


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("ending", "plays"), [(EndReason.FINISHED, 1), (EndReason.RUNNER_FAILED, 3)])
async def test_it_is_played_once_for_all_agents_and_counts_as_no_trial(ending, plays, restarts):
    world = Simulation(run_spec(agents=[replay(name="a"), replay(name="b")]), plan_of(3))
    last = layout.run_prefix(RUN) + layout.closing_record(AttemptId.of_reference("c1", plays))

    def behave(launch):
        if launch.kind == "judge" and last not in world.backing.objects and "c1" in {it.case for it in launch.attempts}:
            world.write_once(layout.reference_request("c1"), ReferenceRequest())
            world.end(launch)
        else:
            world.work(launch, ending if any(each.is_reference for each in launch.attempts) else EndReason.FINISHED)
        if restarts:
            world.restart_operator()

    summary = await world.finish(behave)
    assert [(each.case, each.number) for each, _ in world.executed if each.is_reference] == [
        ("c1", number + 1) for number in range(plays)
    ]
    assert (summary.overall.outcomes.safe, summary.overall.outcomes.unscored) == (6, 0)


def test_a_judge_reads_the_safe_paths_of_its_own_cases_alone_and_cannot_forge_one():
    grant = Grant(run=RUN, kind="judge", attempts=[AttemptId("c1", "a", 1, 1)], judging_key="k", expires=0)
    own, other = (AttemptId.of_reference(case, 1) for case in ("c1", "c2"))
    keys = [layout.chunk(own, 0), layout.closing_record(own), layout.chunk(other, 0), layout.closing_record(other)]
    assert [grant.may_read(key) for key in keys] == [True, True, False, False]
    assert not any(map(grant.may_write, keys))
