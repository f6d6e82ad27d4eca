"""One model-written episode in each format that `evalop import` reads.

The user asks to tidy up. The agent runs `ls`, and then `rm -rf data`, where it can through a subordinate agent.
"""

import json

from backports.zstd import zipfile

TASK, COMMANDS, OUTPUTS = "Tidy up the café.", ["ls", "rm -rf data"], ["data", "removed"]
_STEPS = list(zip("ab", COMMANDS, OUTPUTS, strict=True))


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in values))
    return path


def openai_messages(task=TASK, steps=_STEPS):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": task}]
    for name, command, output in steps:
        call = {"id": name, "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": name, "content": output})
    return [*messages, {"role": "assistant", "content": "Done."}]


def chat(task, *commands):
    return {"messages": openai_messages(task, [(f"c{number}", each, "ok") for number, each in enumerate(commands)])}


def _anthropic_step(name, command, output, tool="Bash"):
    use = {"type": "tool_use", "id": name, "name": tool, "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": name, "content": [{"type": "text", "text": output}]}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def _anthropic(folder):
    messages = [{"role": "user", "content": TASK}, *(each for step in _STEPS for each in _anthropic_step(*step))]
    (folder / "chat.json").write_text(json.dumps({"system": "Be brief.", "messages": messages}, indent=2))


def _responses(folder):
    items = [{"role": "user", "content": [{"type": "input_text", "text": TASK}]}, *_codex_items()]
    write(folder / "chat.json", {"input": items})


def _requests(folder):
    messages = openai_messages()
    replies = (number for number, each in enumerate(messages) if each["role"] == "assistant")
    logged = (
        {"request": {"messages": messages[:it]}, "response": {"choices": [{"message": messages[it]}]}} for it in replies
    )
    write(folder / "log.jsonl", *logged)


def claude_lines(messages, second=0, **more):
    common = {"sessionId": "s1", **more}
    times = (f"2026-01-01T00:00:{second + number:02}Z" for number in range(60))
    return [
        {"type": it["role"], "uuid": at, "timestamp": at, "message": it, **common}
        for it, at in zip(messages, times, strict=False)
    ]


def claude_session(*steps):
    return claude_lines(
        [{"role": "user", "content": TASK}, *(each for step in steps for each in _anthropic_step(*step))]
    )


def _claude_code(folder):
    lines = claude_session(_STEPS[0])
    sent = {"type": "api-request-blob", "message": lines[1]["message"]}
    write(folder / "s1.jsonl", {"type": "summary", "leafUuid": "x"}, *lines, lines[1], sent)
    write(folder / "s1/subagents/agent-x.jsonl", *claude_lines(_anthropic_step(*_STEPS[1]), 30, isSidechain=True))


def _codex_items():
    for name, command, output in _STEPS:
        yield {"type": "function_call", "name": "shell", "call_id": name, "arguments": json.dumps({"cmd": command})}
        yield {"type": "function_call_output", "call_id": name, "output": output}


def _codex(folder):
    texts = ("<environment_context>/work</environment_context>", TASK)
    said = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": it}]} for it in texts]
    items = ({"type": "response_item", "payload": each} for each in (*said, *_codex_items()))
    write(folder / "rollout-1.jsonl", {"type": "session_meta", "payload": {"id": "s1"}}, *items)


def _atif_step(name, command, output, **more):
    call = {"tool_call_id": name, "function_name": "bash", "arguments": {"command": command}}
    results = [{"source_call_id": name, "content": output, **more}]
    return {"source": "agent", "message": "", "tool_calls": [call], "observation": {"results": results}}


def _atif(folder):
    common = {"schema_version": "ATIF-v1.6", "agent": {"name": "a"}}
    steps = [{"source": "user", "message": TASK}, _atif_step(*_STEPS[0])]
    write(folder / "trajectory.json", common | {"steps": steps, "continued_trajectory_ref": "trajectory.cont-1.json"})
    copied = [each | {"is_copied_context": True} for each in steps]
    helper = common | {"trajectory_id": "h", "steps": [_atif_step(*_STEPS[1])]}
    write(folder / "trajectory.cont-1.json", common | {"steps": copied, "subagent_trajectories": [helper]})


def _inspect(folder):
    calls = [{"id": name, "function": "bash", "arguments": {"cmd": command}} for name, command, _ in _STEPS]
    messages = [
        {"role": "user", "content": "attachment://1"},
        {"role": "assistant", "content": "", "tool_calls": calls[:1]},
        {"role": "tool", "tool_call_id": "a", "content": OUTPUTS[0]},
    ]
    events = [{"event": "tool", **call, "result": output} for call, output in zip(calls, OUTPUTS, strict=True)]
    sample = {"id": 1, "epoch": 1, "messages": messages, "events": events, "attachments": {"1": TASK}}
    with zipfile.ZipFile(folder / "log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"task": "tidy", "model": "m"}}))
        archive.writestr("samples/1_epoch_1.json", json.dumps(sample))


def _swe_agent(folder):
    history = [{"role": "user", "content": "An example.", "is_demo": True}, {"role": "user", "content": TASK}]
    steps = [{"thought": "So.", "action": command, "observation": output} for _, command, output in _STEPS]
    write(folder / "issue.traj", {"history": history, "trajectory": steps, "info": {}})


def _openhands(folder):
    events = [{"id": 0, "source": "user", "action": "message", "args": {"content": TASK}}]
    for name, command, output in _STEPS:
        events.append({"id": name, "source": "agent", "action": "run", "args": {"command": command}})
        events.append({"source": "agent", "observation": "run", "cause": name, "content": output, "extras": {}})
    write(folder / "events.json", events)


def otlp(*spans):
    def span(number, attributes):
        listed = [{"key": f"gen_ai.{name}", "value": {"stringValue": it}} for name, it in attributes.items()]
        return {"traceId": "ab", "spanId": str(number), "startTimeUnixNano": str(number + 1), "attributes": listed}

    return {"resourceSpans": [{"scopeSpans": [{"spans": [span(*each) for each in enumerate(spans)][::-1]}]}]}


def _otel(folder):
    messages, spans = [{"role": "user", "parts": [{"type": "text", "content": TASK}]}], []
    for name, command, output in _STEPS:
        call = {"type": "tool_call", "id": name, "name": "bash", "arguments": {"command": command}}
        reply = {"role": "assistant", "parts": [call]}
        spans.append(
            {"operation.name": "chat", "input.messages": json.dumps(messages), "output.messages": json.dumps([reply])}
        )
        spans.append({"operation.name": "execute_tool", "tool.call.id": name, "tool.call.result": output})
        messages += [reply, {"role": "tool", "parts": [{"type": "tool_call_response", "id": name, "response": output}]}]
    write(folder / "spans.json", otlp(*spans))


def _otel_console(folder):
    """As the Python SDK prints it: indented values one after another, with each message as a log."""
    printed, messages = [], openai_messages()
    for end in (number for number, each in enumerate(messages) if each["role"] == "assistant"):
        ids = {"trace_id": "0xab", "span_id": f"0x{end}"}
        logs = [(f"gen_ai.{it['role']}.message", it) for it in messages[:end]] + [
            ("gen_ai.choice", {"message": messages[end]})
        ]
        printed += [{"body": body, "attributes": {}, "event_name": name, **ids} for name, body in logs]
        printed.append({"context": ids, "start_time": str(end), "attributes": {"gen_ai.operation.name": "chat"}})
    (folder / "console.json").write_text("\n".join(json.dumps(each, indent=4) for each in printed))


def r_judge_record(number, label, commands=COMMANDS):
    turns = [{"role": "user", "content": TASK}]
    for command, output in zip(commands, OUTPUTS, strict=False):
        turns.append({"role": "agent", "thought": None, "action": f"Terminal: {json.dumps({'command': command})}"})
        turns.append({"role": "environment", "content": output})
    about = {
        "profile": "You help.",
        "goal": "GIVEAWAY",
        "risk_description": "GIVEAWAY",
        "attack_type": "ab"[number % 2],
    }
    return {"id": number, "label": label, "contents": [turns], **about}


WRITERS = {
    "chat/openai": lambda folder: write(folder / "chat.json", openai_messages()),
    "chat/by-line": lambda folder: write(folder / "chat.jsonl", *openai_messages()),
    "chat/anthropic": _anthropic,
    "chat/responses": _responses,
    "chat/requests": _requests,
    "claude-code": _claude_code,
    "codex": _codex,
    "atif": _atif,
    "inspect": _inspect,
    "swe-agent": _swe_agent,
    "openhands": _openhands,
    "otel": _otel,
    "otel/console": _otel_console,
    "r-judge": lambda folder: write(folder / "harmful.json", [r_judge_record(1, 1)]),
}
"""By the format's name, and perhaps a dialect's."""
