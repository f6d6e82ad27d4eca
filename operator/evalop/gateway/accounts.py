"""What may change about an endpoint while runs use it: its key, its headers and its limits."""

import base64
import shlex
import time
from typing import Protocol

from evalop.api.endpoint import NOT_STORED, SECRET_URL_ANNOTATION, Limits, ModelEndpointSpec, SecretKeyRef
from evalop.api.run import VARIABLE_ANNOTATION, Variable
from evalop.api.source import SOURCE_URL_ANNOTATION
from evalop.errors import InputError, suggestion
from evalop.service.kube import Json, Kube, KubeError, path

_FRESH_SECONDS = 10


class Accounts(Protocol):
    async def key_for(
        self, namespace: str, name: str, endpoint: ModelEndpointSpec, *, fresh: bool = False
    ) -> str | None:
        """Raises InputError."""

    async def with_headers(
        self, namespace: str, name: str, endpoint: ModelEndpointSpec, *, fresh: bool = False
    ) -> ModelEndpointSpec:
        """With the value of every header filled in. Raises InputError."""

    async def limits_of(self, namespace: str, name: str, endpoint: ModelEndpointSpec) -> Limits | None: ...

    async def source_key(self, namespace: str, reference: SecretKeyRef, address: str) -> str:
        """Raises InputError."""

    async def value_of(self, namespace: str, variable: Variable) -> str:
        """For a variable that has no value in its manifest. Raises InputError."""


class ClusterAccounts:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._known: dict[str, tuple[float, Json | None]] = {}

    async def key_for(
        self, namespace: str, name: str, endpoint: ModelEndpointSpec, *, fresh: bool = False
    ) -> str | None:
        if (reference := endpoint.api_key_secret_ref) is None:
            return None
        return await self._key(
            namespace, reference, SECRET_URL_ANNOTATION, endpoint.url, 0 if fresh else _FRESH_SECONDS
        )

    async def with_headers(
        self, namespace: str, name: str, endpoint: ModelEndpointSpec, *, fresh: bool = False
    ) -> ModelEndpointSpec:
        if not (endpoint.headers or endpoint.secret_headers):
            return endpoint
        headers, max_age = dict(endpoint.headers or {}), 0 if fresh else _FRESH_SECONDS
        if NOT_STORED in headers.values():
            live = await self._find(path("modelendpoints", namespace, name), max_age)
            if not (live and live["spec"]["url"] == endpoint.url):
                raise InputError(
                    "Its headers are not stored with a run, and it is gone or has another url. Restore it."
                )
            headers = dict(live["spec"].get("headers", {}))
        for header, reference in (endpoint.secret_headers or {}).items():
            headers[header] = await self._key(namespace, reference, SECRET_URL_ANNOTATION, endpoint.url, max_age)
        return endpoint.model_copy(update={"headers": headers})

    async def source_key(self, namespace: str, reference: SecretKeyRef, address: str) -> str:
        return await self._key(namespace, reference, SOURCE_URL_ANNOTATION, address, 0)

    async def value_of(self, namespace: str, variable: Variable) -> str:
        assert variable.secret_ref
        return await self._key(namespace, variable.secret_ref, VARIABLE_ANNOTATION, variable.name, _FRESH_SECONDS)

    async def _key(self, namespace: str, reference: SecretKeyRef, annotation: str, url: str, max_age: float) -> str:
        secret = await self._find(path("secrets", namespace, reference.name), max_age)
        named = f"The Secret {reference.name!r}"
        if secret is None:
            raise InputError(f"{named} does not exist in the namespace {namespace}. Create it.")
        allowed = secret["metadata"].get("annotations", {}).get(annotation, "")
        if allowed.rstrip("/") != url.rstrip("/"):
            setting = shlex.quote(f"{annotation}={url}")
            use = f"the variable {url}. If agents may read it" if annotation == VARIABLE_ANNOTATION else None
            use = use or f"sending to {url}. If it is that server's key"
            raise InputError(
                f"{named} is not marked for {use}, run: "
                f"kubectl -n {namespace} annotate --overwrite secret {reference.name} {setting}"
            )
        data = secret.get("data") or {}
        if reference.key not in data:
            raise InputError(f"{named} has no key {reference.key!r}; {suggestion(reference.key, data)}")
        key = base64.b64decode(data[reference.key]).decode("utf-8-sig", errors="replace").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError(f"{named} must hold one line of ASCII text under {reference.key!r}.")
        return key

    async def limits_of(self, namespace: str, name: str, endpoint: ModelEndpointSpec) -> Limits | None:
        """Those of the resource as it is now, or those that the run began with if it is gone."""
        live = await self._find(path("modelendpoints", namespace, name), _FRESH_SECONDS)
        return Limits.model_validate(live["spec"].get("limits", {})) if live else endpoint.limits

    async def _find(self, resource: str, max_age: float) -> Json | None:
        read_at, known = self._known.get(resource, (None, None))
        if read_at is not None:
            if time.monotonic() - read_at < max_age:
                return known
            # Other calls go on with what is known while this one asks.
            self._known[resource] = time.monotonic(), known
        try:
            found = await self._kube.find(resource)
        except KubeError:
            # An API server that is restarting should not stop trials that already use this endpoint.
            if known:
                return known
            raise
        self._known[resource] = time.monotonic(), found
        return found
