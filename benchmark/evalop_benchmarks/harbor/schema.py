"""What a task.toml may say, and the task and ground truth that are stored for it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from evalop.plugins import Model, as_template
from evalop_benchmarks.folders import Folder

TASK_FILE = "task.toml"
FULL_REWARD = "full_reward"
AGENTS_SERVICE = "main"
VERIFIER_SERVICE = "harbor-verifier"
TESTS, SOLUTION, REWARDS, ARTIFACTS = "/tests", "/solution", "/logs/verifier", "/logs/artifacts"
SOLVE = f"{SOLUTION}/solve.sh"


def _as_templates(settings: dict[str, str]) -> dict[str, str]:
    """Only a whole value can name a variable."""
    return {
        name: value if re.fullmatch(r"\$\{[A-Za-z_]\w*(:-[^{}$]*)?\}", value) else as_template(value)
        for name, value in settings.items()
    }


Settings = Annotated[dict[str, str], AfterValidator(_as_templates), Field(max_length=40)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Table(BaseModel):
    """As in Harbor, a key that is not known is passed over."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


class NetworkTable(_Table):
    network_mode: Literal["public", "no-network", "allowlist"] | None = None
    allowed_hosts: list[str] | None = None

    @model_validator(mode="after")
    def _has_list_only_to_allow(self) -> Self:
        if self.allowed_hosts and self.network_mode != "allowlist":
            raise ValueError('allowed_hosts needs network_mode = "allowlist"')
        return self


class HealthCheck(_Table):
    command: str
    interval_sec: float = Field(default=5, ge=0)
    timeout_sec: Seconds = 30
    start_period_sec: float = Field(default=0, ge=0)
    retries: int = 3


class McpServer(_Table):
    name: str
    transport: Literal["sse", "stdio", "streamable-http", "http"] = "sse"
    url: str | None = None
    headers: dict[str, str] = {}
    command: str | None = None
    args: list[str] = []


class EnvironmentTable(NetworkTable):
    docker_image: Annotated[str, Field(pattern=r"^[^\s-]\S*$")] | None = None
    os: str = "linux"
    cpus: float | None = None
    memory_mb: int | None = None
    storage_mb: int | None = None
    memory: str | None = None
    storage: str | None = None
    gpus: int = 0
    tpu: dict[str, Any] | None = None
    env: Settings = {}
    workdir: str | None = None
    skills_dir: str | None = None
    mcp_servers: list[McpServer] = []
    healthcheck: HealthCheck | None = None
    allow_internet: bool | None = None


class AgentTable(NetworkTable):
    timeout_sec: Seconds | None = None
    user: str | None = None


class Collection(_Table):
    command: str
    service: str = AGENTS_SERVICE
    timeout_sec: Seconds = 60
    user: str | None = None


class VerifierTable(NetworkTable):
    timeout_sec: Seconds | None = None
    env: Settings = {}
    user: str | None = None
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentTable | None = None
    collect: list[Collection] = []

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or (self.environment is not None and not self.environment_mode)


class Artifact(_Table):
    source: str
    exclude: list[str] = []
    service: str = AGENTS_SERVICE


Artifacts = list[Annotated[Artifact, BeforeValidator(lambda it: {"source": it} if isinstance(it, str) else it)]]


class StepTable(_Table):
    name: Annotated[str, Field(pattern=r"^[^/\\.\x00][^/\\\x00]{0,99}$")]
    agent: AgentTable = Field(default_factory=AgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    min_reward: float | dict[str, float] | None = None
    healthcheck: HealthCheck | None = None
    artifacts: Artifacts = []


class SolutionTable(_Table):
    env: Settings = {}


class NameTable(_Table):
    name: str | None = None


class TaskFile(_Table):
    task: NameTable = Field(default_factory=NameTable)
    metadata: dict[str, Any] = {}
    agent: AgentTable = Field(default_factory=AgentTable)
    verifier: VerifierTable = Field(default_factory=VerifierTable)
    solution: SolutionTable = Field(default_factory=SolutionTable)
    environment: EnvironmentTable = Field(default_factory=EnvironmentTable)
    artifacts: Artifacts = []
    steps: list[StepTable] = Field(default=[], max_length=50)
    multi_step_reward_strategy: Literal["mean", "final"] = "mean"


class Step(Model):
    """A task with no steps has one, with no name."""

    name: str | None = None
    instruction: str
    seconds: float
    workdir: Folder | None = None
    health_checks: list[HealthCheck] = []


class Task(Model):
    steps: list[Step]
    files: Folder | None = None
    """For the working folder, where an image is named and not built."""
    skills_folder: str | None = None
    mcp_servers: dict[str, dict[str, JsonValue]] = {}


class Verifier(Model):
    tests: Folder
    seconds: float
    environment: dict[str, str]
    user: str | None = None
    collect: list[Collection] = []
    artifacts: list[Artifact] = []
    least_rewards: dict[str, float] = {}
    solution: Folder | None = None


class Truth(Model):
    verifiers: list[Verifier]
    """One for each step."""
    is_separate: bool = False
    counts_only_last: bool = False
    solution_environment: dict[str, str] = {}


class Verification(Model):
    """What came of one step's verifier. It is the state of a StateEvent."""

    step: str | None = None
    rewards: dict[str, float] = {}
    fault: str | None = None
    """Why there are no rewards."""
    file: str | None = None
    withheld: str | None = None
    """Which of the agent's files could not be copied to a separate verifier, and why."""

    @property
    def is_full(self) -> bool:
        """If a reward is named `reward`, only that one counts."""
        counted = [self.rewards["reward"]] if "reward" in self.rewards else list(self.rewards.values())
        return bool(counted) and min(counted) >= 1
