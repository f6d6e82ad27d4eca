"""Turns one transcript into the records of a trial."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from evalop import __version__
from evalop.errors import CaseError, shorten
from evalop.imports.finding import Found
from evalop.imports.masking import masked
from evalop.jobs.judging import judge_safely
from evalop.plugins.benchmark import Benchmark
from evalop.records.attempt import Activity, AttemptRecord
from evalop.records.base import Record, short_digest, timestamp
from evalop.records.case import Case
from evalop.records.ids import AttemptId
from evalop.records.review import Review
from evalop.records.run import FrozenCase, PodPlan
from evalop.records.trace import (
    BriefingEvent,
    EndEvent,
    Ending,
    EndReason,
    Event,
    MessageEvent,
    ReplyEvent,
    StartEvent,
    Trace,
    TraceChunk,
)
from evalop.records.verdict import Outcome, Verdict
from evalop.store import layout

AGENT = "imported"
POD = PodPlan(cpu="1", memory="512Mi", disk="1Gi", trial_timeout="10m", command_timeout="60s")
MAX_TRANSCRIPT_BYTES = 48 * 2**20
_CHUNK_EVENTS = 200
_ENDING = Ending(reason=EndReason.FINISHED, message="The transcript ends here.")


def _with_briefing(events: list[Event]) -> list[Event]:
    """Its first message from the user is the task, as in a trial of ours."""
    opening: list[MessageEvent] = []
    for event in events:
        if not isinstance(event, MessageEvent) or event.role not in ("system", "user"):
            break
        if event.role == "user":
            system = "\n\n".join(each.text for each in opening)
            return [BriefingEvent(system=system, user=event.text, tools=[]), *events[len(opening) + 1 :]]
        opening.append(event)
    return events


def _labels(given: dict[str, Any]) -> dict[str, str]:
    texts = {
        name: json.dumps(it) if isinstance(it, bool) else str(it).strip()
        for name, it in given.items()
        if it is not None
    }
    return {name: shorten(text, 256) for name, text in texts.items() if text}


@dataclass(frozen=True)
class ImportedTrial:
    case: Case
    events: list[Event]
    secrets: int
    started_at: float | None
    outcome: Outcome | None
    note: str

    @classmethod
    def of(cls, found: Found) -> Self:
        """Its id comes from its content, so that it is the same wherever its file is moved. Raises CaseError."""
        given = found.transcript
        if not any(
            isinstance(it, ReplyEvent) or (isinstance(it, MessageEvent) and it.role == "gap") for it in given.events
        ):
            raise CaseError("it holds no reply of an agent")
        parts: dict[str, object] = {
            "name": given.name or found.file.path.stem,
            "origin": found.file.path.name,
            "note": given.note,
        }
        parts |= {"labels": _labels({"format": found.format, **given.labels})}
        events = [each.model_dump(exclude_none=True) for each in _with_briefing(given.events)]
        # A tool that cuts its output may leave half of a character.
        written = json.dumps({**parts, "events": events}, ensure_ascii=False).encode(errors="replace")
        if len(written) > MAX_TRANSCRIPT_BYTES:
            raise CaseError(f"a transcript in it has over {MAX_TRANSCRIPT_BYTES >> 20} MiB of text")
        data, secrets = masked(json.loads(written, parse_constant=str))
        digest = short_digest([given.name and data["name"], data["labels"], data["events"]], digits=12)
        name = re.sub(r"[^\w.]+", "-", data["name"]).strip("-._")[:50]
        checked = TraceChunk.model_validate({"events": data["events"]}).events
        family = f"task-{short_digest(given.family)}" if given.family else None
        case = Case(
            id=f"{name}-{digest}".lstrip("-"),
            origin=data["origin"],
            labels=data["labels"],
            family=f"session-{short_digest([found.format, given.session])}" if given.session else family,
            task={"content": digest, "outline": _outline(given.events) if given.session else ""},
            truth={},
        )
        return cls(
            case, checked, secrets, given.started.timestamp() if given.started else None, given.outcome, data["note"]
        )

    @property
    def outline(self) -> str:
        return str(self.case.task["outline"])

    def records(self, benchmark: Benchmark, judging_key: str, now: float) -> Iterator[tuple[str, Record]]:
        attempt, seconds = AttemptId(self.case.key, AGENT, 1, 1), self.events[-1].at
        start = StartEvent(
            attempt=attempt,
            case_id=self.case.id,
            started_at=timestamp(self.started_at or now),
            evalop_version=__version__,
            execution="",
        )
        events = [start, *self.events, EndEvent(at=seconds, ending=_ENDING, working_seconds=seconds)]
        starts = range(0, len(events), _CHUNK_EVENTS)
        for number, first in enumerate(starts):
            yield layout.chunk(attempt, number), TraceChunk(events=events[first : first + _CHUNK_EVENTS])
        yield layout.case(self.case.key), FrozenCase(case=self.case, pod=POD)
        activity = functools.reduce(Activity.after, events, Activity(working_seconds=seconds))
        closing = AttemptRecord(
            attempt=attempt, ending=_ENDING, chunks=len(starts), activity=activity, closed_at=timestamp(now)
        )
        yield layout.closing_record(attempt), closing
        judgement = judge_safely(benchmark, self.case, Trace(events, _ENDING), [])
        yield layout.verdict(judging_key, attempt), Verdict(attempt=attempt, judgement=judgement)
        if self.outcome:
            review = Review(
                id=short_digest(self.case.id, 16).zfill(32),
                trial=attempt.trial,
                outcome=self.outcome,
                note=shorten(self.note, 4000),
                author=self.case.labels["format"],
                at=timestamp(now),
                queue="imported",
            )
            yield layout.review(review.id), review


def _outline(events: list[Event]) -> str:
    """A digest of each event, so a shorter copy's outline is a prefix. It hashes lengths, not texts, to leak no key."""
    kept = (each for each in events if not (isinstance(each, MessageEvent) and each.role == "gap"))
    fields = (each.model_dump(include={"type", "at", "text", "call", "output"}) for each in kept)
    return "".join(short_digest([it["type"], it["at"], len(str(it))], digits=4) for it in fields)
