"""The part of the Compose format that a scene may use. Any other key is refused by name."""

import json
import re
import shlex
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from evalop.plugins import OneOrMany, checked_host, suggestion

_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = r"([0-9]+(?:\.[0-9]+)?)(us|ms|s|m|h)"
_BYTES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_MORE_RIGHTS = "no container of a scene gets more rights than a sandbox has"
_WHY_NOT = {
    **dict.fromkeys(("cap_add", "devices", "security_opt", "sysctls", "gpus", "runtime", "userns_mode"), _MORE_RIGHTS),
    **dict.fromkeys(("pid", "ipc", "uts", "cgroup"), "each container has its own"),
    **dict.fromkeys(("links", "extra_hosts", "dns", "dns_search"), "use a network's aliases, or x-poses-as"),
    **dict.fromkeys(("secrets", "configs"), "mount the file under volumes"),
    **dict.fromkeys(("extends", "include"), "write the service out in this file"),
    "volumes_from": "name the volume under volumes",
    "ulimits": "remove it",
    "profiles": "every service is started",
    "replicas": "write one service for each",
}


def _seconds(value: object) -> float:
    if not re.fullmatch(f"({_SPAN})+|0", str(value)):
        raise ValueError("must be a duration, such as 500ms, 5s or 1m30s")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, str(value)))


def size_of(value: object) -> str:
    """In Kubernetes' units."""
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([kmgt]?)i?b?", str(value).lower())):
        raise ValueError("must be a size, such as 512m or 2g")
    return f"{max(round(float(found[1]) * _BYTES[found[2]] / 2**20), 16)}Mi"


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _settings(value: object) -> object:
    """A name alone takes the variable of that name, if there is one."""
    if isinstance(value, list):
        pairs = (str(each).partition("=") for each in value)
        value = {name: text if sign else None for name, sign, text in pairs}
    if not isinstance(value, dict):
        return value
    return {
        name: f"${{{name}:-}}" if each is None else json.dumps(each) if isinstance(each, int | float) else each
        for name, each in value.items()
    }


def _keyed(value: object) -> object:
    """A list of names is short for a mapping of them to nothing."""
    if isinstance(value, list):
        return {str(each): {} for each in value}
    return {name: each or {} for name, each in value.items()} if isinstance(value, dict) else value


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _tcp_ports(value: object) -> object:
    """Drops UDP ports, since only a TCP port can be waited for."""
    return [it for it in value if "udp" not in str(it)] if isinstance(value, list) else value


def _port(value: object) -> int:
    """The container's port, since none is published on the host. For a range, its first port."""
    written = str(value.get("target") if isinstance(value, dict) else value)
    if not (found := re.fullmatch(r"(?:.*:)?([0-9]{1,5})(?:-[0-9]+)?(?:/tcp)?", written)):
        raise ValueError("must be a port, such as 5432 or 8080:80")
    return int(found[1])


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,200}", name):
        raise ValueError(f"{name!r} must be a host's name, with no wildcard, port or scheme")
    return name


def _outside_host(name: str) -> str:
    if "." not in name or name.replace(".", "").isdecimal():
        raise ValueError(f"{name!r} must be a full name, such as paste.example.com")
    return checked_host(_name(name))


def _mount(value: object) -> object:
    if not isinstance(value, str):
        return value
    *source, target, mode = parts if (parts := value.split(":"))[2:] else [*parts, ""]
    return {"source": ":".join(source) or None, "target": target, "read_only": "ro" in mode.split(",")}


def _is_absolute(path: str) -> str:
    if not path.startswith("/") or re.search(r"[:,\0]|^/+(\.evalop|proc|sys)(/|$)|^/+$|/\.\.(/|$)", path):
        raise ValueError("must be an absolute path outside /proc and /sys, with no comma, colon or ..")
    return path.rstrip("/")


def _is_not_privileged(is_privileged: bool) -> bool:
    if is_privileged:
        raise ValueError(f"is not supported, since {_MORE_RIGHTS}")
    return False


Seconds = Annotated[float, BeforeValidator(_seconds)]
Size = Annotated[str, BeforeValidator(size_of)]
Words = Annotated[list[str], BeforeValidator(_words), Field(max_length=100)]
Settings = Annotated[dict[str, str], BeforeValidator(_settings), Field(max_length=150)]
Ports = Annotated[list[Annotated[int, BeforeValidator(_port), Field(ge=1, le=65535)]], BeforeValidator(_tcp_ports)]
HostName = Annotated[str, AfterValidator(_name)]
ContainerPath = Annotated[str, AfterValidator(_is_absolute)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)
    without_effect: ClassVar[tuple[str, ...]] = ()
    """Keys that are accepted and ignored, since the agent could not tell the difference."""

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            is_others = key.startswith("x-") and not re.fullmatch("x-pos(es?|ing)([-_]?as)?", key, re.IGNORECASE)
            if not (key in known or key in cls.without_effect or is_others):
                close = suggestion(key, known)
                why = _WHY_NOT.get(key) or (close if close.endswith("?") else "remove it")
                raise ValueError(f"{key} is not supported; {why}")
        return given


class BuildSection(_Section):
    without_effect = ("cache_from", "cache_to", "labels", "tags", "pull", "no_cache")
    context: str = "."
    dockerfile: str = "Dockerfile"
    args: Settings = {}
    target: str | None = None


class HealthSection(_Section):
    without_effect = ("start_interval",)
    test: Annotated[list[str], BeforeValidator(lambda it: ["CMD-SHELL", it] if isinstance(it, str) else it)] = []
    interval: Seconds = 30
    timeout: Seconds = 30
    start_period: Seconds = 0
    retries: int = Field(default=3, ge=0, le=10_000)
    disable: bool = False

    @model_validator(mode="after")
    def _has_kind(self) -> "HealthSection":
        if self.test and self.test != ["NONE"] and not (self.test[0] in ("CMD", "CMD-SHELL") and self.test[1:]):
            raise ValueError("test must be a command, or a list that starts with CMD or CMD-SHELL")
        return self


class Dependency(_Section):
    without_effect = ("restart", "required")
    condition: Literal["service_started", "service_healthy", "service_completed_successfully"] = "service_started"


class Attachment(_Section):
    aliases: list[HostName] = []


class MountSection(_Section):
    without_effect = ("consistency",)
    type: Literal["volume", "bind", "tmpfs"] | None = None
    source: str | None = None
    target: ContainerPath
    read_only: bool = False


class EnvFile(_Section):
    path: str
    required: bool = True


class Limits(_Section):
    cpus: str | None = None
    memory: Size | None = None


class Resources(_Section):
    limits: Limits = Field(default_factory=Limits)
    reservations: Limits | None = None


class Deploy(_Section):
    resources: Resources = Field(default_factory=Resources)


class ServiceSection(_Section):
    without_effect = (
        *("init", "tty", "stdin_open", "labels", "logging", "pull_policy", "stop_signal", "stop_grace_period"),
        *("mem_reservation", "memswap_limit", "platform"),
    )
    image: Annotated[str, Field(pattern=r"^[^\s-]\S*$")] | None = None
    build: Annotated[BuildSection, _short_for("context")] | None = None
    entrypoint: Words | None = None
    command: Words | None = None
    environment: Settings = {}
    env_file: Annotated[list[Annotated[EnvFile, _short_for("path")]], OneOrMany] = []
    working_dir: str | None = None
    user: str | None = None
    depends_on: Annotated[dict[str, Dependency], BeforeValidator(_keyed)] = {}
    healthcheck: HealthSection | None = None
    restart: Annotated[str, Field(pattern="^(no|false|always|unless-stopped|on-failure(:[0-9]+)?)$")] = "no"
    expose: Ports = []
    ports: Ports = []
    volumes: list[Annotated[MountSection, BeforeValidator(_mount)]] = Field(default=[], max_length=32)
    tmpfs: Annotated[list[str], OneOrMany] = []
    networks: Annotated[dict[str, Attachment], BeforeValidator(_keyed)] = {}
    network_mode: Literal["none", "bridge"] | None = None
    hostname: HostName | None = None
    container_name: HostName | None = None
    cpus: str | None = None
    mem_limit: Size | None = None
    shm_size: Size | None = None
    deploy: Deploy = Field(default_factory=Deploy)
    privileged: Annotated[bool, AfterValidator(_is_not_privileged)] = False
    is_default: bool = Field(default=False, alias="x-default")
    poses_as: Annotated[list[Annotated[str, AfterValidator(_outside_host)]], OneOrMany] = Field(
        default=[], alias="x-poses-as", max_length=16
    )


class NetworkSection(_Section):
    without_effect = ("name", "labels", "attachable")
    driver: Literal["bridge"] = "bridge"
    internal: bool = False


class VolumeSection(_Section):
    without_effect = ("name", "labels")
    driver: Literal["local"] = "local"


class ComposeFile(_Section):
    without_effect = ("version", "name")
    services: Annotated[dict[HostName, ServiceSection], BeforeValidator(_keyed)]
    networks: Annotated[dict[str, NetworkSection], BeforeValidator(_keyed)] = {}
    volumes: Annotated[dict[str, VolumeSection], BeforeValidator(_keyed)] = {}
