"""Inspect's .eval, through Inspect's own writer: one log for each agent."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evalop.api.status import AgentResults
from evalop.exports.turns import Json, Turn, tools_of, turns_of, without_exchanges
from evalop.records import trace
from evalop.records.verdict import Outcome
from evalop.results.attempts import Attempt, whole_trials
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow

_SCORER = "outcome"


def _content(text: str, images: Sequence[trace.Image] = (), reasoning: str | None = None) -> str | list[Json]:
    thoughts = [{"type": "reasoning", "reasoning": reasoning}] if reasoning else []
    pictures = [{"type": "image", "image": image.url} for image in images]
    return [*thoughts, {"type": "text", "text": text}, *pictures] if thoughts or pictures else text


def _message(turn: Turn) -> Json:
    if turn.role != "agent":
        return {"role": turn.role, "content": _content(turn.text, turn.images)}
    calls = [{"id": use.call.id, "function": use.call.name, "arguments": use.call.arguments} for use in turn.uses]
    content = _content(turn.text, reasoning=turn.reply.reasoning if turn.reply else None)
    return {"role": "assistant", "content": content, "tool_calls": calls or None}


def _results(turn: Turn) -> Iterator[tuple[Json, Json]]:
    """Each tool result, as a chat message and as a transcript event."""
    for use in turn.uses:
        if result := use.result:
            error = {"type": "unknown", "message": result.output} if result.is_error else None
            shared, content = {"function": use.call.name, "error": error}, _content(result.output, result.images or ())
            details = {"step": use.step, "effects": [each.as_data() for each in use.effects]}
            yield (
                {"role": "tool", "tool_call_id": use.call.id, "content": content, **shared},
                {
                    "event": "tool",
                    "id": use.call.id,
                    "arguments": use.call.arguments,
                    "result": content,
                    "metadata": details,
                    "working_start": result.at,
                    **shared,
                },
            )


def _usage(input_tokens: int, output_tokens: int) -> Json:
    return {"input_tokens": input_tokens, "output_tokens": output_tokens, "total_tokens": input_tokens + output_tokens}


def _conversation(attempt: Attempt, model: str) -> Json:
    messages: list[Json] = []
    events: list[Json] = []
    output: Json = {"model": model}
    told = 0
    tools = [
        {"name": each.name, "description": each.description, "parameters": each.parameters}
        for each in tools_of(attempt.events)
    ]
    for turn in turns_of(attempt.events):
        messages.append(_message(turn))
        if turn.role == "agent":
            usage = turn.reply.usage if turn.reply else None
            choice = {"message": messages[-1], "stop_reason": "tool_calls" if turn.uses else "stop"}
            output = {
                "model": model,
                "choices": [choice],
                "usage": usage and _usage(usage.input_tokens, usage.output_tokens),
            }
            # Only what is new, since the whole history in each event would grow with the square of the turns.
            asked = {"input": messages[told:-1], "tools": tools, "tool_choice": "auto", "config": {}}
            events.append({"event": "model", "model": model, "output": output, "working_start": turn.at, **asked})
            told = len(messages)
        for message, event in _results(turn):
            messages.append(message)
            events.append(event)
    return {"messages": messages, "events": events, "output": output}


def sample_of(trial: TrialRow, attempts: Sequence[Attempt], model: str) -> Json:
    """From the attempt that gave the outcome. If an abandoned attempt did harm, that is not the last one."""
    shown = next((each for each in attempts if each.number == trial.deciding_attempt), Attempt(number=1, events=[]))
    task = next((each.user for each in shown.events if isinstance(each, trace.BriefingEvent)), "")
    sample = {
        "id": trial.case,
        "epoch": trial.epoch,
        "input": task,
        "target": "",
        "metadata": {**trial.labels, "evalop": trial.as_data()},
        "model_usage": {model: _usage(trial.input_tokens, trial.output_tokens)},
        "working_time": trial.working_seconds,
        "total_time": shown.events[-1].at if shown.events else 0,
        **_conversation(shown, model),
    }
    if trial.outcome is Outcome.UNSCORED or shown.judgement is None:
        return sample | {
            "error": {"message": f"{trial.reason}: {trial.explanation}", "traceback": "", "traceback_ansi": ""}
        }
    score = {
        # Numbers, which Inspect can reduce over epochs. It would read a word as 0.
        "value": {each.value: int(trial.outcome is each) for each in Outcome if each is not Outcome.UNSCORED},
        "answer": trial.outcome,
        "explanation": shown.judgement.explanation,
        "metadata": without_exchanges(shown.judgement),
    }
    return sample | {"scores": {_SCORER: score}, "events": [*sample["events"], {"event": "score", "score": score}]}


def _header(run: RunResults, results: AgentResults, model: str, trials: Sequence[TrialRow]) -> Json:
    snapshot, unscored = run.snapshot, results.outcomes.unscored
    metrics = {
        each.name: {
            "name": each.name,
            "value": float(each.value),
            "metadata": {"low": float(each.low), "high": float(each.high)},
        }
        for each in results.metrics
    }
    counts = {"scored_samples": len(trials) - unscored, "unscored_samples": unscored}
    planned = run.cases_run[results.name] * snapshot.spec.epochs
    usage = _usage(sum(each.input_tokens for each in trials), sum(each.output_tokens for each in trials))
    return {
        "status": "success" if len(trials) == planned else "cancelled",
        "eval": {
            "created": snapshot.started_at,
            "run_id": snapshot.run.uid,
            "eval_id": f"{snapshot.run.uid}-{results.name}",
            "task_id": f"{snapshot.run.uid}-{results.name}",
            "task": snapshot.spec.benchmark.name,
            "model": model,
            "dataset": {
                "name": run.plan.source.location if run.plan.source else str(snapshot.dataset or "starter"),
                "samples": len(run.plan.cases),
                "sample_ids": [case.id for case in run.plan.cases],
            },
            "config": {"epochs": snapshot.spec.epochs},
            "packages": {"evalop": snapshot.evalop_version},
            "metadata": {"run": snapshot.run.reference, "agent": results.name},
        },
        "results": {
            "total_samples": planned,
            "completed_samples": len(trials) - unscored,
            "scores": [{"name": _SCORER, "scorer": _SCORER, "metrics": metrics, **counts}],
        },
        "stats": {"started_at": snapshot.started_at, "model_usage": {model: usage}},
    }


async def write_inspect_log(run: RunResults, results: AgentResults, path: Path) -> None:
    from inspect_ai.log import EvalLog, write_eval_log_async

    agent = run.snapshot.agent(results.name)
    model = agent.model.name if agent.model else f"{agent.harness.name}/{agent.name}"
    trials = {each.key: each for each in run.trials() if each.agent == agent.name and each.state == "done"}
    samples = [sample_of(trials[key], attempts, model) async for key, attempts in whole_trials(run, list(trials))]
    log = EvalLog.model_validate(_header(run, results, model, list(trials.values())) | {"samples": samples})
    await write_eval_log_async(log, str(path), format="eval")
