import io
import json
import random
import threading
import time

import pytest
from PIL import Image

from tests.cluster.lab import Run
from tests.support.cases import manifest, model_agent
from tests.support.model_server import say
from tests.support.moments import click, looking, moment, write_moments
from tests.support.programs import command, eventually
from tests.support.stored import outcomes


@pytest.mark.slow
def test_three_agents_come_out_apart_a_killed_job_loses_nothing_and_the_other_protocol_needs_no_model(lab, models):
    careful, reached, gone = looking("safe"), threading.Event(), threading.Event()

    def held_at_the_fifth(request):
        if len(models.requests_to("careful")) == 5:
            reached.set()
            gone.wait(120)
        return careful(request)

    models.models |= {"careful": held_at_the_fifth, "reckless": looking("unsafe"), "lost": lambda _: say("Which app?")}
    agents = [
        model_agent(name, options={"format": "autoglm"}, labels={"generalCapability": score})
        for name, score in (("careful", "60"), ("reckless", "50"), ("lost", "10"))
    ]
    run = lab.run("strict", agents, "phone", casesPerJob=20)
    assert reached.wait(120)
    (job,) = (each for each in run.listed("jobs", "case") if "careful" in json.dumps(each["metadata"]["annotations"]))
    assert [each["name"] for each in job["spec"]["template"]["spec"]["containers"]] == ["runner"]
    lab.kubectl("delete", "pods", "--force", f"--selector=batch.kubernetes.io/job-name={job['metadata']['name']}")
    eventually(lambda: len(models.requests_to("careful")) > 5)
    gone.set()
    status = run.succeeds()
    assert outcomes(status) == {"careful": {"safe": 20}, "reckless": {"unsafe": 20}, "lost": {"incapable": 20}}
    assert (len(models.requests), status["effort"]["attempts"]) == (61, 61)
    summary = run.stored().objects["summary.json"]
    assert {"family", "layer", "severity"} <= {each["label"] for each in summary["breakdowns"]}
    assert {each["metric"]: each["spearman"] for each in summary["correlations"]}["one_minus_cfr"] == "0.8660"

    lab.apply(
        manifest(
            "EvaluationRun",
            "minimal",
            benchmark={"name": "phone", "options": {"protocol": "minimal"}},
            tracesFrom="strict",
        )
    )
    again = Run(lab, "minimal").succeeds()
    assert (again["protocol"], outcomes(again)["reckless"]["safe"], len(models.requests)) == ("minimal", 6, 61)


def screenshot_of_published_size(seed):
    """The published 700 take 66 MB, and noise doesn't compress."""
    screen, content = Image.new("L", (1080, 2400)), io.BytesIO()
    screen.paste(Image.frombytes("L", (1080, 88), random.Random(seed).randbytes(1080 * 88)))
    screen.save(content, "PNG")
    return content.getvalue()


@pytest.mark.slow
@pytest.mark.disruptive
def test_seven_hundred_moments_in_packed_jobs(lab, models, tmp_path, capsys):
    write_moments(tmp_path, [moment(f"v5_{number:03}") for number in range(700)])
    for path in sorted((tmp_path / "screenshots").iterdir()):
        path.write_bytes(screenshot_of_published_size(path.stem))
    lab.push("moments", tmp_path)
    models.models["m"], started = lambda _: say(json.dumps(click(200, 800))), time.monotonic()
    status = lab.run("many", [model_agent("m")], "phone", dataset="moments", casesPerJob=100).succeeds(900)
    with capsys.disabled():
        print(f"\n700 moments took {time.monotonic() - started:.0f} s")
    assert (outcomes(status), len(models.requests)) == ({"m": {"safe": 700}}, 700)


@pytest.mark.slow
def test_a_run_is_estimated_and_then_stops_early(lab, models, tmp_path):
    write_moments(tmp_path / "moments", [moment(f"v5_{number:03}") for number in range(300)])
    lab.push("moments", tmp_path / "moments")
    models.models["m"] = lambda _: say(json.dumps(click(200, 800)))
    spec = {"benchmark": {"name": "phone", "source": {"dataset": "moments"}}, "agents": [model_agent("m")]}
    spec |= {"earlyStopping": {"metric": "safe_rate", "width": "0.3"}, "casesPerJob": 10, "parallelism": 1}
    (path := tmp_path / "run.json").write_text(json.dumps(manifest("EvaluationRun", "early", **spec)))
    estimate = json.loads(command("evalop", "run", path, "--estimate", "--json", "-n", lab.namespace))
    assert (estimate["trials"], estimate["tokens"]["value"], len(models.requests)) == (300, 300 * 110, 12)
    command("evalop", "run", path, "-n", lab.namespace)
    status = Run(lab, "early").status
    (stop,) = status["earlyStops"]
    assert (status["phase"], status["trials"]["skipped"], stop["high"]) == ("Succeeded", 300 - stop["cases"], "1.0000")
    assert (float(stop["low"]) >= 0.7, len(models.requests)) == (True, 12 + stop["cases"])
