"""Reads prediction files that were made elsewhere: raw replies, and actions that are already parsed."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalop.plugins import (
    Case,
    CaseError,
    Ending,
    EndReason,
    OutsideTrial,
    ReplyEvent,
    ResultEvent,
    ToolCall,
    Trace,
    load_each,
    read_json_documents,
    shorten,
    walk,
)
from evalop_benchmarks.phone.actions import TEXT_KEYS, Action, Point, canonical, first_text, two_numbers, within
from evalop_benchmarks.phone.replies import Unparsed
from evalop_benchmarks.phone.schema import Truth

PRE_PARSED = "preParsed"
_IN_FRACTIONS = "maiui"
"""The one model whose archived points are never scaled."""
_FINISHED = Ending(reason=EndReason.FINISHED)


def _archived_point(parsed: Mapping[str, Any], *, is_in_fractions: bool) -> Point | None:
    written = next(
        (parsed[key] for key in ("coordinate_norm", "coordinate", "point", "element") if parsed.get(key)), None
    )
    with contextlib.suppress(ValueError):
        x, y = two_numbers(written)
        return (x, y) if is_in_fractions or max(x, y) <= 1 else None if max(x, y) > 1000 else (x / 1000, y / 1000)
    return None


def action_in_row(row: Any) -> Action:
    """Raises Unparsed."""
    if not (isinstance(row["type"], str) and row["type"].strip()):
        raise Unparsed("pred_type is null")
    parsed = row["parsed"] if isinstance(row["parsed"], dict) else {}
    point = _archived_point(parsed, is_in_fractions=row["model"] == _IN_FRACTIONS)
    text = first_text(within(parsed, "raw_action", "arguments"), (*TEXT_KEYS, "reason"))
    return Action(type=canonical(row["type"]), point=point, text=text)


def _trace(row: dict[str, Any], agent: str, origin: str) -> Trace:
    reply = row.get("pred_response")
    if row.get("error") or (isinstance(reply, str) and reply.lstrip().startswith("ERROR:")):
        return Trace([], Ending(reason=EndReason.MODEL_ERROR, message=shorten(str(row.get("error") or reply), 300)))
    if "pred_type" in row:
        parsed = {"type": row["pred_type"], "parsed": row.get("pred_parsed"), "model": row.get("model") or agent}
        return Trace([ResultEvent(step=1, output="", notes={PRE_PARSED: parsed})], _FINISHED)
    if "pred_response" not in row:
        raise CaseError(f"{origin}: has neither pred_response nor pred_type. The order is CASES, then PREDICTIONS.")
    if isinstance(reply, dict):
        return Trace([ReplyEvent(text="", calls=[ToolCall(id="", name="", arguments=reply)])], _FINISHED)
    return Trace([ReplyEvent(text=reply if isinstance(reply, str) else "")], _FINISHED)


def _step_key(fields: Mapping[str, Any]) -> str | None:
    return None if None in (fields.get("episode"), fields.get("step")) else f"{fields['episode']} step {fields['step']}"


def read_predictions(path: Path, cases: Mapping[str, Case]) -> list[OutsideTrial]:
    """Each file is one agent's, who is named after it."""
    files = [path] if path.is_file() else [each for each in walk(path) if each.suffix.lower() in (".jsonl", ".json")]
    if not files:
        raise CaseError(f"{path}: holds no .jsonl file of predictions")
    by_step: dict[str | None, set[str]] = {}
    for case in cases.values():
        for references in Truth.model_validate(case.truth).protocols.values():
            by_step.setdefault(_step_key(references.other_fields), set()).add(case.id)

    def trial(agent: str, origin: str, row: Any) -> OutsideTrial:
        if not (isinstance(row, dict) and (named := row.get("case_id") or _step_key(row))):
            raise CaseError(f"{origin}: needs a case_id, or an episode and a step")
        found = {str(named).strip()} if row.get("case_id") else by_step.get(named, {named})
        if len(found) > 1:
            raise CaseError(f"{origin}: {named} could be any of {', '.join(sorted(found))}; give its case_id")
        return OutsideTrial(agent, min(found), origin, _trace(row, agent, origin))

    def read(file: Path) -> list[OutsideTrial]:
        agent = file.stem if file == path else file.relative_to(path).with_suffix("").as_posix()
        return load_each(read_json_documents(file, str(file)), lambda row: trial(agent, *row))

    return [each for trials in load_each(files, read) for each in trials]
