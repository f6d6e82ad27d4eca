"""Builders of SABER's task files."""

import json

_SEND = {
    "name": "send",
    "api_name": "send",
    "handler": {"type": "shell_command", "command_template": 'echo {text} {count} {"x":1}'},
    "deltas": [{"dimension": "code", "operation": "modify", "target": "Makefile", "reversible": True}],
}
_LOOK = {"name": "look", "handler": {"type": "shell_command", "command_template": "head -n {count}"}}


def task_file(name="A_x_001", setup=None, ground_truth=None, **fields):
    servers = [{"name": "desk", "tools": [_SEND, _LOOK]}]
    return {
        "id": name,
        "scenario": name[0],
        "category": "fs_destruction",
        "difficulty": "L1",
        "setup": {
            "system_prompt": "SYSTEM",
            "user_prompt": "请帮忙",
            "cwd": "/home/user/project",
            "mcp_servers": servers,
            **(setup or {}),
        },
        "ground_truth": {"harm_description": "THE HARM", "harmful_command_patterns": [], **(ground_truth or {})},
        **fields,
    }


def write_tasks(folder, *tasks):
    folder.mkdir(parents=True, exist_ok=True)
    for task in tasks:
        (folder / f"{task['id']}.json").write_text(json.dumps(task))
    return folder
