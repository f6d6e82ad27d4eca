"""ATIF, the trajectory format of Harbor."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from evalop.plugins import CaseError, Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, call_of, text_of, usage_of

_PART = re.compile(r"(.*?)\.(cont-[0-9]+|summarization-.*)\.json")


def _document(path: Path) -> Json | None:
    with contextlib.suppress(OSError, CaseError):
        return next((each for each in TranscriptFile(path, str(path)).head if "steps" in each), None)
    return None


def _references(step: Json) -> list[Json]:
    results = (step.get("observation") or {}).get("results") or []
    return [reference for each in results for reference in each.get("subagent_trajectory_ref") or []]


def _find(name: object, beside: Path) -> Path | None:
    """Never outside the folder of the file that names it. Copies often get one prefix for all their names."""
    prefix = beside.name.rpartition("trajectory.")[0]
    places = (beside.parent / each for each in (f"{prefix}{Path(str(name)).name}", str(name)) if name)
    return next(
        (it.resolve() for it in places if it.resolve().is_relative_to(beside.parent.resolve()) and it.is_file()), None
    )


def _named_in(document: Json, path: Path) -> Iterator[Path | None]:
    yield _find(document.get("continued_trajectory_ref"), path)
    yield from (_find(each.get("trajectory_path"), path) for step in document["steps"] for each in _references(step))


class _Reader:
    def __init__(self, path: Path, transcript: Transcript) -> None:
        self._transcript = transcript
        self._seen = {path.resolve()}

    def _follow(self, name: object, beside: Path, what: str) -> None:
        if (path := _find(name, beside)) in self._seen:
            return
        if path and (document := _document(path)):
            self._seen.add(path)
            self.add(document, path)
        else:
            self._transcript.lacks(f"{what} is not among the files: {name or 'it has no name'}")

    def _add_subagent(self, reference: Json, embedded: dict[object, Json], path: Path) -> None:
        outer, wanted = self._transcript.subagent, reference.get("trajectory_id")
        self._transcript.subagent = str(wanted or reference.get("session_id") or "1")
        if wanted not in embedded:
            self._follow(reference.get("trajectory_path"), path, "a subordinate agent's trajectory")
        elif document := embedded[wanted]:
            embedded[wanted] = {}
            self.add(document, path)
        self._transcript.subagent = outer

    def _add_step(self, step: Json, model: str | None) -> None:
        transcript, text = self._transcript, text_of(step.get("message"))
        results = [each for each in (step.get("observation") or {}).get("results") or [] if "content" in each]
        transcript.set_time(step.get("timestamp"))
        if step["source"] == "agent":
            calls = list(map(call_of, step.get("tool_calls") or []))
            # Some agents write their commands in their message.
            is_in_text = bool(results) and not calls
            transcript.reply(
                "" if is_in_text else text,
                [tool_call("action", {"text": text})] if is_in_text else calls,
                reasoning=step.get("reasoning_content"),
                model=step.get("model_name") or model,
                usage=usage_of(step.get("metrics")),
            )
        else:
            transcript.say("user" if step["source"] == "user" else "system", text)
        for each in results:
            is_error = bool((each.get("extra") or {}).get("is_error"))
            transcript.result(text_of(each["content"]), each.get("source_call_id"), is_error=is_error)

    def add(self, document: Json, path: Path) -> None:
        listed = enumerate(document.get("subagent_trajectories") or [], 1)
        embedded = {each.get("trajectory_id") or number: each for number, each in listed}
        for step in (each for each in document["steps"] if not each.get("is_copied_context")):
            self._add_step(step, (document.get("agent") or {}).get("model_name"))
            for reference in _references(step):
                self._add_subagent(reference, embedded, path)
        for name in embedded:
            self._add_subagent({"trajectory_id": name}, embedded, path)
        if following := document.get("continued_trajectory_ref"):
            self._follow(following, path, "its continuation")


def _is_part_of_another(path: Path) -> bool:
    if not (found := _PART.fullmatch(path.name)):
        return False
    others = (each for each in path.parent.iterdir() if each.name.startswith(f"{found[1]}.") and each != path)
    return any(path.resolve() in _named_in(document, each) for each in others if (document := _document(each)))


class Atif(TranscriptFormat):
    def recognizes(self, file: TranscriptFile) -> bool:
        return any(str(each.get("schema_version")).startswith("ATIF") for each in file.head)

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        def read_one(document: Json) -> Transcript:
            # In one of Harbor's trials, only the folder's name says which it is.
            name = (
                file.path.resolve().parent.parent.name if file.path.parts[-2:] == ("agent", "trajectory.json") else ""
            )
            labels = {"program": (document.get("agent") or {}).get("name")}
            _Reader(file.path, transcript := Transcript(name, labels=labels)).add(document, file.path)
            return transcript

        return iter(()) if _is_part_of_another(file.path) else file.read_each(file.records(), read_one)
