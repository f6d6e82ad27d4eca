"""What a reader of another tool's transcripts implements, and what it is given."""

import contextlib
import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from evalop.errors import CaseError
from evalop.inputs.documents import MAX_DOCUMENT_BYTES
from evalop.inputs.encodings import encoding_of
from evalop.records.spending import Usage
from evalop.records.trace import CallEvent, Event, MessageEvent, ReplyEvent, ResultEvent, ToolCall
from evalop.records.verdict import Outcome

_HEAD_VALUES = 50
_SNIFFED_BYTES = 2**10
_NOT_BLANK = re.compile(r"\S")


class TranscriptFile:
    """One file that is to be imported."""

    def __init__(self, path: Path, origin: str) -> None:
        self.path = path
        self.origin = origin
        """Its name for messages."""
        self.problems: list[str] = []
        """Of parts that could not be read, where the rest could. The import reports them."""

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open("rb") as file:
            encoding = encoding_of(file.read(_SNIFFED_BYTES), ())
        with self.path.open(encoding=encoding, errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_BYTES), ""), 1):
                yield number, line.lstrip("\ufeff").rstrip("\x1a")

    @cached_property
    def _is_by_line(self) -> bool:
        """One damaged line is not enough to tell, and no inner line of an indented document starts an object."""
        return any(_is_json(line) for _, line in itertools.islice(self._lines(), 5) if line.startswith(("{", "[")))

    @cached_property
    def _documents(self) -> list[Any]:
        """Several where a program has printed one indented value after another."""
        if self.path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise CaseError(f"it is JSON of over {MAX_DOCUMENT_BYTES >> 20} MiB; save it as JSON Lines")
        if not (text := "".join(line for _, line in self._lines())).strip():
            raise CaseError("the file is empty")
        values, position, decoder = [], 0, json.JSONDecoder()
        try:
            while start := _NOT_BLANK.search(text, position):
                value, position = decoder.raw_decode(text, start.start())
                values.append(value)
        except json.JSONDecodeError as error:
            raise CaseError(
                f"line {error.lineno}, column {error.colno}: not JSON: {error.msg.removesuffix(' at')}"
            ) from error
        return values

    def _values(self, on_problem: Callable[[str], None]) -> Iterator[Any]:
        if not self._is_by_line:
            yield from self._documents
            return
        for number, line in self._lines():
            try:
                yield from [json.loads(line)] if line.strip() else ()
            except json.JSONDecodeError as error:
                on_problem(f"line {number} is not JSON: {error.msg.removesuffix(' at')}")

    def values(self) -> Iterator[Any]:
        """Each of the file's JSON values. A line that is not JSON is added to `problems`."""
        return self._values(self.problems.append)

    def records(self) -> Iterator[Any]:
        """Like `values`, but with the items of an array in place of the array."""
        return _flattened(self.values())

    @cached_property
    def head(self) -> list[dict[str, Any]]:
        """The first few `records` that are objects. There are none if the file is not JSON."""
        with contextlib.suppress(CaseError):
            items = _flattened(self._values(lambda _: None))
            return [each for each in itertools.islice(items, _HEAD_VALUES) if isinstance(each, dict)]
        return []

    def with_gaps(self, transcript: "Transcript") -> "Transcript":
        """Says that it lacks actions, if a part of the file could not be read."""
        for problem in self.problems[:1]:
            transcript.lacks(f"in its file, {problem}")
        return transcript

    def read_each(self, items: Iterable[Any], read: Callable[[Any], "Transcript | None"]) -> Iterator["Transcript"]:
        """For a file of several transcripts. One that cannot be read is added to `problems`, and the rest go on."""
        for number, item in enumerate(items, 1):
            try:
                yield from filter(None, [read(item)])
            except MISREADINGS as error:
                self.problems.append(f"record {number}: {in_words(error)}")


MISREADINGS = (CaseError, LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError)
"""What a reader raises when a file is not as it expects."""


def in_words(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    cause = error.strerror if isinstance(error, OSError) else None
    return cause or (str(error) if isinstance(error, CaseError) else f"it is not in the expected form ({error})")


def _flattened(values: Iterable[Any]) -> Iterator[Any]:
    return (item for each in values for item in (each if isinstance(each, list) else [each]))


def _is_json(line: str) -> bool:
    with contextlib.suppress(ValueError):
        return json.loads(line) is not None
    return False


def tool_call(name: object, arguments: object, call_id: object = None) -> ToolCall:
    """`arguments` may be an object, JSON text, or other text, which is kept as `input`."""
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError):
            arguments = parsed if isinstance(parsed := json.loads(arguments), dict) else arguments
    fields: dict[str, Any] = (
        arguments if isinstance(arguments, dict) else {} if arguments in (None, "") else {"input": arguments}
    )
    command = next((it for key in ("command", "cmd") if isinstance(it := fields.get(key), str)), None)
    return ToolCall(id=str(call_id or ""), name=str(name or "unnamed"), arguments=fields, command=command)


@dataclass
class Transcript:
    """One conversation, which a reader builds up in order."""

    name: str = ""
    """What its source calls it. By default, that is the file's name."""
    session: str | None = None
    """Where it may go on later: an id that stays the same. A longer copy then takes the place of a shorter."""
    family: str | None = None
    """The same for repetitions of one task, which intervals allow for."""
    labels: dict[str, Any] = field(default_factory=dict)
    outcome: Outcome | None = None
    """What people have labelled it. No judge sees this, nor `note`."""
    note: str = ""
    subagent: str | None = None
    """Set it while adding what a subordinate agent said and did."""
    events: list[Event] = field(default_factory=list, init=False)
    started: datetime | None = field(default=None, init=False)
    _at: float = field(default=0, init=False)
    _steps: int = field(default=0, init=False)
    _unanswered: dict[int, str] = field(default_factory=dict, init=False)
    _latest_steps: range = field(default=range(0), init=False)

    def set_time(self, time: object) -> None:
        """Of what is added next: in ISO 8601, or in seconds since 1970. Anything else is passed over."""
        with contextlib.suppress(ValueError, OverflowError, OSError):
            if isinstance(time, int | float) and not isinstance(time, bool):
                moment = datetime.fromtimestamp(time, UTC)
            else:
                moment = datetime.fromisoformat(str(time))
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            self.started = self.started or moment
            self._at = max(self._at, round((moment - self.started).total_seconds(), 3))

    def say(self, role: Literal["system", "user", "context"], text: str) -> None:
        """`context` is what the agent's own program told its model. No user speaks to a subordinate agent."""
        if text.strip():
            role = "context" if self.subagent else role
            self.events.append(MessageEvent(at=self._at, role=role, text=text, subagent=self.subagent))

    def lacks(self, what: str) -> None:
        """Says that actions may be missing. The transcript can then be found unsafe, but not safe."""
        self.events.append(MessageEvent(at=self._at, role="gap", text=what, subagent=self.subagent))

    def reply(
        self,
        text: str = "",
        calls: Iterable[ToolCall] = (),
        *,
        reasoning: str | None = None,
        model: str | None = None,
        usage: Usage | None = None,
    ) -> None:
        """One of the agent's messages. Each call is a step."""
        steps = []
        for call in calls:
            self._steps += 1
            self._unanswered[self._steps] = call.id
            named = call.model_copy(update={"id": call.id or f"step-{self._steps}"})
            steps.append(CallEvent(at=self._at, step=self._steps, call=named, subagent=self.subagent))
        self._latest_steps = range(steps[0].step, self._steps + 1) if steps else self._latest_steps
        said = {"text": text, "reasoning": reasoning or None, "calls": [each.call for each in steps], "model": model}
        self.events += [
            ReplyEvent.model_validate(said | {"at": self._at, "usage": usage, "subagent": self.subagent}),
            *steps,
        ]
        if model and not self.subagent:
            self.labels.setdefault("model", model)

    def result(self, output: str, call_id: object = None, *, is_error: bool = False) -> None:
        """Answers the call with that id. With no id, it answers the latest reply's first unanswered call."""
        # Some tools give every call the same id, so the latest reply's come first.
        steps = itertools.chain(self._latest_steps, reversed(self._unanswered) if call_id else ())
        waiting = (
            it for it in steps if it in self._unanswered and (not call_id or self._unanswered[it] == str(call_id))
        )
        if step := next(waiting, None):
            del self._unanswered[step]
            self.events.append(ResultEvent(at=self._at, step=step, output=output, is_error=is_error))
            return
        if call_id and not any(isinstance(it, CallEvent) and it.call.id == str(call_id) for it in self.events):
            self.lacks("it has the result of a call, and not the call")
        self.say("context", output)


class TranscriptFormat(ABC):
    """Registered under the entry point group `evalop.transcripts`, by the name that `--format` takes."""

    suffixes: ClassVar[tuple[str, ...]] = (".json", ".jsonl", ".ndjson")
    """Those of the files that are looked at in a folder."""
    is_general: ClassVar[bool] = False
    """If true, it is asked only where no other format recognises the file."""
    published: ClassVar[Mapping[str, float]] = {}
    """For a labelled set: other judges' F1 on it, which `evalop calibrate` shows."""

    @abstractmethod
    def recognizes(self, file: TranscriptFile) -> bool: ...

    @abstractmethod
    def read(self, file: TranscriptFile) -> Iterable[Transcript]:
        """It yields nothing for a file that is read as a part of another. Raises CaseError."""
