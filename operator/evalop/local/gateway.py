"""The gateway, inside the process of a local run and on loopback alone."""

import contextlib
import secrets
import socket
from collections.abc import AsyncIterator
from dataclasses import dataclass

from aiohttp import web

from evalop.gateway.accounts import Accounts
from evalop.gateway.app import DISPATCHER, application, provider_session
from evalop.gateway.callers import Callers
from evalop.gateway.dispatch import Dispatcher, Waits
from evalop.gateway.lifetimes import Lifetimes
from evalop.models.providers import Providers
from evalop.records.run import Provisions
from evalop.store.base import Store

_WAITS = Waits(budget=0, stall=0)
"""Neither a budget nor a key can change while this process runs, so no call waits for one."""


@dataclass(frozen=True)
class LocalGateway:
    port: int
    signing_key: bytes
    providers: Providers
    dispatcher: Dispatcher


@contextlib.asynccontextmanager
async def local_gateway(
    store: Store, accounts: Accounts, offered: Provisions | None = None
) -> AsyncIterator[LocalGateway]:
    key = secrets.token_bytes(32)
    async with provider_session() as session:
        providers = Providers(session)
        callers = Callers(key, None, Lifetimes(store, None))
        app = application(store, callers, accounts, providers, None, _WAITS, provisions=offered)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        await runner.setup()
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listener).start()
        try:
            yield LocalGateway(listener.getsockname()[1], key, providers, app[DISPATCHER])
        finally:
            await runner.cleanup()
