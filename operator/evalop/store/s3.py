"""A store in an S3 bucket. Credentials and the region come from the usual AWS settings."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from evalop.store.base import StoreError

_CONNECTIONS = 16
AddressingStyle = Literal["auto", "path", "virtual"]
T = TypeVar("T")


class S3Store:
    def __init__(self, url: str, endpoint: str | None = None, addressing_style: AddressingStyle = "auto") -> None:
        self.url = url.rstrip("/") + "/"
        self._bucket, _, self._prefix = self.url.removeprefix("s3://").partition("/")
        self._threads = ThreadPoolExecutor(_CONNECTIONS, thread_name_prefix="s3")
        config = Config(
            # Several S3-compatible servers reject the checksums that boto3 sends by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            signature_version="s3v4",
            s3={"addressing_style": addressing_style},
            max_pool_connections=_CONNECTIONS,
            connect_timeout=5,
            read_timeout=15,
            retries={"mode": "standard", "total_max_attempts": 2},
        )
        self._client = boto3.client("s3", endpoint_url=endpoint, config=config)

    async def _call(self, request: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, request)
        except (BotoCoreError, ClientError) as error:
            raise StoreError(f"The store {self.url} cannot be used: {error}") from error

    async def get(self, key: str) -> bytes | None:
        def request() -> bytes | None:
            try:
                return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read()
            except self._client.exceptions.NoSuchKey:
                return None

        return await self._call(request)

    async def put(self, key: str, content: bytes) -> None:
        kind = "application/json" if key.endswith(".json") else "application/octet-stream"
        await self._call(
            lambda: self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=content, ContentType=kind)
        )

    async def delete(self, key: str) -> None:
        # One by one, since older servers reject the checksum that boto3 puts on a bulk delete.
        await self._call(lambda: self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key))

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
