"""Gets and puts objects with botocore's signature over aiohttp, which takes a fraction of the CPU of boto3's call."""

import asyncio
import base64
import hashlib
import time
import urllib.parse
from http import HTTPStatus

import aiohttp
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials, RefreshableCredentials
from botocore.utils import get_environ_proxies
from yarl import URL

_MAX_PUT_BYTES = 2**20
"""Hashing more would hold up the event loop."""
_PUT_SECONDS = 20
"""aiohttp times reads only once a body has been sent."""
_REST_SECONDS = 60


def content_md5(content: bytes) -> str:
    """A bucket with Object Lock takes no object without a checksum, and this is the one that every server knows."""
    return base64.b64encode(hashlib.md5(content, usedforsecurity=False).digest()).decode()


class Declined(Exception):
    """The request is left to boto3, which knows about redirects, retries and the wording of errors."""


class SignedRequests:
    def __init__(self, http: aiohttp.ClientSession, bucket_url: str, region: str, credentials: Credentials) -> None:
        self._http = http
        self._bucket_url = bucket_url
        self._region = region
        self._credentials = credentials
        self._proxy = get_environ_proxies(bucket_url).get(URL(bucket_url).scheme)
        self._resting_until = 0.0

    async def get(self, key: str) -> bytes | None:
        return await self._send("GET", key, b"", {})

    async def put(self, key: str, content: bytes, kind: str) -> None:
        if len(content) > _MAX_PUT_BYTES:
            raise Declined
        await self._send("PUT", key, content, {"Content-Type": kind, "Content-MD5": content_md5(content)})

    async def _send(self, method: str, key: str, content: bytes, headers: dict[str, str]) -> bytes | None:
        # Renewing credentials blocks, so it happens on boto3's thread.
        is_stale = isinstance(self._credentials, RefreshableCredentials) and self._credentials.refresh_needed()
        if is_stale or time.monotonic() < self._resting_until:
            raise Declined
        url = self._bucket_url + urllib.parse.quote(key, safe="/~")
        request = AWSRequest(method, url, headers, content)
        S3SigV4Auth(self._credentials.get_frozen_credentials(), "s3", self._region).add_auth(request)
        try:
            async with (
                asyncio.timeout(_PUT_SECONDS if content else None),
                self._http.request(
                    method,
                    URL(url, encoded=True),
                    data=content or None,
                    headers=dict(request.headers.items()),
                    proxy=self._proxy,
                    allow_redirects=False,
                ) as response,
            ):
                body = await response.read()
            if response.status == HTTPStatus.OK:
                return body
            if (method, response.status) == ("GET", HTTPStatus.NOT_FOUND) and b"<Code>NoSuchKey</Code>" in body:
                return None
        except (aiohttp.ClientError, TimeoutError):
            pass
        # So that a store which is down, or which only boto3 can talk to, is not asked everything twice.
        self._resting_until = time.monotonic() + _REST_SECONDS
        raise Declined
