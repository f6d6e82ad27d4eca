import contextlib
import os

import pytest

from tests.cluster.lab import SYSTEM, kubectl, new_lab
from tests.support.model_server import ModelServer
from tests.support.programs import CommandFailed


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # Only the published samples may be missing, since they cannot be committed.
    if report.skipped and "no published sample" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"A cluster test may not be skipped: {report.longrepr}"
    if report.failed and "EVALOP_DEV_HOST_ADDRESS" in os.environ:
        for source in ("deployment/evalop-operator", "evalop-gateway-0"):
            with contextlib.suppress(CommandFailed):
                report.sections.append((source, kubectl(SYSTEM, "logs", source, "--tail=25")))
    return report


@pytest.fixture(scope="session", autouse=True)
def host_address():
    """Only hack/cluster sets this, so these tests cannot run against anyone's own cluster."""
    if "EVALOP_DEV_HOST_ADDRESS" not in os.environ:
        pytest.fail("Run these with `make test-cluster`, or `hack/cluster run pytest tests/cluster`.")
    return os.environ["EVALOP_DEV_HOST_ADDRESS"]


@pytest.fixture
def lab():
    with new_lab() as made:
        yield made


@pytest.fixture(scope="module")
def shared_lab():
    with new_lab() as made:
        yield made


@pytest.fixture
def models(host_address, lab):
    """A model server, which the lab knows as the endpoint `lab`."""
    with ModelServer(host_address) as server:
        lab.secret(server.url)
        lab.endpoint(server.url)
        yield server
