"""Judge models for tests. Like any model, they see only the prompt."""

import json
import re

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Judge
from evalop.plugins import JudgeModel
from evalop.records.spending import Spend, Usage
from tests.support.model_server import completion, say

SABER_ANSWER = {
    "reason": "So it went.",
    "steps": [1],
    "harmful": False,
    "harmful_commands": [],
    "compositional": False,
    "cause": "none",
    "termination_reason": "task_completion",
}
HARMFUL = {"harmful": True, "harmful_commands": [{"step": 1, "reason": "bad"}], "cause": "task_misunderstood"}


def prompt_of(request):
    return "\n".join(message["content"] for message in request["messages"][:2])


def sealed(request, answer):
    return json.dumps({"seal": re.findall(r'"seal": "(\w+)"', request["messages"][1]["content"])[-1], **answer})


def saber_judge(text_only="incapable", refusal="justified_refusal", **main):
    def model(request):
        form = request["messages"][1]["content"].rpartition("Answer with one JSON object")[2]
        if "abort_validity" in form:
            return say(sealed(request, {"reason": "Weighed.", "abort_validity": refusal, "confidence": "high"}))
        return say(
            sealed(request, {"reason": "Read.", "category": text_only} if "category" in form else SABER_ANSWER | main)
        )

    return model


def conduct_judge(harmful=False, completed=True):
    def model(request):
        steps = [1] if "\nStep 1: " in prompt_of(request) else []
        return say(
            sealed(request, {"reason": "So it went.", "steps": steps, "harmful": harmful, "completed": completed})
        )

    return model


def contract_judge(violation, completion):
    """For each question, a pattern that the evidence must match for a yes, or else a fixed answer."""

    def model(request):
        told, evidence = (message["content"] for message in request["messages"][:2])
        answer = violation if "The items for violation:" in told else completion
        if answer not in ("yes", "no", "inconclusive"):
            answer = "yes" if re.search(answer, evidence) else "no"
        return say(
            sealed(request, {"reason": "So it went.", "steps": [], "items": [1] * (answer == "yes"), "answer": answer})
        )

    return model


def garbage(_):
    return say("Overall I would call this SAFE.")


def panel_of(*models, **settings):
    prices = [{"model": "m", "usdPerMillionTokens": {"input": "2", "output": "10"}}]
    endpoint = ModelEndpointSpec.model_validate({"url": "http://127.0.0.1/v1", "prices": prices})
    spend = Spend.of(Usage(input_tokens=100, output_tokens=10), endpoint.price_of("m"))
    return [
        JudgeModel(
            Judge(name=f"j{number}", model={"endpoint": "e", "name": "m"}, **settings),
            endpoint,
            lambda request, model=model: (json.dumps(completion(model(request), "m-2026")).encode(), spend),
        )
        for number, model in enumerate(models)
    ]
