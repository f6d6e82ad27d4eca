"""The routes by which people add to the store: an imported run's records, and reviews."""

import asyncio
import re
import time

from aiohttp import web
from pydantic import ValidationError

from evalop.access.protocol import REVIEWER_ACCOUNT, RUNNER_ACCOUNT
from evalop.errors import field_problems
from evalop.gateway.callers import Callers
from evalop.gateway.user_routes import RUN_ROUTE
from evalop.records.attempt import AttemptRecord
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.index import IndexPage
from evalop.records.review import Review
from evalop.records.run import IMPORTED_BENCHMARK, Snapshot
from evalop.store import layout
from evalop.store.base import R, Store
from evalop.store.runs import RunStore

_PART = r"[A-Za-z0-9~][-A-Za-z0-9_.~]*"
_IMPORTED_KEY = re.compile(
    rf"(run|plan|summary|excerpt|(cases|traces|attempts|verdicts|index|reviews)(/{_PART})+)\.json"
)
_WRITES_AT_ONCE = 8


def _parsed(content: bytes, kind: type[R]) -> R:
    try:
        return kind.from_bytes(content)
    except ValidationError as error:
        raise web.HTTPBadRequest(text=field_problems(error)[0]) from None


def _suits_an_import(run: RunId, key: str, content: bytes) -> bool:
    """Nothing in it may point at another run, an endpoint or a dataset, since the operator would follow that."""
    if key == layout.SNAPSHOT:
        snapshot = _parsed(content, Snapshot)
        names_more = snapshot.origin or snapshot.dataset or snapshot.baselines or snapshot.endpoint_namespaces
        has_models = snapshot.endpoints or snapshot.origin_endpoints
        return (
            snapshot.run == run
            and snapshot.spec.benchmark.name == IMPORTED_BENCHMARK
            and not (names_more or has_models)
        )
    if key.startswith(layout.ATTEMPTS):
        record = _parsed(content, AttemptRecord)
        return record.trace_run is None and key == layout.closing_record(record.attempt) and ".." not in key.split("/")
    if key.startswith(layout.INDEX):
        return not any(each.record.trace_run for each in _parsed(content, IndexPage).attempts)
    if key.startswith(layout.REVIEWS):
        review = _parsed(content, Review)
        return review.queue == "imported" and key == layout.review(review.id) and review.id.startswith("0" * 16)
    return True


class AdditionRoutes:
    def __init__(self, store: Store, callers: Callers) -> None:
        self._store = store
        self._callers = callers
        self._writing = asyncio.Semaphore(1)

    def routes(self) -> list[web.RouteDef]:
        return [web.post(f"{RUN_ROUTE}/imports", self._import), web.post(f"{RUN_ROUTE}/reviews", self._review)]

    async def _run(self, request: web.Request, account: str) -> RunId:
        run = RunId(*(request.match_info[each] for each in ("namespace", "name", "uid")))
        await self._callers.require_account(request, run.namespace, account)
        return run

    async def _import(self, request: web.Request) -> web.Response:
        """Each line has a key, a space, and a record."""
        if not (run := await self._run(request, RUNNER_ACCOUNT)).is_imported:
            raise web.HTTPForbidden(text="Only an imported run can be added to.")
        # One at a time: an upload is held in memory, and running trials need the gateway to stay up.
        async with self._writing:
            lines = [line.partition(b" ") for line in (await request.read()).split(b"\n")]
            records = [(key.decode(errors="replace"), content) for key, _, content in lines]
            for key, content in records:
                if not (_IMPORTED_KEY.fullmatch(key) and _suits_an_import(run, key, content)):
                    raise web.HTTPBadRequest(text=f"{key[:200]!r} is not a record of an imported run.")
            for start in range(0, len(records), _WRITES_AT_ONCE):
                some = records[start : start + _WRITES_AT_ONCE]
                await asyncio.gather(*(self._store.put(layout.run_prefix(run) + key, content) for key, content in some))
        return web.Response(status=204)

    async def _review(self, request: web.Request) -> web.Response:
        """One that is stored is never replaced."""
        store = RunStore(self._store, await self._run(request, REVIEWER_ACCOUNT))
        given = _parsed(await request.read(), Review)
        review = given.model_copy(update={"at": timestamp(time.time())})
        if not await store.exists(layout.SNAPSHOT):
            raise web.HTTPNotFound(text=f"There is no stored run {store.run.reference}.")
        if not await store.exists(layout.review(given.id)):
            await store.write(layout.review(given.id), review)
        return web.Response(status=204)
