"""Applies manifests to a cluster, and follows the runs that they make."""

import math
import time
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from evalop.access.client import GatewayUnreachable
from evalop.api.base import API_VERSION
from evalop.api.status import RunStatus
from evalop.cli.cluster import APPLY, MERGE, Cluster, ClusterRefusal
from evalop.cli.following import ProgressDisplay
from evalop.cli.stopping import unstoppable
from evalop.cli.terminal import tell
from evalop.errors import InputError, Unfinished
from evalop.jobs.archive import pack
from evalop.local.manifests import UNNAMED_DATASET, Manifests, WantedRun
from evalop.records.ids import RunId

_POLL_SECONDS = 1
_OUTAGE_SECONDS = 600
_NOTICE_SECONDS = 20
_DELETION_SECONDS = 120
_NOT_INSTALLED = "Is evalop installed, and does the namespace exist?"


def _apply(cluster: Cluster, document: dict[str, Any]) -> None:
    version, kind, metadata = str(document.get("apiVersion")), document["kind"], document.get("metadata") or {}
    base = f"/apis/{version}" if "/" in version else f"/api/{version}"
    known = (cluster.find(base) or {}).get("resources", [])
    resource = next((each for each in known if each["kind"] == kind and "/" not in each["name"]), None)
    if resource is None or "name" not in metadata:
        raise InputError(f"A {kind} of {version} needs a name and a kind that the cluster knows. {_NOT_INSTALLED}")
    scope = f"/namespaces/{metadata.get('namespace') or cluster.namespace}" * resource["namespaced"]
    place = f"{base}{scope}/{resource['name']}/{metadata['name']}?fieldManager=evalop&force=true"
    cluster.request("PATCH", place, document, content_type=APPLY)


def _earlier(cluster: Cluster, wanted: WantedRun, *, replaces: bool) -> RunId | None:
    """A run that has the name, which would otherwise be taken for the new one."""
    if "name" not in wanted.metadata or not (body := cluster.find(f"{cluster.runs}/{wanted.name}")):
        return None
    status = body.get("status", {})
    if not replaces:
        raise InputError(
            f"There is already a run {wanted.name}, made at {body['metadata']['creationTimestamp']}, which is "
            f"{status.get('phase', 'Pending')}. Nothing was started. To start another, use metadata.generateName or "
            f"pass --replace. To see that one: evalop follow {wanted.name}"
        )
    return RunId(cluster.namespace, wanted.name, body["metadata"]["uid"])


def _remove(cluster: Cluster, run: RunId) -> None:
    tell(f"Deleting the earlier {run.reference}.")
    cluster.delete_run(run)
    give_up_at = time.monotonic() + _DELETION_SECONDS
    while (body := cluster.find(f"{cluster.runs}/{run.name}")) and body["metadata"]["uid"] == run.uid:
        if time.monotonic() > give_up_at:
            raise Unfinished(f"The earlier {run.name} is still being deleted. Try again once it has gone.")
        time.sleep(_POLL_SECONDS)


def _body(cluster: Cluster, wanted: WantedRun, archive: bytes | None) -> dict[str, Any]:
    spec = wanted.spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if archive is not None:
        source = wanted.spec.benchmark.source
        name = ((source and source.dataset) or UNNAMED_DATASET).partition("@")[0]
        spec["benchmark"]["source"] = {"dataset": str(cluster.push(name, archive))}
    metadata = {**wanted.metadata, "namespace": cluster.namespace}
    return {"apiVersion": API_VERSION, "kind": "EvaluationRun", "metadata": metadata, "spec": spec}


def submit(cluster: Cluster, manifests: Manifests, cases: Path | None, made: list[RunId], *, replaces: bool) -> None:
    """Adds to `made` as it goes, so that the caller knows of every run even if a later one is refused."""
    earlier = list(filter(None, (_earlier(cluster, each, replaces=replaces) for each in manifests.runs)))
    archive = pack(cases)[0] if cases else None
    for document in manifests.others:
        _apply(cluster, document)
    bodies = [_body(cluster, each, archive) for each in manifests.runs]
    for body in bodies:
        # Under another name, so that a run is replaced only by one that the cluster accepts.
        trial = body | {"metadata": {"generateName": "check-"}} if earlier else body
        cluster.request("POST", f"{cluster.runs}?dryRun=All&fieldValidation=Strict", trial, if_absent=_NOT_INSTALLED)
    for run in earlier:
        _remove(cluster, run)
    for body in bodies:
        with unstoppable():
            metadata = cluster.request("POST", cluster.runs, body)["metadata"]
            made.append(RunId(cluster.namespace, metadata["name"], metadata["uid"]))
        tell(f"Started {made[-1].reference} in the namespace {cluster.namespace}.")


def await_end(cluster: Cluster, run: RunId) -> RunStatus | None:
    """None if the resource has gone. Raises Unfinished if the run is suspended."""
    heard_at = time.monotonic()
    hint_at = heard_at + _NOTICE_SECONDS
    with ProgressDisplay() as display:
        while True:
            try:
                body = cluster.find(f"{cluster.runs}/{run.name}")
            except GatewayUnreachable:
                if time.monotonic() - heard_at > _OUTAGE_SECONDS:
                    raise
            else:
                heard_at = time.monotonic()
                if body is None or body["metadata"]["uid"] != run.uid:
                    return None
                if body.get("status"):
                    display.show(status := RunStatus.model_validate(body["status"]))
                    if status.is_final:
                        return status
                    # A status that is older than the spec may not know that the run was let go on.
                    is_current = status.observed_generation == body["metadata"]["generation"]
                    if is_current and (cause := status.condition("Suspended")):
                        raise Unfinished(f"{run.name} is suspended. {cause.message}")
                elif heard_at > hint_at:
                    tell(f"No operator has taken up {run.name} yet. To see why: evalop doctor -n {run.namespace}")
                    hint_at = math.inf
            time.sleep(_POLL_SECONDS)


def leave(cluster: Cluster, runs: Sequence[RunId], *, cancels: bool) -> None:
    for run in runs:
        if not cancels:
            tell(f"{run.name} is left as it is. To go on watching: evalop follow {run.name} -n {run.namespace}")
            continue
        patch = {"metadata": {"uid": run.uid}, "spec": {"cancel": True}}
        try:
            cluster.request("PATCH", f"{cluster.runs}/{run.name}", patch, content_type=MERGE)
            tell(f"Cancelled {run.name}.")
        except (ClusterRefusal, GatewayUnreachable) as error:
            if getattr(error, "status", None) != HTTPStatus.NOT_FOUND:
                tell(f"{run.name} could not be cancelled: {error}")
