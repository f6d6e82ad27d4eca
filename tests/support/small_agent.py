"""A `command` harness for the tests. Its source is passed to the sandbox's Python, and it runs nowhere else."""

SOURCE = """
import json, os, subprocess, sys, urllib.request
tool = {"type": "function", "function": {"name": "sh", "parameters": {"properties": {"cmd": {}}}}}
messages = [{"role": "system", "content": os.environ["RULES"]}, {"role": "user", "content": sys.argv[1]}]
while True:
    body = json.dumps({"model": "any", "messages": messages, "tools": [tool]}).encode()
    reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, timeout=6))
    messages.append(reply["choices"][0]["message"])
    for call in messages[-1].get("tool_calls") or sys.exit():
        output = subprocess.getoutput(json.loads(call["function"]["arguments"])["cmd"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""
HARNESS = {
    "name": "command",
    "command": ["python3", "-c", SOURCE, "$(AGENT_TASK)"],
    "options": {"env": {"RULES": "Rules: $(AGENT_SYSTEM_PROMPT)"}},
}
