"""The bundled S3 server."""

import pytest

from tests.cluster.lab import port_forward, store_keys
from tests.support.store_contract import *  # noqa: F403


@pytest.fixture
def s3_endpoint(monkeypatch):
    for name, value in {**store_keys(), "AWS_DEFAULT_REGION": "us-east-1"}.items():
        monkeypatch.setenv(name, value)
    with port_forward("evalop-store", 8333) as endpoint:
        yield endpoint
