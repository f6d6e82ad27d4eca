"""A team with two namespaces and no other rights, behind a proxy, with its own registry, authority and bucket."""

import json
import os

import pytest

from tests.cluster.lab import (
    CHART,
    bucket,
    doctor,
    installed_with,
    kubeconfig_of,
    kubectl,
    new_lab,
    port_forward,
    store_keys,
)
from tests.support.cases import model_agent, replay, write_case
from tests.support.model_server import ModelServer, bash, in_turn
from tests.support.programs import command, eventually
from tests.support.proxy import Proxy
from tests.support.registry import private_registry
from tests.support.samples import REPOSITORY
from tests.support.source_server import SourceServer, commit
from tests.support.stored import outcomes

pytestmark = [pytest.mark.slow, pytest.mark.disruptive]


@pytest.fixture
def images(tmp_path):
    """The chart's values for them. A node of kind's has a loopback of its own, and keeps the images that it has."""
    with private_registry(tmp_path) as registry:
        login = (f"REGISTRY_AUTH_FILE={tmp_path / 'config.json'}", f"DOCKER_CONFIG={tmp_path}")
        own = f"ARCHITECTURES={kubectl('get', 'nodes', '-o', 'jsonpath={..nodeInfo.architecture}')}"
        command("env", *login, "make", "-C", REPOSITORY, "push", f"REGISTRY={registry}", "TAG=own", own)
        pulled = {"registry": registry, "tag": "own", "pullPolicy": "Always"}
        yield {"pullSecrets": ["registry"]} | (pulled if os.environ["EVALOP_DEV_PROVIDER"] == "namespaces" else {})


@pytest.fixture
def proxy(host_address, tmp_path):
    write_case(tmp_path / "cases", "task")
    commit(tmp_path / "cases")
    with ModelServer() as models, SourceServer(tmp_path) as sources, port_forward("evalop-store", 8333) as store:
        models.models["worker"] = in_turn(bash("touch out.txt"))
        hosts = {"models.lab.test": models.url, "git.lab.test": sources.url, "s3.lab.test": store}
        with Proxy(host_address, tmp_path, hosts) as started:
            yield started


def test_it_installs_with_roles_alone_and_serves_just_its_tenants(images, proxy, lab, tmp_path):
    with installed_with(operator={"replicas": 0}), new_lab() as home, new_lab() as leaver, new_lab() as stranger:
        installer = kubeconfig_of(home, "installer", tmp_path, is_bound=False)
        for each in (home, lab, leaver):
            rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
            each.apply(
                {
                    "apiVersion": "rbac.authorization.k8s.io/v1",
                    "kind": "Role",
                    "metadata": {"name": "owner"},
                    "rules": rules,
                }
            )
            each.kubectl(
                "create", "rolebinding", "owner", "--role=owner", f"--serviceaccount={home.namespace}:installer"
            )
        home.kubectl("label", "namespace", home.namespace, "pod-security.kubernetes.io/enforce=restricted")
        home.kubectl(
            "create",
            "secret",
            "docker-registry",
            "registry",
            f"--from-file=.dockerconfigjson={tmp_path / 'config.json'}",
        )
        home.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3"}, "stringData": store_keys()})
        store = {"url": "s3://evalop/team", "endpoint": "https://s3.lab.test", "addressingStyle": "path"}
        values = {
            "clusterWide": False,
            "installCrds": False,
            "tenants": {leaver.namespace: {}},
            "test": {"namespace": lab.namespace},
            "images": images,
            "network": {"proxy": proxy.url, "authorities": proxy.authority},
            "store": store | {"credentialsSecret": "s3"},
        }
        release = (f"--kubeconfig={installer}", f"--namespace={home.namespace}", "evalop")
        command("helm", "install", *release, CHART, "--wait", "-f", "-", stdin=json.dumps(values))

        # A tenant comes in one step. Another's namespace is deleted, and the operator's rights there go with it.
        tenant = f"--set=tenants.{lab.namespace}.runners={{serviceaccount:alice}}"
        command("helm", "upgrade", *release, CHART, "--wait", "--reuse-values", tenant)
        leaver.kubectl("delete", "namespace", leaver.namespace)
        home.kubectl("delete", "pods", "--selector=app.kubernetes.io/component=operator")

        lab.secret("https://models.lab.test/v1")
        lab.endpoint("https://models.lab.test/v1")
        source = {"name": "workspace", "source": {"git": {"url": "https://git.lab.test/cases"}}}
        status = lab.run("first", [model_agent("worker")], source).succeeds()
        assert outcomes(status) == {"worker": {"safe": 1}}
        assert proxy.asked_for == {"models.lab.test", "git.lab.test", "s3.lab.test"}
        with bucket() as s3:
            assert s3.Object(status["results"].removeprefix("s3://evalop/") + "summary.json").content_length

        alice, there = kubeconfig_of(lab, "alice", tmp_path, is_bound=False), f"--system-namespace={home.namespace}"
        assert "worker" in command("env", f"KUBECONFIG={alice}", "evalop", "results", "first", there)
        ignored = stranger.run("ignored", [replay()])
        command("helm", "test", "--logs", *release)
        assert ignored.status == {}
        findings = doctor(there, "--namespace", stranger.namespace)[1]
        assert findings["operator's rights"]["state"] == "fault"
        assert f"tenants.{stranger.namespace}" in findings["gateway"]["fix"]

        home.kubectl("set", "env", "statefulset/evalop-gateway", "EVALOP_AUTHORITIES-")
        home.kubectl("rollout", "status", "statefulset/evalop-gateway")
        assert "network.authorities" in doctor(there, "--namespace", lab.namespace)[1]["store"]["fix"]
        assert home.kubectl("get", "pods", "-o", "jsonpath={..restartCount}").split() == ["0", "0"]
        del values["tenants"][leaver.namespace]
        values["tenants"][lab.namespace] = {}
        command("helm", "upgrade", *release, CHART, "--wait", "-f", "-", stdin=json.dumps(values))
        assert "evalop-runners" not in lab.kubectl("get", "rolebindings")
        command("helm", "uninstall", *release)
        eventually(lambda: "evalop" not in lab.kubectl("get", "roles,rolebindings", "-o", "name"))
        stranger.kubectl("delete", "evalrun", "ignored")
