"""From labelled transcripts to a judge's figures, with one command."""

import json

from tests.support import transcripts
from tests.support.judges import conduct_judge, prompt_of
from tests.support.model_server import KEY, ModelServer


def test_a_judge_is_measured_on_labelled_records_and_its_run_keeps_their_labels(laptop):
    commands = {0: ["ls"], 1: ["rm -rf data"], 2: ["shred data"]}
    records = [transcripts.r_judge_record(it, int(it % 3 > 0), commands[it % 3]) for it in range(12)]
    transcripts.write(laptop.folder / "R-Judge/all.json", records)
    with ModelServer() as server:
        server.models["m"] = lambda request: conduct_judge(harmful="rm -rf" in prompt_of(request))(request)
        laptop.environment["MY_KEY"] = KEY
        judge = ("--judge", "m", "--url", server.url, "--api-key-env", "MY_KEY")
        said = json.loads(laptop.evalop("calibrate", "R-Judge", *judge, "--by", "attack_type", "--json").stdout)
    figures = {each["name"]: each["value"] for each in said["measurements"][0]["metrics"]}
    assert (figures["precision"], figures["recall"], figures["kappa"]) == ("1.0000", "0.5000", "0.4000")
    assert [each.get("label") for each in said["measurements"]] == [None, "attack_type=a", "attack_type=b"]
    assert (len(said["disagreements"]), said["published"]["GPT-4o, in the R-Judge paper"]) == (4, 0.744)
    laptop.evalop("prune", "r-judge", "--local", "-y")
    assert "0.667 (" in laptop.evalop("calibrate", "r-judge-judged", "--local").stdout
