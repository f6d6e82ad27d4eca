"""Reaches the gateway with nothing but a kubeconfig: by port-forward, with a short-lived token for it alone."""

import contextlib
import json
import os
import socket
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import urllib3
import yaml
from kubernetes import client, config, stream

from evalop.access.client import GatewayClient, GatewayUnreachable
from evalop.access.protocol import PORT, RUNNER_ACCOUNT, USER_AUDIENCE
from evalop.api.base import API_VERSION
from evalop.errors import InputError
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion

GATEWAY_POD = "evalop-gateway-0"
_ELSEWHERE = "If evalop is installed in another namespace, pass --system-namespace."
_TIMEOUT_SECONDS = 20
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
APPLY, MERGE = "application/apply-patch+yaml", "application/merge-patch+json"


class ClusterRefusal(InputError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _message(error: Any) -> str:
    with contextlib.suppress(TypeError, ValueError, KeyError):
        return str(json.loads(error.body)["message"])
    return str(error.reason)


class Cluster:
    def __init__(self, context: str | None, namespace: str | None, system_namespace: str) -> None:
        self._configuration = client.Configuration()
        self._configuration.retries = 1
        configured = self._load(context)
        self.namespace: str = namespace or configured or "default"
        self.runs = f"/apis/{API_VERSION}/namespaces/{self.namespace}/evaluationruns"
        self.system_namespace = system_namespace

    def _load(self, context: str | None) -> str | None:
        """Returns the namespace that the configuration names."""
        try:
            config.load_kube_config(context=context, client_configuration=self._configuration, persist_config=False)
            contexts, current = config.list_kube_config_contexts()
        except (config.ConfigException, yaml.YAMLError, OSError, TypeError, AttributeError) as error:
            if context or os.environ.get("KUBECONFIG") or not _OWN_NAMESPACE.exists():
                advice = "Check KUBECONFIG and its context, or pass --local to work with no cluster."
                raise InputError(f"No usable kubeconfig was found: {error} {advice}") from error
            # In a Pod, such as a CronJob's.
            config.load_incluster_config(self._configuration)
            return _OWN_NAMESPACE.read_text().strip()
        chosen = next((each for each in contexts if each["name"] == context), current)
        return str(chosen["context"].get("namespace") or "")

    def _api(self) -> Any:
        """A new one each time, since a port-forward rewires the client that it is given."""
        return client.CoreV1Api(client.ApiClient(self._configuration))

    @contextlib.contextmanager
    def _explained(self, account: str = "") -> Iterator[None]:
        try:
            yield
        except client.ApiException as error:
            advice = f" Ask an administrator to bind you to the role {account} in {self.namespace}."
            raise InputError(
                _message(error) + (advice if account and error.status == HTTPStatus.FORBIDDEN else "")
            ) from error
        except urllib3.exceptions.HTTPError as error:
            raise GatewayUnreachable(f"The cluster at {self._configuration.host} cannot be reached.") from error

    def _token(self, account: str) -> str:
        api, where = self._api(), {"name": account, "namespace": self.namespace, "_request_timeout": _TIMEOUT_SECONDS}
        request = {"spec": {"audiences": [USER_AUDIENCE], "expirationSeconds": 3600}}
        try:
            return str(api.create_namespaced_service_account_token(body=request, **where).status.token)
        except client.ApiException as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        # The account has no rights in the cluster. It exists so that RBAC can decide who may speak for the namespace.
        manifest = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}
        apply = {"field_manager": "evalop", "_content_type": APPLY}
        api.patch_namespaced_service_account(body=manifest, **apply, **where)
        return str(api.create_namespaced_service_account_token(body=request, **where).status.token)

    def dial(self, pod: str, port: int) -> socket.socket:
        connect = self._api().connect_get_namespaced_pod_portforward
        try:
            forward = stream.portforward(connect, pod, self.system_namespace, ports=str(port))
        except client.ApiException as error:
            raise OSError(
                f"no port-forward to the Pod {self.system_namespace}/{pod}: {str(error.reason)[:60]}. {_ELSEWHERE}"
            ) from error
        tunnel: socket.socket = forward.socket(port)
        return tunnel

    def request(
        self,
        method: str,
        resource: str,
        body: object = None,
        *,
        if_absent: str = "",
        content_type: str = "application/json",
    ) -> dict[str, Any]:
        api = self._api().api_client
        with self._explained():
            headers = {"Content-Type": content_type}
            request = api.param_serialize(
                method, resource, header_params=headers, body=body, auth_settings=["BearerToken"]
            )
            response = api.call_api(*request, _request_timeout=_TIMEOUT_SECONDS)
            content = response.read()
        if response.status < HTTPStatus.BAD_REQUEST:
            return dict(json.loads(content))
        message = _message(SimpleNamespace(body=content, reason=f"The cluster answered {response.status}"))
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR or response.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise GatewayUnreachable(message)
        advice = if_absent if response.status == HTTPStatus.NOT_FOUND else ""
        raise ClusterRefusal(response.status, f"{message}. {advice}".strip())

    def find(self, resource: str) -> dict[str, Any] | None:
        try:
            return self.request("GET", resource)
        except ClusterRefusal as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def delete_run(self, run: RunId) -> None:
        self.request("DELETE", f"{self.runs}/{run.name}", {"preconditions": {"uid": run.uid}})

    def read_installed(self, group: str, plural: str, name: str) -> dict[str, Any]:
        """One of the chart's objects."""
        resource = f"/{group}/namespaces/{self.system_namespace}/{plural}/{name}"
        return self.request("GET", resource, if_absent=f"Install the chart in {self.system_namespace}. {_ELSEWHERE}")

    def push(self, name: str, archive: bytes) -> DatasetVersion:
        with contextlib.closing(self.gateway(RUNNER_ACCOUNT)) as gateway:
            reply = gateway.request("PUT", f"/v1/namespaces/{self.namespace}/datasets/{name}", archive, timeout=300)
        return DatasetVersion.model_validate_json(reply.body)

    def gateway(self, account: str) -> GatewayClient:
        with self._explained(account):
            return GatewayClient(lambda: self.dial(GATEWAY_POD, PORT), self._token(account), patience_seconds=5)
