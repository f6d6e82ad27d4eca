"""Works with the development cluster as a researcher would: by kubectl, the CLI and an S3 client."""

import base64
import contextlib
import functools
import json
import os
import re
import subprocess
import uuid

import boto3
import yaml
from kubernetes import config

from evalop.api.base import API_VERSION
from evalop.api.endpoint import SECRET_URL_ANNOTATION
from tests.support.cases import manifest, write_case
from tests.support.model_server import KEY
from tests.support.programs import CommandFailed, command, eventually
from tests.support.samples import REPOSITORY
from tests.support.stored import StoredRun

CHART = REPOSITORY / "charts/evalop"
SYSTEM = "--namespace=evalop-system"


def kubectl(*words, stdin=None):
    return command("kubectl", *words, stdin=stdin)


@functools.cache
def _api():
    return config.new_client_from_config()


def _get(resource, **query):
    """For polling, where starting kubectl each time would take a core from the cluster."""
    request = _api().param_serialize("GET", resource, query_params=list(query.items()), auth_settings=["BearerToken"])
    response = _api().call_api(*request)
    if (content := response.read()) and response.status != 200:
        raise CommandFailed(content.decode())
    return json.loads(content)


def rendered(**values):
    documents = yaml.safe_load_all(command("helm", "template", CHART, "-f", "-", stdin=json.dumps(values)))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents if each}


def upgrade(chart=CHART, flags="--install --reset-values --wait", **values):
    command("helm", "upgrade", "evalop", chart, SYSTEM, *flags.split(), "-f", "-", stdin=json.dumps(values))
    replicas = values.get("operator", {}).get("replicas", 1)
    eventually(lambda: len(operators()) == replicas and leader() in (operators() or [""]))


@contextlib.contextmanager
def installed_with(chart=CHART, **values):
    try:
        upgrade(chart, **values)
        yield
    finally:
        upgrade()


def operators():
    selector = "--selector=app.kubernetes.io/component=operator"
    return kubectl(SYSTEM, "get", "pods", selector, "-o", "jsonpath={.items[*].metadata.name}").split()


def leader():
    return kubectl(SYSTEM, "get", "lease", "evalop-operator", "-o", "jsonpath={.spec.holderIdentity}")


def await_system():
    for workload in ("deployment/evalop-operator", "statefulset/evalop-gateway", "statefulset/evalop-store"):
        kubectl(SYSTEM, "rollout", "status", workload, "--timeout=200s")


@contextlib.contextmanager
def port_forward(service, port):
    words = ["kubectl", SYSTEM, "port-forward", f"service/{service}", f":{port}"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://{re.search(r'127.0.0.1:[0-9]+', process.stdout.readline())[0]}"
        finally:
            process.terminate()


def kubeconfig_of(lab, role, folder, *, is_bound=True):
    lab.kubectl("create", "serviceaccount", role)
    if is_bound:
        account = f"--serviceaccount={lab.namespace}:{role}"
        lab.kubectl("create", "rolebinding", role, f"--clusterrole=evalop-{role}", account)
    config = json.loads(kubectl("config", "view", "--minify", "--flatten", "-o", "json"))
    config["users"][0]["user"] = {"token": lab.kubectl("create", "token", role).strip()}
    config["contexts"][0]["context"]["namespace"] = lab.namespace
    (folder / role).write_text(json.dumps(config))
    return folder / role


def store_keys():
    secret = json.loads(kubectl(SYSTEM, "get", "secret", "evalop-store", "-o", "json"))["data"]
    return {name: base64.b64decode(value).decode() for name, value in secret.items() if name.startswith("AWS")}


@contextlib.contextmanager
def bucket():
    keys = {name.lower(): value for name, value in store_keys().items()}
    with port_forward("evalop-store", 8333) as url:
        yield boto3.resource("s3", endpoint_url=url, region_name="us-east-1", **keys).Bucket("evalop")


class Stored(StoredRun):
    """Every object of a run, as any S3 client sees them."""

    def __init__(self, url):
        prefix = url.removeprefix("s3://evalop/")
        with bucket() as s3:
            found = s3.objects.filter(Prefix=prefix)
            super().__init__({each.key.removeprefix(prefix): json.load(each.get()["Body"]) for each in found})


class Run:
    def __init__(self, lab, name):
        self.lab = lab
        self.name = name

    @property
    def status(self):
        return _get(f"/apis/{API_VERSION}/namespaces/{self.lab.namespace}/evaluationruns/{self.name}").get("status", {})

    def condition(self, kind):
        """The condition if it is true."""
        holding = (each for each in self.status.get("conditions", []) if each["status"] == "True")
        return next((each for each in holding if each["type"] == kind), None)

    def reaches(self, kind, reason=None, seconds=120):
        def observe():
            condition = self.condition(kind)
            return condition if condition and reason in (None, condition["reason"]) else None

        try:
            return eventually(observe, seconds)
        except AssertionError:
            raise AssertionError(f"{self.name} is not {kind} {reason or ''}: {self.status}") from None

    def succeeds(self, seconds=400):
        try:
            eventually(lambda: self.status.get("completionTime"), seconds)
        finally:
            status = self.status
            assert status.get("phase") == "Succeeded", status
        return status

    def stored(self):
        return Stored(self.status["results"])

    def listed(self, kind, job_kind=None):
        selector = f"evalop.dev/run={self.name}" + (f",evalop.dev/kind={job_kind}" if job_kind else "")
        group = {"jobs": "apis/batch/v1", "pods": "api/v1"}[kind]
        return _get(f"/{group}/namespaces/{self.lab.namespace}/{kind}", labelSelector=selector)["items"]

    def patch(self, **spec):
        self.lab.kubectl("patch", "evalrun", self.name, "--type=merge", "-p", json.dumps({"spec": spec}))


def counts(run, *states):
    return [run.status.get("trials", {}).get(state) for state in states]


class Lab:
    """A namespace."""

    def __init__(self, namespace):
        self.namespace = namespace

    def kubectl(self, *words, stdin=None):
        return kubectl(f"--namespace={self.namespace}", *words, stdin=stdin)

    def apply(self, resource, *flags):
        return self.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(resource))

    def evict(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        path = f"/api/v1/namespaces/{self.namespace}/pods/{pod}/eviction"
        kubectl("create", f"--raw={path}", "-f", "-", stdin=json.dumps(eviction))

    def push(self, name, path):
        return command("evalop", "push", name, path, "--namespace", self.namespace).strip()

    def push_tasks(self, folder, count):
        for number in range(count):
            write_case(folder, f"task-{number}")
        self.push("cases", folder)

    def secret(self, url, name="key", value=KEY):
        metadata = {"name": name, "annotations": {SECRET_URL_ANNOTATION: url} if url else {}}
        self.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": value}})

    def endpoint(self, url, name="lab", secret="key", **spec):
        self.apply(manifest("ModelEndpoint", name, url=url, apiKeySecretRef={"name": secret, "key": "token"}, **spec))

    def run(self, name, agents, benchmark="workspace", dataset=None, select=None, **spec):
        chosen = {"name": benchmark, "source": dataset and {"dataset": dataset}, "select": select}
        chosen = {field: value for field, value in chosen.items() if value}
        chosen = benchmark if isinstance(benchmark, dict) else chosen
        self.apply(manifest("EvaluationRun", name, benchmark=chosen, **({"agents": agents} if agents else {}), **spec))
        return Run(self, name)


@contextlib.contextmanager
def new_lab():
    name = f"lab-{uuid.uuid4().hex[:8]}"
    kubectl("create", "namespace", name)
    try:
        yield Lab(name)
    finally:
        kubectl("delete", "namespace", name, "--wait=false", "--ignore-not-found")


def doctor(*flags, **environment):
    """Its exit code, and its findings by check."""
    done = subprocess.run(
        ["evalop", "doctor", "--json", *flags], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, {each["check"]: each for each in map(json.loads, done.stdout.splitlines())}
