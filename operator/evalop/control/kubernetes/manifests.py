"""The Jobs and the NetworkPolicy of a run, as plain JSON."""

import json
import math
from dataclasses import dataclass

from evalop.access.grants import GATEWAY_VARIABLE, TOKEN_VARIABLE
from evalop.access.protocol import NAME_FILES, PORT, RESOLVER, SOURCE_FOLDER
from evalop.api.base import API_VERSION, GROUP
from evalop.api.run import Egress
from evalop.api.source import Source
from evalop.api.units import amount, seconds
from evalop.control.kubernetes.installation import OperatorSettings
from evalop.control.launcher import Launch
from evalop.records.ids import RunId
from evalop.records.run import PodPlan
from evalop.service.kube import Json

MANAGED = {"app.kubernetes.io/managed-by": "evalop"}
RUN_LABEL = f"{GROUP}/run"
RUN_UID_LABEL = f"{GROUP}/run-uid"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
KIND_LABEL = f"{GROUP}/kind"
ATTEMPTS_ANNOTATION = f"{GROUP}/attempts"
LOCK_ANNOTATION = f"{GROUP}/network-lock"
SANDBOX = "sandbox"
COMPANION = "services"
TRUSTED_CONTAINERS = {"prepare": "prepare", "case": "runner", "judge": "judge"}

# A mesh's proxy would carry traffic past the lock, and keep the Pod running.
_NO_MESH_LABELS = {
    "sidecar.istio.io/inject": "false",
    "istio.io/dataplane-mode": "none",
    "kuma.io/sidecar-injection": "disabled",
}
_NO_MESH_ANNOTATIONS = {"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"}
_SHARED = "/.evalop"
_SHARED_WITH_COMPANION = "/.evalop-services"
# The runner keeps the agent's clock. This only ends a Pod whose runner hangs, so it allows for long provider outages.
_BACKSTOP_SECONDS = 3 * 3600
_UNRECORDED_JOB_TTL_SECONDS = 7 * 24 * 3600
_AWAIT_SHIM = (
    f"tries=0; until [ -x {_SHARED}/shim ]; do tries=$((tries + 1)); [ $tries -lt 20000 ] || exit 126; "
    f"sleep 0.05 2>/dev/null || sleep 1 || exit 127; done; exec {_SHARED}/shim {_SHARED}/socket"
)


@dataclass(frozen=True)
class Wiring:
    """What connects a trusted container to the gateway."""

    image: str
    gateway_address: str
    token: str
    locks_network: bool
    queue: str = ""


def _owner(run: RunId) -> Json:
    return {"apiVersion": API_VERSION, "kind": "EvaluationRun", "name": run.name, "uid": run.uid, "controller": True}


def _trusted_container(launch: Launch, wiring: Wiring, settings: OperatorSettings, module: str, memory: str) -> Json:
    return {
        "name": TRUSTED_CONTAINERS[launch.kind],
        "image": wiring.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": ["python", "-m", module],
        "env": [
            {"name": GATEWAY_VARIABLE, "value": wiring.gateway_address},
            {"name": TOKEN_VARIABLE, "value": wiring.token},
        ],
        "resources": {
            "requests": {"cpu": "50m", "memory": "128Mi", "ephemeral-storage": "16Mi"},
            "limits": {"cpu": "1", "memory": memory, "ephemeral-storage": "64Mi"},
        },
        "securityContext": {
            "runAsNonRoot": True,
            **({} if settings.open_shift else {"runAsUser": 65532}),
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def _worker_pod(launch: Launch, wiring: Wiring, settings: OperatorSettings) -> Json:
    container = _trusted_container(launch, wiring, settings, f"evalop.jobs.{launch.kind}", memory="2Gi")
    container["resources"]["limits"]["ephemeral-storage"] = "5Gi"
    container["volumeMounts"] = [{"name": "scratch", "mountPath": "/tmp"}]
    return {
        "containers": [container],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "activeDeadlineSeconds": _BACKSTOP_SECONDS,
    }


def _give_source(spec: Json, source: Source, settings: OperatorSettings) -> None:
    (container,) = spec["containers"]
    if source.address:
        del spec["dnsPolicy"], spec["dnsConfig"]
        environment = {"HOME": "/tmp", "HF_HOME": "/tmp/hub", "HF_HUB_OFFLINE": "0", **settings.fetch_environment}
        container["env"] += [{"name": name, "value": value} for name, value in environment.items()]
        return
    if source.config_map:
        spec["volumes"].append({"name": "source", "configMap": {"name": source.config_map.name, "optional": True}})
    elif source.volume_claim:
        claim = {"claimName": source.volume_claim.name, "readOnly": True}
        spec["volumes"].append({"name": "source", "persistentVolumeClaim": claim})
    else:
        return
    container["volumeMounts"].append({"name": "source", "mountPath": SOURCE_FOLDER, "readOnly": True})


def _own_name_files() -> list[Json]:
    """A Pod's containers share these two files. With copies of their own, the others leave those to the sandbox."""
    return [{"name": "names", "mountPath": f"/etc/{name}", "subPath": name, "readOnly": True} for name in NAME_FILES]


def _runner(launch: Launch, wiring: Wiring, settings: OperatorSettings) -> Json:
    runner = _trusted_container(launch, wiring, settings, "evalop.runner", memory="768Mi")
    runner["command"].append(f"--shared-folder={_SHARED}")
    runner["volumeMounts"] = [{"name": "shared", "mountPath": _SHARED}, *_own_name_files()]
    if wiring.locks_network:
        runner["command"].append("--lock-network")
        # Kubernetes gives an added capability only to root.
        capabilities = {"drop": ["ALL"], "add": ["NET_ADMIN"]}
        runner["securityContext"] |= {"runAsNonRoot": False, "runAsUser": 0, "capabilities": capabilities}
    return runner


def _sandbox(pod: PodPlan) -> Json:
    limits = {"cpu": pod.cpu, "memory": pod.memory, "ephemeral-storage": pod.disk}
    return {
        "name": SANDBOX,
        "image": pod.image,
        # Kubernetes reads $(NAME) in a command as a variable, and $$ as one $.
        "command": ["/bin/sh", "-c", _AWAIT_SHIM.replace("$", "$$")],
        # Memory and disk are reserved, so that filling them harms no neighbour. An agent mostly waits for its model.
        "resources": {"limits": limits, "requests": {**limits, "cpu": f"{math.ceil(amount(pod.cpu) * 100)}m"}},
        "securityContext": {"runAsUser": 0, "runAsGroup": 0, "capabilities": {"drop": ["NET_RAW", "MKNOD"]}},
        "volumeMounts": [
            {"name": "shared", "mountPath": _SHARED, "readOnly": True},
            {"name": "shm", "mountPath": "/dev/shm"},
        ],
    }


def _add_companion(spec: Json, pod: PodPlan) -> None:
    """It is confined as a sandbox is, and shares no file with the agent's."""
    runner, companion = spec["containers"][0], _sandbox(pod.for_companion())
    runner["command"].append(f"--companion-folder={_SHARED_WITH_COMPANION}")
    runner["volumeMounts"].append({"name": COMPANION, "mountPath": _SHARED_WITH_COMPANION})
    mounts = [{"name": COMPANION, "mountPath": _SHARED, "readOnly": True}, *_own_name_files()]
    spec["containers"].append(companion | {"name": COMPANION, "volumeMounts": mounts})
    spec["volumes"].append({"name": COMPANION, "emptyDir": {"sizeLimit": "8Mi"}})


def _case_pod(launch: Launch, pod: PodPlan, wiring: Wiring, settings: OperatorSettings) -> Json:
    deadline = {
        "activeDeadlineSeconds": math.ceil(seconds(pod.trial_timeout)) * len(launch.attempts) + _BACKSTOP_SECONDS
    }
    if pod.image is None:
        return {"containers": [_trusted_container(launch, wiring, settings, "evalop.runner", "768Mi")], **deadline}
    names = [
        {"path": name, "fieldRef": {"fieldPath": f"metadata.annotations['{GROUP}/{name}']"}} for name in NAME_FILES
    ]
    spec = {
        "containers": [_runner(launch, wiring, settings), _sandbox(pod)],
        "volumes": [
            {"name": "shared", "emptyDir": {"sizeLimit": "8Mi"}},
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "64Mi"}},
            {"name": "names", "downwardAPI": {"items": names}},
        ],
        # The Pod's own name would tell the agent that it is being evaluated.
        "hostname": "workstation",
        **settings.sandbox_settings,
        **deadline,
    }
    if pod.services_image:
        _add_companion(spec, pod)
    return spec


def job(
    run: RunId,
    launch: Launch,
    pod: PodPlan | None,
    wiring: Wiring,
    settings: OperatorSettings,
    source: Source | None = None,
) -> Json:
    labels = {**MANAGED, RUN_LABEL: run.name[:63].rstrip("-."), RUN_UID_LABEL: run.uid, KIND_LABEL: launch.kind}
    pod_annotations = {f"{GROUP}/{name}": content for name, content in NAME_FILES.items()} if pod else {}
    pod_spec = {
        **settings.job_settings,
        **(_case_pod(launch, pod, wiring, settings) if pod else _worker_pod(launch, wiring, settings)),
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": [RESOLVER]},
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "terminationGracePeriodSeconds": 5,
    }
    if source and launch.kind == "prepare":
        _give_source(pod_spec, source, settings)
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": launch.name_in(run),
            "namespace": run.namespace,
            "labels": labels | ({QUEUE_LABEL: wiring.queue} if wiring.queue else {}),
            "annotations": {
                ATTEMPTS_ANNOTATION: json.dumps(list(map(str, launch.attempts))),
                LOCK_ANNOTATION: str(wiring.locks_network),
            },
            "ownerReferences": [_owner(run)],
        },
        "spec": {
            # The operator numbers and bounds the attempts itself.
            "backoffLimit": 0,
            "suspend": bool(wiring.queue),
            "podReplacementPolicy": "Failed",
            "ttlSecondsAfterFinished": _UNRECORDED_JOB_TTL_SECONDS,
            "template": {
                "metadata": {
                    "labels": labels | _NO_MESH_LABELS,
                    "annotations": settings.pod_annotations | pod_annotations | _NO_MESH_ANNOTATIONS,
                },
                "spec": pod_spec,
            },
        },
    }


def network_policy(namespace: str, settings: OperatorSettings) -> Json:
    """Stays in the namespace between runs, since a new policy may not yet be in force when a Pod starts."""
    gateway = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": settings.namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": "evalop", "app.kubernetes.io/component": "gateway"}},
    }
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "evalop-jobs", "namespace": namespace, "labels": MANAGED},
        "spec": {
            "podSelector": {"matchLabels": MANAGED},
            "policyTypes": ["Ingress", "Egress"],
            "egress": [{"to": [gateway], "ports": [{"protocol": "TCP", "port": PORT}]}],
        },
    }


def egress_policy(run: RunId, egress: list[Egress]) -> Json:
    """Adds a run's openings to the namespace's policy, for that run's trials alone."""
    rules = [
        {"to": [{"ipBlock": {"cidr": each.cidr}}], "ports": [{"protocol": "TCP", "port": port} for port in each.ports]}
        for each in egress
    ]
    return _opening(run, f"evalop-{run.uid}", "case", rules)


def fetch_policy(run: RunId) -> Json:
    """A source may redirect anywhere, so the Job that fetches it may reach anything. It runs nothing that it gets."""
    return _opening(run, f"evalop-fetch-{run.uid}", "prepare", [{}])


def _opening(run: RunId, name: str, kind: str, rules: list[Json]) -> Json:
    selector = {"matchLabels": {RUN_UID_LABEL: run.uid, KIND_LABEL: kind}}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": name, "labels": MANAGED, "ownerReferences": [_owner(run)]},
        "spec": {"podSelector": selector, "policyTypes": ["Egress"], "egress": rules},
    }
