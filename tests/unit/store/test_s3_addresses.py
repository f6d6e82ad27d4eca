import contextlib

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from evalop.errors import StoreError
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


async def test_what_only_some_servers_need_or_say(monkeypatch):
    """Amazon's Object Lock needs the checksum, and Google's store answers 404 to a second deletion."""
    for name, value in {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "DEFAULT_REGION": "auto"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    checksums = []

    async def answer(request):
        checksums.append(request.headers.get("Content-MD5"))
        if request.headers.get("Expect"):
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        await request.read()
        code = "NoSuchKey" if request.path.endswith("gone") else "AccessDenied"
        refusal = web.Response(status=404 if code == "NoSuchKey" else 403, text=f"<Error><Code>{code}</Code></Error>")
        return refusal if request.method == "DELETE" else web.Response()

    async with RawTestServer(answer) as server:
        store = S3Store("s3://runs", str(server.make_url("")))
        await store.put("a", b"{}")
        async with store.serving():
            await store.put("a", b"{}")
        assert checksums == ["mZFLkyvTelC5g8XnyQrpOw=="] * 2
        await store.delete("gone")
        with pytest.raises(StoreError, match="AccessDenied"):
            await store.delete("kept")
