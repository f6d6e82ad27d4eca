"""Serves the page on loopback, and keeps it up to date while the run goes on."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from evalop.errors import InputError, Refused, StoreError, Unreachable
from evalop.records.index import TABLE_ROWS
from evalop.results.attempts import read_attempts
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow
from evalop.viewer.content import Json, details_of, overview_of, severity
from evalop.viewer.page import page

_FRESH_SECONDS = 1.5
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
_READING_ERRORS = (Refused, Unreachable, InputError, StoreError)
_MEASURES = ("steps", "tokens", "seconds")


def _matches(trial: TrialRow, query: Mapping[str, str]) -> bool:
    """As `matches` in sources.js, which does this for a report."""
    fields = {"agent": trial.agent, "outcome": trial.outcome or trial.state}
    if any(query.get(name) not in (None, "", value) for name, value in fields.items()):
        return False
    if query.get("label") and trial.labels.get(query["label"]) != query.get("value"):
        return False
    words = query.get("search", "").lower().split()
    texts = (trial.case, trial.agent, trial.reason, trial.explanation, trial.ending, *trial.labels.values())
    text = " ".join(filter(None, texts)).lower() if words else ""
    return all(word in text for word in words)


def _measure(trial: TrialRow, name: str) -> float:
    return (trial.steps, trial.input_tokens + trial.output_tokens, trial.working_seconds)[_MEASURES.index(name)]


class _Viewer:
    def __init__(self, run: RunResults, has_stopped: Callable[[], bool]) -> None:
        self._run, self._has_stopped = run, has_stopped
        self._trials: dict[str, TrialRow] = {}
        self._sorted: list[TrialRow] = []
        self._overview = overview_of(run) | {"revision": 0, "hasStopped": False}
        self._due_at = 0.0
        self._refreshing = asyncio.Lock()
        self._trials_at_hand: dict[str, TrialRow] = {}
        self.reading: asyncio.Task[None] | None = None

    async def _read_ahead(self) -> None:
        """Once the first page is on its way. A failure shows when a request meets it again."""
        await asyncio.sleep(_FRESH_SECONDS)
        with contextlib.suppress(*_READING_ERRORS):
            await self._refresh()

    async def _refresh(self) -> None:
        """A large run takes longer to read, and is read less often. Only the first reading is waited for by all."""
        if self._due_at and self._refreshing.locked():
            return
        async with self._refreshing:
            if self._run.is_whole or (started := time.monotonic()) < self._due_at:
                return
            has_stopped = await asyncio.to_thread(self._has_stopped)
            changed = await self._run.refresh()
            if changed or self._run.final or has_stopped != self._overview["hasStopped"]:
                self._trials |= {str(each): self._run.trial(each) for each in changed}
                self._sorted = sorted((each for each in self._trials.values() if each.state != "pending"), key=severity)
                standing = {"revision": self._overview["revision"] + 1, "hasStopped": has_stopped}
                self._overview = overview_of(self._run) | standing
            self._due_at = time.monotonic() + max(_FRESH_SECONDS, 3 * (time.monotonic() - started))

    async def page(self, _: web.Request) -> web.Response:
        return web.Response(text=page(self._run.snapshot.run.name), content_type="text/html")

    async def overview(self, _: web.Request) -> web.Response:
        # An ended run's is in its summary, and need not wait for its trials.
        if not self._overview["hasEnded"]:
            await self._refresh()
        return web.json_response(self._overview)

    async def trials(self, request: web.Request) -> web.Response:
        query = dict(request.query)
        if not (self._trials or any(query.values())) and (first := await self._run.gravest()):
            self._trials_at_hand = {each.id: each for each in first}
            self.reading = self.reading or asyncio.create_task(self._read_ahead())
            return web.json_response({"count": self._run.total, "rows": [each.as_data() for each in first]})
        await self._refresh()
        found = [each for each in self._sorted if _matches(each, query)]
        if (order := query.get("sort")) in _MEASURES:
            found.sort(key=lambda each: -_measure(each, str(order)))
        elif order == "case":
            found.sort(key=lambda each: each.id)
        start = int(written) if (written := query.get("start", "")).isdecimal() else 0
        rows: list[Json] = [each.as_data() for each in found[start : start + TABLE_ROWS]]
        return web.json_response({"count": len(found), "rows": rows})

    async def trial(self, request: web.Request) -> web.Response:
        if (wanted := request.query.get("id", "")) not in self._trials_at_hand:
            await self._refresh()
        if (trial := self._trials_at_hand.get(wanted) or self._trials.get(wanted)) is None:
            raise web.HTTPNotFound(text="This run has begun no such trial.")
        return web.json_response(details_of(trial, await read_attempts(self._run, trial.key)))


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Another site's name may be made to resolve to loopback.
    if request.url.host not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden(text="Use the address that evalop view printed.")
    try:
        response = await handler(request)
    except _READING_ERRORS as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None
    response.headers.update(_HEADERS)
    return response


@contextlib.asynccontextmanager
async def serving(run: RunResults, port: int, has_stopped: Callable[[], bool]) -> AsyncIterator[str]:
    """Yields the address. It holds a secret, since the machine's other users can reach loopback too."""
    viewer, base, app = (
        _Viewer(run, has_stopped),
        f"/{secrets.token_urlsafe(12)}/",
        web.Application(middlewares=[_guard]),
    )
    routes = {"": viewer.page, "overview": viewer.overview, "trials": viewer.trials, "trial": viewer.trial}
    app.add_routes(web.get(base + path, handler) for path, handler in routes.items())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise InputError(f"--port: {port} cannot be used ({error.strerror}). Choose another.") from error
        yield f"http://127.0.0.1:{runner.addresses[0][1]}{base}"
    finally:
        if viewer.reading:
            viewer.reading.cancel()
        await runner.cleanup()
