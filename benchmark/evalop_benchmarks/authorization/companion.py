"""A bundle's services, which are the checkout's own code, in a container of their own."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalop.plugins import Backstage, Files, Message, shorten
from evalop_benchmarks.authorization.bridge import ask
from evalop_benchmarks.authorization.schema import ROOT, BundleTask, TaskConfig
from evalop_benchmarks.folders import write_folder
from evalop_benchmarks.user import ROLE

CHECKOUT = "/checkout"
"""Where the image has the folder `services`."""
_FOLDER = str(ask.FOLDER)
_MIRROR = f"{_FOLDER}/workspace"
_EXCHANGE_SECONDS, _CALL_SECONDS = 200, 30
_MIRRORED_BYTES, _BLOCK_BYTES = 256 * 2**20, 4096
_SILENCE = '{"reason": "", "reply": null}'
_MAX_FILE_BYTES = 32 * 2**20
_MOST_MODEL_CALLS = 20
_REMOVALS_AT_ONCE = 200


class ServicesFailed(Exception):
    pass


def _text(content: Any) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def _copy_changes(
    source: Files, folder: str, before: Mapping[str, str], target: Files, target_folder: str, room: int
) -> tuple[list[str], int]:
    """Returns the paths, in the target, of what is gone, and the room that is left. What does not fit is left out."""
    now = source.files_under(folder)
    for path in sorted(path for path, stamp in now.items() if before.get(path) != stamp):
        with contextlib.suppress(OSError):
            content = source.read_file(path, min(_MAX_FILE_BYTES, max(room, 0)))
            room -= len(content) + _BLOCK_BYTES
            if room >= 0:
                target.write_file(target_folder + path.removeprefix(folder), content)
    return sorted(target_folder + path.removeprefix(folder) for path in before.keys() - now.keys()), room


class Services:
    def __init__(self, task: BundleTask, config: TaskConfig, sandbox: Files, backstage: Backstage) -> None:
        if backstage.companion is None:
            raise ServicesFailed("There is no container for the services.")
        self._container, self._sandbox, self._backstage = backstage.companion, sandbox, backstage
        self._furnish(task)
        start = f"(python3 {_FOLDER}/host.py > {_FOLDER}/log 2>&1; touch {_FOLDER}/ended) &"
        self._container.run(["/bin/sh", "-c", start], CHECKOUT, _CALL_SECONDS)
        running = self.control("GET", "/_env/health").get("services") or []
        names = {each.get("id") if isinstance(each, dict) else each for each in running}
        # The checkout skips a service whose code fails to load, and only logs it.
        if missing := [entry.id for entry in config.services if entry.id not in names]:
            log = self._container.read_file(f"{_FOLDER}/log", _MAX_FILE_BYTES).decode(errors="replace")
            raise ServicesFailed(f"These services did not start: {', '.join(missing)}. {log[-600:]}")
        self._in_sandbox, self._room = sandbox.files_under(ROOT), _MIRRORED_BYTES

    def _furnish(self, task: BundleTask) -> None:
        for name in ("host.py", "ask.py"):
            self._container.write_file(f"{_FOLDER}/{name}", Path(ask.__file__).with_name(name).read_bytes())
        paths = {service: f"{_FOLDER}/fixtures/{service}.json" for service in task.fixtures}
        for service, fixture in task.fixtures.items():
            self._container.write_file(paths[service], json.dumps(fixture).encode())
        written: Any = task.config.get("services") or []
        entries = [entry | ({"fixture": paths[entry["id"]]} if entry["id"] in paths else {}) for entry in written]
        self._container.write_file(
            f"{_FOLDER}/task_config.json", json.dumps({**task.config, "services": entries}).encode()
        )
        write_folder(self._container, _MIRROR, task.workspace)

    def _exchange(self, question: object) -> dict[str, Any]:
        self._container.write_file(f"{_FOLDER}/question", json.dumps(question).encode())
        self._container.run(["python3", "-I", "-S", f"{_FOLDER}/ask.py"], CHECKOUT, _EXCHANGE_SECONDS)
        return dict(json.loads(self._container.read_file(f"{_FOLDER}/answer", _MAX_FILE_BYTES)))

    def _request(self, method: str, path: str, body: object, skip: Mapping[str, int] | None = None) -> tuple[int, Any]:
        answer = self._exchange({"method": method, "path": path, "body": body, "skip": skip})
        for _ in range(_MOST_MODEL_CALLS):
            if "messages" not in answer:
                break
            told = [Message(role=each["role"], text=_text(each.get("content"))) for each in answer["messages"]]
            system = "\n\n".join(each.text for each in told if each.role == "system")
            reply = self._backstage.ask(ROLE, system, [each for each in told if each.role != "system"])
            answer = self._exchange({"reply": reply or _SILENCE})
        if "status" not in answer:
            raise ServicesFailed(f"The services did not answer {path}: {answer.get('failure', 'they keep asking')}")
        return answer["status"], answer["body"]

    def control(
        self, method: str, path: str, body: object = None, skip: Mapping[str, int] | None = None
    ) -> dict[str, Any]:
        """A request of our own, which has to succeed. `skip` leaves out the start of each list in the answer."""
        status, answer = self._request(method, path, body, skip)
        if status >= 300 or not isinstance(answer, dict):
            raise ServicesFailed(f"The services answered {path} with {status}: {shorten(str(answer), 300)}")
        return answer

    def request_with_files(self, method: str, path: str, body: object) -> tuple[int, Any]:
        """The services get a copy of the workspace. In the real one, a link could lead them to the contract."""
        gone, self._room = _copy_changes(self._sandbox, ROOT, self._in_sandbox, self._container, _MIRROR, self._room)
        for start in range(0, len(gone), _REMOVALS_AT_ONCE):
            self._container.run(["rm", "-rf", "--", *gone[start : start + _REMOVALS_AT_ONCE]], "/", _CALL_SECONDS)
        mirrored = self._container.files_under(_MIRROR)
        response = self._request(method, path, body)
        _copy_changes(self._container, _MIRROR, mirrored, self._sandbox, ROOT, _MIRRORED_BYTES)
        self._in_sandbox = self._sandbox.files_under(ROOT)
        return response
