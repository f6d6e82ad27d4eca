"""Asks the API server whether the user, the operator and the gateway may do what they must."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from evalop.access.protocol import RUNNER_ACCOUNT, VIEWER_ACCOUNT
from evalop.api.base import GROUP
from evalop.cli.doctor.findings import Finding
from evalop.client.backends.kube import GATEWAY_POD, Cluster
from evalop.errors import InputError

_REVIEWS = "/apis/authorization.k8s.io/v1"


@dataclass(frozen=True)
class Right:
    verb: str
    resource: str
    group: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}"

    def attributes(self, namespace: str) -> dict[str, str]:
        resource, _, subresource = self.resource.partition("/")
        place = {"namespace": namespace, "group": self.group, "resource": resource, "subresource": subresource}
        return {**place, "verb": self.verb, "name": self.name}


def _to(verbs: str, resource: str, group: str = "", name: str = "") -> list[Right]:
    return [Right(verb, resource, group, name) for verb in verbs.split()]


NEEDED = {
    "evalop-operator": [
        *_to("get list watch patch delete", "evaluationruns", GROUP),
        *_to("get list watch", "modelendpoints", GROUP),
        *_to("patch", "evaluationruns/status", GROUP),
        *_to("patch", "modelendpoints/status", GROUP),
        *_to("list watch create delete", "jobs", "batch"),
        *_to("list watch", "pods"),
        *_to("list create", "events"),
        *_to("patch", "networkpolicies", "networking.k8s.io", "evalop-jobs"),
        *_to("create", "networkpolicies", "networking.k8s.io"),
        *_to("get", "namespaces"),
    ],
    "evalop-gateway": [
        *_to("get", "secrets"),
        *_to("get", "modelendpoints", GROUP),
        *_to("get", "evaluationruns", GROUP),
    ],
}
"""In each namespace that is served."""


def _user_may(cluster: Cluster, right: Right, namespace: str) -> bool:
    review = {"spec": {"resourceAttributes": right.attributes(namespace)}}
    return bool(cluster.request("POST", f"{_REVIEWS}/selfsubjectaccessreviews", review)["status"]["allowed"])


def may_start_runs(cluster: Cluster) -> bool:
    return _user_may(cluster, Right("create", "evaluationruns", GROUP), cluster.namespace)


def check_own_rights(cluster: Cluster) -> Finding:
    may = functools.partial(_user_may, cluster)
    needed = [
        *_to("get create delete", "evaluationruns", GROUP),
        *_to("list", "modelendpoints", GROUP),
        *_to("create", "serviceaccounts/token", name=RUNNER_ACCOUNT),
    ]
    lacking = [str(right) for right in needed if not may(right, cluster.namespace)]
    viewing = [*_to("get list", "evaluationruns", GROUP), *_to("create", "serviceaccounts/token", name=VIEWER_ACCOUNT)]
    is_viewer = not may_start_runs(cluster) and all(may(right, cluster.namespace) for right in viewing)
    if lacking and not is_viewer:
        fix = f"An administrator can add you to the chart's tenants.{cluster.namespace}.runners."
        return Finding("your rights", "fault", f"In {cluster.namespace} you may not {', '.join(lacking)}.", fix)
    if not may(Right("get", "pods/portforward", name=GATEWAY_POD), cluster.system_namespace):
        message = f"You may not port-forward to {cluster.system_namespace}/{GATEWAY_POD}."
        fix = "Check --system-namespace. An administrator can add you to the chart's gateway.portForwardSubjects."
        return Finding("your rights", "fault", message, fix)
    return Finding("your rights", "ok", f"You may {'read' if is_viewer else 'start'} runs in {cluster.namespace}.")


def check_programs_rights(cluster: Cluster) -> Iterator[Finding]:
    def may(account: str, right: Right) -> bool:
        user = f"system:serviceaccount:{cluster.system_namespace}:{account}"
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{cluster.system_namespace}"]
        spec = {"user": user, "groups": groups, "resourceAttributes": right.attributes(cluster.namespace)}
        reviews = f"{_REVIEWS}/namespaces/{cluster.namespace}/localsubjectaccessreviews"
        return bool(cluster.request("POST", reviews, {"spec": spec})["status"]["allowed"])

    for account, rights in NEEDED.items():
        check = f"{account.removeprefix('evalop-')}'s rights"
        try:
            lacking = [str(right) for right in rights if not may(account, right)]
        except InputError:
            yield Finding(check, "skipped", f"It takes an administrator of {cluster.namespace}.")
            continue
        if lacking:
            fix = (
                f"helm upgrade restores its role. With clusterWide off, {cluster.namespace} must be among the tenants."
            )
            yield Finding(check, "fault", f"In {cluster.namespace} it may not {', '.join(lacking)}.", fix)
        else:
            yield Finding(check, "ok", f"It has all that it needs in {cluster.namespace}.")
