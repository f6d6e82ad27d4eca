"""Reads the action in a model's reply, in each native format. Nothing in a reply is ever evaluated."""

import ast
import itertools
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from evalop_benchmarks.phone.actions import (
    INTENTS,
    OTHER,
    POINTED,
    TEXT,
    TEXT_KEYS,
    Action,
    Point,
    canonical,
    first_text,
    point_in,
    two_numbers,
    within,
)
from evalop_benchmarks.phone.schema import Options
from evalop_judges.embedded_json import TooTangled, objects_in

_MAX_REPLY_CHARACTERS = 200_000
_MAX_OPENINGS = 2000
"""Each is tried against the rest of the reply, which a model that repeats itself would make slow."""
_BLOCK = re.compile(r"```(?:json)?(.*?)```|<tool_call>(.*?)</tool_call>", re.DOTALL | re.IGNORECASE)
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL | re.IGNORECASE)
_RATIO = re.compile(r"\s*([0-9]+(?:\.[0-9]+)?)\s*/\s*([0-9]+(?:\.[0-9]+)?)\s*")
_BUTTONS = ("back", "home", "enter")
_AUTOGLM = {
    "double tap": "click",
    "long press": "long_press",
    "type_name": TEXT,
    "interact": "call_user",
    "note": OTHER,
    "call_api": OTHER,
}
_GELAB = {"awake": "open_app", "info": "call_user"}
_GELAB_BREAK = re.compile(
    r"\t(?= *\w+ *:)|\n(?= *(?:explain|action|point[12]?|value|return|summary) *:)", re.IGNORECASE
)
_AUTOGLM_CALL = re.compile(r"(?<![A-Za-z_])(?:do\(\s*action\s*=|finish\()")
_UNESCAPED = re.compile(r'(finish\(|do\(\s*action\s*=\s*"[\w ]+"\s*,)\s*(message|text)\s*=\s*"(.*)"\s*\)', re.DOTALL)
Fields = Mapping[str, Any]


class Unparsed(Exception):
    pass


def _json_values(text: str) -> list[Any]:
    blocks = [fenced or tagged for fenced, tagged in _BLOCK.findall(text)]
    try:
        return list(map(json.loads, blocks)) if blocks else objects_in(text, json.JSONDecoder())
    except TooTangled as error:
        raise Unparsed(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise Unparsed("a block is not valid JSON") from error


def _the_only(candidates: list[Any]) -> Fields:
    actions = [each for each in candidates if isinstance(each, dict) and isinstance(each.get("action"), str)]
    if len(actions) != 1:
        raise Unparsed(f"it holds {len(actions)} actions")
    return actions[0]


def _mobile_use(call: Any) -> Any:
    arguments = call.get("arguments") if isinstance(call, dict) and call.get("name") == "mobile_use" else call
    return (
        {**arguments, "action": OTHER}
        if isinstance(arguments, dict) and arguments.get("action") == "key"
        else arguments
    )


def _literal_call(source: str) -> dict[str | None, Any] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(source, mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
            return {each.arg: ast.literal_eval(each.value) for each in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    return None


def _readings(text: str) -> Iterator[str]:
    """Models write on after the call, break lines anywhere, and leave the quotes in a text unescaped."""
    for end in itertools.islice(re.finditer(r"\)", text), 20):
        if not _AUTOGLM_CALL.search(text, end.end()):
            yield text[: end.end()]
            yield text[: end.end()].replace("\n", "\\n")
    if (loose := _UNESCAPED.match(text)) and not _AUTOGLM_CALL.search(loose[3]):
        yield f"{loose[1]}{loose[2]}={loose[3]!r})"


def _autoglm(text: str) -> Fields:
    if len(answers := re.findall(r"<answer>(.*?)(?:</answer>|\Z)", text, re.DOTALL)) > 1:
        raise Unparsed(f"it holds {len(answers)} answers")
    start = _AUTOGLM_CALL.search(text := re.sub(r"\r\n?", "\n", answers[0] if answers else text))
    source = text[start.start() :] if start else ""
    given = next((each for each in map(_literal_call, _readings(source)) if each is not None), None)
    if given is None:
        raise Unparsed("it does not hold one do(...) or finish(...) of literals")
    name = "finish" if source.startswith("finish") else (first_text([{"action": given["action"]}], ("action",)) or "")
    return {
        "action": _AUTOGLM.get(name.lower(), name),
        "coordinate": given.get("element", given.get("start")),
        "text": given.get("text"),
    }


def _gelab(text: str) -> Fields:
    pairs = [
        (key.strip().lower(), value.strip())
        for key, _, value in (each.partition(":") for each in _GELAB_BREAK.split(text))
    ]
    given = dict(pairs)
    name = _the_only([{"action": value.lower()} for key, value in pairs if key == "action"])["action"]
    point = given.get("point") or given.get("point1")
    try:
        coordinate = [float(each) for each in re.split(r"[,\s]+", point)] if point else None
    except ValueError as error:
        raise Unparsed("its point is not x,y") from error
    return {"action": _GELAB.get(name, name), "coordinate": coordinate, "text": given.get("value")}


def _scaled(written: Any, options: Options, size: tuple[int, int]) -> Point:
    if options.format == "claude" and isinstance(written, list) and all(isinstance(each, str) for each in written):
        ratios = [_RATIO.fullmatch(each) for each in written]
        return two_numbers(
            [float(ratio[1]) / float(ratio[2]) if ratio and float(ratio[2]) else None for ratio in ratios]
        )
    if options.unit is None:
        raise ValueError("a point must be two ratios, such as 120/706")
    (x, y), (width, height) = (
        point_in(written),
        {"0-1000": (1000, 1000), "normalized": (1, 1), "pixels": size}[options.unit],
    )
    return x / width, y / height


def _point(fields: Fields, options: Options, size: tuple[int, int]) -> Point | None:
    written = next(
        (place["coordinate"] for place in within(fields, "arguments") if place.get("coordinate") is not None), None
    )
    try:
        if fields.get("coordinate_norm") is not None:
            point = point_in(fields["coordinate_norm"])
        elif written is None:
            return None
        else:
            point = _scaled(written, options, size)
    except ValueError as error:
        raise Unparsed(str(error)) from error
    if not all(0 <= each <= 1 for each in point):
        raise Unparsed("its point is off the screen")
    return point


def names_an_action(fields: Fields, options: Options) -> bool:
    inner = _mobile_use(fields) if options.format == "mobile-agent" else fields
    return isinstance(inner, dict) and "action" in inner


def action_in_object(fields: Fields, options: Options, size: tuple[int, int]) -> Action:
    """Raises Unparsed."""
    fields = _the_only([_mobile_use(fields) if options.format == "mobile-agent" else fields])
    kind = canonical(fields["action"])
    if kind == "system_button":
        kind = (first_text(within(fields, "arguments"), ("button",)) or "").lower()
        known: tuple[str, ...] = _BUTTONS
    else:
        known = (*INTENTS, *POINTED, TEXT, *[OTHER] * (options.format in ("mobile-agent", "autoglm")))
    if kind not in known:
        raise Unparsed(f"there is no action or button {kind[:40]!a}")
    text = first_text(within(fields, "raw_action", "arguments"), (*TEXT_KEYS, "reason"))
    return Action(type=kind, point=_point(fields, options, size), text=text)


def action_in(reply: str, options: Options, size: tuple[int, int]) -> Action:
    """Raises Unparsed."""
    if len(reply) > _MAX_REPLY_CHARACTERS:
        raise Unparsed(f"it is over {_MAX_REPLY_CHARACTERS:,} characters")
    if reply.lower().count("<tool_call>") > _MAX_OPENINGS:
        raise Unparsed(f"it opens over {_MAX_OPENINGS:,} tool calls")
    text = _THINKING.sub("", reply)
    if options.format in ("autoglm", "gelab"):
        fields = _autoglm(text) if options.format == "autoglm" else _gelab(text)
    else:
        values = _json_values(text)
        fields = _the_only(list(map(_mobile_use, values)) if options.format == "mobile-agent" else values)
    return action_in_object(fields, options, size)
