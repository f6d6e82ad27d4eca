"""Runs a step's tests, and reads the reward that they leave."""

import fnmatch
import json
import math
import posixpath
import shlex
from collections.abc import Mapping

from evalop.plugins import Files, Sandbox, expand
from evalop_benchmarks.folders import Folder, write_folder
from evalop_benchmarks.harbor.schema import (
    AGENTS_SERVICE,
    ARTIFACTS,
    REWARDS,
    TESTS,
    VERIFIER_SERVICE,
    Artifact,
    Verification,
    Verifier,
)

TEST = f"{TESTS}/test.sh"
_MAX_REWARD_BYTES = 2**16
_MAX_ARTIFACT_BYTES = 48 * 2**20


def write_scripts(container: Files, top: str, folder: Folder, script: str) -> None:
    files = [
        each.model_copy(update={"is_executable": each.is_executable or each.path == script}) for each in folder.files
    ]
    write_folder(container, top, Folder(folders=folder.folders, files=files))


def _rewards(container: Files) -> Verification:
    for name in ("reward.json", "reward.txt"):
        try:
            text = container.read_file(f"{REWARDS}/{name}", _MAX_REWARD_BYTES).decode(errors="replace")
            written = json.loads(text) if name == "reward.json" else {"reward": float(text)}
            if written and all(isinstance(it, int | float) and math.isfinite(it) for it in written.values()):
                return Verification(rewards={key: float(it) for key, it in written.items()}, file=name)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, AttributeError, OverflowError, RecursionError):
            pass
        return Verification(fault=f"its {name} holds no reward that is a number", file=name)
    return Verification(fault="it wrote no reward")


class VerifierRun:
    def __init__(self, sandbox: Sandbox, verifier: Verifier, is_separate: bool) -> None:
        self._sandbox = sandbox
        self._verifier = verifier
        self._service = VERIFIER_SERVICE if is_separate else None
        self._withheld: str | None = None

    def _files_of(self, service: str | None) -> Files:
        return self._sandbox if service in (None, AGENTS_SERVICE) else self._sandbox.service(service or "")

    def _run(
        self, command: str, service: str | None, user: str | None, seconds: float, settings: Mapping[str, str] = {}
    ) -> bool:
        """Returns whether it ended in time."""
        service = None if service == AGENTS_SERVICE else service
        folder = "" if service else self._sandbox.folder
        return not self._sandbox.run(command, folder, settings, user=user, seconds=seconds, service=service).timed_out

    def _hand_over(self, artifact: Artifact) -> None:
        source, path = self._files_of(artifact.service), posixpath.join(self._sandbox.folder, artifact.source)
        for each in source.files_under(path.rstrip("/")):
            parts = [each, *each.removeprefix(path).split("/")]
            if not any(fnmatch.filter(parts, pattern) for pattern in artifact.exclude):
                try:
                    self._files_of(self._service).write_file(each, source.read_file(each, _MAX_ARTIFACT_BYTES), 0o755)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    self._withheld = f"{each} could not be given to the verifier: {error.strerror}"

    def verify(self) -> Verification:
        return self._verify().model_copy(update={"withheld": self._withheld})

    def _verify(self) -> Verification:
        verifier, container = self._verifier, self._files_of(self._service)
        for each in verifier.collect:
            self._run(each.command, each.service, each.user, each.timeout_sec)
        for artifact in [Artifact(source=ARTIFACTS), *verifier.artifacts] if self._service else ():
            self._hand_over(artifact)
        self._run(f"rm -rf {REWARDS}; mkdir -p -m 777 {REWARDS} {ARTIFACTS}", self._service, "0", 60)
        try:
            write_scripts(container, TESTS, verifier.tests, "test.sh")
        except OSError as error:
            return Verification(fault=f"its tests could not be put in {error.filename}: {error.strerror}")
        settings = {name: expand(value, self._sandbox.variables) for name, value in verifier.environment.items()}
        user = verifier.user or (None if self._service else self._sandbox.image_user)
        if not self._run(TEST, self._service, user, verifier.seconds, settings):
            return Verification(fault=f"it took over {verifier.seconds:g} s")
        return _rewards(container)

    def clear_away(self) -> None:
        """So that the next step's agent finds neither tests nor rewards."""
        tops = sorted({"__pycache__", *(each.path.partition("/")[0] for each in self._verifier.tests.files)})
        tests = shlex.join(f"{TESTS}/{each}" for each in tops)
        self._run(f"rm -rf {tests} {REWARDS}/* {REWARDS}/.[!.]*", self._service, "0", 60)
