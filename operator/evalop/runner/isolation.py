"""Locks the Pod's network, and proves that it is locked."""

import subprocess
import time
from collections.abc import Sequence

from evalop.access.client import GatewayClient, dial_address
from evalop.access.protocol import CANARY_PORT, PORT
from evalop.api.run import Egress
from evalop.errors import Refused
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded

RUNNER_MARK = 0x10
"""Marks the runner's own sockets. That takes NET_ADMIN or NET_RAW, and the sandbox has neither."""

_CANARY_TIMEOUT_SECONDS = 1.5
_CANARY_TRIES = 10
_RULES = """
table inet evalop {{
    chain output {{
        type filter hook output priority 0; policy drop;
        oif lo accept
        meta mark {mark} tcp dport {port} accept
        {outward}
        icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert }} accept
        meta l4proto tcp reject with tcp reset
        reject
    }}
    chain input {{
        type filter hook input priority 0; policy drop;
        iif lo accept
        tcp flags & (syn | ack) == syn drop
        tcp sport {port} accept
        {inward}
        icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert, packet-too-big }} accept
        icmp type destination-unreachable accept
    }}
}}
"""


def _openings(egress: Sequence[Egress], side: str) -> str:
    return "\n".join(
        f"{'ip6' if ':' in each.cidr else 'ip'} {side}addr {each.cidr} tcp {side}port {port} accept"
        for each in egress
        for port in each.ports
    )


def lock_network(egress: Sequence[Egress]) -> None:
    """Leaves the sandbox loopback and what the run has opened, and the runner the gateway too."""
    rules = _RULES.format(mark=RUNNER_MARK, port=PORT, outward=_openings(egress, "d"), inward=_openings(egress, "s"))
    done = subprocess.run(["nft", "-f", "-"], input=rules, capture_output=True, text=True)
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
        except Refused as refusal:
            raise TrialEnded(EndReason.ISOLATION_FAILED, f"Isolation cannot be proved: {refusal}") from refusal
        # A NetworkPolicy may take a moment to reach a new Pod.
        time.sleep(0.5)
    raise TrialEnded(
        EndReason.ISOLATION_FAILED,
        "The sandbox can reach the network, so no command was run. The network lock is off, by the chart's "
        "sandbox.networkLock or by Pod Security, and no NetworkPolicy is enforced. An administrator can put either "
        "right, or name this namespace in sandbox.unisolatedNamespaces.",
    )
