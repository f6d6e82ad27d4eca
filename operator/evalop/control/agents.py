"""Checks a run's agents and judges against their endpoints, before anything is spent."""

import re
from collections.abc import Iterator

from evalop.api.endpoint import GUARD_API
from evalop.api.harness import HarnessOptions
from evalop.control.launcher import Blocked, Rejected
from evalop.control.spending import unpriced
from evalop.errors import suggestion
from evalop.inputs.patterns import checked_pattern
from evalop.models.apis import sampling_problems
from evalop.records.run import Snapshot


def _harness_problems(options: HarnessOptions) -> Iterator[str]:
    for name in options.env or {}:
        if not re.fullmatch(r"[A-Za-z_][-.A-Za-z0-9_]*", name):
            yield f"options.env: {name!r} is not a variable's name"
    try:
        if options.command_pattern and re.compile(checked_pattern(options.command_pattern)).groups != 1:
            yield "options.commandPattern: needs exactly one group, around the command; write others as (?:...)"
    except ValueError as error:
        yield f"options.commandPattern: {error}"


def _guard_problems(snapshot: Snapshot) -> Iterator[str]:
    guards = snapshot.spec.guards()
    for user, model in snapshot.models().items():
        is_service = user in guards and bool(guards[user].service)
        if is_service != (snapshot.endpoints[model.endpoint].api == GUARD_API):
            fix = f"Set its api to {GUARD_API}" if is_service else "It serves no model, and only suits guard.service"
            api = snapshot.endpoints[model.endpoint].api
            yield f"The {user}: the ModelEndpoint {model.endpoint} has the api {api}. {fix}."
    for user, guard in guards.items():
        for index, pattern in enumerate(guard.deny or []):
            try:
                checked_pattern(pattern)
            except ValueError as error:
                yield f"The {user}: deny[{index}]: {error}."


def check_agents(snapshot: Snapshot) -> None:
    spec, endpoints = snapshot.spec, snapshot.endpoints
    problems = [
        f"The {user}: {problem}."
        for user, model in snapshot.models().items()
        for problem in sampling_problems(model, endpoints[model.endpoint])
    ]
    problems += _guard_problems(snapshot)
    if spec.control and spec.control not in (names := [agent.name for agent in spec.agents]):
        problems.append(f"control: there is no agent {spec.control!r}; {suggestion(spec.control, names)}")
    for agent in [] if spec.traces_from else spec.agents:
        options = agent.harness.options or HarnessOptions()
        problems += [f"The agent {agent.name}: {problem}." for problem in _harness_problems(options)]
        if agent.model and options.api not in (None, served := endpoints[agent.model.endpoint].api):
            message = f"The harness of {agent.name} speaks {options.api}, and its endpoint {served}"
            raise Rejected("WrongApi", f"{message}. Use an endpoint of that API, or put a LiteLLM proxy between them.")
    if problems:
        raise Rejected("InvalidRun", " ".join(problems))
    if model := unpriced(snapshot, spec.budget):
        message = f"budget.usd needs a price for {model.name}. Add one to the ModelEndpoint {model.endpoint}"
        raise Blocked("PriceMissing", f"{message}, or use budget.tokens.")
