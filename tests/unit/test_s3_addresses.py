import contextlib

import pytest

from evalop.store.s3 import S3Store


class Stopped(Exception):
    pass


@pytest.mark.parametrize(
    ("bucket", "endpoint", "style"),
    [
        ("runs", None, "auto"),
        ("runs.lab", None, "auto"),
        ("runs", None, "path"),
        ("runs", "https://s3.lab.example", "auto"),
        ("runs", "https://s3.lab.example", "virtual"),
    ],
)
async def test_signed_requests_go_where_boto3s_own_do(bucket, endpoint, style, monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "DEFAULT_REGION": "eu-south-1"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    store, urls = S3Store(f"s3://{bucket}", endpoint, style), []

    def stop(request, **_):
        urls.append(request.url)
        raise Stopped

    store._client.meta.events.register("before-send", stop)
    with contextlib.suppress(Stopped):
        await store.get("run.json")
    assert urls == [f"{store.bucket_url()}run.json"]
