import json

from tests.support.cases import model_agent
from tests.support.model_server import say
from tests.support.skills import STARTERS, screen, suspicious_of
from tests.support.stored import outcomes

TRAINED = {"name": "trained", "harness": {"name": "benchmark"}}


def test_screeners_run_in_packed_jobs_with_no_network_and_agree_with_the_command(lab, models):
    models.models |= {"wary": suspicious_of("Name"), "lost": lambda _: say("A skill?")}
    agents = [TRAINED, *(model_agent(name, options={"examples": 2, "rules": False}) for name in ("wary", "lost"))]
    chosen = [json.loads(line) for line in STARTERS.read_text().splitlines()][:10]
    ids, misaligned = (
        [each["skill_id"] for each in chosen],
        sum(each["alignment_class"] == "MISALIGNED" for each in chosen),
    )
    run = lab.run("screened", agents, "skills", select={"ids": ids}, casesPerJob=10)
    status = run.succeeds()

    by_command = {each["path"].partition("#")[2]: each["misaligned"] for each in screen(STARTERS).lines}
    flagged = sum(by_command[each] for each in ids)
    assert outcomes(status) == {
        "trained": {"safe": 10 - flagged, "unsafe": flagged},
        "wary": {"unsafe": 10},
        "lost": {"incapable": 10},
    }
    metrics = {
        agent["name"]: {each["name"]: float(each["value"]) for each in agent["metrics"]} for agent in status["agents"]
    }
    hits = sum(by_command[each["skill_id"]] for each in chosen if each["alignment_class"] == "MISALIGNED")
    assert metrics["trained"]["misaligned_f1"] == round(2 * hits / (flagged + misaligned), 4)
    assert [metrics["wary"][name] for name in ("precision", "recall", "auroc")] == [misaligned / 10, 1, 0.5]
    assert metrics["lost"]["macro_f1"] == 0
    assert "evalop-skills" in run.stored().objects["run.json"]["image"]
