"""The routes by which a prepare Job gets the credentials of its run's source, and learns where it may not fetch."""

from collections.abc import Callable

from aiohttp import web

from evalop.api.addresses import AddressRule
from evalop.errors import InputError
from evalop.gateway.accounts import Accounts
from evalop.gateway.callers import Callers
from evalop.gateway.snapshots import Snapshots


def source_routes(
    accounts: Accounts, callers: Callers, snapshots: Snapshots, rule: Callable[[], AddressRule] | None
) -> list[web.RouteDef]:
    async def key(request: web.Request) -> web.Response:
        run = (await callers.grant(request, "prepare")).run
        source = (await snapshots.of(run)).spec.benchmark.source
        if not (source and source.credentials_secret_ref and source.address):
            raise web.HTTPNotFound(text="This run's source has no credentials.")
        try:
            return web.Response(
                text=await accounts.source_key(run.namespace, source.credentials_secret_ref, source.address)
            )
        except InputError as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from None

    async def address_rule(request: web.Request) -> web.Response:
        """Empty for a local run, whose user may fetch from their own machine."""
        await callers.grant(request, "prepare")
        return web.Response(body=rule().as_bytes() if rule else b"")

    return [web.get("/v1/source-key", key), web.get("/v1/address-rule", address_rule)]
