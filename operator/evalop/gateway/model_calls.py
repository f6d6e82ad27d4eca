"""The routes to models."""

import asyncio
import json

from aiohttp import web
from prometheus_client import Counter

from evalop.access.grants import Grant
from evalop.access.protocol import AGENT_ROLE, JUDGE_ROLE, MODEL_SECONDS_HEADER, REQUEST_ID_HEADER
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import ModelRef
from evalop.errors import InputError
from evalop.gateway.callers import Callers
from evalop.gateway.keys import Keyring
from evalop.gateway.objects import Snapshots
from evalop.gateway.troubles import Troubles
from evalop.models import openai_chat
from evalop.models.providers import Completion, ProviderError, Providers
from evalop.records.run import Snapshot

_REMEMBER_SECONDS = 60
_CALLS = Counter("evalop_model_calls", "Model calls, after retries.", ["namespace", "endpoint", "result"])


def _model_for(role: str, grant: Grant, snapshot: Snapshot) -> ModelRef:
    if grant.kind == "case" and role == AGENT_ROLE and (model := snapshot.agent(grant.attempts[0].agent).model):
        return model
    for judge in snapshot.spec.judges if grant.kind == "judge" else []:
        if role == JUDGE_ROLE + judge.name:
            return judge.model
    raise web.HTTPForbidden(text=f"This token may not use the model role {role!r}.")


class ModelRoutes:
    def __init__(self, providers: Providers, keyring: Keyring, callers: Callers, snapshots: Snapshots) -> None:
        self._troubles = Troubles(callers)
        self._providers = providers
        self._keyring = keyring
        self._callers = callers
        self._snapshots = snapshots
        self._recent: dict[tuple[str, str], asyncio.Task[Completion]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/models/{role}", self._call),
            web.post("/v1/endpoint-checks", self._check_endpoint),
            *self._troubles.routes(),
        ]

    async def _call(self, request: web.Request) -> web.Response:
        """A request that repeats an id gets the first one's reply, so a dropped connection costs no second call."""
        grant = self._callers.grant(request, "case", "judge")
        snapshot = await self._snapshots.of(grant.run)
        model = _model_for(request.match_info["role"], grant, snapshot)
        try:
            identity = request.headers["Authorization"], request.headers[REQUEST_ID_HEADER]
            conversation = dict(json.loads(await request.read()))
        except (KeyError, TypeError, ValueError):
            raise web.HTTPBadRequest(text=f"Send a JSON object, with the header {REQUEST_ID_HEADER}.") from None
        endpoint, calls = snapshot.endpoints[model.endpoint], _CALLS.labels

        def on_retry(error: ProviderError) -> None:
            self._troubles.failed(grant.run.uid, model.endpoint, str(error), error.retry_after)

        try:
            key = await self._keyring.key_for(
                snapshot.endpoint_namespaces.get(model.endpoint, grant.run.namespace), endpoint
            )
            if identity not in self._recent:
                epoch = grant.attempts[0].epoch if grant.kind == "case" else 1
                pinned = openai_chat.pin(conversation, model, endpoint, epoch)
                self._remember(identity, asyncio.create_task(self._providers.complete(endpoint, key, pinned, on_retry)))
            completion = await asyncio.shield(self._recent[identity])
        except (ProviderError, InputError) as error:
            calls(grant.run.namespace, model.endpoint, "failed").inc()
            raise web.HTTPFailedDependency(text=f"ModelEndpoint {model.endpoint}: {error}") from None
        self._troubles.succeeded(grant.run.uid, model.endpoint)
        calls(grant.run.namespace, model.endpoint, "succeeded").inc()
        headers = {MODEL_SECONDS_HEADER: f"{completion.seconds:.4f}"}
        return web.Response(body=completion.body, content_type="application/json", headers=headers)

    def _remember(self, identity: tuple[str, str], call: asyncio.Task[Completion]) -> None:
        self._recent[identity] = call
        call.add_done_callback(lambda _: call.get_loop().call_later(_REMEMBER_SECONDS, self._recent.pop, identity))

    async def _check_endpoint(self, request: web.Request) -> web.Response:
        """Lets the operator learn that a key is usable without being able to read it."""
        namespace = self._callers.grant(request, "operator").run.namespace
        try:
            await self._keyring.key_for(
                namespace, ModelEndpointSpec.model_validate_json(await request.read()), fresh=True
            )
        except InputError as error:
            raise web.HTTPFailedDependency(text=str(error)) from None
        return web.Response(status=204)
