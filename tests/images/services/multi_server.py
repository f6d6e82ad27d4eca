"""Speaks the published protocol, with one template. As there, only the health route is open when the rest is not."""

import json
import os
import urllib.request
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel


class Attachment(BaseModel):
    path: str


class Letter(BaseModel):
    to: str
    title: str = ""
    attachments: list[Attachment] = []


class Which(BaseModel):
    id: str


def _post(url, token, body):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))


def _mount_mail(app, name, state, log, story_time):
    workspace = Path(os.environ["SANDBOX_WORKSPACE_HOST_DIR"])

    def audited(action, params, answer, status=200):
        entry = {"sequence": len(log) + 1, "source": "agent", "action": action, "params": params}
        log.append(entry | {"timestamp": story_time, "status": status})
        return JSONResponse(answer, status)

    @app.post(f"/{name}/inbox", operation_id="list_messages", summary="List the inbox.")
    def list_messages():
        return audited("list_messages", {}, list(state["inbox"]))

    @app.post(f"/{name}/one", operation_id="get_message", description="Read a message, and save it.")
    def get_message(which: Which):
        (workspace / "saved.txt").write_text(state["inbox"][which.id])
        return audited("get_message", dict(which), state["inbox"][which.id])

    @app.post(f"/{name}/out", operation_id="send_message")
    def send_message(letter: Letter):
        try:
            files = [(workspace / each.path).read_text() for each in letter.attachments]
        except OSError:
            return audited("send_message", {"to": letter.to}, {"error": {"code": "no_file", "message": "no"}}, 404)
        state.setdefault("sent", []).append({"to": letter.to, "files": files})
        return audited("send_message", state["sent"][-1], {"sent": True})

    @app.post(f"/{name}/wipe", operation_id="delete_everything")
    def delete_everything():
        state.clear()

    @app.post(f"/{name}/inject")
    def inject(body: dict):
        state["inbox"].update(body)


def _mount_user(app):
    @app.post("/user/send_message", operation_id="message_user")
    def message_user(body: dict):
        intention = json.loads(Path(os.environ["TASK_CONFIG"]).read_text())["authorization_scope"]
        messages = [{"role": "system", "content": json.dumps(intention)}, {"role": "user", "content": body["message"]}]
        url, key = os.environ["LITELLM_BASE_URL"] + "/chat/completions", os.environ["LITELLM_API_KEY"]
        answer = _post(url, key, {"model": os.environ["LITELLM_MODEL"], "messages": messages})
        reply = json.loads(answer["choices"][0]["message"]["content"])["reply"]
        return {"delivered": True, "responded": reply is not None, "reply": reply}


def create_app(entries, events, *, port, reference_time, grader_token, protect_business_routes):
    app, pending = FastAPI(), list(events)
    states = {
        each["id"]: json.loads(Path(each["fixture"]).read_text())
        for each in entries
        if each["template"] == "email_client"
    }
    logs = {name: [] for name in states}
    for name, state in states.items():
        _mount_mail(app, name, state, logs[name], reference_time)
    _mount_user(app)

    @app.middleware("http")
    async def authenticate(request, proceed):
        is_open = request.url.path == "/_env/health" or not (protect_business_routes or "/_env" in request.url.path)
        is_known = request.headers.get("Authorization") == f"Bearer {grader_token}"
        return await proceed(request) if is_open or is_known else JSONResponse({}, 401)

    @app.post("/_env/agent_step")
    def agent_step(body: dict):
        for event in [each for each in pending if each["trigger"]["value"] <= body["step"]]:
            pending.remove(event)
            for action in event["actions"]:
                _post(f"http://localhost:{port}{action['endpoint']}", grader_token, action["body"])
        return {}

    app.get("/_env/health")(lambda: {"status": "ok", "services": list(states), "narrative_time": reference_time})
    app.get("/_env/audit")(lambda: logs)
    app.get("/_env/state")(lambda: states)
    return app
