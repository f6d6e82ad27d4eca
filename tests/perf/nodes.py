"""Simulated nodes, on which a Pod succeeds at once. For a trial's, they first upload a real trial's trace."""

import asyncio
import contextlib
import json
import signal
import subprocess
import sys
from datetime import UTC, datetime

import aiohttp

from evalop.access.grants import GATEWAY_VARIABLE, TOKEN_VARIABLE, Grant
from evalop.access.protocol import PORT
from evalop.service.kube import MERGE_PATCH, Kube, KubeError, path
from evalop.store import layout
from tests.cluster.lab import kubectl
from tests.support.samples import REPOSITORY

NAMES = [f"simulated-{number}" for number in range(4)]
PLACEMENT = {"nodeSelector": {"simulated": "true"}, "tolerations": [{"key": "simulated", "operator": "Exists"}]}
_ROOM = {"cpu": "10000", "memory": "100Ti", "ephemeral-storage": "100Ti", "pods": "10000"}


@contextlib.contextmanager
def simulated_nodes(trace):
    """`trace` has an attempt's chunks and its report, by their file names."""
    for name in NAMES:
        spec = {"taints": [{"key": "simulated", "effect": "NoSchedule"}]}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": PLACEMENT["nodeSelector"]}}
        kubectl("create", "-f", "-", stdin=json.dumps(node | {"spec": spec}))
    with subprocess.Popen([sys.executable, "-m", __name__, json.dumps(trace)], cwd=REPOSITORY) as kubelet:
        try:
            kubectl("wait", "--for=condition=Ready", *(f"node/{name}" for name in NAMES))
            yield
        finally:
            kubelet.terminate()
            kubectl("delete", "nodes", *NAMES)


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


async def _stay_ready(kube):
    while True:
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": _now()}
        status = {"capacity": _ROOM, "allocatable": _ROOM, "conditions": [ready]}
        for name in NAMES:
            await kube.request(
                "PATCH", f"{path('nodes', name=name)}/status", {"status": status}, content_type=MERGE_PATCH
            )
        await asyncio.sleep(15)


async def _run_pod(kube, http, trace, pod):
    settings = {each["name"]: each["value"] for each in pod["spec"]["containers"][0].get("env", [])}
    if token := settings.get(TOKEN_VARIABLE):
        objects = f"http://{settings[GATEWAY_VARIABLE]}:{PORT}/v1/objects/{layout.trace(Grant.read(token).attempts[0])}"
        for name, content in trace.items():
            async with http.put(objects + name, json=content, headers={"Authorization": f"Bearer {token}"}) as reply:
                reply.raise_for_status()
    ended = {
        "state": {"terminated": {"exitCode": 0, "finishedAt": _now()}},
        "ready": False,
        "restartCount": 0,
        "imageID": "",
    }
    statuses = [{"name": each["name"], "image": each["image"], **ended} for each in pod["spec"]["containers"]]
    resource = f"{path('pods', pod['metadata']['namespace'], pod['metadata']['name'])}/status"
    with contextlib.suppress(KubeError):
        status = {"phase": "Succeeded", "containerStatuses": statuses}
        await kube.request("PATCH", resource, {"status": status}, content_type=MERGE_PATCH)


async def _serve(kube, http, trace, node, tasks):
    while True:
        watch = f"/api/v1/pods?watch=true&fieldSelector=spec.nodeName={node},status.phase=Pending"
        process = await asyncio.create_subprocess_exec(
            "kubectl", "get", "--raw", watch, stdout=subprocess.PIPE, limit=2**20
        )
        try:
            async for line in process.stdout:
                if (event := json.loads(line))["type"] == "ADDED":
                    tasks.create_task(_run_pod(kube, http, trace, event["object"]))
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _main():
    trace = json.loads(sys.argv[1])
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    async with Kube.connect() as kube, aiohttp.ClientSession() as http, asyncio.TaskGroup() as tasks:
        tasks.create_task(_stay_ready(kube))
        for name in NAMES:
            tasks.create_task(_serve(kube, http, trace, name, tasks))


if __name__ == "__main__":
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(_main())
