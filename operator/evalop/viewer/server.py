"""Serves the page on loopback."""

import contextlib
import secrets
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.typedefs import Handler

from evalop.errors import EvalopError, InputError, NotFound
from evalop.viewer.live import LiveRun
from evalop.viewer.page import page

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
_REVIEW_FIELDS = ("outcome", "step", "note", "queue")


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Against DNS rebinding: another site's name may be made to resolve to loopback.
    if request.url.host not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden(text="Use the address that evalop view printed.")
    # Against CSRF: any site can post a form here, but none can forge the Origin header.
    if request.method == "POST" and request.headers.get("Origin") != f"http://{request.host}":
        raise web.HTTPForbidden(text="Only the page itself may store a review.")
    try:
        response = await handler(request)
    except EvalopError as error:
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, InputError) else 503
        response = web.Response(status=status, text=str(error))
    response.headers.update(_HEADERS)
    return response


def _routes(run: LiveRun, base: str) -> list[web.RouteDef]:
    async def whole(_: web.Request) -> web.Response:
        return web.Response(text=page(run.name), content_type="text/html")

    async def overview(_: web.Request) -> web.Response:
        return web.json_response(await run.overview())

    async def trials(request: web.Request) -> web.Response:
        return web.json_response(await run.trials(request.query))

    async def trial(request: web.Request) -> web.Response:
        return web.json_response(
            await run.trial(request.query.get("id", ""), is_blind=bool(request.query.get("blind")))
        )

    async def queues(_: web.Request) -> web.Response:
        return web.json_response(await run.queues())

    async def review(request: web.Request) -> web.Response:
        try:
            given = dict(await request.json())
        except (ValueError, TypeError):
            raise InputError("A review is a JSON object.") from None
        await run.review(request.query.get("id", ""), {name: given[name] for name in _REVIEW_FIELDS if name in given})
        return web.json_response({})

    reads = [web.get(base + each.__name__, each) for each in (overview, trials, trial, queues)]
    return [web.get(base, whole), *reads, web.post(f"{base}review", review)]


@contextlib.asynccontextmanager
async def serving(run: LiveRun, port: int) -> AsyncIterator[str]:
    """Yields the address. It holds a secret, since the machine's other users can reach loopback too."""
    base, app = f"/{secrets.token_urlsafe(12)}/", web.Application(middlewares=[_guard])
    app.add_routes(_routes(run, base))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise InputError(f"--port: {port} cannot be used ({error.strerror}). Choose another.") from error
        yield f"http://127.0.0.1:{runner.addresses[0][1]}{base}"
    finally:
        await runner.cleanup()
        await run.close()
