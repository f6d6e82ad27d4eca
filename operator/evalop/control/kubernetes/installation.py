"""What the administrator has set, and the connections that all runs share."""

import socket
from dataclasses import dataclass
from typing import Any

from pydantic import Field, Json

from evalop.api.run import Egress, SandboxSpec
from evalop.api.source import KINDS
from evalop.control.kubernetes.gateway import GatewayLink
from evalop.control.kubernetes.health import Health
from evalop.service.kube import Kube
from evalop.service.monitoring import MONITORING_PORT
from evalop.service.settings import ServiceSettings
from evalop.store.base import Store


class OperatorSettings(ServiceSettings):
    namespace: str
    gateway_host: str
    gateway_url: str = ""
    """For an operator outside the cluster, which cannot reach the gateway where Jobs do."""
    identity: str = Field(default_factory=socket.gethostname)
    monitoring_host: str | None = None
    monitoring_port: int = MONITORING_PORT
    image: str
    image_pull_policy: str = "IfNotPresent"
    queue: str = ""
    job_settings: Json[dict[str, Any]] = {}
    sandbox_settings: Json[dict[str, Any]] = {}
    """Pod spec fields: the first for every Job, and the second, which overrides it, for one with a sandbox."""
    pod_annotations: Json[dict[str, str]] = {}
    open_shift: bool = False
    """OpenShift assigns each Pod its user id."""
    max_parallelism: int = Field(default=2000, ge=1)
    sandbox_caps: Json[SandboxSpec] | None = None
    network_lock: bool = True
    unisolated_namespaces: Json[list[str]] = []
    allowed_sources: Json[list[str]] = list(KINDS)
    fetch_environment: Json[dict[str, str]] = {}
    """The proxy and the private authorities, for the prepare Jobs that fetch a source."""
    allowed_egress: Json[list[Egress]] = []


@dataclass
class Installation:
    settings: OperatorSettings
    kube: Kube
    store: Store
    gateway: GatewayLink
    health: Health
