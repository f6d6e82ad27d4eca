"""A store in an S3 bucket. Credentials and the region come from the usual AWS settings."""

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, Self, TypeVar

import aiohttp
import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from evalop.errors import StoreError
from evalop.store.signed import Declined, SignedRequests, content_md5

_CONNECTIONS = 16
_CONNECT_SECONDS = 5
_READ_SECONDS = 15
_VIRTUAL = Config(signature_version="s3v4", s3={"addressing_style": "virtual"})
AddressingStyle = Literal["auto", "path", "virtual"]
T = TypeVar("T")


class S3Store:
    def __init__(self, url: str, endpoint: str | None = None, addressing_style: AddressingStyle = "auto") -> None:
        self.url = url.rstrip("/") + "/"
        self._bucket, _, self._prefix = self.url.removeprefix("s3://").partition("/")
        self._endpoint, self._addressing_style = endpoint, addressing_style
        self._threads = ThreadPoolExecutor(_CONNECTIONS, thread_name_prefix="s3")
        config = Config(
            # Several S3-compatible servers reject the checksums that boto3 sends by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            signature_version="s3v4",
            s3={"addressing_style": addressing_style},
            max_pool_connections=_CONNECTIONS,
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=_READ_SECONDS,
            retries={"mode": "standard", "total_max_attempts": 2},
        )
        self._session = boto3.Session()
        self._client = self._session.client("s3", endpoint_url=endpoint, config=config)
        self._signed: SignedRequests | None = None
        self._puts: set[asyncio.Future[None]] = set()

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[Self]:
        """Makes gets and puts cheaper, for a program that makes very many."""
        connector = aiohttp.TCPConnector(
            limit=_CONNECTIONS, ssl=ssl.create_default_context(cafile=os.environ.get("AWS_CA_BUNDLE") or None)
        )
        async with aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=_READ_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=["Accept-Encoding"],
            auto_decompress=False,
        ) as http:
            # Credentials that cannot be had now are reported by each request, and do not stop the program.
            with contextlib.suppress(StoreError):
                self._signed = await self._call(lambda: self._signed_requests(http))
            try:
                yield self
            finally:
                self._signed = None

    def _signed_requests(self, http: aiohttp.ClientSession) -> SignedRequests | None:
        if (credentials := self._session.get_credentials()) is None:
            return None
        return SignedRequests(http, self.bucket_url(), self._client.meta.region_name, credentials)

    def bucket_url(self) -> str:
        """As boto3 finds it from the endpoint, the region and the addressing style."""
        client = self._client
        # On AWS, auto means virtual, except that it presigns for the global host and not the region's.
        if self._addressing_style == "auto" and client.meta.endpoint_url.endswith(".amazonaws.com"):
            client = self._session.client("s3", endpoint_url=self._endpoint, config=_VIRTUAL)
        return client.generate_presigned_url("get_object", {"Bucket": self._bucket, "Key": "-"}).partition("?")[0][:-1]

    async def _call(self, request: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, request)
        except (BotoCoreError, ClientError) as error:
            raise StoreError(f"The store {self.url} cannot be used: {error}") from error

    async def get(self, key: str) -> bytes | None:
        if self._signed:
            with contextlib.suppress(Declined):
                return await self._signed.get(self._prefix + key)

        def request() -> bytes | None:
            try:
                return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read()
            except self._client.exceptions.NoSuchKey:
                return None

        return await self._call(request)

    async def put(self, key: str, content: bytes) -> None:
        kind = "application/json" if key.endswith(".json") else "application/octet-stream"
        if self._signed:
            with contextlib.suppress(Declined):
                self._puts.add(put := asyncio.ensure_future(self._signed.put(self._prefix + key, content, kind)))
                put.add_done_callback(self._puts.discard)
                await asyncio.shield(put)
                return
        await self._call(
            lambda: self._client.put_object(
                Bucket=self._bucket,
                Key=self._prefix + key,
                Body=content,
                ContentType=kind,
                ContentMD5=content_md5(content),
            )
        )

    async def delete(self, key: str) -> None:
        """One by one, since older servers reject the checksum that boto3 puts on a bulk delete."""

        def request() -> None:
            # Google Cloud Storage answers NoSuchKey for an object that is gone already.
            with contextlib.suppress(self._client.exceptions.NoSuchKey):
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

        await self._call(request)

    async def close(self) -> None:
        """Waits for the requests that have begun, which cancelling their callers does not stop."""
        await asyncio.gather(*self._puts, return_exceptions=True)
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)

    async def keys(self, prefix: str) -> list[str]:
        def request() -> list[str]:
            paginator = self._client.get_paginator("list_objects_v2")
            pages = paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix)
            return sorted(item["Key"].removeprefix(self._prefix) for page in pages for item in page.get("Contents", []))

        return await self._call(request)

    async def folders(self, prefix: str) -> list[str]:
        def request() -> list[str]:
            paginator = self._client.get_paginator("list_objects_v2")
            pages = paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix, Delimiter="/")
            return sorted(item["Prefix"].split("/")[-2] for page in pages for item in page.get("CommonPrefixes", []))

        return await self._call(request)

    async def ensure_bucket(self) -> None:
        def request() -> None:
            if self._bucket not in [bucket["Name"] for bucket in self._client.list_buckets()["Buckets"]]:
                self._client.create_bucket(Bucket=self._bucket)

        await self._call(request)
