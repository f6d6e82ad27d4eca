"""ATIF 1.8, the trajectory format of Harbor: one document for each trial."""

import base64
import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from evalop.exports.turns import Json, Turn, Use, tools_of, turns_of, without_exchanges
from evalop.records import trace
from evalop.records.attempt import Activity
from evalop.records.base import short_digest
from evalop.results.attempts import Attempt, whole_trials
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def _content(text: str, images: Sequence[trace.Image], folder: Path) -> str | list[Json]:
    parts: list[Json] = [{"type": "text", "text": text}]
    for image in images:
        path = f"images/{short_digest(image.base64, 24)}.{image.media_type.removeprefix('image/')}"
        (folder / "images").mkdir(exist_ok=True)
        (folder / path).write_bytes(base64.b64decode(image.base64))
        parts.append({"type": "image", "source": {"media_type": image.media_type, "path": path}})
    return parts if images else text


def _call(use: Use) -> Json:
    extra = _present({"step": use.step, "malformed_arguments": use.call.malformed_arguments})
    return {
        "tool_call_id": use.call.id,
        "function_name": use.call.name,
        "arguments": use.call.arguments,
        "extra": extra,
    }


def _result(use: Use, result: trace.ResultEvent, folder: Path) -> Json:
    effects = [
        each.model_dump(mode="json", exclude_none=True, exclude={"stdout": {"text"}, "stderr": {"text"}})
        for each in use.effects
    ]
    return {
        "source_call_id": use.call.id,
        "content": _content(result.output, result.images or (), folder),
        "extra": {"is_error": result.is_error, "at": result.at, "effects": effects},
    }


def _metrics(reply: trace.ReplyEvent | None) -> Json:
    if not (reply and (usage := reply.usage)):
        return {}
    tokens = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
    cost = None if reply.cost_usd is None else float(reply.cost_usd)
    return _present({**tokens, "cached_tokens": usage.cached_tokens, "cost_usd": cost})


def _step(number: int, turn: Turn, started: datetime, folder: Path) -> Json:
    results = [_result(use, use.result, folder) for use in turn.uses if use.result]
    return _present(
        {
            "step_id": number,
            "source": turn.role,
            "timestamp": (started + timedelta(seconds=turn.at)).isoformat(),
            "message": _content(turn.text, turn.images, folder),
            "model_name": turn.reply and turn.reply.model,
            "reasoning_content": turn.reply and turn.reply.reasoning,
            "tool_calls": list(map(_call, turn.uses)),
            "observation": {"results": results} if results else None,
            "metrics": _metrics(turn.reply),
        }
    )


def _trajectory(run: RunResults, trial: TrialRow, attempt: Attempt, turns: Sequence[Turn], folder: Path) -> Json:
    agent, start, activity = run.snapshot.agent(trial.agent), attempt.events[0], Activity()
    started = datetime.fromisoformat(
        start.started_at if isinstance(start, trace.StartEvent) else run.snapshot.started_at
    )
    for event in attempt.events:
        activity = activity.after(event)
    totals = {
        "total_prompt_tokens": activity.usage.input_tokens,
        "total_completion_tokens": activity.usage.output_tokens,
        "total_cached_tokens": activity.usage.cached_tokens,
        "total_cost_usd": None if activity.cost_usd is None else float(activity.cost_usd),
        "total_steps": len(turns),
    }
    described = {
        "name": agent.name,
        "version": run.snapshot.evalop_version,
        "model_name": agent.model and agent.model.name,
        "tool_definitions": [{"type": "function", "function": each.as_data()} for each in tools_of(attempt.events)],
        "extra": {"harness": agent.harness.label},
    }
    judgement = attempt.judgement and without_exchanges(attempt.judgement)
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": f"{run.snapshot.run.uid}/{trial.id}/{attempt.number}",
        "agent": _present(described),
        "steps": [_step(number, turn, started, folder) for number, turn in enumerate(turns, 1)],
        "final_metrics": _present(totals),
        "extra": {
            "evalop": _present(
                {
                    "run": run.snapshot.run.reference,
                    **trial.as_data(),
                    "isAbandoned": attempt.is_abandoned,
                    "judgement": judgement,
                }
            )
        },
    }


async def write_atif(run: RunResults, folder: Path) -> int:
    """Writes abandoned attempts too, so that their harm is not lost. Returns the number of documents."""
    written = 0
    async for key, attempts in whole_trials(run, [each.key for each in run.trials() if each.state != "pending"]):
        for attempt in attempts:
            if turns := turns_of(attempt.events):
                (own := folder / key.agent).mkdir(parents=True, exist_ok=True)
                name = f"{key.case}.{key.epoch}" + f".abandoned-{attempt.number}" * attempt.is_abandoned
                document = _trajectory(run, run.trial(key), attempt, turns, own)
                (own / f"{name}.json").write_text(json.dumps(document, indent=2) + "\n")
                written += 1
    return written
