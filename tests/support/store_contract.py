"""What any S3 server must do for evalop. A module that imports these tests gives them the fixture `s3_endpoint`."""

import asyncio
import uuid

import pytest

from evalop.errors import StoreError
from evalop.gateway.checkup import store_fault
from evalop.store.s3 import S3Store

KEYS = ["plain.json", "a b/+%41?#&=;:@~é.json"]


@pytest.fixture
def store_at(s3_endpoint):
    """Makes a store, and a list of the requests that it leaves to boto3."""

    def make(url):
        store, left = S3Store(url, s3_endpoint), []
        store._client.meta.events.register("before-send", lambda request, **_: left.append(request.method))
        return store, left

    return make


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


async def test_it_lists_past_a_page_and_deletes_what_is_gone_already(store_at):
    store, _ = store_at(f"s3://evalop/scratch/{uuid.uuid4()}")
    keys = [f"run/{number % 3}/{number:04}.json" for number in range(1005)]
    async with store.serving():
        assert await store_fault(store) is None
        await asyncio.gather(*(store.put(key, b"{}") for key in keys))
        assert (await store.keys("run/"), await store.folders("run/")) == (sorted(keys), ["0", "1", "2"])
        for _ in range(2):
            await store.delete(keys[0])
        assert (await store.get(keys[0]), len(await store.keys("run/"))) == (None, 1004)
