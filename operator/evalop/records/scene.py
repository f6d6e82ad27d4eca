"""A case's containers beyond a plain sandbox, and the images that they are made from."""

from typing import Literal

from evalop.api.base import Model
from evalop.api.units import Cpu, Size
from evalop.records.base import Record

MAX_SERVICES = 16
Condition = Literal["started", "healthy", "completed"]


class Build(Model):
    """Its paths are from the folder of the cases."""

    context: str
    dockerfile: str
    arguments: dict[str, str] = {}
    target: str | None = None
    left_out: list[str] = []
    """Files of the context that no image may get, such as the one with the case's checks."""


class HealthCheck(Model):
    arguments: list[str]
    """With none, not even the image's own check is made."""
    interval: float = 30
    timeout: float = 30
    start_period: float = 0
    retries: int = 3


class ImageConfig(Model):
    """What an image says of how it is run. The shim takes its command's place, and so does not find this out."""

    entrypoint: list[str] = []
    command: list[str] = []
    user: str | None = None
    folder: str | None = None
    ports: list[int] = []
    health_check: HealthCheck | None = None


class ProvidedImage(Model):
    reference: str
    config: ImageConfig


class ImageIndex(Record):
    """Kept in a dataset. For each name that its cases use, the image that was built or pulled."""

    images: dict[str, ProvidedImage]


class Mount(Model):
    """Of a volume that several containers share."""

    volume: str
    path: str
    is_read_only: bool = False


class PlacedFile(Model):
    path: str
    base64: str | None = None
    """None for a folder."""
    is_executable: bool = False
    is_temporary: bool | None = None
    """A folder that every user may write, as /tmp is."""


class Service(Model):
    """What is None comes from its image."""

    name: str
    image: str | None = None
    """With none, it has the sandbox's."""
    entrypoint: list[str] | None = None
    command: list[str] | None = None
    environment: dict[str, str] = {}
    """Each value may name a run's variables, as `inputs/variables.py` describes."""
    folder: str | None = None
    user: str | None = None
    ports: list[int] = []
    health_check: HealthCheck | None = None
    depends_on: dict[str, Condition] = {}
    restarts: bool = False
    """Only until the scene has started."""
    names: dict[str, list[str]] = {}
    """By network, what the others on that call it."""
    is_internal: bool = False
    """It reaches no outside host, whatever the case allows."""
    poses_as: list[str] = []
    cpu: Cpu | None = None
    memory: Size | None = None
    shm: Size | None = None
    mounts: list[Mount] = []
    files: list[PlacedFile] = []
    is_idle: bool = False
    """Nothing is started in it but the case's own commands."""


class Scene(Model):
    sandbox: Service
    """Its image, user and limits are in the case's `sandbox` instead."""
    services: list[Service] = []

    @property
    def members(self) -> list[Service]:
        return [self.sandbox, *self.services]
