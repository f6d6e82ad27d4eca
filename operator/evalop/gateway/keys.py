"""Model keys, read from Secrets."""

import base64
import shlex
import time

from evalop.api.endpoint import SECRET_URL_ANNOTATION, ModelEndpointSpec
from evalop.errors import InputError, suggestion
from evalop.service.kube import Json, Kube, KubeError, path

_FRESH_SECONDS = 20


class Keyring:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._secrets: dict[tuple[str, str], tuple[float, Json]] = {}

    async def key_for(self, namespace: str, endpoint: ModelEndpointSpec, *, fresh: bool = False) -> str | None:
        if (reference := endpoint.api_key_secret_ref) is None:
            return None
        secret = await self._secret(namespace, reference.name, 0 if fresh else _FRESH_SECONDS)
        named = f"The Secret {reference.name!r}"
        if secret is None:
            raise InputError(f"{named} does not exist in the namespace {namespace}. Create it.")
        allowed = secret["metadata"].get("annotations", {}).get(SECRET_URL_ANNOTATION, "")
        if allowed.rstrip("/") != endpoint.url.rstrip("/"):
            setting = shlex.quote(f"{SECRET_URL_ANNOTATION}={endpoint.url}")
            raise InputError(
                f"{named} is not marked for sending to {endpoint.url}. If it is that server's key, run: "
                f"kubectl -n {namespace} annotate --overwrite secret {reference.name} {setting}"
            )
        data = secret.get("data") or {}
        if reference.key not in data:
            raise InputError(f"{named} has no key {reference.key!r}; {suggestion(reference.key, data)}")
        key = base64.b64decode(data[reference.key]).decode("utf-8-sig", errors="replace").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError(f"{named} must hold one line of ASCII text under {reference.key!r}.")
        return key

    async def _secret(self, namespace: str, name: str, max_age: float) -> Json | None:
        read_at, known = self._secrets.get((namespace, name), (0.0, None))
        if known and time.monotonic() - read_at < max_age:
            return known
        try:
            secret = await self._kube.find(path("secrets", namespace, name))
        except KubeError as error:
            # An API server that is restarting should not stop trials that already use this key.
            if known and not error.status:
                return known
            raise
        self._secrets.pop((namespace, name), None)
        if secret:
            self._secrets[namespace, name] = time.monotonic(), secret
        return secret
