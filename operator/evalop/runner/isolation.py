"""Locks the Pod's network, and proves that it is locked."""

import subprocess
import time

from evalop.access.client import GatewayClient, GatewayRefusal, dial_address
from evalop.access.protocol import CANARY_PORT, PORT
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded

RUNNER_MARK = 0x10
"""Marks the runner's own sockets. That takes NET_ADMIN or NET_RAW, and the sandbox has neither."""

_CANARY_TIMEOUT_SECONDS = 1.5
_CANARY_TRIES = 10
_RULES = f"""
table inet evalop {{
    chain output {{
        type filter hook output priority 0; policy drop;
        oif lo accept
        meta mark {RUNNER_MARK} tcp dport {PORT} accept
        icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert }} accept
        meta l4proto tcp reject with tcp reset
        reject
    }}
    chain input {{
        type filter hook input priority 0; policy drop;
        iif lo accept
        tcp sport {PORT} accept
        icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert, packet-too-big }} accept
        icmp type destination-unreachable accept
    }}
}}
"""


def lock_network() -> None:
    """Leaves the sandbox loopback alone, and the runner the gateway too."""
    done = subprocess.run(["nft", "-f", "-"], input=_RULES, capture_output=True, text=True)
    if done.returncode:
        raise TrialEnded(EndReason.ISOLATION_FAILED, f"The Pod's network could not be locked: {done.stderr[:500]}")


def _is_reachable(address: str, port: int) -> bool:
    try:
        dial_address(address, port, timeout=_CANARY_TIMEOUT_SECONDS).close()
    except OSError:
        return False
    return True


def prove_isolation(gateway: GatewayClient, gateway_address: str) -> None:
    """An unreachable canary proves something only if the same live gateway vouches for it before and after."""
    for _ in range(_CANARY_TRIES):
        try:
            before = gateway.request("GET", "/v1/canary").body
            is_open = _is_reachable(gateway_address, CANARY_PORT)
            if not is_open and gateway.request("GET", "/v1/canary").body == before:
                return
        except GatewayRefusal as refusal:
            raise TrialEnded(EndReason.ISOLATION_FAILED, f"Isolation cannot be proved: {refusal}") from refusal
        # A NetworkPolicy may take a moment to reach a new Pod.
        time.sleep(0.5)
    raise TrialEnded(
        EndReason.ISOLATION_FAILED,
        "The sandbox can reach the network, so no command was run. Turn on the chart's sandbox.networkLock, "
        "or use a network plug-in that enforces NetworkPolicy.",
    )
