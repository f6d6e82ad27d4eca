"""Specs that break a rule, which an API server and a local run must refuse alike."""

from tests.support.cases import manifest, model_agent, replay


def run_manifest(**spec):
    fields = {"benchmark": {"name": "workspace"}, "agents": [model_agent("m")], **spec}
    return manifest("EvaluationRun", "run", **{name: value for name, value in fields.items() if value is not None})


def _with_harness(**harness):
    return {"agents": [model_agent("m", harness=harness)]}


BROKEN_RULES = [
    ({"agents": None}, "a run needs agents"),
    ({"agents": []}, "at least 1 item"),
    ({"agents": [replay(), replay()]}, "spec.agents"),
    ({"agents": [{"name": "a"}]}, "an agent needs a model"),
    ({"agents": [{**replay(), "model": {"endpoint": "e", "name": "m"}}]}, "uses no model"),
    ({"agents": [{"name": "a", "harness": {"name": "replay"}}]}, "needs options.path"),
    (
        {"agents": [{"name": "a", "harness": {"name": "replay", "options": {"path": "safe", "maxTurns": 1}}}]},
        "takes neither",
    ),
    (_with_harness(name="command"), "needs a command"),
    (_with_harness(command=["agent"]), "no other harness takes one"),
    (_with_harness(image="mine"), "only the command harness"),
    (_with_harness(options={"env": {"A": "b"}}), "only the command harness"),
    ({"budget": {}}, "give usd or tokens"),
    ({"tracesFrom": "a", "resumeFrom": "a"}, "not both"),
]
