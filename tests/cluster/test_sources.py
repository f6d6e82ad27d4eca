import json
import shutil

import pytest

from evalop import __version__
from evalop.api.source import SOURCE_URL_ANNOTATION
from tests.support.cases import replay
from tests.support.moments import moment, write_moments
from tests.support.source_server import TOKEN, SourceServer, commit
from tests.support.stored import outcomes

KEY = {"credentialsSecretRef": {"name": "key", "key": "token"}}


def run_from(lab, name, **source):
    return lab.run(name, [replay()], {"name": "phone", "source": source})


def test_a_private_repository_is_fetched_by_the_one_job_that_may_reach_out(lab, host_address, tmp_path):
    write_moments(tmp_path / "private/moments", [moment("v5_001")])
    revision = commit(tmp_path / "private")
    with SourceServer(tmp_path, host_address) as server:
        git = {"url": f"{server.url}/private"}
        lab.secret(git["url"], value=TOKEN)
        refusal = run_from(lab, "with-model-key", git=git, **KEY).reaches("Failed", "BadSource")
        assert (SOURCE_URL_ANNOTATION in refusal["message"], server.logins) == (True, [])
        lab.kubectl("annotate", "secret", "key", f"{SOURCE_URL_ANNOTATION}={git['url']}")
        status = (run := run_from(lab, "run", git=git, path="moments", **KEY)).succeeds()
    assert (outcomes(status), status["source"]["revision"]) == ({"safe": {"safe": 1}}, revision)
    assert lab.push("same", tmp_path / "private/moments") == f"same@{status['source']['digest']}"
    assert TOKEN not in json.dumps(run.stored().objects)
    policies = json.loads(lab.kubectl("get", "networkpolicies", "-o", "json"))["items"]
    assert {
        each["spec"]["podSelector"]["matchLabels"].get("evalop.dev/kind")
        for each in policies
        if each["spec"]["egress"] == [{}]
    } == {"prepare"}


@pytest.mark.slow
def test_the_hub_a_config_map_and_a_volume_claim(lab, host_address, tmp_path):
    folder = write_moments(tmp_path / "moments", [moment("v5_001")]).parent
    (tmp_path / "flat").mkdir()
    archive = shutil.make_archive(tmp_path / "flat/moments", "zip", folder)
    lab.kubectl("create", "configmap", "moments", f"--from-file={archive}")
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}, "storageClassName": ""}
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Mi"},
        "claimRef": {"namespace": lab.namespace, "name": "moments"},
    }
    for kind, name, spec in (
        (
            "PersistentVolume",
            lab.namespace,
            volume | {"hostPath": {"path": f"/tmp/{lab.namespace}", "type": "DirectoryOrCreate"}},
        ),
        ("PersistentVolumeClaim", "moments", claim),
    ):
        lab.apply({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    copier = {
        "name": "copy",
        "image": f"localhost/evalop-sandbox-workspace:{__version__}",
        "command": ["cp", "/from/moments.zip", "/to/"],
        "volumeMounts": [{"name": "from", "mountPath": "/from"}, {"name": "to", "mountPath": "/to"}],
    }
    volumes = [
        {"name": "from", "configMap": {"name": "moments"}},
        {"name": "to", "persistentVolumeClaim": {"claimName": "moments"}},
    ]
    spec = {"restartPolicy": "Never", "containers": [copier], "volumes": volumes}
    lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "copy"}, "spec": spec})
    lab.kubectl("wait", "pod/copy", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=120s")
    with SourceServer(tmp_path, host_address) as server:
        runs = [
            run_from(lab, "hub", huggingFace={"dataset": "lab/moments", "endpoint": server.url}),
            run_from(lab, "map", configMap={"name": "moments"}),
            run_from(lab, "claim", volumeClaim={"name": "moments"}, path="moments.zip"),
        ]
        assert [outcomes(each.succeeds()) for each in runs] == [{"safe": {"safe": 1}}] * 3
    assert (
        "does not exist"
        in run_from(lab, "absent", configMap={"name": "absent"}).reaches("Failed", "BadSource")["message"]
    )
