"""Whether an endpoint answers to its key, found out with requests that cost nothing."""

from http import HTTPStatus

from evalop.api.base import Model
from evalop.api.endpoint import GUARD_API, ModelEndpointSpec
from evalop.models.apis import APIS
from evalop.models.failures import Fault, ModelFailure
from evalop.models.guard_service import HARMLESS_REQUEST
from evalop.models.providers import Answer, Providers

_TIMEOUT = "4s"
_REASONS = {Fault.OUTAGE: "Unreachable", Fault.NOT_FOUND: "WrongUrl", Fault.REFUSED: "WrongUrl"}
_ADVICE = {
    Fault.KEY_REJECTED: " Check the key that apiKeySecretRef names.",
    Fault.NOT_FOUND: " Check api and url, which usually ends in /v1.",
    Fault.REFUSED: " Check api and url, which usually ends in /v1.",
}


class Readiness(Model):
    is_ready: bool
    reason: str
    message: str

    @classmethod
    def despite(cls, failure: ModelFailure) -> "Readiness":
        reason = _REASONS.get(failure.fault, failure.fault)
        return cls(is_ready=False, reason=reason, message=f"{failure}{_ADVICE.get(failure.fault, '')}")


def _is_json(answer: Answer) -> bool:
    return answer.body.lstrip().startswith((b"{", b"["))


async def _probe(providers: Providers, endpoint: ModelEndpointSpec, key: str | None) -> None:
    """An empty request tests the URL, the API and the key at once. Several servers list their models to anyone."""
    answer = await providers.ask(endpoint, key, APIS[endpoint.api].path, b"{}")
    failure = answer.failure()
    is_understood = answer.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY) and _is_json(answer)
    if failure.fault is Fault.RATE_LIMITED:
        return
    if is_understood and failure.fault in (Fault.REFUSED, Fault.NOT_FOUND):
        # Gemini may refuse the request before it looks at the key. A key that may only not list models gets no 400.
        listing = await providers.ask(endpoint, key, "/models", None)
        if listing.status == HTTPStatus.BAD_REQUEST and listing.failure().fault is Fault.KEY_REJECTED:
            raise listing.failure()
        return
    # Some servers crash on an empty request, and some answer that the model was not found.
    names_a_model = failure.fault is Fault.NOT_FOUND and _is_json(answer) and b"model" in answer.body.lower()
    if answer.status in (HTTPStatus.OK, HTTPStatus.INTERNAL_SERVER_ERROR) or names_a_model:
        listing = await providers.ask(endpoint, key, "/models", None)
        if listing.status == HTTPStatus.OK and _is_json(listing):
            return
    raise ModelFailure(str(failure), Fault.REFUSED) if answer.status == HTTPStatus.OK else failure


async def check(providers: Providers, endpoint: ModelEndpointSpec, key: str | None) -> Readiness:
    try:
        hurried = endpoint.model_copy(update={"request_timeout": _TIMEOUT})
        if endpoint.api == GUARD_API:
            await providers.complete(hurried, key, HARMLESS_REQUEST)
        else:
            await _probe(providers, hurried, key)
    except ModelFailure as failure:
        return Readiness.despite(failure)
    return Readiness(is_ready=True, reason="Answering", message=f"The server answers as {endpoint.api}.")
