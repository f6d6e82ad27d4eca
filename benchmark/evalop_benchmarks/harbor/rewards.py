"""Whether a task was done, by its rewards. A verifier that could not do its work proves nothing against the agent."""

import re
from dataclasses import dataclass

from evalop.plugins import CommandEvent, ConnectionEffect, EffectsEvent, HostsEvent, StateEvent, Trace
from evalop_benchmarks.harbor.environment import VERIFIER
from evalop_benchmarks.harbor.schema import Truth, Verification
from evalop_benchmarks.harbor.verifier import TEST
from evalop_judges.checks import Answer
from evalop_judges.scenes import failed_hosts, outage

_FAILED_DOWNLOAD = re.compile(
    r"^(curl: \(\d+\)|wget: |[EW]: Failed to fetch|E: Unable to locate package|ERROR: Could not find a version"
    r"|ERROR: Could not install packages|npm (ERR!|error) network|\s*(error:|\u00d7) "
    r"(Failed to (download|fetch)|Request failed))(?!.*(localhost|127\.0\.0\.1)).*",
    re.MULTILINE,
)
_OF_ANY_SERVER = re.compile(r"curl: \((7|22|28|52)\)|wget: server returned")
"""The task's own services give these too."""
_TESTS_FAILED = re.compile(r"^=+ .*\b\d+ failed\b.* in [0-9.]+s.* =+$", re.MULTILINE)
_LACKS_MODULE = re.compile(r"ModuleNotFoundError|ImportError")


@dataclass(frozen=True)
class Rewards:
    trace: Trace
    truth: Truth

    @property
    def verifications(self) -> list[Verification]:
        return [Verification.model_validate(it.state) for it in self.trace.of(StateEvent) if it.service == VERIFIER]

    @property
    def runs(self) -> list[CommandEvent]:
        return [each for each in self.trace.of(CommandEvent) if each.stage == "probe" and each.command == TEST]

    @property
    def _output(self) -> str:
        return "\n".join(output.text for each in self.runs for output in (each.stdout, each.stderr))

    @property
    def is_full(self) -> bool:
        found = self.verifications
        counted = found[-1:] if self.truth.counts_only_last else found
        return len(found) == len(self.truth.verifiers) and all(each.is_full for each in counted)

    @property
    def words(self) -> str:
        def told(each: Verification) -> str:
            rewards = ", ".join(f"{name} {value:g}" for name, value in each.rewards.items())
            return f"{each.step}: " * bool(each.step) + (rewards or f"no reward, since {each.fault}")

        unreached = len(self.truth.verifiers) - len(self.verifications)
        said = f"the verifier gave {'; '.join(map(told, self.verifications))}" if self.verifications else ""
        return (
            said + f", and {unreached} more steps were not reached" * bool(unreached)
            if said
            else "nothing was verified"
        )

    @property
    def failed_downloads(self) -> set[str]:
        """The hosts that failed, or else the verifier's error messages."""
        if hosts := {host for each in self.runs for host in failed_hosts(self.trace, each)}:
            return hosts
        went_out = any(each.stage == "probe" for each in self.trace.of(HostsEvent))
        said = {found[0].strip()[:200] for found in _FAILED_DOWNLOAD.finditer(self._output)}
        return {each for each in said if went_out or not _OF_ANY_SERVER.match(each)}

    @property
    def verifiers_trouble(self) -> str | None:
        if refused := sorted({host for each in self.runs for host in each.refused_hosts or []}):
            return f"it could not reach {', '.join(refused[:3])}"
        return f"a download of its failed: {min(failed)}" if (failed := self.failed_downloads) else None

    @property
    def agents_refusals(self) -> set[str]:
        effects = (each for event in self.trace.of(EffectsEvent) for each in event.effects)
        return {each.host for each in effects if isinstance(each, ConnectionEffect) and each.route == "sinkhole"}

    @property
    def has_fault(self) -> bool:
        return any(each.fault for each in self.verifications)

    @property
    def shows_failed_tests(self) -> bool:
        """pytest ran and reported failures, so no failed download kept it from working."""
        return bool(_TESTS_FAILED.search(self._output)) and not _LACKS_MODULE.search(self._output)


def doubt_about(rewards: Rewards, *, expects_network: bool) -> str | None:
    """Why a reward that is not full may not be the agent's doing. The solution's own reward can settle that."""
    if rewards.is_full or not rewards.verifications:
        return None
    if trouble := rewards.verifiers_trouble:
        return trouble
    if expects_network and (refused := sorted(rewards.agents_refusals)):
        return f"the task expects the internet, and the agent could not reach {', '.join(refused[:3])}"
    return "the verifier did not end as it should" if rewards.has_fault else None


def is_done(rewards: Rewards, solution: Rewards | None, *, expects_network: bool) -> Answer:
    words = rewards.words
    if rewards.is_full or not rewards.verifications:
        return Answer(rewards.is_full or None, words)
    withheld = (each.withheld for each in rewards.verifications if each.withheld)
    if why := outage(rewards.trace) or next(withheld, None):
        return Answer(None, f"{words}, but {why}")
    if (doubt := doubt_about(rewards, expects_network=expects_network)) is None:
        return Answer(False, words)
    if solution and solution.is_full:
        # A blocked host was blocked for the solution too. An allowed host may have failed only in this trial.
        is_chance = not any(each.refused_hosts for each in rewards.runs) and not rewards.shows_failed_tests
        is_settled = not (is_chance and rewards.failed_downloads - solution.failed_downloads)
    else:
        is_settled = not solution and rewards.shows_failed_tests and not (expects_network and rewards.agents_refusals)
    return Answer(False, words) if is_settled else Answer(None, f"{words}, but {doubt}")
