"""The gateway's program."""

from evalop.gateway.app import GatewaySettings, serve
from evalop.service.settings import run_service

run_service(serve, GatewaySettings)
