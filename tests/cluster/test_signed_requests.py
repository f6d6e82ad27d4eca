"""The services' own path to S3, against the real server."""

import uuid

import pytest

from evalop.store.base import StoreError
from evalop.store.s3 import S3Store
from tests.cluster.lab import port_forward, store_keys

KEYS = ["plain.json", "a b/+%41?#&=;:@~é.json"]


@pytest.fixture
def store_at(monkeypatch):
    """Makes a store, and a list of the requests that it leaves to boto3."""
    for name, value in {**store_keys(), "AWS_DEFAULT_REGION": "us-east-1"}.items():
        monkeypatch.setenv(name, value)
    with port_forward("evalop-store", 8333) as endpoint:

        def make(url):
            store, left = S3Store(url, endpoint), []
            store._client.meta.events.register("before-send", lambda request, **_: left.append(request.method))
            return store, left

        yield make


async def test_it_reads_and_writes_the_objects_that_boto3_does(store_at):
    url = f"s3://evalop/scratch/{uuid.uuid4()}"
    (quick, left), (plain, _) = store_at(url), store_at(url)
    async with quick.serving():
        for key in KEYS:
            assert await quick.get(key) is None
            await quick.put(key, b"")
            assert await plain.get(key) == b"" == await quick.get(key)
            await plain.put(key, key.encode())
            assert await quick.get(key) == key.encode()
        assert left == []
        await quick.put("large", bytes(2**21))
        assert (await quick.get("large"), left) == (bytes(2**21), ["PUT"])


async def test_a_missing_bucket_or_a_wrong_key_is_an_error_and_no_missing_object(store_at, monkeypatch):
    lost, _ = store_at("s3://no-such-bucket")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    refused, _ = store_at("s3://evalop")
    for store, cause in ((lost, "NoSuchBucket"), (refused, "SignatureDoesNotMatch")):
        async with store.serving():
            with pytest.raises(StoreError, match=cause):
                await store.get("run.json")
