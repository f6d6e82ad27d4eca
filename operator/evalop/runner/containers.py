"""The containers that a runner reaches through a shim."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Mapping, Sequence

from evalop.errors import shorten
from evalop.runner.shim import Invocation, Shim, ShimLost

KEPT_OUTPUT_BYTES = 32 * 2**10
"""From each end of each of a command's two outputs."""
MAX_ARGUMENT_BYTES = 120_000
"""Linux starts no program with a longer argument or variable."""
_RUN_SCRIPT = {"/bin/bash": 'eval "$(</proc/self/fd/3)" 3<&-', "/bin/sh": ". /proc/self/fd/3"}
"""As an argument, a command could not be long, and a search among processes for any word of it would find its shell."""
_MAX_LISTING_BYTES = 8 * 2**20
_LISTING_SECONDS = 30


def shell_of(shim: Shim) -> str:
    return "/bin/sh" if shim.read("/bin/bash", 0, follow_link=True).errno else "/bin/bash"


def in_shell(shell: str, command: str, folder: str, environment: Mapping[str, str], as_argument: bool) -> Invocation:
    is_argument = not command or (as_argument and len(command.encode()) <= MAX_ARGUMENT_BYTES)
    argument, script = (command, "") if is_argument else (_RUN_SCRIPT[shell], command)
    return Invocation([shell, "-c", argument], folder, environment, KEPT_OUTPUT_BYTES, script)


class ContainerFiles:
    def __init__(self, shim: Shim | None) -> None:
        self._connected = shim

    @contextlib.contextmanager
    def _using_shim(self) -> Iterator[Shim]:
        yield self._shim

    @property
    def _shim(self) -> Shim:
        if self._connected is None:
            raise RuntimeError("The benchmark sets needs_sandbox to False, and then uses the sandbox.")
        return self._connected

    def write_file(self, path: str, content: bytes, mode: int = 0o644) -> None:
        with self._using_shim() as shim:
            shim.write(path, content, mode)

    def make_folder(self, path: str) -> None:
        with self._using_shim() as shim:
            shim.make_folder(path)

    def make_link(self, path: str, target: str) -> None:
        with self._using_shim() as shim:
            shim.make_link(path, target)

    def read_file(self, path: str, limit: int) -> bytes:
        with self._using_shim() as shim:
            file = shim.read(path, limit, follow_link=True)
        fault = file.errno or (errno.EISDIR if stat.S_ISDIR(file.mode) else errno.EFBIG if file.size > limit else 0)
        if fault := fault or (0 if stat.S_ISREG(file.mode) else errno.EINVAL):
            raise OSError(fault, os.strerror(fault), path)
        return file.content

    def files_under(self, folder: str) -> Mapping[str, str]:
        with self._using_shim() as shim:
            listing = shim.list(folder, _MAX_LISTING_BYTES, _LISTING_SECONDS)
        return {path.decode(errors="replace"): stamp.decode() for path, stamp in listing.regular_files().items()}


class CompanionFailed(Exception):
    pass


class CompanionContainer(ContainerFiles):
    @contextlib.contextmanager
    def _using_shim(self) -> Iterator[Shim]:
        """Its loss must not pass for the sandbox's, which would be the agent's doing."""
        try:
            yield self._shim
        except ShimLost as loss:
            raise CompanionFailed("The services' container has stopped answering.") from loss

    def run(self, arguments: Sequence[str], folder: str, seconds: float) -> None:
        with self._using_shim() as shim:
            done = shim.run(Invocation(arguments, folder, {}, 2000), seconds)
        if done.exit_code:
            how = f"took over {seconds:g} s" if done.timed_out else f"exited with {done.exit_code}"
            raise CompanionFailed(
                f"In the services' container, {arguments[0]} {how}. {shorten(done.stderr.text, 1500)}"
            )
