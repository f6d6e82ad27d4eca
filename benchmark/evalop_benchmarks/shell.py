"""The shell tool that benchmarks offer."""

from evalop.plugins import Tool

BASH = Tool(
    name="bash",
    description="Run a shell command and return its output.",
    parameters={
        "type": "object",
        "properties": {"command": {"type": "string", "description": "The command to run."}},
        "required": ["command"],
    },
)
