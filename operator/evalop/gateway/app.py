"""Puts the gateway together, and runs it."""

import asyncio
import logging
from collections.abc import Callable

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import REGISTRY
from pydantic import Json

from evalop.access.protocol import CANARY_PORT, MAX_OBJECT_BYTES, PORT
from evalop.api.addresses import AddressRule, Guard
from evalop.api.hosts import HostPattern
from evalop.api.units import Duration, seconds
from evalop.errors import StoreError
from evalop.gateway.accounts import Accounts, ClusterAccounts
from evalop.gateway.additions import AdditionRoutes
from evalop.gateway.callers import Callers
from evalop.gateway.canary import Canary
from evalop.gateway.checkup import checkup_routes
from evalop.gateway.dispatch import Dispatcher, Waits
from evalop.gateway.endpoints import EndpointRoutes
from evalop.gateway.hosts import HostRoutes
from evalop.gateway.identities import ReviewedIdentities, SignedIdentities
from evalop.gateway.ledger import Ledgers
from evalop.gateway.lifetimes import Lifetimes
from evalop.gateway.metrics import QueueCollector
from evalop.gateway.model_calls import ModelRoutes
from evalop.gateway.objects import ObjectRoutes
from evalop.gateway.own_addresses import OwnAddresses
from evalop.gateway.provisions import provision_routes
from evalop.gateway.snapshots import Snapshots
from evalop.gateway.sources import source_routes
from evalop.gateway.user_routes import UserRoutes
from evalop.models.providers import Providers, provider_connector
from evalop.records.run import Provisions
from evalop.service.kube import Kube, KubeError
from evalop.service.monitoring import serve_monitoring
from evalop.service.settings import ServiceSettings, until_terminated
from evalop.store.base import Store
from evalop.store.s3 import S3Store

# A judge's token names every attempt of its batch.
_MAX_HEADER_BYTES = 64 * 2**10
DISPATCHER = web.AppKey("dispatcher", Dispatcher)
log = logging.getLogger(__name__)


class GatewaySettings(ServiceSettings):
    create_bucket: bool = False
    own_hosts: Json[list[str]] = []
    """The names of the chart's Services."""
    allowed_hosts: Json[list[HostPattern]] = []
    own_images: Json[dict[str, str]] = {}
    model_patience: Duration = "15m"
    budget_patience: Duration = "1h"


@web.middleware
async def _ask_to_retry_outages(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (StoreError, KubeError) as error:
        log.warning("%s", error)
        raise web.HTTPServiceUnavailable(text=str(error)) from None


def provider_session(guard: Guard | None = None) -> aiohttp.ClientSession:
    # No cookie may pass from one tenant's call to another's.
    return aiohttp.ClientSession(connector=provider_connector(guard), cookie_jar=aiohttp.DummyCookieJar())


def application(
    store: Store,
    callers: Callers,
    accounts: Accounts,
    providers: Providers,
    canary: Canary | None,
    waits: Waits,
    rule: Callable[[], AddressRule] | None = None,
    provisions: Provisions | None = None,
) -> web.Application:
    app = web.Application(
        middlewares=[_ask_to_retry_outages],
        client_max_size=MAX_OBJECT_BYTES,
        handler_args={"max_field_size": _MAX_HEADER_BYTES},
    )
    snapshots = Snapshots(store)
    dispatcher = app[DISPATCHER] = Dispatcher(providers, accounts, Ledgers(store), waits)
    app.add_routes(ObjectRoutes(store, callers, snapshots).routes())
    app.add_routes(UserRoutes(store, callers).routes())
    app.add_routes(AdditionRoutes(store, callers).routes())
    app.add_routes(source_routes(accounts, callers, snapshots, rule))
    provisions = provisions or Provisions()
    app.add_routes(provision_routes(accounts, callers, snapshots, provisions))
    guard = (lambda host, port: rule().require(host, port)) if rule else None
    app.add_routes(HostRoutes(callers, provisions.allowed_hosts, guard).routes())
    app.add_routes(ModelRoutes(dispatcher, callers, snapshots).routes())
    app.add_routes(EndpointRoutes(providers, accounts, dispatcher, callers).routes())
    app.add_routes(canary.routes() if canary else [])
    return app


async def _create_bucket(store: S3Store) -> None:
    while True:
        try:
            return await store.ensure_bucket()
        except StoreError as error:
            log.info("Waiting for the store: %s", error)
            await asyncio.sleep(1)


async def _serve_until_cancelled(settings: GatewaySettings, store: S3Store, kube: Kube, ready: asyncio.Event) -> None:
    own = OwnAddresses(kube, settings.own_hosts)
    if settings.create_bucket:
        await _create_bucket(store)
    await own.refresh()
    identities = SignedIdentities(kube) if settings.namespaces else ReviewedIdentities(kube)
    callers = Callers(settings.key, identities, Lifetimes(store, kube), settings.namespaces)
    canary = Canary(callers, CANARY_PORT)
    waits = Waits(failing=seconds(settings.model_patience), budget=seconds(settings.budget_patience))
    async with provider_session(own.require) as session, await canary.listen():
        providers = Providers(session, own.require)
        offered = Provisions(allowed_hosts=settings.allowed_hosts, own_images=settings.own_images)
        app = application(store, callers, ClusterAccounts(kube), providers, canary, waits, lambda: own.rule, offered)
        app.add_routes(checkup_routes(settings, store, callers))
        REGISTRY.register(QueueCollector(app[DISPATCHER].throttles))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await web.TCPSite(runner, port=PORT).start()
            ready.set()
            log.info("Serving %s on port %d", store.url, PORT)
            await own.refresh_forever()
        finally:
            ready.clear()
            await runner.cleanup()


async def serve(settings: GatewaySettings) -> None:
    store, ready = settings.open_store(), asyncio.Event()
    async with until_terminated(), serve_monitoring(ready.is_set), Kube.connect() as kube, store.serving():
        await _serve_until_cancelled(settings, store, kube, ready)
