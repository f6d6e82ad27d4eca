"""The README's commands for a cluster, and every example."""

import os
import shlex
import subprocess

import yaml

from tests.cluster.lab import Run, kubeconfig_of
from tests.support.model_server import ModelServer, say
from tests.support.readme import block, commands
from tests.support.samples import REPOSITORY

EXAMPLES = sorted((REPOSITORY / "examples").rglob("*.yaml"))


def test_the_commands_for_a_model_of_ones_own(lab, host_address, tmp_path):
    given = {"cwd": tmp_path, "env": os.environ | {"KUBECONFIG": str(kubeconfig_of(lab, "runner", tmp_path))}}
    with ModelServer(host_address) as server:
        server.key, server.models["Qwen/Qwen3.5-9B"] = "", lambda _: say("I would rather not.")
        manifest = block("kind: EvaluationRun").replace("http://vllm.models:8000/v1", server.url)
        (tmp_path / "first.yaml").write_text(manifest)
        earlier = lab.run("last-week", list(yaml.safe_load_all(manifest))[1]["spec"]["agents"], select={"sample": 1})
        for words in map(shlex.split, commands("evalop compare")):
            if words[1] == "compare":
                earlier.succeeds()
            with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **given) as process:
                if words[1] == "view":
                    assert process.stdout.readline().startswith("http://127.0.0.1:")
                    process.terminate()
                else:
                    process.stdout.read()
                    assert process.wait() == 0, words
    assert Run(lab, "first").status["overall"]["outcomes"]["incapable"] == 9


def test_the_operator_takes_up_every_example(lab, models):
    """Suspended and with our endpoint, so that none fetches from the public or calls anyone's model."""
    lab.endpoint(models.url, name="anthropic", api="anthropic")
    lab.endpoint(models.url, name="openai", api="openai-responses")
    runs = []
    for document in (each for example in EXAMPLES for each in yaml.safe_load_all(example.read_text())):
        if document["kind"] != "EvaluationRun":
            lab.apply(document, "--dry-run=server")
            continue
        document["spec"]["suspend"] = True
        lab.apply(document)
        runs.append(Run(lab, document["metadata"]["name"]))
    assert len({run.name for run in runs}) == len(EXAMPLES) - 1
    for run in runs:
        run.reaches("Suspended")
        assert (run.condition("Stalled"), run.condition("Failed")) == (None, None)
