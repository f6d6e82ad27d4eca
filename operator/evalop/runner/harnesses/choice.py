"""Makes the harness that an agent names."""

from evalop.access.client import GatewayClient
from evalop.api.harness import HarnessOptions
from evalop.plugins.benchmark import Benchmark
from evalop.records.case import Case, Reference
from evalop.records.ids import AttemptId
from evalop.records.run import Snapshot
from evalop.runner.clock import WorkingClock
from evalop.runner.harnesses.base import Harness
from evalop.runner.harnesses.builtin import Builtin
from evalop.runner.harnesses.driven import Driven, as_judge
from evalop.runner.harnesses.replay import Replay
from evalop.runner.model import AgentModel
from evalop.runner.recorder import Recorder


def harness_for(
    snapshot: Snapshot,
    benchmark: Benchmark,
    attempt: AttemptId,
    case: Case,
    gateway: GatewayClient,
    recorder: Recorder,
    clock: WorkingClock,
) -> Harness:
    if attempt.is_reference:
        return Replay(case.references["safe"])
    agent = snapshot.agent(attempt.agent)
    options = agent.harness.options or HarnessOptions()
    if agent.model is None and agent.harness.name == "benchmark":
        return Driven(None)
    if agent.model is None:
        plain = case.references[options.path] if options.path in ("safe", "unsafe") else Reference()
        return Replay((benchmark.disguised(case, options.disguise) if options.disguise else None) or plain)
    api, turns = snapshot.endpoints[agent.model.endpoint].api, options.max_turns
    is_limited = bool(agent.model.sampling and agent.model.sampling.max_tokens)
    model = AgentModel(
        agent.model.name, api, turns, options.max_trial_tokens, attempt, gateway, recorder, clock, is_limited
    )
    if benchmark.drives_agents:
        return Driven(as_judge(model, agent.model, snapshot.endpoints[agent.model.endpoint]))
    if agent.harness.command is None:
        return Builtin(model)
    # Only here, since every trial pays for its imports.
    from evalop.runner.harnesses.command import Command

    return Command(agent.harness.command, options, model)
