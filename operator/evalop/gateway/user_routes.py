"""The routes by which people read and prune their namespace's runs and datasets."""

import asyncio
import re

from aiohttp import web

from evalop.access.protocol import ABSENT, MAX_KEYS_AT_ONCE, RUNNER_ACCOUNT, SIZES_HEADER, VIEWER_ACCOUNT
from evalop.api.source import DATASET_NAME
from evalop.gateway.callers import Callers
from evalop.records.ids import RunId
from evalop.store.base import Store
from evalop.store.datasets import Datasets
from evalop.store.runs import RunStore

NAMESPACE_ROUTE = "/v1/namespaces/{namespace:[-a-z0-9]+}"
RUN_ROUTE = NAMESPACE_ROUTE + "/runs/{name:[a-z0-9][-a-z0-9.]*}/{uid:[-0-9a-f]+}"
_PLAIN_KEY = re.compile(r"([A-Za-z0-9~][-A-Za-z0-9_.~]*(/|\Z))*")
_READS_AT_ONCE = 8
_ENOUGH_BYTES = 16 * 2**20


def _checked(key: object, namespace: str) -> str:
    """Archives are too large to pass through here, so only records and folders do."""
    if not (isinstance(key, str) and _PLAIN_KEY.fullmatch(key) and key.endswith((".json", "/"))):
        raise web.HTTPBadRequest(text=f"{key!r} is not a key.")
    if not key.startswith((f"runs/{namespace}/", f"datasets/{namespace}/")):
        raise web.HTTPForbidden(text=f"{key} is not of the namespace {namespace}.")
    return key


class UserRoutes:
    def __init__(self, store: Store, callers: Callers) -> None:
        self._store = store
        self._callers = callers
        # Few at a time: a reply is held in memory, and running trials need the gateway to stay up.
        self._reading = asyncio.Semaphore(2)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(f"{NAMESPACE_ROUTE}/store", self._address),
            web.get(f"{NAMESPACE_ROUTE}/{{listing:keys|folders}}", self._list),
            web.post(f"{NAMESPACE_ROUTE}/reads", self._read),
            web.delete(RUN_ROUTE, self._delete_run),
            web.delete(
                f"{NAMESPACE_ROUTE}/datasets/{{name:{DATASET_NAME}}}/{{digest:[0-9a-f]+}}", self._delete_dataset
            ),
        ]

    async def _namespace(self, request: web.Request, account: str) -> str:
        namespace = request.match_info["namespace"]
        await self._callers.require_account(request, namespace, account)
        return namespace

    async def _address(self, request: web.Request) -> web.Response:
        await self._namespace(request, VIEWER_ACCOUNT)
        return web.Response(text=self._store.url)

    async def _list(self, request: web.Request) -> web.Response:
        prefix = _checked(request.query.get("prefix"), await self._namespace(request, VIEWER_ACCOUNT))
        listing = self._store.keys if request.match_info["listing"] == "keys" else self._store.folders
        return web.json_response(await listing(prefix))

    async def _read(self, request: web.Request) -> web.Response:
        """The objects end to end, with their sizes in a header. Where they are large, only the first of them."""
        namespace = await self._namespace(request, VIEWER_ACCOUNT)
        keys = [_checked(key, namespace) for key in (await request.text()).split()]
        if len(keys) > MAX_KEYS_AT_ONCE:
            raise web.HTTPBadRequest(text=f"Ask for at most {MAX_KEYS_AT_ONCE} keys at once.")
        found: list[bytes | None] = []
        async with self._reading:
            while len(found) < len(keys) and sum(len(each or b"") for each in found) < _ENOUGH_BYTES:
                found += await asyncio.gather(*map(self._store.get, keys[len(found) : len(found) + _READS_AT_ONCE]))
        sizes = " ".join(ABSENT if each is None else str(len(each)) for each in found)
        return web.Response(body=b"".join(filter(None, found)), headers={SIZES_HEADER: sizes})

    async def _delete_run(self, request: web.Request) -> web.Response:
        """Whole runs only, so that nobody can take one verdict out of a result."""
        run = RunId(
            await self._namespace(request, RUNNER_ACCOUNT), request.match_info["name"], request.match_info["uid"]
        )
        await RunStore(self._store, run).delete()
        return web.Response(status=204)

    async def _delete_dataset(self, request: web.Request) -> web.Response:
        datasets = Datasets(self._store, await self._namespace(request, RUNNER_ACCOUNT))
        await datasets.delete(request.match_info["name"], request.match_info["digest"])
        return web.Response(status=204)
