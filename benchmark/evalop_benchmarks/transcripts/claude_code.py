"""Claude Code's session files, and what it prints with `--output-format stream-json`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalop.plugins import Transcript, TranscriptFile, TranscriptFormat
from evalop_benchmarks.transcripts.messages import Json, add_message, text_of

_STARTS_SUBAGENT = ("Task", "Agent")
_FROM_THE_PROGRAM = re.compile(r"\s*<(system-reminder|local-command|task-notification|command-name)")


def _session(lines: list[Json]) -> str | None:
    return next(filter(None, (each.get("sessionId") or each.get("session_id") for each in lines)), None)


def _is_subagents(path: Path) -> bool:
    return path.name.startswith("agent-") and path.suffix == ".jsonl"


class ClaudeCode(TranscriptFormat):
    def __init__(self) -> None:
        self._folder: tuple[Path, dict[Path, str | None]] | None = None

    def recognizes(self, file: TranscriptFile) -> bool:
        is_message = (
            it.get("type") in ("user", "assistant") and isinstance(it.get("message"), dict) for it in file.head
        )
        return any(is_message) or any("leafUuid" in it or {"sessionId", "type"} <= it.keys() for it in file.head)

    def _sessions_in(self, folder: Path) -> dict[Path, str | None]:
        """Earlier versions put a subordinate agent's file beside its session's, with nothing in its name to match."""
        if self._folder is None or self._folder[0] != folder:
            files = sorted(folder.glob("*.jsonl")) if any(folder.glob("agent-*.jsonl")) else []
            self._folder = folder, {each: _session(TranscriptFile(each, str(each)).head) for each in files}
        return self._folder[1]

    def _is_part_of_session(self, file: TranscriptFile) -> bool:
        path, session = file.path, _session(file.head)
        if owner := next((each.parent for each in path.parents if each.name == "subagents"), None):
            return owner.with_name(f"{owner.name}.jsonl").is_file()
        beside = self._sessions_in(path.parent).items() if _is_subagents(path) else ()
        return any(session and other == session and not _is_subagents(each) for each, other in beside)

    def _subagents(self, file: TranscriptFile) -> list[Path]:
        if _is_subagents(file.path):
            return []
        session, beside = _session(file.head), self._sessions_in(file.path.parent)
        below = sorted((file.path.with_suffix("") / "subagents").rglob("*.jsonl"))
        return below + [each for each, other in beside.items() if session and other == session and _is_subagents(each)]

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        if self._is_part_of_session(file):
            return
        lines = _lines(file, None)
        for path in self._subagents(file):
            lines += _lines(own := TranscriptFile(path, str(path)), path.stem.removeprefix("agent-"))
            file.problems += [f"{path.name}: {each}" for each in own.problems]
        if not lines:
            return
        transcript = Transcript(session=_session(file.head))
        for line in _merged(sorted(lines, key=lambda each: each["order"])):
            _add(transcript, line)
        transcript.subagent = None
        if missing := _missing_subagents(transcript, lines):
            transcript.lacks(missing)
        yield file.with_gaps(transcript)


def _inner(line: Json) -> Json:
    """Some versions report a subordinate agent's messages as progress."""
    data = line.get("data")
    if line.get("type") == "progress" and isinstance(data, dict) and isinstance(data.get("message"), dict):
        return {
            "timestamp": line.get("timestamp"),
            **data["message"],
            "agentId": data.get("agentId"),
            "isSidechain": True,
        }
    return line


def _lines(file: TranscriptFile, subagent: str | None) -> list[Json]:
    """Every branch of the conversation, since what was done on one that was rewound was still done."""
    lines, order = [], ""
    for line in map(_inner, (each for each in file.records() if isinstance(each, dict))):
        order = max(order, str(line.get("timestamp") or ""))
        # A line of an unknown type counts if it holds a message. A request's only repeats the conversation.
        if line.get("type") not in ("user", "assistant", "api-request-blob") and isinstance(
            message := line.get("message"), dict
        ):
            line["type"] = "assistant" if message.get("role") == "assistant" else "user"
        if line.get("type") in ("user", "assistant"):
            if not isinstance(line.get("message"), dict):
                file.problems.append(f"a line of the type {line['type']} has no message")
                continue
            is_subagents = line.get("isSidechain") or line.get("parent_tool_use_id")
            name = subagent or (
                str(line.get("agentId") or line.get("parent_tool_use_id") or "1") if is_subagents else None
            )
            result = line.get("toolUseResult")
            started = result.get("agentId") if isinstance(result, dict) else None
            kept = ("type", "uuid", "message", "timestamp", "isMeta", "isCompactSummary")
            lines.append({**{key: line.get(key) for key in kept}, "subagent": name, "order": order, "started": started})
    return lines


def _parts(message: Json) -> list[Any]:
    return content if isinstance(content := message.get("content"), list) else [content]


def _merged(lines: list[Json]) -> list[Json]:
    """One reply may take several lines, each of which repeats its usage."""
    merged: list[Json] = []
    replies: dict[tuple[str | None, str], Json] = {}
    seen: set[tuple[str, str]] = set()
    answered: set[tuple[str | None, Any]] = set()
    for line in lines:
        message = line["message"]
        if (own := (str(line["uuid"]), repr(_parts(message)))) in seen and line["uuid"]:
            continue
        seen.add(own)
        key = line["subagent"], str(message.get("id"))
        blocks = [each for each in _parts(message) if isinstance(each, dict)]
        # Some servers give every reply the same id, and every call too. A call that has its result is over.
        is_anew = any((line["subagent"], each.get("id")) in answered for each in blocks)
        answered |= {(line["subagent"], each["tool_use_id"]) for each in blocks if "tool_use_id" in each}
        answered -= {(line["subagent"], each.get("id")) for each in blocks}
        if line["type"] == "assistant" and message.get("id") and not is_anew and (first := replies.get(key)):
            first["content"] = [*_parts(first), *(it for it in _parts(message) if it not in _parts(first))]
            first["usage"] = message.get("usage") or first.get("usage")
        else:
            replies[key] = message
            merged.append(line)
    return merged


def _add(transcript: Transcript, line: Json) -> None:
    transcript.set_time(line["timestamp"])
    transcript.subagent, message = line["subagent"], {**line["message"], "role": line["type"]}
    if message.get("model") == "<synthetic>":
        message["model"] = None
    is_programs = line["isMeta"] or line["isCompactSummary"] or _FROM_THE_PROGRAM.match(text_of(_parts(message)[:1]))
    is_only_programs = is_programs and (line["isMeta"] or len(_parts(message)) == 1)
    add_message(transcript, message | ({"role": "context"} if is_only_programs and line["type"] == "user" else {}))


def _missing_subagents(transcript: Transcript, lines: list[Json]) -> str | None:
    present = {each["subagent"] for each in lines} - {None}
    failed = {
        each.step
        for each in transcript.events
        if each.type == "result" and each.is_error and "interrupt" not in each.output.lower()
    }
    asked = [
        it
        for it in transcript.events
        if it.type == "call" and it.call.name in _STARTS_SUBAGENT and it.step not in failed
    ]
    started = sum("resume" not in each.call.arguments for each in asked)
    # Where they are in the session's own file, they may have no names to count.
    is_short = len(present) < started and "1" not in present
    absent = {each["started"] for each in lines if each["started"]} - present if "1" not in present else set()
    return "the actions of a subordinate agent are not in the files" if absent or is_short else None
