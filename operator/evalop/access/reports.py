"""What the gateway says to a Job of its model call, to the operator of calls that fail, and to a person of itself."""

from pydantic import ConfigDict

from evalop.api.base import Model
from evalop.records.spending import Spend


class Receipt(Model):
    spend: Spend
    """Over all tries."""
    seconds: float = 0
    """How long the provider took over the try that succeeded. Only that is the agent's time."""
    was_held: bool = False
    """For a spent budget or a stalled endpoint."""


class ModelFault(Model):
    run: str
    """Its UID."""
    endpoint: str
    model: str
    fault: str
    message: str
    is_stall: bool
    """Its calls are held, and not merely being retried."""


class Checkup(Model):
    # A CLI of another version must still be able to read the version.
    model_config = ConfigDict(extra="ignore")

    version: str
    store: str
    store_fault: str | None = None
    benchmark_images: dict[str, str]
    sandbox_images: dict[str, str]
