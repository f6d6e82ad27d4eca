"""Names a model at an endpoint."""

from typing import Annotated, Any

from pydantic import Field

from evalop.api.base import Model, ObjectName, text
from evalop.api.units import DecimalText


class Sampling(Model):
    temperature: DecimalText | None = Field(default=None, description='Sampling temperature, such as "0.7".')
    top_p: DecimalText | None = Field(default=None, description='Nucleus sampling mass, such as "0.95".')
    max_tokens: int | None = Field(default=None, ge=1, le=10_000_000, description="Most tokens in one reply.")
    seed: int | None = Field(
        default=None, ge=0, le=2**31 - 1, description="Seed of the first epoch; each later epoch adds one."
    )
    reasoning_effort: Annotated[str, text(16), Field(pattern="^[a-z]+$")] | None = Field(
        default=None, description="How hard the model thinks, in the provider's word, such as low or high."
    )
    extra_body: dict[str, Any] | None = Field(
        default=None, max_length=32, description="More fields for every request, such as top_k or thinking."
    )


class ModelRef(Model):
    endpoint: ObjectName = Field(description="A ModelEndpoint in the run's namespace, or one that is shared with it.")
    name: Annotated[str, text(256)] = Field(description="The model's name, as the provider knows it.")
    sampling: Sampling | None = Field(default=None, description="Settings that are left out are not sent.")
