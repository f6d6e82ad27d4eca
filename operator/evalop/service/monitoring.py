"""/metrics, /healthz and /readyz, on a port apart from the one that Jobs can reach."""

import contextlib
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from evalop.errors import InputError

MONITORING_PORT = 9090


def _probe(holds: Callable[[], bool]) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if holds() else web.Response(status=503, text="not ok\n")

    return answer


@contextlib.asynccontextmanager
async def serve_monitoring(
    is_ready: Callable[[], bool],
    is_alive: Callable[[], bool] = lambda: True,
    address: tuple[str | None, int] = (None, MONITORING_PORT),
) -> AsyncIterator[None]:
    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler())
    app.router.add_get("/healthz", _probe(is_alive))
    app.router.add_get("/readyz", _probe(is_ready))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, *address).start()
    except OSError as error:
        raise InputError(f"The port {address[1]} cannot be used for metrics: {error.strerror}") from error
    try:
        yield
    finally:
        await runner.cleanup()
