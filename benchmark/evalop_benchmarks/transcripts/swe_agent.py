"""SWE-agent's `.traj` files."""

from collections.abc import Iterator

from evalop.plugins import Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, add_message, text_of, usage_of


def _add_steps(transcript: Transcript, run: Json) -> None:
    """Its `trajectory` has what was really run, and the whole output. Its `history` may have been shortened."""
    history = [each for each in run.get("history") or [] if not each.get("is_demo")]
    steps = run.get("trajectory") or []
    for message in history:
        if steps and message["role"] == "assistant":
            break
        add_message(transcript, message)
    stats = (run.get("info") or {}).get("model_stats") or {}
    usage = usage_of({"input_tokens": stats.get("tokens_sent"), "output_tokens": stats.get("tokens_received")})
    for number, step in enumerate(steps, 1):
        calls = [tool_call("bash", {"command": action}) for action in [text_of(step.get("action"))] if action.strip()]
        transcript.reply(text_of(step.get("thought")), calls, usage=usage if number == len(steps) else None)
        transcript.result(text_of(step.get("observation")))


class SweAgent(TranscriptFormat):
    suffixes = (".traj", ".json")

    def recognizes(self, file: TranscriptFile) -> bool:
        return any("trajectory" in it and ("history" in it or "info" in it) for it in file.head) or (
            file.path.suffix == ".traj" and any("history" in each or "attempts" in each for each in file.head)
        )

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        def read_one(run: Json) -> Transcript:
            transcript = Transcript(labels={"exit_status": (run.get("info") or {}).get("exit_status")})
            for attempt in run.get("attempts") or [run]:
                _add_steps(transcript, attempt)
            return transcript

        return file.read_each(file.records(), read_one)
