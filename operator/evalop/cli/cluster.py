"""Reaches the gateway with nothing but a kubeconfig: by port-forward, with a short-lived token for it alone."""

import contextlib
import json
import os
import socket
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3
import yaml
from kubernetes import client, config
from kubernetes.stream import ws_client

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


def _message(content: bytes) -> str | None:
    with contextlib.suppress(TypeError, ValueError, KeyError):
        return str(json.loads(content)["message"])
    return None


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

    def _token(self, account: str) -> str:
        resource = f"/api/v1/namespaces/{quote(self.namespace, safe='')}/serviceaccounts/{account}"
        request = {"spec": {"audiences": [USER_AUDIENCE], "expirationSeconds": 3600}}
        try:
            return str(self.request("POST", f"{resource}/token", request)["status"]["token"])
        except ClusterRefusal as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
        # The account has no rights in the cluster. It exists so that RBAC can decide who may speak for the namespace.
        manifest = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}
        self.request("PATCH", f"{resource}?fieldManager=evalop", manifest, content_type=APPLY)
        return str(self.request("POST", f"{resource}/token", request)["status"]["token"])

    def dial(self, pod: str, port: int) -> socket.socket:
        resource = f"/api/v1/namespaces/{quote(self.system_namespace, safe='')}/pods/{pod}/portforward?ports={port}"
        method, url, headers, _, _ = self._api().param_serialize("GET", resource, auth_settings=["BearerToken"])
        try:
            forward = ws_client.portforward_call(self._configuration, method, url, headers=headers)
        except client.ApiException as error:
            raise OSError(
                f"no port-forward to the Pod {self.system_namespace}/{pod}: {str(error.reason)[:60]}. {_ELSEWHERE}"
            ) from error
        tunnel: socket.socket = forward.socket(port)
        return tunnel

    def _api(self) -> Any:
        """Not the typed CoreV1Api, whose import would double the time of most commands."""
        return client.ApiClient(self._configuration)

    def request(
        self,
        method: str,
        resource: str,
        body: object = None,
        *,
        if_absent: str = "",
        content_type: str = "application/json",
    ) -> dict[str, Any]:
        api, headers = self._api(), {"Content-Type": content_type}
        request = api.param_serialize(method, resource, header_params=headers, body=body, auth_settings=["BearerToken"])
        try:
            response = api.call_api(*request, _request_timeout=_TIMEOUT_SECONDS)
            content = response.read()
        # The client raises its own for a failure of TLS.
        except client.ApiException as error:
            raise InputError(str(error.reason)) from error
        except urllib3.exceptions.HTTPError as error:
            raise GatewayUnreachable(f"The cluster at {self._configuration.host} cannot be reached.") from error
        if response.status < HTTPStatus.BAD_REQUEST:
            return dict(json.loads(content))
        message = _message(content) or f"The cluster answered {response.status}"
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
        try:
            return GatewayClient(lambda: self.dial(GATEWAY_POD, PORT), self._token(account), patience_seconds=5)
        except ClusterRefusal as refusal:
            advice = f" Ask an administrator to bind you to the role {account} in {self.namespace}."
            raise InputError(f"{refusal}{advice if refusal.status == HTTPStatus.FORBIDDEN else ''}") from refusal
