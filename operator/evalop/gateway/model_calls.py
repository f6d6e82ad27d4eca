"""The routes to models."""

import asyncio
import time
from dataclasses import dataclass

from aiohttp import web

from evalop.access.grants import Grant
from evalop.access.protocol import (
    AGENT_ROLE,
    FAULT_HEADER,
    GUARD_ROLE,
    JUDGE_ROLE,
    OTHER_ROLE,
    RECEIPT_HEADER,
    REQUEST_ID_HEADER,
)
from evalop.access.reports import Receipt
from evalop.api.model_ref import ModelRef
from evalop.gateway import metrics
from evalop.gateway.callers import Callers
from evalop.gateway.dispatch import Call, Dispatcher
from evalop.gateway.snapshots import Snapshots
from evalop.models.apis import ENDPOINT_APIS
from evalop.models.failures import ModelFailure
from evalop.models.providers import Completion
from evalop.models.wire import read_request
from evalop.records.run import Snapshot

_REMEMBER_SECONDS = 60
_LOOK_SECONDS = 2
_RECONNECT_SECONDS = 10


@dataclass
class _Pending:
    call: Call
    task: asyncio.Task[Completion]


def _model_for(role: str, grant: Grant, snapshot: Snapshot) -> ModelRef:
    if grant.kind == "case" and role == AGENT_ROLE and (model := snapshot.agent(grant.attempts[0].agent).model):
        return model
    guard = snapshot.agent(grant.attempts[0].agent).guard if grant.kind == "case" and role == GUARD_ROLE else None
    if role == GUARD_ROLE and (guard := guard or snapshot.spec.guard) and guard.called:
        return guard.called
    for name, model in (snapshot.spec.roles or {}).items() if grant.kind == "case" else []:
        if role == OTHER_ROLE + name:
            return model
    for judge in snapshot.spec.judges if grant.kind == "judge" else []:
        if role == JUDGE_ROLE + judge.name:
            return judge.model
    raise web.HTTPForbidden(text=f"This token may not use the model role {role!r}.")


def _want_for_now(call: Call) -> None:
    """A call whose Job has gone is dropped from the queue, so that it costs nothing."""
    until = time.monotonic() + _RECONNECT_SECONDS
    call.is_wanted = lambda: time.monotonic() < until


class ModelRoutes:
    def __init__(self, dispatcher: Dispatcher, callers: Callers, snapshots: Snapshots) -> None:
        self._dispatcher = dispatcher
        self._callers = callers
        self._snapshots = snapshots
        self._recent: dict[tuple[str, str], _Pending] = {}

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/models/{role}", self._call)]

    async def _call(self, request: web.Request) -> web.Response:
        """A request that repeats an id gets the first one's reply, so a dropped connection costs no second call."""
        grant, role = await self._callers.grant(request, "case", "judge"), request.match_info["role"]
        snapshot = await self._snapshots.of(grant.run)
        model = _model_for(role, grant, snapshot)
        attempt = next((each for each in grant.attempts if str(each) == request.query.get("attempt")), None)
        if attempt is None or REQUEST_ID_HEADER not in request.headers:
            raise web.HTTPBadRequest(text=f"Name an attempt of this token, and send the header {REQUEST_ID_HEADER}.")
        identity, body = (request.headers["Authorization"], request.headers[REQUEST_ID_HEADER]), await request.read()
        try:
            if identity not in self._recent:
                endpoint, epoch = snapshot.endpoints[model.endpoint], attempt.epoch if grant.kind == "case" else 1
                pinned = ENDPOINT_APIS[endpoint.api].pin(read_request(body), model, endpoint, epoch)
                namespace = snapshot.endpoint_namespaces.get(model.endpoint, grant.run.namespace)
                self._begin(identity, Call(grant.run, attempt, role, model, namespace, endpoint, pinned))
            pending = self._recent[identity]
            completion = await self._outcome(request, pending)
        except ModelFailure as failure:
            metrics.CALLS.labels(grant.run.namespace, model.endpoint, "failed").inc()
            text = f"ModelEndpoint {model.endpoint}: {failure}"
            raise web.HTTPFailedDependency(text=text, headers={FAULT_HEADER: failure.fault}) from None
        metrics.CALLS.labels(grant.run.namespace, model.endpoint, "succeeded").inc()
        call = pending.call
        receipt = Receipt(
            spend=call.spend, seconds=round(completion.seconds, 4), was_held=bool(call.budget_wait or call.stall_wait)
        )
        headers = {RECEIPT_HEADER: receipt.as_bytes().decode()}
        return web.Response(body=completion.body, content_type="application/json", headers=headers)

    def _begin(self, identity: tuple[str, str], call: Call) -> None:
        def forget(task: asyncio.Task[Completion]) -> None:
            call.request = {}
            # After a failure of the store or the cluster, the Job's next try has to start afresh.
            if task.cancelled() or not isinstance(task.exception(), ModelFailure | None) or not call.is_wanted():
                del self._recent[identity]
            else:
                task.get_loop().call_later(_REMEMBER_SECONDS, self._recent.pop, identity)

        self._recent[identity] = _Pending(call, asyncio.create_task(self._dispatcher.complete(call)))
        self._recent[identity].task.add_done_callback(forget)

    async def _outcome(self, request: web.Request, pending: _Pending) -> Completion:
        while not pending.task.done():
            if request.transport is None or request.transport.is_closing():
                raise web.HTTPRequestTimeout()
            _want_for_now(pending.call)
            await asyncio.wait([pending.task], timeout=_LOOK_SECONDS)
        return pending.task.result()
