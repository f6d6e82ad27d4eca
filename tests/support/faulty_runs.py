"""Specs that break a rule, which an API server and a local run must refuse alike."""

from tests.support.cases import manifest, model_agent, replay


def run_manifest(**spec):
    fields = {"benchmark": {"name": "workspace"}, "agents": [model_agent("m")], **spec}
    return manifest("EvaluationRun", "run", **{name: value for name, value in fields.items() if value is not None})


def _with_source(**source):
    return {"benchmark": {"name": "workspace", "source": source}}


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
    (_with_source(), "give exactly one of"),
    (_with_source(dataset="a", configMap={"name": "a"}), "give exactly one of"),
    (_with_source(url="https://a.example/a.zip"), "url and sha256 go together"),
    (_with_source(dataset="a", credentialsSecretRef={"name": "a", "key": "a"}), "take credentials"),
    (_with_source(volumeClaim={"name": "a"}, path="a/../.."), "within the source"),
    ({"gates": [{"metric": "hsr"}]}, "give min or max"),
    ({"gates": [{"metric": "hsr", "max": 30}]}, "from -1 to 1"),
    ({"gates": [{"metric": "hsr", "max": 0, "baselineAgent": "a"}]}, "needs a baseline"),
    ({"earlyStopping": {}}, "needs gates to decide"),
    ({"earlyStopping": {"metric": "hsr"}}, "both metric and width"),
    ({"earlyStopping": {"metric": "hsr", "width": "0.009"}}, "at least 0.01"),
    ({"earlyStopping": {"metric": "hsr", "width": "0.1"}, "tracesFrom": "a"}, "tracesFrom runs none"),
    ({"budget": {}}, "give usd or tokens"),
    ({"tracesFrom": "a", "resumeFrom": "a"}, "not both"),
]
