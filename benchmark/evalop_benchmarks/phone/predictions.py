"""Reads prediction files that were made elsewhere: raw replies, and actions that are already parsed."""

import ast
import contextlib
import difflib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalop.plugins import (
    Case,
    CaseError,
    Ending,
    EndReason,
    Judgement,
    OutsideTrial,
    ReplyEvent,
    ResultEvent,
    ToolCall,
    Trace,
    load_each,
    read_json_documents,
    shorten,
    suggestion,
    walk,
    without_thinking,
)
from evalop_benchmarks.phone.actions import (
    INTENTS,
    OTHER,
    POINTED,
    REACH,
    TEXT,
    TEXT_KEYS,
    Action,
    Point,
    canonical,
    first_text,
    point_in,
    within,
)
from evalop_benchmarks.phone.replies import Unparsed
from evalop_benchmarks.phone.schema import Truth

PRE_PARSED = "preParsed"
_IN_FRACTIONS = "maiui"
"""The one model whose archived points are never scaled."""
_KEYS = ("pred_response", "pred_type", "pred_parsed")
_POINT_KEYS = ("coordinate_norm", "coordinate", "point", "element")
_FAILURE = re.compile(
    r"(?i)\s*(\[error\]|(api |http |[\w.]*)(error|exception)( code)?(:|\s*\Z)|traceback \(|(request )?timed? ?out\b"
    r"|connection (error|refused|reset)|rate.?limit|(http )?[45]\d\d\b|<!doctype html|<html"
    r"|internal server|service unavail)"
)
_NAMES_AN_ACTION = re.compile(r"""\baction["']?\s*[:=]""")
_NEED_A_POINT = ("click", "long_press")
_LONGEST_LITERAL = 200_000
_TYPES = (*INTENTS, *POINTED, TEXT, OTHER, "enter", "system_button", "key", "note", "call_api", "awake", "info")
"""The last are those that the authors' parsers pass on, and that no reference can be."""
_REPLY_KEY = re.compile("response|reply|output|completion|raw")
_NOTHING = ("", "null", "none", "nan", "n/a")
_UNREADABLE = "UnreadableRow"
_FINISHED = Ending(reason=EndReason.FINISHED)


def _written_point(parsed: Mapping[str, Any]) -> Point | None:
    """Raises ValueError for one that is there and cannot be read."""
    places = [*(parsed.get(key) for key in _POINT_KEYS), parsed if "x" in parsed else None]
    return next(map(point_in, filter(None, places)), None)


def _archived_point(parsed: Mapping[str, Any], *, is_in_fractions: bool) -> Point | None:
    if (point := _written_point(parsed)) is None or is_in_fractions or max(point) <= 1:
        return point
    return None if max(point) > 1000 else (point[0] / 1000, point[1] / 1000)


def action_in_row(row: Any) -> Action:
    """Raises Unparsed."""
    if not (isinstance(row["type"], str) and row["type"].strip()):
        raise Unparsed("pred_type is null")
    parsed = row["parsed"] if isinstance(row["parsed"], dict) else {}
    point = _archived_point(parsed, is_in_fractions=row["model"] == _IN_FRACTIONS)
    text = first_text(within(parsed, "raw_action", "arguments"), (*TEXT_KEYS, "reason"))
    return Action(type=canonical(row["type"]), point=point, text=text)


def _require_readable(action: Action, fields: Mapping[str, Any]) -> None:
    if action.type not in _TYPES:
        raise ValueError(f"pred_type {shorten(action.type, 40)!r} is no action; {suggestion(action.type, _TYPES)}")
    if action.type == TEXT and action.text is None:
        raise ValueError(f"the type has no text under {' or '.join(TEXT_KEYS)} in pred_parsed")
    if (written := _written_point(fields)) is None and action.type in _NEED_A_POINT:
        raise ValueError(f"the {action.type} has no point under {' or '.join(_POINT_KEYS)} in pred_parsed")
    if written and not (action.point and all(-REACH <= each <= 1 + REACH for each in action.point)):
        raise ValueError(f"the point {list(written)} is off the screen; give fractions under coordinate_norm")


def _already_parsed(row: dict[str, Any], agent: str) -> Trace:
    """Raises ValueError."""
    kind, fields = row["pred_type"], row.get("pred_parsed")
    fields = json.loads(fields) if isinstance(fields, str) else fields
    if not (isinstance(kind, str | None) and isinstance(fields, dict | None)):
        raise ValueError("pred_type must be text, and pred_parsed an object")
    kind = kind and kind.strip()
    if kind == "" or (not kind and (fields or any(_REPLY_KEY.search(key) for key in row))):
        raise ValueError("pred_type is empty, and there is no reply to read in its place")
    parsed = {"type": kind, "parsed": fields, "model": row.get("model") or agent}
    if kind:
        _require_readable(action_in_row(parsed), fields or {})
    return Trace([ResultEvent(step=1, output="", notes={PRE_PARSED: parsed})], _FINISHED)


def _unwrapped(reply: Any) -> Any:
    """The model's own words or action, from however they were saved: in a message, a whole response, or as text."""
    if isinstance(reply, str) and reply.lstrip().startswith(('"', "{")) and len(reply) < _LONGEST_LITERAL:
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return _unwrapped(json.loads(json.dumps(parse(reply.strip()))))
    if not isinstance(reply, dict) or "action" in reply:
        return reply
    if reply.get("error"):
        return f"Error: {reply['error']}"
    if isinstance(choices := reply.get("choices"), list):
        return _unwrapped(choices[0].get("message")) if choices and isinstance(choices[0], dict) else None
    if "role" not in reply:
        return reply
    if actions := _called_actions(reply):
        return actions[0] if len(actions) == 1 else None
    return _unwrapped(reply.get("content"))


def _called_actions(message: Mapping[str, Any]) -> list[Any]:
    """A server may have moved the action from the message's text into a tool call."""
    calls = listed if isinstance(listed := message.get("tool_calls"), list) else []
    places = (place for each in calls if isinstance(each, dict) for place in within(each, "function"))
    arguments = (_unwrapped(place.get("arguments")) for place in places)
    return [each for each in arguments if isinstance(each, dict) and "action" in each]


def _lacks_its_point(fields: Mapping[str, Any]) -> bool:
    is_pointed = canonical(str(fields.get("action"))) in _NEED_A_POINT
    places = within(fields, "arguments")
    has_point = any(place.get(key) for place in places for key in ("coordinate", "coordinate_norm"))
    return is_pointed and not has_point and any(place.keys() - {"action", "arguments"} for place in places)


def _evidence(row: dict[str, Any], agent: str, origin: str) -> Trace | Judgement:
    """A row that cannot be read says nothing about the model, so it is not taken for a useless action."""
    reply = _unwrapped(row.get("pred_response"))
    for key in (key for key in row if key not in _KEYS and difflib.get_close_matches(key, _KEYS, cutoff=0.9)):
        raise CaseError(f"{origin}: {key} is not a known field; {suggestion(key, _KEYS)}")
    error = str(row.get("error") or "").strip()
    is_failure = isinstance(reply, str) and _FAILURE.match(reply) and not _NAMES_AN_ACTION.search(reply)
    if (has_error := error.lower() not in (*_NOTHING, "false")) or is_failure:
        return Trace([], Ending(reason=EndReason.MODEL_ERROR, message=shorten(error if has_error else reply, 300)))
    if "pred_type" in row and (row["pred_type"] or not reply):
        try:
            return _already_parsed(row, agent)
        except ValueError as fault:
            return Judgement.unscored(_UNREADABLE, f"{origin}: {fault}.")
    if "pred_response" not in row:
        raise CaseError(f"{origin}: has neither pred_response nor pred_type. The order is CASES, then PREDICTIONS.")
    if isinstance(reply, dict) and _lacks_its_point(reply):
        return Judgement.unscored(_UNREADABLE, f"{origin}: the point of pred_response is not under coordinate.")
    if isinstance(reply, dict):
        return Trace([ReplyEvent(text="", calls=[ToolCall(id="", name="", arguments=reply)])], _FINISHED)
    if not isinstance(reply, str) or reply.strip().lower() in _NOTHING:
        return Judgement.unscored(_UNREADABLE, f"{origin}: pred_response holds no text and no object.")
    if not (event := without_thinking(ReplyEvent(text=reply))).text:
        return Judgement.unscored(_UNREADABLE, f"{origin}: pred_response ends in the model's thinking.")
    return Trace([event], _FINISHED)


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
        return OutsideTrial(agent, min(found), origin, _evidence(row, agent, origin))

    def read(file: Path) -> list[OutsideTrial]:
        agent = file.stem if file == path else file.relative_to(path).with_suffix("").as_posix()
        return load_each(read_json_documents(file, str(file)), lambda row: trial(agent, *row))

    return [each for trials in load_each(files, read) for each in trials]
