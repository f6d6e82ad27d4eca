import os

import pytest

from tests.support.laptop import Laptop
from tests.support.model_server import ModelServer


@pytest.fixture(scope="session", autouse=True)
def engine():
    if "EVALOP_ENGINE" not in os.environ:
        pytest.fail("Run these with `make test-local`, or `hack/cluster with-engine pytest tests/local`.")
    return os.environ["EVALOP_ENGINE"]


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path)


@pytest.fixture
def models(laptop):
    with ModelServer() as server:
        laptop.use(server)
        yield server
