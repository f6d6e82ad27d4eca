"""The checks that start nothing: versions, the gateway, the store and endpoints."""

import contextlib
import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from evalop import __version__
from evalop.access.protocol import RUNNER_ACCOUNT
from evalop.access.reports import Checkup
from evalop.api.base import API_VERSION
from evalop.api.crds import Schema, schema_of
from evalop.api.endpoint import ModelEndpoint
from evalop.api.run import EvaluationRun
from evalop.cli.doctor.findings import Finding
from evalop.client.backends.kube import GATEWAY_POD, Cluster
from evalop.errors import Refused, Unreachable

_OLDEST_KUBERNETES = (1, 31)


def check_kubernetes(cluster: Cluster) -> Finding:
    version = cluster.request("GET", "/version")["gitVersion"]
    if tuple(map(int, re.findall("[0-9]+", version)[:2])) < _OLDEST_KUBERNETES:
        return Finding("kubernetes", "fault", f"{version} is too old.", "Upgrade the cluster to 1.31 or later.")
    return Finding("kubernetes", "ok", version)


def _fields(schema: Schema, place: str) -> Iterator[str]:
    for name, inner in schema.get("items", schema).get("properties", {}).items():
        yield from (f"{place}.{name}", *_fields(inner, f"{place}.{name}"))


def check_definitions(cluster: Cluster) -> Finding:
    """An API server drops any field that its CRD lacks. This reads the OpenAPI document, which any user may."""
    published = (cluster.find(f"/openapi/v3/apis/{API_VERSION}") or {}).get("components", {}).get("schemas", {})
    installed = {name.rpartition(".")[2]: schema for name, schema in published.items()}
    fix = "Install or upgrade the chart. With installCrds off: kubectl apply --server-side --force-conflicts -f crds"
    for model in (EvaluationRun, ModelEndpoint):
        if (kind := model.__name__) not in installed:
            return Finding("crds", "fault", f"The cluster has no {kind}.", fix)
        if lacking := sorted(set(_fields(schema_of(model), kind)) - set(_fields(installed[kind], kind))):
            return Finding("crds", "fault", f"They are older than this program, and lack {lacking[0]}.", fix)
    return Finding("crds", "ok", "They have every field.")


def check_gateway(cluster: Cluster) -> tuple[list[Finding], Checkup | None]:
    try:
        with contextlib.closing(cluster.gateway(RUNNER_ACCOUNT)) as gateway:
            reply = gateway.request("POST", "/checkup", timeout=120)
    except Unreachable as error:
        system = f"kubectl -n {cluster.system_namespace}"
        fix = f"See why it is not ready: {system} describe pod {GATEWAY_POD}; {system} logs {GATEWAY_POD}"
        return [Finding("gateway", "fault", str(error), fix)], None
    except Refused as error:
        upgrade = f"helm upgrade evalop charts/evalop -n {cluster.system_namespace} --reuse-values"
        fix = f"{upgrade} --set 'tenants.{cluster.namespace}.runners={{USER}}'"
        return [Finding("gateway", "fault", str(error), fix * (error.status == HTTPStatus.FORBIDDEN))], None
    checkup = Checkup.model_validate_json(reply.content)
    gateway_finding = Finding("gateway", "ok", f"It answers, and is evalop {checkup.version}.")
    if checkup.version != __version__:
        message = f"It is evalop {checkup.version}, and this program is {__version__}."
        gateway_finding = Finding("gateway", "warning", message, "Install the same version in both.")
    store_finding = Finding("store", "ok", f"{checkup.store} can be written, read, listed and deleted from.")
    if checkup.store_fault:
        fix = (
            "For a bucket of your own, check the chart's store.url, .endpoint, .addressingStyle and credentials, and "
            f"network.authorities. For the bundled store: kubectl -n {cluster.system_namespace} logs evalop-store-0"
        )
        store_finding = Finding("store", "fault", checkup.store_fault, fix)
    return [gateway_finding, store_finding], checkup


def check_endpoints(cluster: Cluster) -> Iterator[Finding]:
    endpoints = cluster.request("GET", f"/apis/{API_VERSION}/namespaces/{cluster.namespace}/modelendpoints")["items"]
    if not endpoints:
        yield Finding("endpoints", "skipped", f"{cluster.namespace} has no ModelEndpoint.")
    for endpoint in endpoints:
        name, check = endpoint["metadata"]["name"], f"endpoint {endpoint['metadata']['name']}"
        ready: dict[str, Any] = next(iter(endpoint.get("status", {}).get("conditions", [])), {})
        if ready.get("observedGeneration") != endpoint["metadata"]["generation"]:
            yield Finding(check, "warning", "The operator has not tried it yet.", "Run this again in a minute.")
        elif ready["status"] == "True":
            yield Finding(check, "ok", f"{endpoint['spec']['url']} answers.")
        else:
            fix = f"Correct its server, its Secret, or its settings: kubectl -n {cluster.namespace} edit modelep {name}"
            yield Finding(check, "fault", f"{ready['reason']}: {ready['message']}", fix)
