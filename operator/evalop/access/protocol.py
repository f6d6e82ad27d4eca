"""Constants of the gateway's HTTP API, which both of its sides use."""

PORT = 8080
CANARY_PORT = 8081
"""Listens, and must be out of a sandbox's reach. That proves the isolation."""

REQUEST_ID_HEADER = "Evalop-Request-Id"
RECEIPT_HEADER = "Evalop-Receipt"
FAULT_HEADER = "Evalop-Fault"
POSTPONED_EXIT_CODE = 75
"""A judge Job exits with it when a spent budget or a stalled endpoint makes it stop."""

AGENT_ROLE = "agent"
GUARD_ROLE = "guard"
JUDGE_ROLE = "judge:"
"""Followed by the judge's name."""
OTHER_ROLE = "role:"
"""Followed by a key of the run's `roles`."""
JUDGE_WORKERS = 8
"""How many traces a judge Job works on at once."""
USER_AUDIENCE = "evalop-gateway"
RUNNER_ACCOUNT = "evalop-runner"
VIEWER_ACCOUNT = "evalop-viewer"
REVIEWER_ACCOUNT = "evalop-reviewer"
SIZES_HEADER = "Evalop-Sizes"
ABSENT = "-"
"""In place of the size of an object that does not exist."""
MAX_KEYS_AT_ONCE = 256

MAX_OBJECT_BYTES = 64 * 2**20
MAX_DATASET_BYTES = 256 * 2**20
SOURCE_FOLDER = "/source"
"""Where a prepare Job finds a ConfigMap or a volume claim."""

RESOLVER = "127.0.0.53"
"""Where a sandbox's shim answers lookups, with addresses that lead to its sinkhole."""
NAME_FILES = {"hosts": "127.0.0.1 localhost\n::1 localhost\n", "resolv.conf": f"nameserver {RESOLVER}\n"}
"""For /etc, in a container that is to reach no real DNS server."""
SHARED_VOLUME_BYTES = 256 * 2**20


def scene_address(container: int, place: int = 2) -> str:
    """A container's loopback address, by default the one that others reach. See `images/shim/scene.c`."""
    return f"127.{100 + container}.0.{place}"


def resolver_of(container: int) -> str:
    """Each service has its own resolver, so that its lookups are not taken for the agent's."""
    return scene_address(container, 53) if container else RESOLVER
