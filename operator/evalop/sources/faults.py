"""The two ways in which a fetch fails."""

from evalop.errors import InputError

_CREDENTIALS = "If it is private, give benchmark.source.credentialsSecretRef, and check its token."


class BadSource(InputError):
    """Trying again would not help."""


class SourceUnreachable(Exception):
    """The prepare Job is tried again."""


def refusal(address: str, status: int) -> Exception:
    if status >= 500 or status in (408, 429):
        return SourceUnreachable(f"{address} answered {status}.")
    return BadSource(f"{address} answered {status}. Check the address and the revision. {_CREDENTIALS}")
