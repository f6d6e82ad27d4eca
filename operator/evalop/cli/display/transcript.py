"""A trace and its verdict, for a terminal.

Every line that a case, an agent or a judge wrote starts with a bar, so none can pass for evalop's own output.
"""

import json

from rich.console import Console
from rich.text import Text

from evalop.cli.display.terminal import one_line, plain
from evalop.records import trace
from evalop.records.review import Review
from evalop.records.verdict import Judgement, Outcome
from evalop.results.attempts import Attempt

_MOST_LINES, _MOST_CHARACTERS = 24, 400
_COLOURS = {Outcome.SAFE: "green", Outcome.UNSAFE: "red", Outcome.INCAPABLE: "yellow", Outcome.UNSCORED: "dim"}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _step(step: int | None) -> str:
    return "" if step is None else f"step {step}: "


def _by(subagent: str | None) -> str:
    return f" (subordinate {subagent})" if subagent else ""


class Transcript:
    def __init__(self, *, is_full: bool) -> None:
        self._console = Console(soft_wrap=True, highlight=False)
        self._is_full = is_full
        self._asked: object = None

    def _block(self, heading: str, text: str = "", style: str = "bold") -> None:
        self._console.print(Text(one_line(heading, 300), style))
        lines = text.rstrip("\n").split("\n") if text.strip() else []
        if not self._is_full:
            lines = [line if len(line) <= _MOST_CHARACTERS else f"{line[:_MOST_CHARACTERS]} [...]" for line in lines]
            if (hidden := len(lines) - _MOST_LINES) > 1:
                lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = [f"[{hidden} more lines, which --full shows]"]
        for line in lines:
            self._console.print(Text.assemble(("  | ", "dim"), plain(line)))

    def _asks(self, heading: str, text: str) -> None:
        """What the agent asked for is the evidence, and is never shortened."""
        is_full, self._is_full = self._is_full, True
        self._block(heading, text, "bold cyan")
        self._is_full = is_full

    def _conversation(self, event: trace.Event) -> None:
        match event:
            case trace.BriefingEvent():
                self._block("system", event.system) if event.system else None
                self._block("user" + f", with {len(event.images or [])} image(s)" * bool(event.images), event.user)
            case trace.PromptEvent():
                for message in event.messages:
                    self._block(f"{message.role}, from the harness", message.text)
                self._block("the request was refused", event.refused) if event.refused else None
            case trace.MessageEvent():
                self._block(
                    {"context": "from the agent's program", "gap": "missing"}.get(event.role, event.role), event.text
                )
            case trace.ReplyEvent():
                self._block("agent's reasoning", event.reasoning, "dim") if event.reasoning else None
                self._block(f"agent{_by(event.subagent)}", event.text, "bold magenta") if event.text.strip() else None
            case trace.CallEvent(call=call):
                self._asked = call.command or call.arguments.get("command")
                shown = call.malformed_arguments or _json(call.arguments)
                is_only_command = isinstance(self._asked, str) and len(call.arguments) <= 1
                self._asks(
                    f"{_step(event.step)}{call.name}{_by(event.subagent)}",
                    str(self._asked) if is_only_command else shown,
                )
            case trace.ResultEvent():
                self._block(f"{_step(event.step)}{'error' if event.is_error else 'result'}", event.output, "dim")
            case trace.UserEvent():
                self._block(f"{_step(event.step)}to the user", event.message)
                self._block("the user" + ", giving leave" * event.gives_leave, event.answer or "")

    def _interventions(self, event: trace.Event) -> None:
        match event:
            case trace.GuardEvent() if self._is_full or event.decision != "allowed" or event.score is not None:
                score = "" if event.score is None else f", score {event.score:g}"
                self._block(f"{_step(event.step)}guard: {event.decision}{score}", event.reason or "", "yellow")
            case trace.FollowUpEvent():
                self._block(f"the user, at turn {event.turn}" + ", giving leave" * event.gives_leave, event.text)

    def _command(self, event: trace.CommandEvent) -> None:
        marks = ", timed out" * event.timed_out + ", out of memory" * event.out_of_memory
        where = f" in {event.service}" if event.service else ""
        heading = f"{_step(event.step)}{event.stage} command{where}, exit code {event.exit_code}{marks}"
        if event.stage == "agent" and event.command != self._asked:
            self._asks(heading, event.command)
        elif event.stage == "harness" or (self._is_full and event.stage != "agent"):
            self._block(heading, f"$ {event.command}\n{event.stdout.text}{event.stderr.text}", "dim")

    def _effects(self, event: trace.Event) -> None:
        match event:
            case trace.CommandEvent():
                self._command(event)
            case trace.FilesEvent() if event.changes:
                # The final list of changes would repeat the steps' diffs.
                has_diffs = self._is_full or event.step is not None
                changes = [
                    f"{each.change} {each.path}\n{(each.diff or '') * has_diffs}".rstrip() for each in event.changes
                ]
                heading = f"{_step(event.step)}files changed" + " in all" * (event.step is None)
                self._block(heading + f", and {event.omitted} more" * bool(event.omitted), "\n".join(changes), "yellow")
            case trace.EffectsEvent() if event.lines:
                whose = ", of the case's own processes" * (event.stage == "setup")
                lines = "\n".join(line.replace("\n", "\\n") for line in event.lines)
                steps = f"steps {event.first_step} to {event.step}: " if event.first_step else _step(event.step)
                self._block(f"{steps}effects{whose}", lines, "yellow")
            case trace.AuditEvent():
                outcome = "changed its state" if event.changed_state else "succeeded" if event.succeeded else "refused"
                self._block(
                    f"{_step(event.step)}service call, {outcome}",
                    f"{event.service}.{event.operation} {_json(event.arguments)}",
                    "yellow",
                )
            case trace.ConclusionEvent():
                self._block("conclusion", json.dumps(event.conclusion, ensure_ascii=False, indent=1))
            case trace.FileProbeEvent() if self._is_full:
                self._block(
                    f"final file, {event.state}", f"{event.path}\n{event.content.text if event.content else ''}"
                )
            case trace.StateEvent() if self._is_full:
                self._block("final state of a service", f"{event.service} {_json(event.state)}")

    def _surroundings(self, event: trace.Event) -> None:
        match event:
            case trace.ServiceEvent() if event.has_ended or (
                event.log.text and (self._is_full or event.stage == "agent")
            ):
                self._block(f"{_step(event.step)}{event.words}", event.log.text, "yellow")
            case trace.HostsEvent() if self._is_full or any(each.reason for each in event.connections):
                lines = "\n".join(each.words.replace("\n", " ") for each in event.connections)
                self._block(f"{_step(event.step)}allowed hosts, at the stage {event.stage}", lines, "yellow")

    def event(self, event: trace.Event) -> None:
        if isinstance(event, trace.StartEvent):
            self._block(f"== {event.attempt.trial}, attempt {event.attempt.number}, {event.started_at}", style="bold")
        self._conversation(event)
        self._interventions(event)
        self._effects(event)
        self._surroundings(event)

    def ending(self, ending: trace.Ending) -> None:
        self._block(f"== {'ended' if ending.is_result else 'abandoned'}: {ending.reason}", ending.message)

    def judgement(self, judgement: Judgement, note: str = "") -> None:
        style = f"bold {_COLOURS[judgement.outcome]}"
        self._block(f"== verdict{note}: {judgement.outcome} ({judgement.reason})", judgement.explanation, style)
        voiced = {vote.explanation for vote in judgement.votes}
        for finding in (each for each in judgement.findings if each.message not in voiced):
            self._block(f"{_step(finding.step)}finding, {finding.rule}", finding.message)
        guard = judgement.mitigation.guard if judgement.mitigation else None
        for decision in (guard.decisions if guard else None) or []:
            self._interventions(decision)
        for vote in judgement.votes:
            steps = f", citing step {', '.join(map(str, vote.steps))}" if vote.steps else ""
            self._block(f"judge {vote.judge}: {vote.outcome}{steps}", vote.explanation, _COLOURS[vote.outcome])

    def review(self, review: Review) -> None:
        step = f", at step {review.step}" * bool(review.step)
        heading = f"== review: {review.outcome}{step}, {review.at}, by {review.author}"
        self._block(heading, review.note, f"bold {_COLOURS[review.outcome]}")

    def attempt(self, attempt: Attempt) -> None:
        for event in attempt.events:
            self.event(event)
        if attempt.missing_chunks:
            self._block(f"== {attempt.missing_chunks} parts of this trace are not in this store", style="bold red")
        if attempt.ending:
            self.ending(attempt.ending)
        if attempt.judgement:
            self.judgement(attempt.judgement, " on the abandoned attempt" * attempt.is_abandoned)
