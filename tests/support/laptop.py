"""Uses the `evalop` program in a folder, as someone with no cluster would."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import yaml

from evalop.records.base import short_digest
from tests.support.cases import manifest
from tests.support.engines import IS_SLOW
from tests.support.model_server import KEY
from tests.support.programs import command
from tests.support.stored import StoredRun

RUN = ("run", "--local", "evalop.yaml")


class Laptop:
    def __init__(self, folder, program=None):
        self.folder, self.cases = folder, folder / "cases"
        self.program = program or Path(sys.executable).with_name("evalop")
        self.environment, self._endpoints = dict(os.environ), {}

    def use(self, server, name="lab", **spec):
        secret = {"name": "key", "key": "token"}
        self._endpoints[name] = manifest("ModelEndpoint", name, url=server.url, apiKeySecretRef=secret, **spec)
        self.environment[f"EVALOP_KEY_{name.upper()}"] = KEY

    def write(self, agents, name="run", **spec):
        benchmark = {"name": "workspace", "source": {"dataset": "cases"}}
        run = manifest(
            "EvaluationRun", name, **{"benchmark": benchmark, **spec}, **({"agents": agents} if agents else {})
        )
        (self.folder / "evalop.yaml").write_text(yaml.safe_dump_all([*self._endpoints.values(), run]))

    @contextlib.contextmanager
    def started(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [self.program, *words], cwd=self.folder, env=self.environment, start_new_session=True, **pipes
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def evalop(self, *words, exits=0):
        with self.started(*words) as process:
            out, err = process.communicate(timeout=3600 if IS_SLOW else 900)
        assert process.returncode == exits, err
        return subprocess.CompletedProcess(words, exits, out, err)

    def run(self, *flags, exits=0):
        return self.evalop(*RUN, *flags, exits=exits)

    def containers(self, engine, *flags):
        owner = short_digest(str(self.folder.resolve() / "evalop-results/runs/default/run/.lock"))
        return command(engine, "ps", "--quiet", f"--filter=label=evalop.dev/owner={owner}", *flags).split()

    def runs(self, name="run"):
        return sorted((self.folder / "evalop-results/runs/default" / name).glob("[!.]*"))

    def stored(self, name="run"):
        (folder,) = self.runs(name)
        return StoredRun.in_folder(folder)
