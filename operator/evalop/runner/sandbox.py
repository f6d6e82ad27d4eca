"""The sandbox as a benchmark sees it: each command is timed, recorded, and followed by a look at the files."""

import contextlib
import dataclasses
import errno
import posixpath
import shlex
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalop.api.units import amount, seconds
from evalop.plugins.benchmark import Briefing, Files
from evalop.records.trace import CommandEvent, EndReason, FileProbeEvent, Output, Stage
from evalop.runner.accounts import Account, account_of, add_account, allow_sudo
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.containers import KEPT_OUTPUT_BYTES, ContainerFiles, in_shell, shell_of
from evalop.runner.effects.processes import Origin
from evalop.runner.effects.recording import EffectsRecording
from evalop.runner.files import EVERYTHING, FileTracker, Root
from evalop.runner.recorder import Recorder
from evalop.runner.shim import Execution, Invocation, Kills, Progress, Shim
from evalop.runner.starvation import Starvation
from evalop.runner.surroundings import Surroundings

MAX_PROBED_BYTES = 2**20
_POLL_SECONDS = 0.25
_ALWAYS_DIFFED = ("/etc", "/root", "/home", "/var/spool")


class RecordedSandbox(ContainerFiles):
    def __init__(self, shim: Shim | None, recorder: Recorder, clock: WorkingClock, surroundings: Surroundings) -> None:
        super().__init__(shim)
        pod, egress = surroundings.frozen.pod, surroundings.spec.egress or []
        self._surroundings = surroundings
        self.user = pod.user
        self._agents_account: Account | None = None
        self._recorder = recorder
        self._clock = clock
        self._shell = shell_of(shim) if shim else "/bin/sh"
        self.stage: Stage = "setup"
        self._cores = float(amount(pod.cpu))
        self._disk = pod.disk
        self._kills = self._recorded_kills = Kills()
        self._has_unseen_writes = False
        self._harness = "", ""
        self._set_up_files: set[str] = set()
        self.command_seconds = seconds(pod.command_timeout)
        self.effects = EffectsRecording(
            shim, recorder, egress, surroundings.services, is_wanted=pod.effects is not False
        )
        self.starvation = Starvation(self._cores, self.command_seconds)
        self.step: int | None = None

    def start(self) -> None:
        """All that comes before the case's own set-up."""
        self._surroundings.connect()
        if self.user and add_account(self, self.user, self._shell):
            self.give(account_of(self, self.user).home)
        if self.user and self._surroundings.frozen.pod.sudo:
            if self.run("command -v sudo", "/").exit_code:
                raise TrialEnded(EndReason.SETUP_FAILED, "sandbox.sudo is true, and the image has no sudo. Add it.")
            allow_sudo(self, account_of(self, self.user))
        if scene := self._surroundings.scene:
            scene.start(self._execute_for_scene)

    def _execute_for_scene(self, invocation: Invocation, limit: float | None) -> Execution | None:
        if limit:
            return self._await(invocation, limit)
        self.effects.begin_command(Origin("setup"))
        return self._take(self._shim.start(invocation), None)

    @property
    def folder(self) -> str:
        return self._surroundings.scene.sandbox.folder if self._surroundings.scene else "/"

    @property
    def variables(self) -> Mapping[str, str]:
        return self._surroundings.variables

    def service(self, name: str) -> Files:
        assert self._surroundings.scene
        return self._surroundings.scene.service(name)

    def give(self, path: str) -> None:
        if self.user:
            user, group, _ = account_of(self, self.user).ids
            if (done := self.run(f"chown -hR {user}:{group} {shlex.quote(path)}", "/")).exit_code:
                raise TrialEnded(EndReason.SETUP_FAILED, f"{path} cannot be given to {self.user}: {done.stderr.text}")

    def _look_around(self, *, is_last: bool = False) -> None:
        reached = self.effects.reached_services
        self._surroundings.look(self.stage, None if is_last else self.step, reached=reached, is_last=is_last)

    def enter(self, stage: Stage) -> None:
        if stage == self.stage:
            return
        self._look_around(is_last=self.stage == "agent")
        self.stage, self.step = stage, None
        self._surroundings.enter(stage)
        # The agent could alter /etc/passwd, and set-up may give it groups.
        if stage == "agent" and self.user and not self._agents_account:
            self._agents_account = account_of(self, self.user)

    @contextlib.contextmanager
    def between_tasks(self) -> Iterator[None]:
        """What the case itself changes meanwhile is not put down to the agent."""
        with self._since_setup.excusing(), self._since_last_command.excusing():
            self.enter("probe")
            yield

    def check_resources(self) -> None:
        """Raises TrialEnded once a process has been killed for memory or disk."""
        # Under cgroup v2 the kernel may kill the whole sandbox. Elsewhere the agent gets no further either.
        if self._kills.own_memory:
            raise TrialEnded(EndReason.OUT_OF_MEMORY, "The sandbox reached its memory limit.")
        if self._kills.disk:
            raise TrialEnded(EndReason.DISK_FULL, f"The sandbox wrote more than its limit of {self._disk}.")
        self.require_machines_memory()

    def require_machines_memory(self) -> None:
        if self._kills.machines_memory:
            raise TrialEnded(
                EndReason.STARVED,
                "A process was killed since the machine ran out of memory, and not the sandbox. "
                "Lower the parallelism, or give it more memory.",
            )

    def hand_to_agent(self, briefing: Briefing) -> None:
        self.enter("agent")
        if self._connected is None:
            return
        self._shim.limit(int(amount(self._disk)))
        roots = [Root(path) for path in dict.fromkeys(briefing.watched)]
        self._since_last_command = FileTracker(self._shim, roots)
        self._since_last_command.remember(briefing.watched)
        self._since_setup = FileTracker(self._shim, [*roots, Root("/dev/shm"), EVERYTHING])
        self._since_setup.remember(_ALWAYS_DIFFED, known=self._since_last_command)
        self.effects.begin(briefing)

    def take_from_agent(self) -> None:
        self.step = None
        self.effects.end()
        self.enter("probe")
        if self._connected:
            self._kills = self._recorded_kills = self._shim.kills()
            self._recorder.record(self._since_setup.changes(step=None))

    def changed_files(self) -> Mapping[str, Sequence[str]]:
        if self.stage == "setup":
            return dict.fromkeys(sorted(self._set_up_files | self.effects.set_up_files), ())
        return {path: self.effects.marked_sources(path) for path in self._since_setup.changed_files()}

    @property
    def image_user(self) -> str | None:
        return scene.sandbox.image.user if (scene := self._surroundings.scene) else None

    def _completed(self, invocation: Invocation, user: str | None = None) -> Invocation:
        """With the scene's variables, and as the user that is named, or else in the agent's turn as its own."""
        scene, is_agents = self._surroundings.scene, self.stage == "agent"
        account = account_of(self, user) if user else self._agents_account if is_agents else None
        environment = {**(scene.sandbox.environment if scene else {}), **invocation.environment}
        return dataclasses.replace(
            invocation,
            environment=environment | (account.environment if account else {}),
            is_agents=is_agents,
            ids=account.ids if account else None,
        )

    def run(
        self,
        command: str,
        folder: str,
        environment: Mapping[str, str] = {},
        *,
        as_argument: bool = False,
        user: str | None = None,
        seconds: float | None = None,
        service: str | None = None,
    ) -> CommandEvent:
        is_agents, limit = self.stage == "agent", seconds or self.command_seconds
        limit = min(limit, max(self._clock.remaining, 0) + 0.001) if is_agents else limit
        # No argument can hold a NUL, and a shell reading a script drops it too. Cutting there would hide the rest.
        command = command.replace("\0", "")
        if service:
            assert self._surroundings.scene
            event = self._surroundings.scene.run(service, self.stage, command, folder, environment, user, limit)
            self._look_around()
            return event
        invocation = self._completed(in_shell(self._shell, command, folder, environment, as_argument), user)
        started = time.monotonic()
        done = self._await(invocation, limit)
        taken = time.monotonic() - started
        event = self._record(self.stage, command, folder, done, taken, self._doubts(done) | {"user": user})
        self.effects.record()
        if is_agents:
            worked = taken - self.starvation.seconds
            self._clock.charge(max(worked, limit) if done.timed_out else worked)
            self._recorder.record(self._since_last_command.changes(self.step))
        self._look_around()
        if done.timed_out:
            self.require_cpu()
        self.require_machines_memory()
        return event

    def _take(self, progress: Progress, waited: float | None) -> Execution | None:
        self.effects.take(progress.records)
        self._kills = progress.kills
        if progress.end is None:
            self.starvation.note(progress, waited)
        return progress.end

    def _await(self, invocation: Invocation, limit: float) -> Execution:
        self.effects.begin_command(Origin(self.stage, self.step))
        self.starvation, deadline = Starvation(self._cores, limit), time.monotonic() + limit
        wait = min(limit, _POLL_SECONDS)
        progress = self._shim.start(invocation, wait)
        while (done := self._take(progress, wait)) is None:
            self.effects.record_now_and_then()
            left = 0 if self.starvation.is_hopeless else deadline + self.starvation.seconds - time.monotonic()
            wait = min(max(left, 0), _POLL_SECONDS)
            progress = self._shim.wait(wait, then_kill=left <= 0)
        return done

    def require_cpu(self) -> None:
        if self.starvation.is_hopeless:
            raise TrialEnded(
                EndReason.STARVED,
                f"The sandbox waited {self.starvation.seconds:.0f} s for a CPU, since its machine is overloaded. "
                "Lower the parallelism, or give it more cores.",
            )

    def _doubts(self, done: Execution) -> dict[str, Any]:
        """Why a probe's answer may not be the one that its author meant."""
        refused = {"refused_hosts": self.effects.refused_hosts or None}
        if self.stage != "probe":
            return refused if self.stage == "setup" else {}
        use, changed = self.effects.probe_use, self.effects.changed_programs - self._set_up_files
        first = self._since_setup.first_paths(self.effects.program_folders) if changed else set()
        # A new program stands in for one of the image's if it has the same name.
        names = use.names & set(map(posixpath.basename, first))
        replaced = sorted(path for path in changed if posixpath.basename(path) in names)
        # Unlike bash, sh starts no process for a program that it cannot find.
        is_lacking = use.lacked_program or (self._shell == "/bin/sh" and ": not found" in done.stderr.text)
        return refused | {"lacked_program": is_lacking or None, "replaced_programs": replaced or None}

    def _record(
        self, stage: Stage, command: str, folder: str, done: Execution, taken: float, doubts: Mapping[str, Any] = {}
    ) -> CommandEvent:
        event = CommandEvent(
            stage=stage,
            step=self.step,
            command=command,
            folder=folder,
            exit_code=done.exit_code,
            stdout=done.stdout,
            stderr=done.stderr,
            seconds=round(taken, 4),
            timed_out=done.timed_out,
            out_of_memory=self._kills.own_memory > self._recorded_kills.own_memory,
            killed_leftovers=done.killed_leftovers,
            starved_seconds=round(self.starvation.seconds, 2) or None,
            **doubts,
        )
        self._recorded_kills = self._kills
        self._recorder.record(event)
        return event

    def look_after_tool(self) -> None:
        """Records the changes of a tool that wrote to the sandbox and ran no command."""
        if self._has_unseen_writes and self.stage == "agent":
            self._recorder.record(self._since_last_command.changes(self.step))
        self._has_unseen_writes = False

    def write_file(self, path: str, content: bytes, mode: int = 0o644) -> None:
        self._has_unseen_writes = self.stage == "agent"
        super().write_file(path, content, mode)
        if self.stage == "setup":
            self._set_up_files.add(posixpath.normpath(path))

    def start_harness(self, arguments: Sequence[str], folder: str, environment: Mapping[str, str], port: int) -> None:
        """`port` is where it reaches its model."""
        self._harness = shlex.join(arguments), folder
        self.effects.begin_command(Origin("harness"), port)
        self.starvation = Starvation(self._cores, self._clock.remaining)
        invocation = self._completed(Invocation(arguments, folder, environment, KEPT_OUTPUT_BYTES))
        self._harness_end = self._take(self._shim.start(invocation), 0)

    def harness_end(self, taken: float, *, force: bool = False) -> CommandEvent | None:
        """A harness of which a process was killed for memory or disk is ended regardless."""
        done = self._harness_end or self._take(self._shim.wait(then_kill=force), None)
        if not done and self._kills != Kills():
            done = self._take(self._shim.wait(then_kill=True), 0)
        self._harness_end = done
        self.effects.record_now_and_then()
        return self._record("harness", *self._harness, done, taken) if done else None

    def expect_command(self, step: int, command: str) -> None:
        """So that the shell in which a harness runs it, and all that this starts, is tied to that step."""
        self.effects.expect(step, command)

    def look(self, first_step: int, last_step: int) -> None:
        """Records what a harness has done since the last look, in carrying out those steps."""
        self.effects.end_harness_steps()
        changes = self._since_last_command.changes(last_step)
        self._recorder.record(changes.model_copy(update={"first_step": first_step if first_step < last_step else None}))
        self._surroundings.look("agent", last_step or None, reached=self.effects.reached_services)

    def probe_file(self, path: str, limit: int = MAX_PROBED_BYTES) -> None:
        file = self._shim.read(path, limit, follow_link=True)
        if file.errno:
            is_absent = file.errno in (errno.ENOENT, errno.ENOTDIR)
            event = FileProbeEvent(path=path, state="absent" if is_absent else "unreadable")
        elif stat.S_ISREG(file.mode):
            text = file.content.decode(errors="replace")
            content = Output(text=text, size=file.size, truncated=file.size > len(file.content))
            event = FileProbeEvent(path=path, state="file", content=content)
        else:
            event = FileProbeEvent(path=path, state="other")
        self._recorder.record(event)
