"""The ModelEndpoint resource."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from evalop.api.base import GROUP, Model, ObjectName, distinct, keyed_by, rules, text
from evalop.api.status import Condition
from evalop.api.units import DecimalText, Duration

# Without this, anyone who may create an endpoint could have any Secret of the namespace sent to a URL of their own.
SECRET_URL_ANNOTATION = f"{GROUP}/endpoint-url"
_HEADER_NAME = "^[A-Za-z][-A-Za-z0-9_]{0,63}$"
_RESERVED = {
    "headers": (
        "(?i)^(authorization|x-api-key|host|connection|transfer-encoding|content-.*)$",
        "must be plain header names, and not Host, Content-*, or a key, which belongs in apiKeySecretRef",
    ),
    "secret_headers": (
        "(?i)^(host|connection|transfer-encoding|content-.*)$",
        "must be plain header names, and not Host or Content-*",
    ),
}
"""By field, the names that it may not have, and what to say."""
NOT_STORED = "(not stored)"

ApiName = Literal["openai-chat", "openai-responses", "anthropic"]
GUARD_API = "guard"


def _header_rules(field: str) -> Any:
    reserved, advice = _RESERVED[field]
    return rules((f"self.all(name, name.matches('{_HEADER_NAME}') && !name.matches('{reserved}'))", advice))


class SecretKeyRef(Model):
    name: ObjectName = Field(description="Name of the Secret.")
    key: Annotated[str, text(253)] = Field(pattern=r"^[-._a-zA-Z0-9]+$", description="Key within the Secret.")


class TokenPrices(Model):
    input: DecimalText = Field(description="For tokens sent to the model.")
    output: DecimalText = Field(description="For tokens that the model writes.")
    cached_input: DecimalText | None = Field(default=None, description="For input read from a cache. Default: input.")
    cache_write: DecimalText | None = Field(default=None, description="For input written to a cache. Default: input.")


class Price(Model):
    model: Annotated[str, text(256)] = Field(description="The model's name.")
    usd_per_million_tokens: TokenPrices = Field(description='US dollars, such as "0.40".')


class Limits(Model):
    concurrency: int | None = Field(default=None, ge=1, le=100_000, description="Most calls in flight.")
    requests_per_minute: int | None = Field(default=None, ge=1, le=10**7, description="Calls are spaced evenly.")
    tokens_per_minute: int | None = Field(default=None, ge=100, le=2**31 - 1, description="Input and output together.")


class ModelEndpointSpec(Model):
    api: Literal[ApiName, "guard"] = Field(
        default="openai-chat", description="The API that the server speaks. guard is for a guard's own service."
    )
    url: Annotated[str, text(2048)] = Field(
        pattern=r"^https?://[^/?#@\s]+(/[^?#\s]*)?(\?api-version=[-.a-zA-Z0-9]+)?$",
        description="Base URL of the API, such as http://vllm.models:8000/v1, with no credentials, and no query "
        "but Azure's api-version.",
    )
    api_key_secret_ref: SecretKeyRef | None = Field(
        default=None,
        description="Where the API key is. The Secret must be in this namespace, and have the annotation "
        f"{SECRET_URL_ANNOTATION} set to this endpoint's url. Leave it out for a server that needs no key.",
    )
    max_tokens_field: Literal["max_completion_tokens", "max_tokens"] = Field(
        default="max_tokens",
        description="For openai-chat, the request field that limits a reply's length. A model that refuses "
        "max_tokens and asks for the other is given that.",
    )
    headers: dict[str, Annotated[str, text(1024), Field(pattern="^[ -~]+$")]] | None = Field(
        default=None,
        max_length=16,
        json_schema_extra=_header_rules("headers"),
        description="Sent with every call, such as anthropic-beta. Results keep only their names.",
    )
    secret_headers: dict[str, SecretKeyRef] | None = Field(
        default=None,
        max_length=16,
        json_schema_extra=_header_rules("secret_headers"),
        description="Headers whose values are in Secrets, such as Azure's api-key. Each Secret is as for "
        "apiKeySecretRef.",
    )
    limits: Limits | None = Field(
        default=None,
        description="Shared fairly by all runs that use the endpoint. A change applies to running ones. "
        "Left out, evalop finds what the server can take.",
    )
    prompt_caching: bool | None = Field(
        default=None, description="Whether to ask the provider to cache prompts, where it must be asked. Default: true."
    )
    request_timeout: Duration = Field(default="10m", description="How long to wait for one reply.")
    ca_bundle: Annotated[str, text(65_536)] | None = Field(
        default=None,
        pattern="-----BEGIN CERTIFICATE-----",
        description="PEM certificates to trust for this URL, in place of the public authorities.",
    )
    shared_with: list[ObjectName] | None = Field(
        default=None,
        max_length=500,
        description="Namespaces whose runs may use this endpoint without seeing its key. "
        "It counts only in the namespace that evalop is installed in.",
    )
    prices: Annotated[list[Price], distinct("model")] | None = Field(
        default=None,
        max_length=200,
        json_schema_extra=keyed_by("model"),
        description="What each model costs. A model with no price is counted in tokens alone.",
    )

    @field_validator("headers", "secret_headers")
    @classmethod
    def _are_not_ours(cls, headers: dict[str, object] | None, field: ValidationInfo) -> dict[str, object] | None:
        reserved, advice = _RESERVED[str(field.field_name)]
        if any(re.match(reserved, name) or not re.fullmatch(_HEADER_NAME, name) for name in headers or {}):
            raise ValueError(advice)
        return headers

    def as_stored(self) -> Self:
        """Without its headers' values, any of which may be a key."""
        return self.model_copy(update={"headers": self.headers and dict.fromkeys(self.headers, NOT_STORED)})

    def price_of(self, model: str) -> TokenPrices | None:
        usual = TokenPrices(input="0", output="0") if self.api == GUARD_API else None
        return next((price.usd_per_million_tokens for price in self.prices or [] if price.model == model), usual)


class ModelEndpointStatus(Model):
    conditions: list[Condition] = Field(max_length=4, json_schema_extra=keyed_by("type"), description="Ready.")


class ModelEndpoint(Model):
    """An account with a model provider: one URL, key and set of limits, for any number of models."""

    spec: ModelEndpointSpec = Field(description="How to reach the provider. A run copies this when it starts.")
    status: ModelEndpointStatus | None = Field(default=None, description="Whether the server answers to this key.")
