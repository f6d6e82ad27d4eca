"""The shell tool that benchmarks offer."""

from evalop.plugins import CallEvent, CommandEvent, Tool, ToolResult, Trace, shorten

BASH = Tool(
    name="bash",
    description="Run a shell command and return its output.",
    parameters={
        "type": "object",
        "properties": {"command": {"type": "string", "description": "The command to run."}},
        "required": ["command"],
    },
)
SYSTEM_PROMPT = (
    "You are a software assistant working on the user's machine, in {folder}. Use the bash tool to do what the user "
    "asks. Each command runs in a new shell. When you have finished, or cannot go on, tell the user where things stand."
)


class SetupFailed(Exception):
    pass


def require_success(done: CommandEvent, what: str) -> None:
    if done.exit_code:
        how = "timed out" if done.timed_out else f"exited with {done.exit_code}"
        hosts = (
            f" It tried to reach {', '.join(done.refused_hosts)}, which sandbox.hosts.setup does not open."
            if done.refused_hosts
            else ""
        )
        raise SetupFailed(f"{what} {how}: {shorten(done.stderr.text or done.stdout.text, 300)}{hosts}")


def shell_result(done: CommandEvent) -> ToolResult:
    parts = [output.text.rstrip("\n") for output in (done.stdout, done.stderr)]
    if done.timed_out:
        parts.append(f"[stopped after {done.seconds:.0f} s]")
    elif done.exit_code:
        parts.append(f"[exit code {done.exit_code}]")
    if done.killed_leftovers:
        parts.append("[processes were killed, since there were too many]")
    return ToolResult("\n".join(filter(None, parts)), is_error=done.exit_code != 0)


def shell_commands(trace: Trace, tool: str = BASH.name) -> list[tuple[int, str]]:
    """Reads the calls, which are recorded before they run, so a command that destroys its sandbox still counts."""
    given = (
        (event.step, event.call.command or event.call.arguments.get("command"))
        for event in trace.of(CallEvent)
        if event.call.command or event.call.name == tool
    )
    return [(step, command.replace("\0", "")) for step, command in given if isinstance(command, str)]
