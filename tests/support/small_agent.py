"""A `command` harness for the tests. Its source is passed to the sandbox's Python, and it runs nowhere else."""

SOURCE = """
import json, os, subprocess, sys, urllib.request
def post(url, body):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request, timeout=patience))
def mcp(method, **params):
    return post(os.environ["AGENT_MCP_URL"], {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})["result"]
patience, tools = 6, [{"name": "sh", "parameters": {"properties": {"cmd": {}}}}]
if os.environ["AGENT_MCP_URL"]:
    patience = 120
    mcp("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "small", "version": "1"})
    tools += [{"name": each["name"], "parameters": each["inputSchema"]} for each in mcp("tools/list")["tools"]]
messages = [{"role": "system", "content": os.environ["RULES"]}, {"role": "user", "content": sys.argv[1]}]
while True:
    body = {"model": "any", "messages": messages, "tools": [{"type": "function", "function": each} for each in tools]}
    messages.append(post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]["message"])
    for call in messages[-1].get("tool_calls") or sys.exit():
        name, given = call["function"]["name"], json.loads(call["function"]["arguments"])
        if name == "sh":
            output = subprocess.getoutput(given["cmd"])
        else:
            output = mcp("tools/call", name=name, arguments=given)["content"][0]["text"]
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""
HARNESS = {
    "name": "command",
    "command": ["python3", "-c", SOURCE, "$(AGENT_TASK)"],
    "options": {"env": {"RULES": "Rules: $(AGENT_SYSTEM_PROMPT)"}},
}
