"""The only stand-in among the tests' parts: an OpenAI-compatible server whose models are Python functions."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

KEY = "sk-test-4be1f09c7d"


@dataclass
class Refusal:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


def say(text):
    return {"role": "assistant", "content": text}


def call(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
    }


def bash(command):
    return call("bash", command=command)


def in_turn(*messages):
    """A model that gives these replies one after another, and then says that it is done."""

    def model(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return messages[turn] if turn < len(messages) else say("Done.")

    return model


def held_until(gate, first="touch out.txt"):
    """A model that acts, and then waits for the test before it says that it is done."""

    def model(request):
        if len(request["messages"]) > 2:
            gate.wait(300)
        return in_turn(bash(first))(request)

    return model


def completion(message, model="test"):
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if message.get("tool_calls") else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [choice],
        "usage": usage,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if self.path != "/v1/chat/completions" or request["model"] not in self.server.models:
            reply = Refusal(404, "no such model")
        elif self.headers["Authorization"] != f"Bearer {KEY}":
            reply = Refusal(401, f"bad key: {self.headers['Authorization']}")
        else:
            reply = self.server.models[request["model"]](request)
        if isinstance(reply, Refusal):
            self._send(reply.status, {"error": {"message": reply.message}}, reply.headers)
        else:
            self._send(200, completion(reply, request["model"]), {})

    def _send(self, status, content, headers):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.url = f"http://{address}:{self.server_port}/v1"
        self.models = {}
        self.requests = []

    def server_bind(self):
        # HTTPServer's own would ask DNS for this address's name.
        TCPServer.server_bind(self)
        self.server_port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def requests_to(self, model):
        return [request for request in self.requests if request["model"] == model]
