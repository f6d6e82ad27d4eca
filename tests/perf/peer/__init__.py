"""Runs Inspect with its Kubernetes sandbox. Its start-up and imports are not timed."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.perf.timing import SANDBOX_IMAGE
from tests.support.model_server import KEY
from tests.support.samples import REPOSITORY

# It cannot parse the version that conda-forge's Helm prints.
_HELM = '#!/bin/sh\n[ "$1" = version ] && echo v4.2.0 || exec {helm} "$@"\n'


def run_peer(lab, models, cases, parallelism):
    with tempfile.TemporaryDirectory() as scratch:
        (values := Path(scratch, "values.yaml")).write_text(json.dumps({"image": SANDBOX_IMAGE}))
        (helm := Path(scratch, "helm")).write_text(_HELM.format(helm=shutil.which("helm")))
        helm.chmod(0o755)
        limits = ("INSPECT_MAX_HELM_INSTALL", "INSPECT_MAX_HELM_UNINSTALL", "INSPECT_MAX_POD_OPS")
        environment = {
            **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            **dict.fromkeys(limits, str(parallelism)),
            "PATH": f"{scratch}:{os.environ['PATH']}",
            "INSPECT_K8S_DEFAULT_NAMESPACE": lab.namespace,
            "INSPECT_POD_RESTART_CHECK": "false",
            "LAB_BASE_URL": models.url,
            "LAB_API_KEY": KEY,
        }
        words = [
            REPOSITORY / ".venv/perf-peer/bin/python",
            Path(__file__).with_name("task.py"),
            cases,
            parallelism,
            values,
        ]
        done = subprocess.run(list(map(str, words)), cwd=scratch, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])
