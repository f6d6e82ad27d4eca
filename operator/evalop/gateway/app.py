"""Puts the gateway together, and runs it."""

import asyncio
import logging
import signal

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import REGISTRY

from evalop.access.protocol import CANARY_PORT, MAX_OBJECT_BYTES, PORT
from evalop.api.units import Duration, seconds
from evalop.gateway.accounts import Accounts, ClusterAccounts
from evalop.gateway.callers import Callers
from evalop.gateway.canary import Canary
from evalop.gateway.checkup import checkup_routes
from evalop.gateway.dispatch import Dispatcher, Waits
from evalop.gateway.endpoints import EndpointRoutes
from evalop.gateway.identities import ReviewedIdentities, SignedIdentities
from evalop.gateway.ledger import Ledgers
from evalop.gateway.library import LibraryRoutes
from evalop.gateway.metrics import QueueCollector
from evalop.gateway.model_calls import ModelRoutes
from evalop.gateway.objects import ObjectRoutes, Snapshots
from evalop.gateway.sources import source_routes
from evalop.models.providers import Providers, provider_connector
from evalop.service.kube import Kube, KubeError
from evalop.service.monitoring import serve_monitoring
from evalop.service.settings import ServiceSettings
from evalop.store.base import Store, StoreError
from evalop.store.s3 import S3Store

# A judge's token names every attempt of its batch.
_MAX_HEADER_BYTES = 64 * 2**10
DISPATCHER = web.AppKey("dispatcher", Dispatcher)
log = logging.getLogger(__name__)


class GatewaySettings(ServiceSettings):
    create_bucket: bool = False
    model_patience: Duration = "15m"
    budget_patience: Duration = "1h"


@web.middleware
async def _ask_to_retry_outages(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (StoreError, KubeError) as error:
        log.warning("%s", error)
        raise web.HTTPServiceUnavailable(text=str(error)) from None


def provider_session() -> aiohttp.ClientSession:
    # No cookie may pass from one tenant's call to another's.
    return aiohttp.ClientSession(connector=provider_connector(), cookie_jar=aiohttp.DummyCookieJar())


def application(
    store: Store, callers: Callers, accounts: Accounts, providers: Providers, canary: Canary | None, waits: Waits
) -> web.Application:
    app = web.Application(
        middlewares=[_ask_to_retry_outages],
        client_max_size=MAX_OBJECT_BYTES,
        handler_args={"max_field_size": _MAX_HEADER_BYTES},
    )
    snapshots = Snapshots(store)
    dispatcher = app[DISPATCHER] = Dispatcher(providers, accounts, Ledgers(store), waits)
    app.add_routes(ObjectRoutes(store, callers, snapshots).routes())
    app.add_routes(LibraryRoutes(store, callers).routes())
    app.add_routes(source_routes(accounts, callers, snapshots))
    app.add_routes(ModelRoutes(dispatcher, callers, snapshots).routes())
    app.add_routes(EndpointRoutes(providers, accounts, dispatcher.troubles, callers).routes())
    app.add_routes(canary.routes() if canary else [])
    return app


async def _create_bucket(store: S3Store) -> None:
    while True:
        try:
            return await store.ensure_bucket()
        except StoreError as error:
            log.info("Waiting for the store: %s", error)
            await asyncio.sleep(1)


async def serve(settings: GatewaySettings) -> None:
    store, is_serving = settings.open_store(), False
    async with (
        serve_monitoring(is_ready=lambda: is_serving),
        Kube.connect() as kube,
        provider_session() as session,
        store.serving(),
    ):
        if settings.create_bucket:
            await _create_bucket(store)
        identities = SignedIdentities(kube) if settings.namespaces else ReviewedIdentities(kube)
        callers = Callers(settings.key, identities, settings.namespaces)
        canary = Canary(callers, CANARY_PORT)
        waits = Waits(failing=seconds(settings.model_patience), budget=seconds(settings.budget_patience))
        app = application(store, callers, ClusterAccounts(kube), Providers(session), canary, waits)
        app.add_routes(checkup_routes(settings, store, callers))
        REGISTRY.register(QueueCollector(app[DISPATCHER].throttles))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await runner.setup()
        stopping = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
        async with await canary.listen():
            await web.TCPSite(runner, port=PORT).start()
            is_serving = True
            log.info("Serving %s on port %d", store.url, PORT)
            await stopping.wait()
            await runner.cleanup()
