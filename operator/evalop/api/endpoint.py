"""The ModelEndpoint resource."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from evalop.api.base import GROUP, Model, ObjectName, keyed_by, text
from evalop.api.units import DecimalText, Duration

# Without this, anyone who may create an endpoint could have any Secret of the namespace sent to a URL of their own.
SECRET_URL_ANNOTATION = f"{GROUP}/endpoint-url"


class SecretKeyRef(Model):
    name: ObjectName = Field(description="Name of the Secret.")
    key: Annotated[str, text(253)] = Field(pattern=r"^[-._a-zA-Z0-9]+$", description="Key within the Secret.")


class TokenPrices(Model):
    input: DecimalText = Field(description="For tokens sent to the model.")
    output: DecimalText = Field(description="For tokens that the model writes.")


class Price(Model):
    model: Annotated[str, text(256)] = Field(description="The model's name.")
    usd_per_million_tokens: TokenPrices = Field(description='US dollars, such as "0.40".')


class ModelEndpointSpec(Model):
    api: Literal["openai-chat"] = Field(default="openai-chat", description="The API that the server speaks.")
    url: Annotated[str, text(2048)] = Field(
        pattern=r"^https?://[^/?#@\s]+(/[^?#\s]*)?$",
        description="Base URL of the API, such as http://vllm.models:8000/v1, with no credentials or query.",
    )
    api_key_secret_ref: SecretKeyRef | None = Field(
        default=None,
        description="Where the API key is. The Secret must be in this namespace, and have the annotation "
        f"{SECRET_URL_ANNOTATION} set to this endpoint's url. Leave it out for a server that needs no key.",
    )
    max_tokens_field: Literal["max_completion_tokens", "max_tokens"] = Field(
        default="max_completion_tokens",
        description="The request field that limits a reply's length. Ollama obeys only max_tokens, "
        "which OpenAI's reasoning models refuse.",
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
    prices: list[Price] | None = Field(
        default=None,
        max_length=200,
        json_schema_extra=keyed_by("model"),
        description="What each model costs. With a price, a judge's cost is stored with its verdict.",
    )

    def cost(self, model: str, input_tokens: int, output_tokens: int) -> Decimal | None:
        for rates in (price.usd_per_million_tokens for price in self.prices or [] if price.model == model):
            return (Decimal(rates.input) * input_tokens + Decimal(rates.output) * output_tokens) / 10**6
        return None


class ModelEndpoint(Model):
    """An account with a model provider: one URL and one key, for any number of models."""

    spec: ModelEndpointSpec = Field(description="How to reach the provider. A run copies this when it starts.")
