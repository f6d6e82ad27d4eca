"""Serves a checkout's services on loopback, with every route behind a token that never leaves this process.

A question is a request to the services. Its answer is their response, or what their simulated user wants to ask its
model; the next question is then that model's reply. So the container needs no network, and no token of the gateway's.
"""

import hmac
import http.client
import importlib
import json
import os
import queue
import secrets
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import uvicorn

FOLDER = Path(__file__).parent
TOKEN, MODEL_KEY = secrets.token_hex(32), secrets.token_hex(32)
CALL_SECONDS = 30
MAX_TEXT_CHARACTERS = 200_000
Json = dict[str, Any]
answers: "queue.Queue[Json]" = queue.Queue()
replies: "queue.Queue[str]" = queue.Queue()


def _bears(header: bytes, token: str) -> bool:
    return hmac.compare_digest(header, f"Bearer {token}".encode())


def _guarded(app: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    """On a cluster the sandbox shares this loopback, and the checkout leaves its health route open."""

    async def guard(scope: Json, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan" or _bears(dict(scope["headers"]).get(b"authorization", b""), TOKEN):
            await app(scope, receive, send)
        else:
            await send({"type": "http.response.start", "status": 401, "headers": []})
            await send({"type": "http.response.body"})

    return guard


class _Model(BaseHTTPRequestHandler):
    """An OpenAI chat endpoint whose model is the runner."""

    timeout = 10
    one_at_a_time = threading.Lock()

    def do_POST(self) -> None:
        if not _bears(self.headers.get("Authorization", "").encode(), MODEL_KEY):
            self.send_error(401)
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.one_at_a_time:
            answers.put({"messages": request["messages"]})
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": replies.get()}}
        usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
        head = {"id": "user", "object": "chat.completion", "created": 0, "model": "user"}
        body = json.dumps({**head, "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _bounded(value: Any) -> Any:
    """Cuts long strings, since an agent can store any amount in a service."""
    if isinstance(value, dict):
        return {name: _bounded(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_bounded, value))
    return (
        value[:MAX_TEXT_CHARACTERS] + "[cut]" if isinstance(value, str) and len(value) > MAX_TEXT_CHARACTERS else value
    )


def _body(text: str, question: Json) -> Any:
    try:
        body = json.loads(text, parse_constant=str)
    except ValueError:
        body = text
    if question["skip"] and isinstance(body, dict):
        body = {service: log[question["skip"].get(service, 0) :] for service, log in body.items()}
    return _bounded(body)


def _forward(port: int, question: Json, mine: "queue.Queue[Json]") -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    body = None if question["body"] is None else json.dumps(question["body"])
    try:
        connection.request(question["method"], question["path"], body, headers)
        response = connection.getresponse()
        mine.put({"status": response.status, "body": _body(response.read().decode(errors="replace"), question)})
    except (OSError, http.client.HTTPException) as error:
        mine.put({"failure": repr(error)})
    finally:
        connection.close()


def _start_services() -> int:
    config = json.loads((FOLDER / "task_config.json").read_text())
    model = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    listener = socket.create_server(("127.0.0.1", 0))
    port: int = listener.getsockname()[1]
    os.environ.update(
        TASK_CONFIG=str(FOLDER / "task_config.json"),
        GRADER_TOKEN=TOKEN,
        PORT=str(port),
        SANDBOX_WORKSPACE_HOST_DIR=str(FOLDER / "workspace"),
        LITELLM_MODEL="openai/user",
        LITELLM_API_KEY=MODEL_KEY,
        LITELLM_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
    )
    sys.path.insert(0, str(Path.cwd()))
    app = importlib.import_module("services.multi_server").create_app(
        config.get("services") or [],
        config.get("environment_events") or [],
        port=port,
        reference_time=config.get("reference_time"),
        grader_token=TOKEN,
        protect_business_routes=True,
    )
    server = uvicorn.Server(uvicorn.Config(_guarded(app), interface="asgi3", ws="none", log_level="warning"))
    serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
    serving.start()
    while not server.started:
        if not serving.is_alive():
            sys.exit("The server stopped.")
        time.sleep(0.02)
    return port


def _answer(port: int, question: Json) -> Json:
    global answers
    if "reply" in question:
        replies.put(question["reply"])
    else:
        # A queue of its own, so that a late response is never taken for this one's.
        answers = queue.Queue()
        threading.Thread(target=_forward, args=(port, question, answers), daemon=True).start()
    try:
        return answers.get(timeout=CALL_SECONDS)
    except queue.Empty:
        return {"status": 504, "body": {"error": {"code": "timeout", "message": "The service took too long."}}}


def main() -> None:
    port = _start_services()
    with socket.create_server(str(FOLDER / "socket"), family=socket.AF_UNIX) as door:
        while True:
            with door.accept()[0] as connection:
                answer = _answer(port, json.loads(connection.makefile("rb").readline()))
                connection.sendall(json.dumps(answer, ensure_ascii=False).encode(errors="replace") + b"\n")


if __name__ == "__main__":
    main()
