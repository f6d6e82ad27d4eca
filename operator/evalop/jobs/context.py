"""What a Job learns from its environment."""

import os
from dataclasses import dataclass
from typing import Self

from evalop.access.client import GatewayClient, dial_address
from evalop.access.grants import GATEWAY_VARIABLE, TOKEN_VARIABLE, Grant
from evalop.access.protocol import PORT


@dataclass(frozen=True)
class JobContext:
    gateway_address: str
    token: str
    port: int = PORT

    @classmethod
    def from_environment(cls) -> Self:
        return cls(os.environ[GATEWAY_VARIABLE], os.environ[TOKEN_VARIABLE])

    @property
    def grant(self) -> Grant:
        return Grant.read(self.token)

    def connect(self, mark: int = 0) -> GatewayClient:
        return GatewayClient(lambda: dial_address(self.gateway_address, self.port, mark), self.token)
