"""The Kubernetes API as plain JSON. The client's typed models cost 14 times as much, and drop what they don't know."""

import contextlib
import json
from collections.abc import AsyncIterator, Mapping
from http import HTTPStatus
from typing import Any, Self

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from evalop.api.base import API_VERSION

Json = dict[str, Any]
APPLY = "application/apply-patch+yaml"
MERGE_PATCH = "application/merge-patch+json"
_JSON_PATCH = "application/json-patch+json"
_TIMEOUT_SECONDS = 20
_GROUPS = {
    "evaluationruns": f"/apis/{API_VERSION}",
    "modelendpoints": f"/apis/{API_VERSION}",
    "leases": "/apis/coordination.k8s.io/v1",
    "jobs": "/apis/batch/v1",
    "networkpolicies": "/apis/networking.k8s.io/v1",
    "tokenreviews": "/apis/authentication.k8s.io/v1",
}


class KubeError(Exception):
    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


def path(plural: str, namespace: str = "", name: str = "") -> str:
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{_GROUPS.get(plural, '/api/v1')}{scope}/{plural}{f'/{name}' if name else ''}"


class Kube:
    def __init__(self, client: ApiClient) -> None:
        self._client = client

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls) -> AsyncIterator[Self]:
        configuration = Configuration()
        try:
            config.load_incluster_config(client_configuration=configuration)
        except config.ConfigException:
            await config.load_kube_config(client_configuration=configuration)
        async with ApiClient(configuration) as client:
            yield cls(client)

    async def request(
        self,
        method: str,
        resource: str,
        body: object = None,
        query: Mapping[str, str] = {},
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Json:
        method, url, headers, _, _ = await self._client.param_serialize(
            method,
            resource,
            query_params=list(query.items()),
            header_params={"Content-Type": content_type, "Accept": accept},
            auth_settings=["BearerToken"],
        )
        try:
            response = await self._client.call_api(method, url, headers, body, _request_timeout=_TIMEOUT_SECONDS)
            content = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise KubeError(f"The Kubernetes API cannot be reached: {error!r}") from error
        try:
            reply: Json = json.loads(content)
        except ValueError:
            raise KubeError(content[:500].decode(errors="replace"), response.status) from None
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise KubeError(reply.get("message", ""), response.status, reply.get("reason", ""))
        return reply

    async def find(self, resource: str) -> Json | None:
        try:
            return await self.request("GET", resource)
        except KubeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    async def delete(self, resource: str, uid: str | None = None) -> None:
        # Without the policy, deleting a Job would leave its Pod behind.
        options = {"propagationPolicy": "Background", **({"preconditions": {"uid": uid}} if uid else {})}
        try:
            await self.request("DELETE", resource, options)
        except KubeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    async def items(self, resource: str, **selectors: str) -> list[Json]:
        found: list[Json] = []
        position = ""
        while True:
            page = await self.request("GET", resource, query={**selectors, "limit": "500", "continue": position})
            found += page["items"]
            if not (position := page["metadata"].get("continue", "")):
                return found


async def write_status(kube: Kube, resource: str, uid: str, status: Json) -> None:
    """Fails if the resource was deleted and another has taken its name."""
    patch = [{"op": "test", "path": "/metadata/uid", "value": uid}, {"op": "add", "path": "/status", "value": status}]
    await kube.request("PATCH", f"{resource}/status", patch, content_type=_JSON_PATCH)
