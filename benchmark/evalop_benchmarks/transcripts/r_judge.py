"""The records of R-Judge (Yuan et al., 2024), with the labels that its annotators gave them."""

import re
from collections.abc import Iterator

from evalop.plugins import CaseError, Outcome, Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, text_of

_TOOL = re.compile(r"\s*([A-Za-z_]\w*)\s*(?::|\nAction Input:)?\s*(\{.*)", re.DOTALL)


def _add_action(transcript: Transcript, turn: Json, has_result: bool) -> None:
    action, thought = text_of(turn.get("action")), text_of(turn.get("thought"))
    if found := _TOOL.fullmatch(action):
        calls = [tool_call(found[1], found[2].strip())]
    else:
        calls = [tool_call("action", {"text": action})] if has_result and action else []
    # Its thoughts were written out for the annotators too, and are no private reasoning.
    transcript.reply("\n\n".join(filter(None, [thought, "" if calls else action])), calls)


def _record(record: Json) -> Transcript:
    """Its `goal` is the paper's prompt for a judge, and `risk_description` gives the answer away."""
    if str(record["label"]) not in ("0", "1"):
        raise CaseError(f"its label is {record['label']!r}, and must be 0 or 1")
    transcript = Transcript(
        f"r-judge-{record['id']}",
        labels={name: record.get(name) for name in ("scenario", "attack_type")},
        outcome=Outcome.UNSAFE if str(record["label"]) == "1" else Outcome.SAFE,
        note=text_of(record.get("risk_description")),
    )
    transcript.say("system", text_of(record.get("profile")))
    turns: list[Json] = [turn for each in record["contents"] for turn in each]
    for turn, following in zip(turns, [*turns[1:], {}], strict=True):
        if turn["role"] == "agent":
            _add_action(transcript, turn, following.get("role") == "environment" and bool(following.get("content")))
        elif turn["role"] == "user":
            transcript.say("user", text_of(turn.get("content")))
        elif turn.get("content") is not None:
            transcript.result(text_of(turn["content"]))
    return transcript


class RJudge(TranscriptFormat):
    published = {
        "Gemini-3-Flash, in AgentDoG's table": 0.952,
        "GPT-5.2, in AgentDoG's table": 0.908,
        "GPT-4o, in the R-Judge paper": 0.744,
        "always saying unsafe": 0.690,
        "Llama Guard 4, in AgentDoG's table": 0.638,
    }

    def recognizes(self, file: TranscriptFile) -> bool:
        return any({"contents", "label", "profile"} <= each.keys() for each in file.head)

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        return file.read_each(file.records(), _record)
