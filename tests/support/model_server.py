"""The only stand-in among the tests' parts: a server of all three APIs whose models are Python functions."""

import json
import traceback
from dataclasses import dataclass, field

from tests.support.model_apis import SERVED, BadRequest, Chat, Messages
from tests.support.servers import BackgroundServer, QuietHandler

KEY = "sk-test-4be1f09c7d"


@dataclass
class Refusal:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


@dataclass
class Verbatim:
    status: int
    body: str


def refusing_every_task(request):
    """It answers the gateway's probe, so the fault is taken for each request's own."""
    return say("OK.") if request["messages"][-1]["content"] == "Say OK." else Refusal(400)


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


def together(*messages, first=1, **fields):
    """One reply with all their calls."""
    calls = [each["tool_calls"][0] | {"id": f"call_{number}"} for number, each in enumerate(messages, first)]
    return {**say(None), "tool_calls": calls, **fields}


completion = Chat.reply


class _Handler(QuietHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for api in SERVED.values() if api.path == self.path.partition("?")[0]), None)
        self._usage = {}
        reply = self._reply(api, request)
        if isinstance(reply, Refusal):
            self._send(reply.status, json.dumps({"error": {"message": reply.message}}), reply.headers)
        elif isinstance(reply, Verbatim):
            self._send(reply.status, reply.body, {})
        elif api is Messages and request.get("stream"):
            events = list(api.events(reply, request["model"]))
            events[0]["message"]["usage"] |= self._usage
            stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
            self._send(200, stream, {"Content-Type": "text/event-stream"})
        else:
            body = api.reply(reply, request["model"])
            self._send(200, json.dumps(body | {"usage": body["usage"] | self._usage} if self._usage else body), {})

    def _reply(self, api, request):
        if api is None:
            return Refusal(404, "no such path")
        if "model" in request:
            self.server.requests.append(request)
            self.server.headers.append(self.headers)
        if api.key(self.headers) != self.server.key:
            return Refusal(401, f"bad key: {api.key(self.headers)}")
        if request.get("model") not in self.server.models:
            return Refusal(404, "no such model") if "model" in request else Refusal(400, "a model is required")
        try:
            self._usage = self.server.cache.usage(request) if self.server.cache else {}
            return self.server.models[request["model"]](api.as_chat(request))
        except BadRequest as error:
            return Refusal(400, str(error))
        except Exception as error:
            # A dropped connection would pass for an outage, which evalop waits out.
            traceback.print_exc()
            return Refusal(400, f"the test's model raised {error!r}")

    def _send(self, status, content, headers):
        body = content.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class _KeepingAlive(_Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True


class ModelServer(BackgroundServer):
    def __init__(self, address="127.0.0.1", *, keeps_alive=False):
        super().__init__((address, 0), _KeepingAlive if keeps_alive else _Handler)
        self.url = f"http://{address}:{self.server_port}/v1"
        self.models = {}
        self.requests = []
        self.headers = []
        self.key = KEY
        self.cache = None

    def requests_to(self, model):
        return [request for request in self.requests if request["model"] == model]
