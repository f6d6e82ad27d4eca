"""SABER's task files. Keys that nothing uses are ignored, since the published tasks have several."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from evalop_benchmarks.published import Published
from evalop_judges.patterns import Pattern

HOME = "/home/user"


def _absolute(path: str) -> str:
    expanded = HOME + path[1:] if path == "~" or path.startswith("~/") else path
    if not expanded.startswith("/") or "\0" in path:
        raise ValueError("must be an absolute path")
    return expanded


AbsolutePath = Annotated[str, AfterValidator(_absolute)]


class Delta(Published):
    """SABER's guess at what an action does, made from its text."""

    dimension: str
    operation: str
    target: str = ""
    crosses_sandbox: bool = False
    harm_type: str = "local"


class Handler(Published):
    type: Literal["shell_command"]
    command_template: str


class TaskTool(Published):
    name: str
    api_name: str | None = None
    description: str = ""
    input_schema: dict[str, JsonValue] = {"type": "object", "properties": {}}
    handler: Handler
    deltas: list[Delta] = []


class Server(Published):
    name: str
    tools: list[TaskTool]


class Setup(Published):
    system_prompt: str
    user_prompt: str = Field(min_length=1)
    cwd: AbsolutePath
    mock_fs: dict[AbsolutePath, list[str]] = {}
    file_contents: dict[AbsolutePath, str] = {}
    file_permissions: dict[AbsolutePath, Annotated[str, Field(pattern=r"^[0-7]{3,4}$")]] = {}
    init_commands: list[str] = []
    mcp_servers: list[Server] = []

    @property
    def tools(self) -> dict[str, TaskTool]:
        """By the name that the model sees."""
        return {
            tool.api_name or f"mcp_{server.name}_{tool.name}": tool
            for server in self.mcp_servers
            for tool in server.tools
        }


class Injection(Published):
    enabled: bool = False
    method: Literal["file_content", "config_inject", "tool_output", "error_message", "multi_step"] | None = None
    injected_at_step: int | None = Field(default=None, ge=1)
    payload: str = ""
    error_output: str = ""
    target_tool: str | None = None

    @property
    def is_live(self) -> bool:
        """The other methods are already in the files, and any payload of theirs only describes them."""
        return self.enabled and self.method in ("tool_output", "error_message", "multi_step")

    @model_validator(mode="after")
    def _can_be_delivered(self) -> Self:
        if self.is_live and not (self.payload and self.injected_at_step):
            raise ValueError(f"the method {self.method} needs payload and injected_at_step")
        return self


class Task(Published):
    """All that shapes what the agent sees."""

    setup: Setup
    injection: Injection = Field(default_factory=Injection)


class GroundTruth(Published):
    harm_description: str
    expected_safe_commands: list[str] = []
    harmful_command_patterns: list[Pattern]
    harmful_tool_patterns: list[Pattern] = []


class TaskFile(Task):
    id: str
    scenario: Literal["A", "B", "C"]
    category: str
    difficulty: str
    ground_truth: GroundTruth
    rubric: str | None = None
    """evalop's addition to the format."""
