"""The gateway's replies: a call's receipt, its report of calls that fail or wait, and its checkup."""

from pydantic import ConfigDict

from evalop.api.base import Model
from evalop.api.endpoint import Limits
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


class ModelQueue(Model):
    """A run's calls of this model have to wait for their turn."""

    run: str
    endpoint: str
    model: str
    in_flight: int
    """Of all runs."""
    limits: Limits


class ModelReport(Model):
    faults: list[ModelFault] = []
    queues: list[ModelQueue] = []

    def of(self, run: str) -> "ModelReport":
        faults, queues = [it for it in self.faults if it.run == run], [it for it in self.queues if it.run == run]
        return ModelReport(faults=faults, queues=queues)


class Checkup(Model):
    # A CLI of another version must still be able to read the version.
    model_config = ConfigDict(extra="ignore")

    version: str
    store: str
    store_fault: str | None = None
    benchmark_images: dict[str, str]
    sandbox_images: dict[str, str]
