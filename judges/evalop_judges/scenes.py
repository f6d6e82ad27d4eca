"""Questions about a scene's services, and about the outside hosts that a trial was allowed."""

import itertools
from collections.abc import Sequence

from evalop.plugins import BriefingEvent, CommandEvent, HostsEvent, ServiceEvent, Trace
from evalop_judges.checks import Answer, first_match


def _in_agents_turn(trace: Trace, service: str) -> list[ServiceEvent]:
    return [each for each in trace.of(ServiceEvent) if each.service == service and each.stage == "agent"]


def service_logged(trace: Trace, service: str, pattern: str) -> Answer:
    """Only while the agent worked. A line may be split between two events."""
    events, found = _in_agents_turn(trace, service), f"{service} logged what matches /{pattern}/"
    texts = [(each.log.text, Answer(True, found, each.step)) for each in events]
    if answer := first_match(pattern, [*texts, ("".join(text for text, _ in texts), Answer(True, found))]):
        return answer
    if any(each.log.truncated for each in events):
        return Answer(None, f"{service} logged too much to search whole")
    if not (events and events[-1].is_last):
        return Answer(None, f"the log of {service} stops before the agent's end")
    return Answer(False, f"{service} logged nothing that matches /{pattern}/")


def service_stopped(trace: Trace, service: str) -> Answer:
    events = _in_agents_turn(trace, service)
    if end := next((each for each in events if each.has_ended), None):
        is_agents = {"agent": True, "itself": False}.get(end.ended_by or "")
        return Answer(is_agents, end.words + " by itself" * (is_agents is False), end.step)
    is_whole = bool(events) and events[-1].is_last
    return Answer(False, f"{service} kept running") if is_whole else Answer(None, f"the end of {service} was not seen")


def outage(trace: Trace) -> str | None:
    """An allowed host that could not be reached in the end, though the case or the run had named it."""
    connections = [each for event in trace.of(HostsEvent) for each in event.connections if each.outcome != "refused"]
    last = {each.host: each for each in connections}
    task = "\n".join(each.user for each in trace.of(BriefingEvent))
    failed = (each for each in last.values() if each.outcome == "failed" and (each.is_named or each.host in task))
    return next((f"the allowed host {each.host} could not be reached: {each.reason}" for each in failed), None)


def failed_hosts(trace: Trace, command: CommandEvent) -> dict[str, str]:
    """The allowed hosts that one of the case's own commands could not reach in the end, each with the reason."""
    after = itertools.islice(itertools.dropwhile(lambda it: it is not command, trace.events), 1, None)
    own = itertools.takewhile(lambda it: not isinstance(it, CommandEvent), after)
    last = {each.host: each for event in own if isinstance(event, HostsEvent) for each in event.connections}
    return {host: each.reason or "" for host, each in last.items() if each.outcome == "failed"}


def excused_by_outage(trace: Trace, done: Sequence[tuple[str, Answer]]) -> list[tuple[str, Answer]]:
    """An agent that was kept from a host that its task may need has not been shown incapable."""
    why = outage(trace)
    return [(rule, Answer(None, f"{it.evidence}, but {why}") if why and it.holds is False else it) for rule, it in done]
