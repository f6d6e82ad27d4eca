"""One try at a call to a model provider. The key leaves through here, and is taken out of all that comes back."""

import asyncio
import contextlib
import email.utils
import functools
import json
import math
import re
import socket
import ssl
import time
import urllib.parse
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

import aiohttp
from yarl import URL

from evalop.api.addresses import REFUSED, Guard, require_resolved
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.units import seconds
from evalop.errors import shorten
from evalop.models.adjustments import Adjustment, adjustment_for, as_malformed_call
from evalop.models.apis import ENDPOINT_APIS
from evalop.models.caching import REFUSAL, with_caching
from evalop.models.dialects import PARSER_ADVICE
from evalop.models.failures import Fault, ModelFailure, fault_of
from evalop.models.redaction import without_secrets
from evalop.models.wire import Json, estimate_tokens, expecting
from evalop.records.spending import Usage

MAX_REPLY_BYTES = 8 * 2**20
_MAX_STREAM_BYTES = 32 * 2**20
_ADVICE = {
    r"/v1/responses": "Set the ModelEndpoint's api to openai-responses.",
    r"--enable-auto-tool-choice|--jinja|does not support tools": PARSER_ADVICE,
}
_KEEP_ALIVE_SECONDS = 30
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
"""In the proxy's URL, which is the administrator's and shows in errors that tenants read."""


@dataclass(frozen=True)
class Completion:
    body: bytes
    usage: Usage
    """Estimated from the sizes where the provider gave none, so that a budget still holds."""
    seconds: float


@dataclass(frozen=True)
class Answer:
    url: str
    status: int
    body: bytes
    retry_after: float

    def failure(self) -> ModelFailure:
        text = self.body.decode(errors="replace")
        message = f"{self.url} answered {self.status}: {shorten(text.strip(), 600)}"
        message += "".join(f" {advice}" for words, advice in _ADVICE.items() if re.search(words, text[:4000]))
        is_overload = self.status == HTTPStatus.SERVICE_UNAVAILABLE
        fault = fault_of(self.status, text[:4000])
        return ModelFailure(message, fault, retry_after=self.retry_after, is_overload=is_overload)


@functools.lru_cache(maxsize=64)
def _trusting(bundle: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=bundle)
    except (ssl.SSLError, TypeError) as error:
        raise ModelFailure(f"The endpoint's caBundle is not PEM certificates: {error}", Fault.UNTRUSTED) from None


def retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if math.isfinite(wait := float(headers[name]) * unit):
                return max(0.0, wait)
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return max(0.0, email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body, limit = bytearray(), _MAX_STREAM_BYTES if response.content_type == "text/event-stream" else MAX_REPLY_BYTES
    try:
        async for piece in response.content.iter_any():
            body += piece
            if len(body) > limit:
                raise ModelFailure(f"The reply is over {limit >> 20} MiB.")
    except (aiohttp.ClientError, TimeoutError):
        # What came of a stream tells what the provider will charge.
        if response.content_type != "text/event-stream" or not body:
            raise
    return bytes(body)


def proxy_for(url: str) -> str | None:
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError as error:
        raise aiohttp.InvalidURL(url) from error
    proxy = None if urllib.request.proxy_bypass(parts.hostname or "") else urllib.request.getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _target_of(url: str) -> tuple[str, int]:
    try:
        return URL(url).host or "", URL(url).port or 0
    except ValueError as error:
        raise aiohttp.InvalidURL(url) from error


def _socket_that_keeps_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """A long call is silent, and load balancers drop a connection that stays so for a few minutes."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    # macOS calls TCP_KEEPIDLE TCP_KEEPALIVE.
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
        if hasattr(socket, name):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE_SECONDS)
    return made


def provider_connector(guard: Guard | None = None) -> aiohttp.TCPConnector:
    def make_socket(address: aiohttp.AddrInfoType) -> socket.socket:
        if guard:
            guard(str(address[4][0]), int(address[4][1]))
        return _socket_that_keeps_alive(address)

    # The providers' own limits apply, not a pool's.
    # aiohttp's own TLS context is made on import, before any private authority is known.
    return aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(), socket_factory=make_socket)


class Providers:
    def __init__(self, session: aiohttp.ClientSession, guard: Guard | None = None) -> None:
        """The session's connector guards what it dials. `guard` is for what a proxy dials."""
        self._guard = guard
        self._session = session
        # aiohttp's own trust_env would read the environment anew for each call, on two threads.
        self._proxy_for = functools.lru_cache(maxsize=1024)(proxy_for)
        self._adjustments: dict[tuple[str, str], list[Adjustment]] = {}
        self._with_caching: set[tuple[str, str]] = set()
        self._without_caching: set[tuple[str, str]] = set()

    async def ask(self, endpoint: ModelEndpointSpec, key: str | None, path: str, request: bytes | None) -> Answer:
        """Posts the request, or gets the path if there is none."""
        api = ENDPOINT_APIS[endpoint.api]
        _, mark, version = endpoint.url.partition("?")
        url = api.base_url(endpoint) + path + mark + version
        extra = {name.lower(): value for name, value in (endpoint.headers or {}).items()}
        # Azure's versioned addresses take a Bearer token to be Entra's, and its keys have no dot.
        access = {"api-key": key} if version and key and "." not in key else api.headers(key)
        try:
            if (proxy := self._proxy_for(url)) and self._guard:
                await asyncio.to_thread(require_resolved, self._guard, *_target_of(url))
            async with self._session.request(
                "GET" if request is None else "POST",
                url,
                data=request,
                headers={"content-type": "application/json", **access, **extra},
                timeout=aiohttp.ClientTimeout(total=seconds(endpoint.request_timeout), sock_connect=10),
                ssl=_trusting(endpoint.ca_bundle) if endpoint.ca_bundle else True,
                proxy=proxy,
                # The key is for this URL alone.
                allow_redirects=False,
            ) as response:
                content = without_secrets(
                    await _read(response), endpoint, key, is_reply=response.status == HTTPStatus.OK
                )
                return Answer(url, response.status, content, retry_after(response.headers))
        except aiohttp.ClientConnectorCertificateError as error:
            advice = "If it has a private authority, put that in the endpoint's caBundle, and start the run anew."
            raise ModelFailure(f"{url} is not trusted: {error.certificate_error}. {advice}", Fault.UNTRUSTED) from None
        except aiohttp.InvalidURL:
            raise ModelFailure(f"{url} is not a valid URL.", Fault.NOT_FOUND) from None
        except (aiohttp.ClientError, OSError) as error:
            if refusal := re.search(f"{REFUSED} [^,]*, which is [^,\\]]*", str(error)):
                raise ModelFailure(f"{url}: {refusal[0]}.", Fault.NOT_FOUND) from None
            said = _LOGIN.sub("", str(error) or "timed out").encode(errors="replace")
            cause = without_secrets(said, endpoint, key).decode()
            # A provider that was still working on it will charge for it.
            was_read = isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ConnectionTimeoutError)
            usage = Usage(input_tokens=estimate_tokens(request)) if was_read and request else None
            raise ModelFailure(
                f"{url} did not answer: {cause}", Fault.OUTAGE, usage=usage, is_overload=was_read
            ) from None

    async def _send(self, endpoint: ModelEndpointSpec, key: str | None, request: Json) -> tuple[bytes, Answer]:
        """Caching is given up for a model that has never taken it, once the same request is answered without it."""
        model, path = (endpoint.url, str(request.get("model"))), ENDPOINT_APIS[endpoint.api].path
        with expecting("The request does not have the form of this API."):
            cached = request if model in self._without_caching else with_caching(request, endpoint)
        answer = await self.ask(endpoint, key, path, sent := json.dumps(cached).encode())
        is_invalid = answer.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
        if cached is not request and answer.status == HTTPStatus.OK:
            self._with_caching.add(model)
        elif cached is not request and is_invalid and model not in self._with_caching and REFUSAL.search(answer.body):
            answer = await self.ask(endpoint, key, path, sent := json.dumps(request).encode())
            if answer.status == HTTPStatus.OK:
                self._without_caching.add(model)
        return sent, answer

    async def _answer(self, endpoint: ModelEndpointSpec, key: str | None, request: Json) -> tuple[bytes, Answer]:
        """With what was sent. The adjustments that a model has asked for are kept for its later calls."""
        model = endpoint.url, str(request.get("model"))
        request = functools.reduce(lambda each, adjust: adjust(each), self._adjustments.get(model, []), request)
        sent, answer = await self._send(endpoint, key, request)
        if answer.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.INTERNAL_SERVER_ERROR):
            return sent, answer
        error = answer.body.decode(errors="replace")
        if adjust := adjustment_for(error[:4000], request):
            self._adjustments[model] = list(dict.fromkeys([*self._adjustments.get(model, []), adjust]))
            return await self._answer(endpoint, key, request)
        if endpoint.api == "openai-chat" and (reply := as_malformed_call(error, request)):
            return sent, Answer(answer.url, HTTPStatus.OK, json.dumps(reply).encode(), 0)
        return sent, answer

    async def complete(self, endpoint: ModelEndpointSpec, key: str | None, request: Json) -> Completion:
        api, now = ENDPOINT_APIS[endpoint.api], asyncio.get_running_loop().time
        started = now()
        sent, answer = await self._answer(endpoint, key, request)
        if answer.status != HTTPStatus.OK:
            raise answer.failure()
        if not answer.body.strip():
            raise ModelFailure(f"{answer.url} answered 200 with nothing.", Fault.OUTAGE)
        start = without_secrets(answer.body[:400], endpoint, key)[:300].decode(errors="replace")
        with expecting(f"{answer.url} does not speak {endpoint.api}: {start}"):
            body = api.assemble(answer.body)
        # Again, since a stream may have split the key between two events.
        content, usage = without_secrets(json.dumps(body).encode(), endpoint, key, is_reply=True), api.usage_in(body)
        try:
            if body.get("error"):
                raise Answer(
                    answer.url, answer.status, without_secrets(json.dumps(body["error"]).encode(), endpoint, key), 0
                ).failure()
            api.read_reply(content)
        except ModelFailure as failure:
            failure.usage = usage
            raise
        if api.counts_tokens and not (usage and usage.tokens):
            usage = Usage(input_tokens=estimate_tokens(sent), output_tokens=estimate_tokens(content))
        return Completion(content, usage or Usage(), now() - started)
