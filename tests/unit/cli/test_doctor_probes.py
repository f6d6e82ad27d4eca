import pytest

from evalop.api.status import RunStatus
from evalop.cli.doctor.probes import _Probe

AT = "2026-01-01T00:00:00Z"


def status(stall):
    stalled = {"type": "Stalled", "status": "True", "reason": stall, "observedGeneration": 1, "lastTransitionTime": AT}
    fields = {"phase": "Preparing", "observedGeneration": 1, "startTime": AT}
    return RunStatus.model_validate(fields | {"conditions": [stalled] if stall else []})


@pytest.mark.parametrize(
    ("stalls_by_second", "is_settled"),
    [
        ({0: "ImageUnavailable", 12: "ImageUnavailable"}, False),
        ({0: "ContainerNotStarting"}, False),
        ({0: "ImageUnavailable", 30: "ImageUnavailable"}, True),
        ({0: "ImageUnavailable", 12: None, 30: "ImageUnavailable"}, False),
        ({0: "JobRefused"}, True),
    ],
)
def test_what_a_kubelet_tries_again_is_a_fault_only_if_it_lasts(stalls_by_second, is_settled):
    probe = _Probe("image", {}, has_sandbox=True)
    for second, stall in stalls_by_second.items():
        probe.observe(status(stall), second)
    assert probe.is_settled == is_settled
