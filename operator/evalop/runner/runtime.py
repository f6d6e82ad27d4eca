"""What differs between a runner in a Pod and one on a laptop."""

import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, Self

from evalop.access.client import GatewayClient
from evalop.records.run import PodPlan, Snapshot
from evalop.runner.shim import Shim


@dataclass(frozen=True)
class SandboxPort:
    """A socket of the runner's that programs in the sandbox reach at a port of their loopback."""

    listener: socket.socket
    port: int
    is_cut: Callable[[], bool] = lambda: False
    """Whether it has been lost, from outside the sandbox."""

    @classmethod
    def on_loopback(cls) -> Self:
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return cls(listener, listener.getsockname()[1])


class Runtime(Protocol):
    def connect(self) -> GatewayClient: ...

    def connect_containers(self, gateway: GatewayClient, snapshot: Snapshot, pod: PodPlan) -> Iterator[Shim]:
        """The shim of each of `pod.containers`. Raises TrialEnded unless their isolation is proved."""

    def open_port(self) -> SandboxPort:
        """To be called before anything runs in the sandbox, which could otherwise take the port."""

    def open_outer_port(self) -> SandboxPort:
        """The same, but one that nothing in the sandbox can close."""
