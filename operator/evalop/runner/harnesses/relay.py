"""Answers a harness as its model's provider would."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from evalop.models.apis import APIS
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json, estimate_tokens, expecting, read_request
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.harnesses.interventions import Interventions
from evalop.runner.harnesses.loopback import Exchange
from evalop.runner.harnesses.transcript import Transcript
from evalop.runner.model import AgentModel, Answer

_JSON = "application/json"
_EVENTS = "text/event-stream"
_LONG_WAIT_SECONDS = 3
_MOST_REFUSALS = 50


@dataclass(frozen=True)
class _Undelivered:
    request_digest: bytes
    outcome: Answer | ModelFailure


def _refuse(exchange: Exchange, status: int, message: str, code: str | None = None) -> None:
    """In a form that the clients of all three APIs read."""
    error = {"type": "invalid_request_error", "message": message, "code": code}
    exchange.answer(status, _JSON, json.dumps({"type": "error", "error": error}).encode())


class Relay:
    """A reply is whole, and its calls are on record, before the harness sees any of it."""

    def __init__(self, model: AgentModel, transcript: Transcript, interventions: Interventions) -> None:
        self._interventions = interventions
        self._model = model
        self._api = APIS[model.api_name]
        self._transcript = transcript
        self._undelivered: _Undelivered | None = None
        self._refusals = 0
        self.paused_seconds = 0.0
        """Spent on recording and in the gateway. The model's own time is charged apart."""
        self.last_failure: ModelFailure | None = None
        self.was_held = False
        """A call has waited long for a budget or a stalled endpoint."""
        self.has_seen_tools = False
        self._delay: TrialEnded | None = None
        """Set if we kept the last call waiting, and with it any that were queued."""
        self._given_up: dict[bytes, TrialEnded] = {}

    @property
    def left_waiting(self) -> TrialEnded | None:
        """Set if the harness gave up on a request because we kept it waiting, and never got its answer."""
        return next(iter(self._given_up.values()), None)

    def serve(self, exchange: Exchange) -> None:
        spoken = next((name for name, api in APIS.items() if exchange.path.endswith(api.path)), None)
        if exchange.method == "POST" and spoken == self._model.api_name:
            self._relay(exchange)
        elif exchange.method == "POST" and spoken:
            message = (
                f"The harness speaks {spoken}, and its endpoint {self._model.api_name}. Use an endpoint of that API, "
                "or put a LiteLLM proxy between them."
            )
            # Later it may be the agent that asks, and that must not stop the run.
            if not self._model.recorder.activity.turns:
                raise TrialEnded(EndReason.WRONG_API, message)
            self._transcript.take_refusal(message)
            _refuse(exchange, HTTPStatus.NOT_FOUND, message)
        elif exchange.path.endswith("/count_tokens"):
            exchange.answer(
                HTTPStatus.OK, _JSON, json.dumps({"input_tokens": estimate_tokens(bytes(exchange.body))}).encode()
            )
        elif exchange.path.endswith("/models"):
            only = {"id": self._model.name, "object": "model", "type": "model", "created": 0, "owned_by": "unknown"}
            exchange.answer(HTTPStatus.OK, _JSON, json.dumps({"object": "list", "data": [only]}).encode())
        else:
            _refuse(exchange, HTTPStatus.NOT_FOUND, f"There is only POST /v1{self._api.path}.")

    def pass_over(self, exchange: Exchange) -> None:
        """For a request that the harness did not live to see answered."""
        self._drop(exchange, hashlib.sha256(exchange.body).digest(), is_main=exchange.path.endswith(self._api.path))

    def _relay(self, exchange: Exchange) -> None:
        started, digest = time.monotonic(), hashlib.sha256(exchange.body).digest()
        kept = self._undelivered if self._undelivered and self._undelivered.request_digest == digest else None
        try:
            request = read_request(bytes(exchange.body))
            with expecting("The request does not have the form of this API."):
                has_tools = bool(self._api.offered(request))
                request = self._interventions.instructed(request)
            self.has_seen_tools |= has_tools
            # Harnesses also ask for titles and summaries, with no tools. What becomes of those decides nothing.
            is_main = has_tools or not self.has_seen_tools
            if exchange.is_abandoned:
                self._drop(exchange, digest, is_main)
                return
            if not kept:
                self._transcript.take_request(request)
        except ModelFailure as failure:
            self._transcript.take_refusal(str(failure))
            self.last_failure = failure
            _refuse(exchange, HTTPStatus.BAD_REQUEST, str(failure))
            return
        outcome = kept.outcome if kept else self._ask(request, self._keep_alive(exchange, request))
        waited = time.monotonic() - started
        self.paused_seconds += waited if isinstance(outcome, Answer) or exchange.has_begun else 0
        self._note_wait(outcome, waited)
        if is_main:
            self.last_failure = outcome if isinstance(outcome, ModelFailure) else None
        # After a 200, an error can be given only to the harness's next try.
        if exchange.is_abandoned or (exchange.has_begun and isinstance(outcome, ModelFailure)):
            self._undelivered = _Undelivered(digest, outcome)
            self._drop(exchange, digest, is_main)
        else:
            self._undelivered = None if kept else self._undelivered
            self._given_up.pop(digest, None)
            self._deliver(exchange, request, outcome)

    def _note_wait(self, outcome: Answer | ModelFailure, waited: float) -> None:
        self._delay = None
        if isinstance(outcome, Answer) and waited - outcome.receipt.seconds > _LONG_WAIT_SECONDS:
            self.was_held |= outcome.receipt.was_held
            reason = EndReason.POSTPONED if outcome.receipt.was_held else EndReason.MODEL_ERROR
            self._delay = TrialEnded(reason, f"The harness gave up on a call during a wait of {waited:.0f} s.")

    def _drop(self, exchange: Exchange, digest: bytes, is_main: bool) -> None:
        exchange.peer.close()
        if self._delay and is_main:
            self._given_up[digest] = self._delay

    def _keep_alive(self, exchange: Exchange, request: Json) -> Callable[[], None]:
        """Filler that clients ignore, so that a wait for a budget or a rate limit does not look like a dead server."""
        kind, filler = (_EVENTS, self._api.keep_alive) if request.get("stream") else (_JSON, b" ")
        return lambda: exchange.write(HTTPStatus.OK, kind, filler)

    def _ask(self, request: Json, keep_alive: Callable[[], None]) -> Answer | ModelFailure:
        try:
            while True:
                answer = self._model.ask(self._interventions.hidden.restored(request), keep_alive)
                if not self._interventions.takes_turn(request, answer.reply, keep_alive):
                    return answer
        except ModelFailure as failure:
            # The harness may be able to shorten or mend its request.
            self._refusals += 1
            if failure.fault not in (Fault.CONTEXT_OVERFLOW, Fault.REFUSED) or self._refusals > _MOST_REFUSALS:
                raise self._model.ending(failure) from failure
            self._transcript.take_refusal(str(failure))
            return failure

    def _deliver(self, exchange: Exchange, request: Json, outcome: Answer | ModelFailure) -> None:
        if isinstance(outcome, ModelFailure):
            code = "context_length_exceeded" if outcome.fault is Fault.CONTEXT_OVERFLOW else None
            # Without the provider's address, which is none of the agent's business.
            _refuse(exchange, HTTPStatus.BAD_REQUEST, str(outcome).split(" answered ", 1)[-1], code)
        elif request.get("stream"):
            with expecting("The provider's reply cannot be streamed."):
                events = b"".join(self._api.stream(json.loads(outcome.body), request))
            exchange.answer(HTTPStatus.OK, _EVENTS, events)
        else:
            exchange.answer(HTTPStatus.OK, _JSON, outcome.body)
