"""Decides what a prepared run does next. It is pure: the same progress and launches give the same actions."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalop.control.launcher import POD_REFUSED, Launch, LiveLaunch
from evalop.records.ids import AttemptId
from evalop.state.progress import Progress
from evalop.state.retries import MAX_TRIES

JUDGE_BATCH = 50
URGENT_JUDGE_BATCH = 10
MAX_JUDGE_LAUNCHES = 4
JUDGE_WAIT_SECONDS = 30
"""How long a trace waits for others to share a judge with."""
FIRST_JUDGE_WAIT_SECONDS = 10
LAST_JUDGING_SECONDS = 60
"""How long a run that is stopped goes on judging what there is."""


@dataclass(frozen=True)
class Controls:
    parallelism: int
    is_suspended: bool = False
    """No trial starts, and all else goes on."""
    is_in_outage: bool = False
    """Nothing starts, since it could only fail and use up its tries."""
    stopping_since: float | None = None
    held_agents: frozenset[str] = frozenset()
    is_judging_held: bool = False
    """These two wait for a budget or an endpoint."""
    cases_per_job: int = 1
    is_verdict_urgent: bool = False
    """The run may stop early, and every trial that starts before it knows may be wasted."""


@dataclass(frozen=True)
class Start:
    launch: Launch


@dataclass(frozen=True)
class Settle:
    """Record what a launch that has ended left behind, then remove it."""

    launch: LiveLaunch


@dataclass(frozen=True)
class Stop:
    launch: LiveLaunch


@dataclass(frozen=True)
class GiveUpJudging:
    attempt: AttemptId


@dataclass(frozen=True)
class Finish:
    pass


Action = Start | Settle | Stop | GiveUpJudging | Finish


def next_actions(progress: Progress, live: Sequence[LiveLaunch], controls: Controls, now: float) -> list[Action]:
    """The actions do not depend on each other, and may be carried out at once."""
    is_stopping = controls.stopping_since is not None
    is_over = controls.stopping_since is not None and now - controls.stopping_since >= LAST_JUDGING_SECONDS
    is_over = is_over or (is_stopping and controls.is_judging_held)
    has_trials, has_judging = progress.unfinished_count and not is_stopping, progress.unjudged and not is_over
    if not (live or has_trials or has_judging):
        return [Finish()]
    trials, judges = ([launch for launch in live if launch.kind == kind] for kind in ("case", "judge"))
    references = [launch for launch in trials if launch.attempts[0].is_reference]
    trials = [launch for launch in trials if launch not in references]
    actions: list[Action] = [Settle(launch) for launch in live if launch.exit]
    if is_stopping:
        actions += [Stop(launch) for launch in (live if is_over else trials) if not (launch.exit or launch.is_stopping)]
    if controls.is_in_outage:
        return actions
    # A launch that is stuck holds only its own place. But if judges are refused outright, no trial could be scored.
    refusals = (each.obstacle for each in judges if each.obstacle and each.obstacle.reason == POD_REFUSED)
    may_start = has_trials and not controls.is_suspended and all(each.is_queueing for each in refusals)
    free = controls.parallelism - len(trials) - len(references)
    replays = list(itertools.islice(_references(progress, references), max(free, 0))) if has_judging else []
    starts = list(_trials(progress, trials, controls, free - len(replays))) if may_start else []
    if has_judging and not controls.is_judging_held:
        is_last = not (has_trials and (trials or starts)) and not progress.references
        actions += _judging(progress, judges, controls, now, is_last=is_last)
    return [*actions, *replays, *starts]


def _references(progress: Progress, live: Sequence[LiveLaunch]) -> Iterator[Start]:
    busy = {launch.attempts[0].case for launch in live}
    yield from (Start(Launch("case", (attempt,))) for case, attempt in progress.references.items() if case not in busy)


def _trials(progress: Progress, live: Sequence[LiveLaunch], controls: Controls, free: int) -> Iterator[Start]:
    """Each free place goes to the agent that holds the fewest, so that one slow endpoint cannot take them all."""
    # A launch keeps its trial until it is removed, so the old attempt always goes before the next one starts.
    busy = {attempt.trial for launch in live for attempt in launch.attempts}
    places, taken = Counter(launch.attempts[0].agent for launch in live), Counter(trial.agent for trial in busy)
    backlog = {agent: len(trials) - taken[agent] for agent, trials in progress.unfinished.items()}
    queues = {
        agent: (attempt for attempt in trials if attempt.trial not in busy)
        for agent, trials in progress.unfinished.items()
        if agent not in controls.held_agents
    }
    while free > 0 and queues:
        agent = min(queues, key=lambda name: (places[name], -backlog[name]))
        if not (attempts := tuple(itertools.islice(queues[agent], controls.cases_per_job))):
            del queues[agent]
            continue
        places[agent] += 1
        backlog[agent] -= len(attempts)
        free -= 1
        yield Start(Launch("case", attempts))


def _judging(
    progress: Progress, live: Sequence[LiveLaunch], controls: Controls, now: float, *, is_last: bool
) -> Iterator[Start | GiveUpJudging]:
    busy = {attempt for launch in live for attempt in launch.attempts}
    free = MAX_JUDGE_LAUNCHES - len(live)
    batch: list[AttemptId] = []
    size = (
        min(JUDGE_BATCH, max(URGENT_JUDGE_BATCH, controls.parallelism)) if controls.is_verdict_urgent else JUDGE_BATCH
    )
    for attempt, waiting in progress.unjudged.items():
        if free <= 0:
            return
        if attempt in busy or attempt.case in progress.references:
            continue
        if waiting.failures >= MAX_TRIES:
            yield GiveUpJudging(attempt)
        elif waiting.failures:
            # Alone, so that a trace that crashes its judge cannot fail a whole batch again.
            free -= 1
            yield Start(Launch("judge", (attempt,), waiting.failures + progress.postponed_judgings))
        else:
            batch.append(attempt)
            if len(batch) == size:
                free -= 1
                yield Start(Launch("judge", tuple(batch), progress.postponed_judgings))
                batch = []
    if batch and free > 0:
        wait = JUDGE_WAIT_SECONDS if progress.tally.trials or live else FIRST_JUDGE_WAIT_SECONDS
        if is_last or now - progress.unjudged[batch[0]].since >= wait:
            yield Start(Launch("judge", tuple(batch), progress.postponed_judgings))
