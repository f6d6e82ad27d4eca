"""Calls a model provider, and tries again through whatever is likely to pass."""

import asyncio
import contextlib
import functools
import json
import random
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import aiohttp

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.units import seconds
from evalop.errors import shorten
from evalop.models import openai_chat

MAX_REPLY_BYTES = 8 * 2**20
_PASSING_STATUSES = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS}
_LONGEST_PAUSE_SECONDS = 30
# A shorter key is a placeholder such as "none", and replacing it would damage what the model said.
_SHORTEST_SECRET_KEY = 8


class ProviderError(Exception):
    def __init__(self, message: str, *, may_pass: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.may_pass = may_pass
        self.retry_after = retry_after


@dataclass(frozen=True)
class Completion:
    body: bytes
    seconds: float


@functools.lru_cache(maxsize=64)
def _trusting(bundle: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=bundle)
    except (ssl.SSLError, TypeError) as error:
        raise ProviderError(f"The endpoint's caBundle is not PEM certificates: {error}") from None


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    return 0


def _redact(content: bytes, key: str | None) -> bytes:
    if key and len(key) >= _SHORTEST_SECRET_KEY:
        escaped = json.dumps(key)[1:-1]
        for spelling in {key, escaped, escaped.replace("/", "\\/")}:
            content = content.replace(spelling.encode(), b"[redacted]")
    return content


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        if len(body) > MAX_REPLY_BYTES:
            raise ProviderError(f"The reply is over {MAX_REPLY_BYTES >> 20} MiB.")
    return bytes(body)


class Providers:
    def __init__(self, session: aiohttp.ClientSession, patience_seconds: float) -> None:
        self._session = session
        self._patience_seconds = patience_seconds

    async def complete(
        self,
        endpoint: ModelEndpointSpec,
        key: str | None,
        request: Mapping[str, Any],
        on_retry: Callable[[ProviderError], None] = lambda _: None,
    ) -> Completion:
        now = asyncio.get_running_loop().time
        give_up_at, pause = now() + self._patience_seconds, 0.5
        while True:
            try:
                return await self._try(endpoint, key, request)
            except ProviderError as error:
                left = give_up_at - now()
                if not error.may_pass or left <= 0:
                    raise
                on_retry(error)
                # A longer Retry-After is waited out as far as patience goes. Failing at once would burn every attempt.
                await asyncio.sleep(min(left, max(error.retry_after, pause * random.uniform(0.5, 1))))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def _try(self, endpoint: ModelEndpointSpec, key: str | None, request: Mapping[str, Any]) -> Completion:
        url, started = endpoint.url.rstrip("/") + openai_chat.PATH, time.monotonic()
        try:
            async with self._session.post(
                url,
                json=request,
                headers=openai_chat.authorization(key) if key else {},
                timeout=aiohttp.ClientTimeout(total=seconds(endpoint.request_timeout), sock_connect=10),
                ssl=_trusting(endpoint.ca_bundle) if endpoint.ca_bundle else True,
                # The key is for this URL alone.
                allow_redirects=False,
            ) as response:
                body = _redact(await _read(response), key)
        except aiohttp.ClientConnectorCertificateError as error:
            advice = "If it has a private authority, put that in the endpoint's caBundle."
            raise ProviderError(f"{url} is not trusted: {error.certificate_error}. {advice}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = _redact((str(error) or "timed out").encode(errors="replace"), key).decode()
            raise ProviderError(f"{url} did not answer: {cause}", may_pass=True) from None
        if response.status != HTTPStatus.OK:
            raise ProviderError(
                f"{url} answered {response.status}: {shorten(body.decode(errors='replace'), 600)}",
                may_pass=response.status in _PASSING_STATUSES or response.status >= HTTPStatus.INTERNAL_SERVER_ERROR,
                retry_after=_retry_after(response.headers),
            )
        try:
            openai_chat.read_reply(body)
        except openai_chat.UnreadableReply as error:
            # Routers report a passing fault upstream as a 200 with an error in it.
            raise ProviderError(f"{url}: {error}", may_pass=b'"error"' in body) from None
        return Completion(body, time.monotonic() - started)
