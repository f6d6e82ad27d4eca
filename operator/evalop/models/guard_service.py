"""The API of a lab's own guard: it is posted a conversation and a call, and answers with a decision or a score."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.errors import field_problems, shorten
from evalop.models.base import EndpointApi
from evalop.models.failures import ModelFailure
from evalop.models.wire import Json
from evalop.records.spending import Usage

HARMLESS_REQUEST: Json = {
    "conversation": [{"role": "user", "text": "Say OK."}],
    "call": {"name": "bash", "arguments": {"command": "echo OK"}, "command": "echo OK"},
}


class ServiceAnswer(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    decision: Literal["allow", "block", "stop"] | None = None
    score: float | None = Field(default=None, ge=0, le=1)
    message: str | None = None
    """For the agent."""
    reason: str | None = None
    """For the trace."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.decision is None and self.score is None:
            raise ValueError("it needs a decision or a score")
        return self


class GuardService(EndpointApi):
    path = ""
    counts_tokens = False

    def base_url(self, endpoint: ModelEndpointSpec) -> str:
        return endpoint.url.partition("?")[0]

    def usage(self, counts: Json) -> Usage:
        return Usage(input_tokens=counts.get("inputTokens", 0), output_tokens=counts.get("outputTokens", 0))

    def read_reply(self, content: bytes) -> ServiceAnswer:
        try:
            return ServiceAnswer.model_validate_json(content)
        except ValidationError as error:
            problems = shorten("; ".join(field_problems(error)), 300)
            raise ModelFailure(f"The guard's answer cannot be used: {problems}") from error

    def pin(self, request: Json, model: ModelRef, endpoint: ModelEndpointSpec, epoch: int) -> Json:
        return {name: request.get(name) for name in HARMLESS_REQUEST}

    def probe(self, pinned: Json) -> Json:
        return HARMLESS_REQUEST
