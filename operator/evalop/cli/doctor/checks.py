"""Every check, in an order in which each can rely on those before it."""

from collections.abc import Iterator

from evalop.cli.doctor import installation, rights
from evalop.cli.doctor.findings import Finding
from evalop.cli.doctor.probes import check_by_running
from evalop.client.backends.kube import Cluster

_CUT_SHORT = Finding("the rest", "skipped", "It needs what failed above.")


def examine(cluster: Cluster, seconds: float) -> Iterator[Finding]:
    yield installation.check_kubernetes(cluster)
    yield from (first := [installation.check_definitions(cluster), rights.check_own_rights(cluster)])
    yield from rights.check_programs_rights(cluster)
    if any(finding.state == "fault" for finding in first):
        yield _CUT_SHORT
        return
    if not rights.may_start_runs(cluster):
        yield Finding("the rest", "skipped", "It starts a run, which takes the evalop-runner role.")
        return
    findings, checkup = installation.check_gateway(cluster)
    yield from findings
    yield from check_by_running(cluster, checkup, seconds) if checkup and not checkup.store_fault else [_CUT_SHORT]
    yield from installation.check_endpoints(cluster)
