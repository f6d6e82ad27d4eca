"""Reaches the API server with a kubeconfig, and through it the gateway: by port-forward, with a short-lived token."""

import contextlib
import json
import os
import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2
import yaml
from kubernetes import client, config
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.stream import ws_client

from evalop.access.protocol import PORT, USER_AUDIENCE
from evalop.api.base import API_VERSION
from evalop.client.backends.gateway import GatewayConnection
from evalop.errors import Forbidden, InputError, NotFound, Unreachable
from evalop.records.ids import RunId

GATEWAY_POD = "evalop-gateway-0"
_ELSEWHERE = "If evalop is installed in another namespace, pass --system-namespace."
_TIMEOUT_SECONDS = 20
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
APPLY, MERGE = "application/apply-patch+yaml", "application/merge-patch+json"


def _message(content: bytes) -> str | None:
    with contextlib.suppress(TypeError, ValueError, KeyError):
        return str(json.loads(content)["message"])
    return None


class Cluster:
    def __init__(self, context: str | None, namespace: str | None, system_namespace: str) -> None:
        self._configuration = client.Configuration()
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
                advice = "Check KUBECONFIG and its context. With no cluster, make and read runs with --local."
                raise InputError(f"No usable kubeconfig was found: {error} {advice}") from error
            # In a Pod, such as a CronJob's.
            config.load_incluster_config(self._configuration)
            return _OWN_NAMESPACE.read_text().strip()
        chosen = next((each for each in contexts if each["name"] == context), current)
        return str(chosen["context"].get("namespace") or "")

    def _token(self, account: str) -> str:
        resource = f"/api/v1/namespaces/{quote(self.namespace, safe='')}/serviceaccounts/{account}"
        request = {"spec": {"audiences": [USER_AUDIENCE], "expirationSeconds": 3600}}
        with contextlib.suppress(NotFound):
            return str(self.request("POST", f"{resource}/token", request)["status"]["token"])
        # The account has no rights in the cluster. It exists so that RBAC can decide who may speak for the namespace.
        manifest = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}
        self.request("PATCH", f"{resource}?fieldManager=evalop", manifest, content_type=APPLY)
        return str(self.request("POST", f"{resource}/token", request)["status"]["token"])

    def dial(self, pod: str, port: int) -> socket.socket:
        resource = f"/api/v1/namespaces/{quote(self.system_namespace, safe='')}/pods/{pod}/portforward?ports={port}"
        headers, url = self._login(), self._configuration.host.rstrip("/") + resource
        try:
            forward = ws_client.portforward_call(self._configuration, "GET", url, headers=headers)
        except client.ApiException as error:
            raise OSError(
                f"no port-forward to the Pod {self.system_namespace}/{pod}: {str(error.reason)[:60]}. {_ELSEWHERE}"
            ) from error
        tunnel: socket.socket = forward.socket(port)
        return tunnel

    def _login(self) -> dict[str, str]:
        """Asked for each time, since the kubeconfig's plug-in may have to renew it."""
        token = self._configuration.auth_settings().get("BearerToken")
        return {"authorization": str(token["value"])} if token else {}

    def _connect(self) -> httpx2.Client:
        settings = self._configuration
        tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        if not settings.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if settings.cert_file:
            tls.load_cert_chain(settings.cert_file, settings.key_file)
        proxy = None if should_bypass_proxies(settings.host, settings.no_proxy or "") else settings.proxy
        return httpx2.Client(base_url=settings.host, verify=tls, proxy=proxy, timeout=_TIMEOUT_SECONDS, trust_env=False)

    def request(
        self,
        method: str,
        resource: str,
        body: object = None,
        *,
        if_absent: str = "",
        content_type: str = "application/json",
    ) -> dict[str, Any]:
        headers = {**self._login(), "Content-Type": content_type, "Accept": "application/json"}
        server = {"sni_hostname": name} if (name := self._configuration.tls_server_name) else {}
        try:
            with self._connect() as http:
                reply = http.request(method, resource, json=body, headers=headers, extensions=server)
        except (OSError, httpx2.InvalidURL) as error:
            raise InputError(f"The kubeconfig's address or certificates cannot be used: {error}") from error
        except httpx2.TransportError as error:
            raise Unreachable(f"The cluster at {self._configuration.host} cannot be reached: {error}") from error
        if reply.is_success:
            return dict(reply.json())
        message = _message(reply.content) or f"The cluster answered {reply.status_code}"
        if reply.is_server_error or reply.status_code == httpx2.codes.TOO_MANY_REQUESTS:
            raise Unreachable(message)
        if reply.status_code == httpx2.codes.NOT_FOUND:
            raise NotFound(f"{message}. {if_absent}".strip())
        raise (Forbidden if reply.status_code == httpx2.codes.FORBIDDEN else InputError)(f"{message}.")

    def find(self, resource: str) -> dict[str, Any] | None:
        try:
            return self.request("GET", resource)
        except NotFound:
            return None

    def delete_run(self, run: RunId) -> None:
        self.request("DELETE", f"{self.runs}/{run.name}", {"preconditions": {"uid": run.uid}})

    def read_installed(self, group: str, plural: str, name: str) -> dict[str, Any]:
        """One of the chart's objects."""
        resource = f"/{group}/namespaces/{self.system_namespace}/{plural}/{name}"
        return self.request("GET", resource, if_absent=f"Install the chart in {self.system_namespace}. {_ELSEWHERE}")

    def gateway(self, account: str) -> GatewayConnection:
        try:
            return GatewayConnection(lambda: self.dial(GATEWAY_POD, PORT), lambda: self._token(account), self.namespace)
        except Forbidden as refusal:
            advice = f"Ask an administrator to bind you to the role {account} in {self.namespace}."
            raise Forbidden(f"{refusal} {advice}") from refusal
