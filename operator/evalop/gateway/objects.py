"""The routes to the store."""

import asyncio
import re

from aiohttp import web

from evalop.access.protocol import MAX_DATASET_BYTES, RUNNER_ACCOUNT
from evalop.api.source import DATASET_NAME
from evalop.gateway.callers import Callers
from evalop.gateway.snapshots import Snapshots
from evalop.gateway.user_routes import NAMESPACE_ROUTE
from evalop.gateway.write_once import WriteOnce
from evalop.records.ids import RunId
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.datasets import Datasets

_JOBS = ("prepare", "case", "judge")
_EARLIER_RUN = r"([a-z0-9][-a-z0-9.]*)@([-0-9a-f]+)"
_TRANSFER_SECONDS = 300


class ObjectRoutes:
    def __init__(self, store: Store, callers: Callers, snapshots: Snapshots) -> None:
        self._store = store
        self._callers = callers
        self._snapshots = snapshots
        self._write_once = WriteOnce(store)
        # Archives pass through memory, so only one at a time.
        self._archive_slot = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/objects/{key:.+}", self._get),
            web.put("/v1/objects/{key:.+}", self._put),
            web.get("/v1/dataset", self._get_dataset),
            web.put(f"{NAMESPACE_ROUTE}/datasets/{{name:{DATASET_NAME}}}", self._push_dataset),
        ]

    async def _get(self, request: web.Request) -> web.Response:
        grant, key = await self._callers.grant(request, *_JOBS), request.match_info["key"]
        run, is_allowed = grant.run, grant.may_read(key)
        if earlier := re.fullmatch(_EARLIER_RUN, request.query.get("run", "")):
            run = RunId(grant.run.namespace, earlier[1], earlier[2])
            is_allowed = grant.may_read_earlier(key) and (await self._snapshots.of(grant.run)).origin is not None
        if not is_allowed or ("run" in request.query and not earlier):
            raise web.HTTPForbidden(text=f"This token may not read {key!r}.")
        content = await self._store.get(layout.run_prefix(run) + key)
        if content is None:
            raise web.HTTPNotFound(text=f"The store has no {key}.")
        return web.Response(body=content, content_type="application/json")

    async def _put(self, request: web.Request) -> web.Response:
        grant, key = await self._callers.grant(request, *_JOBS), request.match_info["key"]
        if not grant.may_write(key):
            raise web.HTTPForbidden(text=f"This token may not write {key!r}.")
        full_key, content = layout.run_prefix(grant.run) + key, await request.read()
        if not await self._write_once.put(full_key, content, is_trace=key.startswith(layout.TRACES)):
            raise web.HTTPConflict(text=f"{key} is already stored, and cannot be replaced.")
        self._callers.note_write(request, grant, key)
        return web.Response(status=204)

    async def _get_dataset(self, request: web.Request) -> web.StreamResponse:
        run = (await self._callers.grant(request, "prepare")).run
        version = (await self._snapshots.of(run)).dataset
        async with self._archive_slot:
            archive = (
                await self._store.get(Datasets(self._store, run.namespace).archive_key(version)) if version else None
            )
            if archive is None:
                raise web.HTTPNotFound(text=f"The store has no dataset {version}.")
            response = web.Response(body=archive)
            async with asyncio.timeout(_TRANSFER_SECONDS):
                await response.prepare(request)
                await response.write_eof()
            return response

    async def _push_dataset(self, request: web.Request) -> web.Response:
        namespace = request.match_info["namespace"]
        await self._callers.require_account(request, namespace, RUNNER_ACCOUNT)
        if (request.content_length or 0) > MAX_DATASET_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_DATASET_BYTES, request.content_length or 0)
        async with self._archive_slot, asyncio.timeout(_TRANSFER_SECONDS):
            archive = await request.clone(client_max_size=MAX_DATASET_BYTES).read()
            version = await Datasets(self._store, namespace).push(request.match_info["name"], archive)
        return web.Response(body=version.as_bytes(), content_type="application/json")
