"""Keys from the environment, in place of Secrets."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from evalop.api.endpoint import Limits, ModelEndpointSpec, SecretKeyRef
from evalop.api.run import Variable
from evalop.errors import InputError

_PREFIX = "EVALOP_KEY_"
_SOURCE_PREFIX = "EVALOP_SOURCE_KEY_"
_USUAL = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
}
"""Each goes only to its own provider, so that someone else's manifest cannot have it sent elsewhere."""


def variable_for(name: str, prefix: str = _PREFIX) -> str:
    return prefix + re.sub(r"\W", "_", name).upper()


def without_keys(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if not (name.startswith((_PREFIX, _SOURCE_PREFIX)) or name in _USUAL.values())
    }


class LocalAccounts:
    def __init__(self, endpoints: Mapping[str, ModelEndpointSpec], environment: Mapping[str, str]) -> None:
        self._endpoints = endpoints
        self._environment = environment

    async def key_for(
        self, namespace: str, name: str, endpoint: ModelEndpointSpec, *, fresh: bool = False
    ) -> str | None:
        url = urlsplit(endpoint.url)
        usual = _USUAL.get(url.netloc) if url.scheme == "https" else None
        variables = list(filter(None, [variable_for(name), usual]))
        for variable in variables:
            if key := self._environment.get(variable, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise InputError(f"The environment variable {variable} must hold one line of ASCII text.")
                return key
        if endpoint.api_key_secret_ref or usual:
            raise InputError(f"The ModelEndpoint {name} needs a key. Put it in the variable {' or '.join(variables)}.")
        return None

    async def with_headers(
        self, namespace: str, name: str, endpoint: ModelEndpointSpec, *, fresh: bool = False
    ) -> ModelEndpointSpec:
        headers = dict(self._endpoints.get(name, endpoint).headers or {})
        for header in endpoint.secret_headers or {}:
            value = headers[header] = self._environment.get(variable := variable_for(f"{name}_{header}"), "").strip()
            if not (value and value.isascii() and value.isprintable()):
                raise InputError(
                    f"The ModelEndpoint {name} needs its header {header}. Put it in the variable {variable}."
                )
        return endpoint.model_copy(update={"headers": headers})

    async def limits_of(self, namespace: str, name: str, endpoint: ModelEndpointSpec) -> Limits | None:
        return self._endpoints.get(name, endpoint).limits

    async def value_of(self, namespace: str, variable: Variable) -> str:
        return self._environment[variable.name]

    async def source_key(self, namespace: str, reference: SecretKeyRef, address: str) -> str:
        key = self._environment.get(variable := variable_for(reference.name, _SOURCE_PREFIX), "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError(f"{address.partition('?')[0]} needs a token. Put it in the variable {variable}.")
        return key
