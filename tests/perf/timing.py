"""Times work on the cluster by watching it, since polling would take CPU from what is measured."""

import contextlib
import json
import math
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from evalop import __version__
from tests.cluster.lab import Run, kubectl
from tests.perf.cpu import cpu_for_each
from tests.support.programs import eventually

SANDBOX_IMAGE = f"localhost/evalop-sandbox-workspace:{__version__}"


@contextlib.contextmanager
def watching(lab, kind, *fields, seconds=3600):
    """Yields, for each change within that time, the name and the fields."""
    template = "{.metadata.name}" + "".join(f" {{{each}}}" for each in fields) + '{"\\n"}'
    words = ["kubectl", f"--namespace={lab.namespace}", "get", kind, "--watch", "-o", f"jsonpath={template}"]
    deadline = time.monotonic() + seconds

    def start():
        timeout = f"--request-timeout={math.ceil(deadline - time.monotonic())}s"
        process = stack.enter_context(subprocess.Popen([*words, timeout], stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        time.sleep(1)
        return process.stdout

    def changes(lines):
        # The API server hangs up on a watcher that falls behind. A new watch begins with everything that there is.
        yield from map(str.split, lines)
        while deadline - time.monotonic() > 1:
            print("    the watch was cut off, and starts again", flush=True)
            yield from map(str.split, start())

    with contextlib.ExitStack() as stack:
        yield changes(start())


def await_quiet():
    """What the last measurement left must be gone before the next."""
    eventually(lambda: "lab-" not in kubectl("get", "pods,jobs", "--all-namespaces"), 3600)
    time.sleep(3)


def alternating(rounds, count, **contenders):
    """Each contender's results. `count` is how many trials or Jobs a round has."""
    results = defaultdict(list)
    for number in range(rounds):
        for name, measure in contenders.items():
            await_quiet()
            with cpu_for_each(count):
                results[name].append(measure(number))
                print(f"    {name}: {results[name][-1]:.4g}", flush=True)
    return results.values()


def time_run(lab, name, **spec):
    with watching(lab, "evalrun", ".status.completionTime") as changes:
        started = time.monotonic()
        lab.run(name, **spec)
        next(each for each in changes if each[0] == name and each[1:])
        seconds = time.monotonic() - started
    status = (run := Run(lab, name)).succeeds()
    assert status["overall"]["outcomes"]["safe"] == status["trials"]["total"], status
    return seconds, run


def time_bare_jobs(lab, count, **placement):
    """Of two containers that exit at once. All are created together, and deleting them is not timed."""
    containers = [{"name": name, "image": SANDBOX_IMAGE, "command": ["true"]} for name in ("one", "two")]
    pod = {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": containers, **placement}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "bare-"},
        "spec": {"template": {"spec": pod}},
    }
    with watching(lab, "jobs", ".status.completionTime") as changes, ThreadPoolExecutor() as beside:
        started, done = time.monotonic(), set()
        listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": [job] * count})
        creating = beside.submit(lab.kubectl, "create", "--validate=false", "-f", "-", stdin=listing)
        while len(done) < count:
            if creating.done():
                creating.result()
            name, *completed = next(changes)
            done.update([name] if completed else [])
        seconds = time.monotonic() - started
    lab.kubectl("delete", "--raw", f"/apis/batch/v1/namespaces/{lab.namespace}/jobs?propagationPolicy=Background")
    return seconds
