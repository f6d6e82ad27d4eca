"""Works with the development cluster as a researcher would: by kubectl, the CLI and an S3 client."""

import base64
import contextlib
import json
import re
import subprocess
import time

import boto3

from evalop.api.base import API_VERSION
from evalop.api.endpoint import SECRET_URL_ANNOTATION
from tests.support.cases import write_case
from tests.support.model_server import KEY
from tests.support.samples import REPOSITORY

SYSTEM = "--namespace=evalop-system"


class CommandFailed(Exception):
    pass


def command(*words, stdin=None):
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=700)
    if done.returncode:
        raise CommandFailed(f"{' '.join(map(str, words))}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def kubectl(*words, stdin=None):
    return command("kubectl", *words, stdin=stdin)


def eventually(observe, seconds=120):
    """Polls until `observe` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (seen := observe()):
        assert time.monotonic() < deadline, f"still {seen!r} after {seconds} s"
        time.sleep(0.5)
    return seen


@contextlib.contextmanager
def installed_with(**values):
    def upgrade(chosen):
        chart = REPOSITORY / "charts/evalop"
        command(
            "helm", "upgrade", "evalop", chart, SYSTEM, "--reset-values", "--wait", "-f", "-", stdin=json.dumps(chosen)
        )
        eventually(
            lambda: len(operators()) == chosen.get("operator", {}).get("replicas", 1) and leader() in operators()
        )

    upgrade(values)
    try:
        yield
    finally:
        upgrade({})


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


@contextlib.contextmanager
def bucket():
    secret = json.loads(kubectl(SYSTEM, "get", "secret", "evalop-store", "-o", "json"))["data"]
    keys = {name.lower(): base64.b64decode(value).decode() for name, value in secret.items() if name.startswith("AWS")}
    with port_forward("evalop-store", 8333) as url:
        yield boto3.resource("s3", endpoint_url=url, region_name="us-east-1", **keys).Bucket("evalop")


class Stored:
    """Every object of a run, as any S3 client sees them."""

    def __init__(self, url):
        prefix = url.removeprefix("s3://evalop/")
        with bucket() as s3:
            found = s3.objects.filter(Prefix=prefix)
            self.objects = {each.key.removeprefix(prefix): json.load(each.get()["Body"]) for each in found}

    def under(self, pattern):
        return [value for key, value in sorted(self.objects.items()) if re.match(pattern, key)]

    def events(self, attempt, kind=None):
        events = [event for chunk in self.under(f"traces/{attempt}/[0-9]") for event in chunk["events"]]
        return [event for event in events if kind in (None, event["type"])]

    def commands(self, attempt):
        return [event for event in self.events(attempt, "command") if event["stage"] == "agent"]

    def outputs(self, attempt):
        return [event["output"] for event in self.events(attempt, "result")]

    def ending(self, attempt):
        return self.objects[f"attempts/{attempt}.json"]["ending"]

    def judgement(self, attempt):
        (verdict,) = self.under(f"verdicts/[^/]+/{attempt}.json")
        return verdict["judgement"]


class Run:
    def __init__(self, lab, name):
        self.lab = lab
        self.name = name

    @property
    def status(self):
        return json.loads(self.lab.kubectl("get", "evalrun", self.name, "-o", "json")).get("status", {})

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
        return json.loads(self.lab.kubectl("get", kind, "-l", selector, "-o", "json"))["items"]

    def patch(self, **spec):
        self.lab.kubectl("patch", "evalrun", self.name, "--type=merge", "-p", json.dumps({"spec": spec}))


def counts(run, *states):
    return [run.status.get("trials", {}).get(state) for state in states]


def outcomes(status):
    """For each agent, the outcomes that occurred."""
    return {
        agent["name"]: {name: count for name, count in agent["outcomes"].items() if count} for agent in status["agents"]
    }


def manifest(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


class Lab:
    """A namespace."""

    def __init__(self, namespace):
        self.namespace = namespace

    def kubectl(self, *words, stdin=None):
        return kubectl(f"--namespace={self.namespace}", *words, stdin=stdin)

    def apply(self, resource, *flags):
        return self.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(resource))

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
        self.apply(manifest("EvaluationRun", name, benchmark=chosen, **({"agents": agents} if agents else {}), **spec))
        return Run(self, name)
