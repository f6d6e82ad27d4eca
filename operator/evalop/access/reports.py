"""What the gateway says of model calls: to a Job of its own call, and to the operator of those that fail."""

from evalop.api.base import Model
from evalop.records.spending import Spend


class Receipt(Model):
    spend: Spend
    """Over all tries."""
    seconds: float = 0
    """How long the provider took over the try that succeeded. Only that is the agent's time."""
    was_held: bool = False
    """For a spent budget or a stalled endpoint."""


class Trouble(Model):
    run: str
    """Its UID."""
    endpoint: str
    model: str
    fault: str
    message: str
    is_stall: bool
    """Its calls are held, and not merely being retried."""
