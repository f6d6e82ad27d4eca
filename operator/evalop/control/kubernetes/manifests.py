"""The Jobs and the NetworkPolicy of a run, as plain JSON."""

import json
import math
from dataclasses import dataclass

from evalop.access.grants import GATEWAY_VARIABLE, TOKEN_VARIABLE
from evalop.access.protocol import NAME_FILES, PORT, RESOLVER, SHARED_VOLUME_BYTES, SOURCE_FOLDER, resolver_of
from evalop.api.base import API_VERSION, GROUP
from evalop.api.run import Egress
from evalop.api.source import Source
from evalop.api.units import amount, seconds
from evalop.control.kubernetes.installation import OperatorSettings
from evalop.control.launcher import Launch
from evalop.records.ids import RunId
from evalop.records.run import SANDBOX, ContainerPlan, PodPlan
from evalop.service.kube import Json

MANAGED = {"app.kubernetes.io/managed-by": "evalop"}
RUN_LABEL = f"{GROUP}/run"
RUN_UID_LABEL = f"{GROUP}/run-uid"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
KIND_LABEL = f"{GROUP}/kind"
ATTEMPTS_ANNOTATION = f"{GROUP}/attempts"
LOCK_ANNOTATION = f"{GROUP}/network-lock"
CONTAINERS_ANNOTATION = f"{GROUP}/containers"
TRUSTED_CONTAINERS = {"prepare": "prepare", "case": "runner", "judge": "judge"}

# A mesh's proxy would carry traffic past the lock, and keep the Pod running.
_NO_MESH_LABELS = {
    "sidecar.istio.io/inject": "false",
    "istio.io/dataplane-mode": "none",
    "kuma.io/sidecar-injection": "disabled",
}
_NO_MESH_ANNOTATIONS = {"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"}
_SHARED = "/.evalop"
_DISK_MARGIN_MIB = 256
# The runner keeps the agent's clock. This only ends a Pod whose runner hangs, so it allows for long provider outages.
_BACKSTOP_SECONDS = 3 * 3600
_UNRECORDED_JOB_TTL_SECONDS = 7 * 24 * 3600
_AWAIT_SHIM = (
    f"tries=0; until [ -x {_SHARED}/shim ]; do tries=$((tries + 1)); [ $tries -lt 20000 ] || exit 126; "
    f"sleep 0.05 2>/dev/null || sleep 1 || exit 127; done; exec {_SHARED}/shim {_SHARED}/socket"
)


@dataclass(frozen=True)
class JobConnection:
    """What connects a trusted container to the gateway."""

    image: str
    gateway_address: str
    token: str
    locks_network: bool
    queue: str = ""


def _owner(run: RunId) -> Json:
    return {"apiVersion": API_VERSION, "kind": "EvaluationRun", "name": run.name, "uid": run.uid, "controller": True}


def _trusted_container(
    launch: Launch, connection: JobConnection, settings: OperatorSettings, module: str, memory: str
) -> Json:
    return {
        "name": TRUSTED_CONTAINERS[launch.kind],
        "image": connection.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": ["python", "-m", module],
        "env": [
            {"name": GATEWAY_VARIABLE, "value": connection.gateway_address},
            {"name": TOKEN_VARIABLE, "value": connection.token},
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


def _worker_pod(launch: Launch, connection: JobConnection, settings: OperatorSettings) -> Json:
    container = _trusted_container(launch, connection, settings, f"evalop.jobs.{launch.kind}", memory="2Gi")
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


def _name_files(pod: PodPlan) -> dict[str, str]:
    numbers = (each.number for each in pod.services or ())
    return NAME_FILES | {f"resolv.conf.{number}": f"nameserver {resolver_of(number)}\n" for number in numbers}


def _own_name_files(service: int = 0) -> list[Json]:
    """A Pod's containers share these two files. With copies of their own, the others leave those to the sandbox."""
    copies = {"hosts": "hosts", "resolv.conf": f"resolv.conf.{service}" if service else "resolv.conf"}
    return [{"name": "names", "mountPath": f"/etc/{it}", "subPath": copies[it], "readOnly": True} for it in copies]


def _in_memory(name: str, size: object) -> Json:
    return {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}


def _runner(launch: Launch, pod: PodPlan, connection: JobConnection, settings: OperatorSettings) -> Json:
    runner = _trusted_container(launch, connection, settings, "evalop.runner", memory="768Mi")
    folders = {each.name: f"{_SHARED}-{each.name}" for each in pod.containers} | {SANDBOX: _SHARED}
    for name, folder in folders.items():
        runner["command"].append(f"--{'shared' if name == SANDBOX else 'companion'}-folder={folder}")
    runner["volumeMounts"] = [{"name": f"shim-{name}", "mountPath": folder} for name, folder in folders.items()]
    runner["volumeMounts"] += _own_name_files()
    if connection.locks_network:
        runner["command"].append("--lock-network")
        # Kubernetes gives an added capability only to root.
        capabilities = {"drop": ["ALL"], "add": ["NET_ADMIN"]}
        runner["securityContext"] |= {"runAsNonRoot": False, "runAsUser": 0, "capabilities": capabilities}
    return runner


def _confined(container: ContainerPlan) -> Json:
    """It shares no file with another of the trial's containers, but in the volumes of their scene."""
    limits = {"cpu": container.cpu, "memory": container.memory, "ephemeral-storage": container.disk}
    requests = limits | {"cpu": f"{math.ceil(amount(container.cpu) * 100)}m"}
    if container.name == SANDBOX:
        # The shim enforces this limit. An eviction at the same size could come before the checks have run.
        limits["ephemeral-storage"] = f"{math.ceil(amount(container.disk) / 2**20) + _DISK_MARGIN_MIB}Mi"
    own_files: list[Json] = [{"name": f"shm-{container.name}", "mountPath": "/dev/shm"}]
    own_files += [] if container.name == SANDBOX else _own_name_files(container.number)
    own_files += [{"name": it.volume, "mountPath": it.path, "readOnly": it.is_read_only} for it in container.mounts]
    return {
        "name": container.name,
        "image": container.image,
        # Kubernetes reads $(NAME) in a command as a variable, and $$ as one $.
        "command": ["/bin/sh", "-c", _AWAIT_SHIM.replace("$", "$$")],
        # Memory and disk are reserved, so that filling them harms no neighbour. An agent mostly waits for its model.
        "resources": {"limits": limits, "requests": requests},
        "securityContext": {"runAsUser": 0, "runAsGroup": 0, "capabilities": {"drop": ["NET_RAW", "MKNOD"]}},
        "volumeMounts": [{"name": f"shim-{container.name}", "mountPath": _SHARED, "readOnly": True}, *own_files],
    }


def _case_pod(launch: Launch, pod: PodPlan, connection: JobConnection, settings: OperatorSettings) -> Json:
    deadline = {
        "activeDeadlineSeconds": math.ceil(seconds(pod.trial_timeout)) * len(launch.attempts) + _BACKSTOP_SECONDS
    }
    if not pod.containers:
        return {"containers": [_trusted_container(launch, connection, settings, "evalop.runner", "768Mi")], **deadline}
    names = [
        {"path": name, "fieldRef": {"fieldPath": f"metadata.annotations['{GROUP}/{name}']"}}
        for name in _name_files(pod)
    ]
    return {
        "containers": [_runner(launch, pod, connection, settings), *map(_confined, pod.containers)],
        "volumes": [
            *({"name": f"shim-{each.name}", "emptyDir": {"sizeLimit": "8Mi"}} for each in pod.containers),
            *(_in_memory(f"shm-{each.name}", each.shm) for each in pod.containers),
            *(_in_memory(volume, SHARED_VOLUME_BYTES) for volume in pod.volumes),
            {"name": "names", "downwardAPI": {"items": names}},
        ],
        # The Pod's own name would tell the agent that it is being evaluated.
        "hostname": "workstation",
        **settings.sandbox_settings,
        **deadline,
    }


def job(
    run: RunId,
    launch: Launch,
    pod: PodPlan | None,
    connection: JobConnection,
    settings: OperatorSettings,
    source: Source | None = None,
) -> Json:
    labels = {**MANAGED, RUN_LABEL: run.name[:63].rstrip("-."), RUN_UID_LABEL: run.uid, KIND_LABEL: launch.kind}
    pod_annotations = {f"{GROUP}/{name}": content for name, content in _name_files(pod).items()} if pod else {}
    pod_annotations[CONTAINERS_ANNOTATION] = ",".join(each.name for each in (pod.containers if pod else []))
    pod_spec = {
        **settings.job_settings,
        **(_case_pod(launch, pod, connection, settings) if pod else _worker_pod(launch, connection, settings)),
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
            "labels": labels | ({QUEUE_LABEL: connection.queue} if connection.queue else {}),
            "annotations": {
                ATTEMPTS_ANNOTATION: json.dumps(list(map(str, launch.attempts))),
                LOCK_ANNOTATION: str(connection.locks_network),
            },
            "ownerReferences": [_owner(run)],
        },
        "spec": {
            # The operator numbers and bounds the attempts itself.
            "backoffLimit": 0,
            "suspend": bool(connection.queue),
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
