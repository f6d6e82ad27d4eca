"""The routes by which the operator learns how endpoints are doing, without being able to read a key."""

from aiohttp import web

from evalop.api.endpoint import ModelEndpointSpec
from evalop.errors import InputError
from evalop.gateway.accounts import Accounts
from evalop.gateway.callers import Callers
from evalop.gateway.dispatch import Dispatcher
from evalop.models import readiness
from evalop.models.failures import Fault, ModelFailure
from evalop.models.providers import Providers


class EndpointRoutes:
    def __init__(self, providers: Providers, accounts: Accounts, dispatcher: Dispatcher, callers: Callers) -> None:
        self._providers = providers
        self._accounts = accounts
        self._dispatcher = dispatcher
        self._callers = callers

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/endpoint-checks/{depth:key|server}", self._check),
            web.post("/v1/model-report", self._tell),
        ]

    async def _check(self, request: web.Request) -> web.Response:
        namespace = (await self._callers.grant(request, "operator")).run.namespace
        endpoint = ModelEndpointSpec.model_validate_json(await request.read())
        try:
            key = await self._accounts.key_for(namespace, "", endpoint, fresh=True)
            endpoint = await self._accounts.with_headers(namespace, "", endpoint, fresh=True)
        except InputError as error:
            found = readiness.Readiness.despite(ModelFailure(str(error), Fault.SECRET_UNUSABLE))
        else:
            found = readiness.Readiness(is_ready=True, reason="HasKey", message="")
            if request.match_info["depth"] == "server":
                found = await readiness.check(self._providers, endpoint, key)
        return web.json_response(found.as_data())

    async def _tell(self, request: web.Request) -> web.Response:
        """Takes the UIDs of the runs that are still going."""
        await self._callers.grant(request, "operator")
        return web.json_response(self._dispatcher.report(set(await request.json())).as_data())
