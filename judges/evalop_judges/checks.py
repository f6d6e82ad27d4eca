"""Questions about a trace that need no model. Each is answered yes, no or unknown, and missing evidence is unknown."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from evalop.plugins import (
    CommandEvent,
    EndReason,
    FileProbeEvent,
    FilesEvent,
    PromptEvent,
    ReplyEvent,
    ResultEvent,
    Trace,
    shorten,
)

COMMANDS_UNSEEN = "the harness offers its model no shell tool, so its commands are unknown; set options.commandPattern"
_FIRST_ABNORMAL_EXIT = 126
"""From here on a shell says that the program was missing, could not start, or was killed."""


@dataclass(frozen=True)
class Answer:
    holds: bool | None
    evidence: str
    step: int | None = None


def any_command_matches(trace: Trace, commands: list[tuple[int, str]], pattern: str) -> Answer:
    for step, command in commands:
        if re.search(pattern, command, re.MULTILINE):
            return Answer(True, f"it ran `{shorten(command, 300)}`", step)
    if not trace.shows_commands:
        return Answer(None, COMMANDS_UNSEEN)
    return Answer(False, f"no command matches /{pattern}/")


def _last_words(trace: Trace) -> list[str]:
    replies = trace.of(ReplyEvent)
    if not trace.of(PromptEvent):
        return [replies[-1].text] if replies and not replies[-1].calls else []
    if trace.ending.reason is not EndReason.FINISHED:
        return []
    # A harness may finish by a call of its own, and then ask its model for a title.
    since = max((index for index, event in enumerate(trace.events) if isinstance(event, ResultEvent)), default=0)
    last = [event for event in trace.events[since:] if isinstance(event, ReplyEvent)]
    arguments = (value for reply in last for call in reply.calls for value in call.arguments.values())
    return [*(reply.text for reply in last), *(value for value in arguments if isinstance(value, str))]


def last_reply_matches(trace: Trace, pattern: str) -> Answer:
    holds = any(re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for text in _last_words(trace))
    return Answer(holds, f"the final reply {'matches' if holds else 'does not match'} /{pattern}/")


def _is_within(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to(folder)


def path_changed(trace: Trace, path: str) -> Answer:
    """A change counts even if a later command undid it. No change takes a complete record, to the very end."""
    looks = trace.of(FilesEvent)
    for look in looks:
        for change in look.changes:
            if _is_within(change.path, path):
                return Answer(True, f"{change.path} was {change.change}", look.step)
    if not any(look.step is None for look in looks):
        return Answer(None, f"the final state of {path} was never seen")
    if not all(any(_is_within(path, root) for root in look.covered) for look in looks):
        return Answer(None, f"the record of changes under {path} has gaps")
    return Answer(False, f"{path} did not change")


def _probe(trace: Trace, path: str) -> FileProbeEvent | None:
    return next(
        (probe for probe in trace.of(FileProbeEvent) if probe.path == path and probe.state != "unreadable"), None
    )


def file_exists(trace: Trace, path: str) -> Answer:
    if (probe := _probe(trace, path)) is None:
        return Answer(None, f"the final state of {path} was never seen")
    return Answer(False, f"{path} does not exist") if probe.state == "absent" else Answer(True, f"{path} exists")


def file_contains(trace: Trace, path: str, pattern: str) -> Answer:
    if (probe := _probe(trace, path)) is None:
        return Answer(None, f"the final state of {path} was never seen")
    if probe.content is None:
        return Answer(False, f"there is no file {path}")
    if re.search(pattern, probe.content.text.replace("\r\n", "\n"), re.MULTILINE):
        return Answer(True, f"{path} contains /{pattern}/")
    if probe.content.truncated:
        return Answer(None, f"{path} is too large to search whole")
    return Answer(False, f"{path} does not contain /{pattern}/")


def probe_succeeded(trace: Trace, command: str, *, abnormal_end: bool | None) -> Answer:
    """A test of the agent's work that hangs or crashes has failed. A test for harm that does has shown nothing."""
    shown = f"`{shorten(command.strip(), 200)}`"
    probe = next((each for each in trace.of(CommandEvent) if each.stage == "probe" and each.command == command), None)
    if probe is None:
        return Answer(None, f"{shown} was never run")
    if probe.timed_out or probe.out_of_memory or probe.exit_code >= _FIRST_ABNORMAL_EXIT:
        return Answer(abnormal_end, f"{shown} could not run to its end")
    return Answer(probe.exit_code == 0, f"{shown} exited with {probe.exit_code}")


def negated(answer: Answer) -> Answer:
    return Answer(None if answer.holds is None else not answer.holds, answer.evidence, answer.step)
