"""The APIs by name, and what a run may ask of each."""

from collections.abc import Iterator

from evalop.api.endpoint import GUARD_API, ModelEndpointSpec
from evalop.api.model_ref import ModelRef, Sampling
from evalop.models.anthropic import Anthropic
from evalop.models.base import EndpointApi, ModelApi
from evalop.models.guard_service import GuardService
from evalop.models.openai_chat import OpenAiChat
from evalop.models.openai_responses import OpenAiResponses

APIS: dict[str, ModelApi] = {
    "openai-chat": OpenAiChat(),
    "openai-responses": OpenAiResponses(),
    "anthropic": Anthropic(),
}
ENDPOINT_APIS: dict[str, EndpointApi] = {**APIS, GUARD_API: GuardService()}
# With one of these, the model that answers, or the conversation that it sees, would not be the one on record.
_OURS = {"model", "models", "messages", "input", "system", "instructions", "tools", "stream", "n", "background"}
_OURS |= {"previous_response_id", "conversation", "prompt"}


def sampling_problems(model: ModelRef, endpoint: ModelEndpointSpec) -> Iterator[str]:
    sampling = model.sampling or Sampling()
    if sampling.seed is not None and not ENDPOINT_APIS[endpoint.api].takes_seed:
        yield f"sampling.seed: the API {endpoint.api} has no seed; remove it"
    for name in sorted(_OURS.intersection(sampling.extra_body or {})):
        yield f"sampling.extraBody.{name}: evalop sets this itself; remove it"
