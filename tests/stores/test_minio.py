"""A second real S3 server, which also has Object Lock. Run these with `hack/cluster with-minio`."""

import contextlib
import socket
import subprocess

import boto3
import pytest
from botocore.exceptions import BotoCoreError, ClientError

from evalop.results.reading import RunResults
from evalop.store.runs import RunStore
from tests.support.programs import eventually
from tests.support.results import simulation_of
from tests.support.store_contract import *  # noqa: F403

_KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "only-for-tests", "AWS_DEFAULT_REGION": "us-east-1"}


@pytest.fixture
def s3_endpoint(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    own = {"ROOT_USER": "tester", "ROOT_PASSWORD": "only-for-tests", "UPDATE": "off", "BROWSER": "off"}
    for name, value in (_KEYS | {f"MINIO_{name}": value for name, value in own.items()}).items():
        monkeypatch.setenv(name, value)

    def make_bucket():
        with contextlib.suppress(BotoCoreError, ClientError):
            return boto3.client("s3", endpoint_url=f"http://{address}").create_bucket(Bucket="evalop")

    with subprocess.Popen(["minio", "server", "--quiet", f"--address={address}", tmp_path / "data"]) as server:
        try:
            eventually(make_bucket)
            yield f"http://{address}"
        finally:
            server.kill()


async def test_a_run_is_stored_read_and_deleted_in_a_bucket_with_object_lock(store_at, s3_endpoint):
    client = boto3.client("s3", endpoint_url=s3_endpoint)
    client.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    rule = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}}
    client.put_object_lock_configuration(Bucket="locked", ObjectLockConfiguration=rule)
    summary = await (simulation := simulation_of({"a": "sui"})).finish()
    (store, left), sent = store_at("s3://locked"), []
    store._client.meta.events.register("before-send.s3.PutObject", lambda request, **_: sent.append(request.headers))
    async with store.serving():
        for key, content in simulation.backing.objects.items():
            await store.put(key, content)
        await store.put("large", bytes(2**21))
        assert (left, "Content-MD5" in sent[0]) == (["PUT"], True)
        run = RunStore(store, simulation.run)
        assert (await RunResults.open(run)).summary() == summary
        await run.delete()
        assert await run.keys() == []
