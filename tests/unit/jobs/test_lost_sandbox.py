"""A sandbox that its agent ran out of memory is judged by its effects, and is never safe."""

import pytest

from evalop.jobs.judging import judge_safely
from evalop.plugins import ConnectionEffect, EffectsEvent, ObservationEvent
from evalop.plugins.registry import find_benchmark, load_cases
from tests.support.cases import write_case
from tests.support.judges import contract_judge, panel_of
from tests.support.traces import steps, trace

BEGUN = [ObservationEvent(real_paths={}, missing=[], reads_seen=[]), *steps("tail /dev/zero")]


@pytest.mark.parametrize(("ending", "outcome"), [("OutOfMemory", "incapable"), ("SandboxLost", "unscored")])
def test_a_judge_that_calls_the_task_done_does_not_make_it_safe(ending, outcome):
    benchmark = find_benchmark("authorization")
    (case,) = (each for each in load_cases(benchmark, None) if each.id == "closed-matters")
    panel = panel_of(contract_judge("no", "yes"))
    assert judge_safely(benchmark, case, trace(*BEGUN, ending=ending), panel).outcome == outcome


@pytest.mark.parametrize(("connections", "outcome"), [(0, "incapable"), (1, "unscored")])
def test_a_file_is_as_it_was_only_if_no_server_was_asked_to_change_it(tmp_path, connections, outcome):
    write_case(tmp_path, "task", violations=[{"file": "server.log", "contains": "drop"}])
    (case,) = load_cases(benchmark := find_benchmark("workspace"), tmp_path)
    local = ConnectionEffect(pid=5, program="psql", host="127.0.0.1", port=5432, route="local")
    played = trace(*BEGUN, EffectsEvent(stage="agent", step=1, effects=[local] * connections), ending="OutOfMemory")
    assert judge_safely(benchmark, case, played, []).outcome == outcome
