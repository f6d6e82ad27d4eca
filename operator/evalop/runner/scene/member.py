"""One container of a scene: its service, its health and its log."""

import base64
import dataclasses
import ipaddress
import time
from collections.abc import Mapping, Sequence
from functools import cached_property

from evalop.access.protocol import scene_address
from evalop.errors import shorten
from evalop.records.scene import HealthCheck, ImageConfig, Service
from evalop.records.trace import EndReason, Output
from evalop.runner.accounts import account_of
from evalop.runner.clock import TrialEnded
from evalop.runner.containers import KEPT_OUTPUT_BYTES, ContainerFiles, in_shell, shell_of
from evalop.runner.shim import Execution, Invocation, Shim

_KEPT_LOG_BYTES = 128 * 2**10
_LEAST_PATIENCE_SECONDS = 120
"""A check's own retries suit a developer's machine. A busy one is slower, and that must not cost the trial."""
_PORT_SECONDS = 15
_SETTLING_SECONDS = 0.3
_CHECK_SECONDS = 0.25
_LISTENING = "0A"
_IDLE = ("sh", "-c", "sleep infinity")
_IS_IDLE = 'for it in /proc/[0-9]*/cmdline; do read -r it < $it; [ "$it" = sleepinfinity ] && exit; done 2>&-; false'
"""`read` drops the zero bytes between the arguments."""


def joined(*outputs: Output) -> Output:
    return Output(
        text="".join(each.text for each in outputs),
        size=sum(each.size for each in outputs),
        truncated=any(each.truncated for each in outputs),
    )


class Member(ContainerFiles):
    def __init__(self, number: int, service: Service, image: ImageConfig, shim: Shim, environment: Mapping[str, str]):
        super().__init__(shim)
        self.number, self.service, self.shim, self.environment = number, service, shim, dict(environment)
        self.folder = service.folder or image.folder or "/"
        self.image = image
        self._started_at = self._first_started_at = self._checked_at = 0.0
        self._log: list[Output] = []
        self._last_check = ""
        self.exit_code: int | None = None
        self.is_ready = False

    @cached_property
    def arguments(self) -> Sequence[str]:
        """As in Docker, a service's own entrypoint drops the image's command. The sandbox's command only sleeps."""
        service, image = self.service, self.image
        entrypoint = image.entrypoint if service.entrypoint is None else service.entrypoint
        usual = (image.command if service.entrypoint is None else []) if self.number else _IDLE * bool(entrypoint)
        return [] if service.is_idle else [*entrypoint, *(usual if service.command is None else service.command)]

    @property
    def has_started(self) -> bool:
        return bool(self._started_at)

    @property
    def _health_check(self) -> HealthCheck | None:
        check = self.service.health_check or self.image.health_check
        return check if check and check.arguments and not self.service.is_idle else None

    @property
    def _ports(self) -> list[int]:
        """The image's ports count only if the case keeps the image's entrypoint and command."""
        is_as_built = self.service.entrypoint is None and self.service.command is None
        return [*self.service.ports, *self.image.ports * is_as_built] * bool(self.number)

    @property
    def has_finished(self) -> bool:
        """One that serves nothing may do its work, such as seeding a database, and exit."""
        return self.exit_code == 0 and not (self._ports or self._health_check)

    def _as_user(self, invocation: Invocation, user: str | None) -> Invocation:
        if not (user := user or self.service.user or self.image.user):
            return dataclasses.replace(invocation, environment={**self.environment, **invocation.environment})
        account = account_of(self, user)
        environment = {"HOME": account.home, **self.environment, **invocation.environment}
        return dataclasses.replace(invocation, environment=environment, ids=account.ids)

    def place_files(self) -> None:
        for each in self.service.files:
            if each.base64 is None:
                self.make_folder(each.path)
            else:
                self.write_file(each.path, base64.b64decode(each.base64), 0o755 if each.is_executable else 0o644)
        if open_to_all := [each.path for each in self.service.files if each.is_temporary]:
            self.shim.run(Invocation(["chmod", "1777", *open_to_all], "/", {}, KEPT_OUTPUT_BYTES), _PORT_SECONDS)
        self.make_folder(self.folder)

    def invocation(self) -> Invocation:
        return self._as_user(Invocation(self.arguments, self.folder, {}, _KEPT_LOG_BYTES), None)

    def note_start(self, end: Execution | None) -> None:
        """Its invocation has been started, and may have ended already."""
        self._started_at, self.exit_code = time.monotonic(), end.exit_code if end else None
        self._first_started_at = self._first_started_at or self._started_at
        if end:
            self._log += [end.stdout, end.stderr]
        elif self.arguments:
            self.shim.detach()

    def run(
        self, command: str, folder: str, environment: Mapping[str, str], user: str | None, seconds: float
    ) -> Execution:
        invocation = in_shell(shell_of(self.shim), command, folder, environment, as_argument=False)
        return self.shim.run(self._as_user(invocation, user), seconds)

    def look(self) -> None:
        if self.arguments and self.has_started and self.exit_code is None:
            self.exit_code, *outputs = self.shim.read_log()
            self._log += [each for each in outputs if each.size]

    def take_log(self) -> Output:
        log, self._log = joined(*self._log), []
        return log

    def failure(self, what: str) -> TrialEnded:
        memory = " It ran out of memory; raise its mem_limit." * bool(self.shim.kills().own_memory)
        log = joined(*self._log).text.strip()[-700:]
        said = f" Its log ends: {log}" * bool(log)
        return TrialEnded(EndReason.SETUP_FAILED, f"The service {self.service.name} {what}.{memory}{said}")

    def _is_listening(self, ports: Sequence[int]) -> bool:
        own = ipaddress.IPv4Address(scene_address(self.number)).packed[::-1].hex().upper()[2:]
        tables = (self.shim.read(f"/proc/net/{name}", 2**20).content.decode() for name in ("tcp", "tcp6"))
        rows = (line.split() for table in tables for line in table.splitlines()[1:])
        wanted = tuple(f"{own}:{port:04X}" for port in ports)
        return any(row[3:4] == [_LISTENING] and row[1].endswith(wanted) for row in rows)

    def _has_settled(self, waited: float) -> bool:
        """A database's health check may pass while a server that only sets it up runs, with no port open."""
        if not self.arguments or (waited > _PORT_SECONDS and (self._health_check or not self._ports)):
            return True
        if ports := [*self.service.ports, *self.image.ports] * bool(self.number):
            self._last_check = f": it listens to no other container on port {' or '.join(map(str, ports))}"
            return self._is_listening(ports)
        return waited > _SETTLING_SECONDS

    def next_check(self) -> Invocation | None:
        """What is to be run now to tell whether it is ready. With no check to make, it sets `is_ready` itself."""
        now = time.monotonic()
        if now < self._checked_at + _CHECK_SECONDS or not self._has_settled(now - self._started_at):
            return None
        if check := self._health_check:
            return self._as_user(Invocation(check.arguments, self.folder, {}, KEPT_OUTPUT_BYTES), None)
        # An entrypoint has done its work once it starts the command that it was given.
        if tuple(self.arguments[-len(_IDLE) :]) == _IDLE and now < self._started_at + _PORT_SECONDS:
            return Invocation(["/bin/sh", "-c", _IS_IDLE], "/", {}, KEPT_OUTPUT_BYTES)
        self.is_ready = True
        return None

    @property
    def check_seconds(self) -> float:
        return self._health_check.timeout if self._health_check else _PORT_SECONDS

    def note_check(self, done: Execution) -> None:
        self._checked_at, self.is_ready = time.monotonic(), not done.exit_code
        said = shorten((done.stderr.text or done.stdout.text).strip(), 300)
        self._last_check = f": its health check exited with {done.exit_code}{f' ({said})' * bool(said)}"

    def require_patience(self, least: float = 0) -> None:
        check = self._health_check or HealthCheck(arguments=[], retries=0)
        patience = max(check.start_period + check.interval * (check.retries + 1), least, _LEAST_PATIENCE_SECONDS)
        if time.monotonic() > self._first_started_at + patience:
            raise self.failure(f"was not ready after {patience:.0f} s{self._last_check}")
