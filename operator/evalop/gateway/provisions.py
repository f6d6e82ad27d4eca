"""The routes by which Jobs learn what is offered to cases, and the values of their run's variables."""

from aiohttp import web

from evalop.errors import InputError
from evalop.gateway.accounts import Accounts
from evalop.gateway.callers import Callers
from evalop.gateway.snapshots import Snapshots
from evalop.records.run import Provisions


def provision_routes(
    accounts: Accounts, callers: Callers, snapshots: Snapshots, provisions: Provisions
) -> list[web.RouteDef]:
    async def offered(request: web.Request) -> web.Response:
        await callers.grant(request, "prepare")
        return web.Response(body=provisions.as_bytes())

    async def variables(request: web.Request) -> web.Response:
        run = (await callers.grant(request, "case")).run
        try:
            values = {
                each.name: await accounts.value_of(run.namespace, each) if each.value is None else each.value
                for each in (await snapshots.of(run)).spec.variables or []
            }
        except InputError as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from None
        return web.json_response(values)

    return [web.get("/v1/provisions", offered), web.get("/v1/variables", variables)]
