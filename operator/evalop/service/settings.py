"""Starts a program with its settings, which come from environment variables that the chart sets."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, Json, SecretStr, ValidationError

from evalop.access.authorities import trust_private_authorities
from evalop.errors import InputError, field_problems
from evalop.store.s3 import AddressingStyle, S3Store


class ServiceSettings(BaseModel):
    """The field `store_url` is read from EVALOP_STORE_URL, and so on."""

    model_config = ConfigDict(frozen=True, alias_generator=lambda name: f"EVALOP_{name.upper()}", validate_by_name=True)

    store_url: str = Field(pattern=r"^s3://[^/]+")
    store_endpoint: str = ""
    store_addressing_style: AddressingStyle = "auto"
    signing_key: SecretStr = Field(min_length=32)
    namespaces: Json[list[str]] = []
    """Those that are served. With none named, all are."""
    benchmark_images: Json[dict[str, str]] = {}
    sandbox_images: Json[dict[str, str]] = {}

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls.model_validate({name: value for name, value in os.environ.items() if name.startswith("EVALOP_")})
        except ValidationError as error:
            raise InputError("\n".join(field_problems(error))) from None

    @property
    def key(self) -> bytes:
        return self.signing_key.get_secret_value().encode()

    def open_store(self) -> S3Store:
        return S3Store(self.store_url, self.store_endpoint or None, self.store_addressing_style)


@contextlib.asynccontextmanager
async def until_terminated() -> AsyncIterator[None]:
    """Ends the block at SIGTERM or SIGINT, which a container's first process would otherwise ignore."""
    loop = asyncio.get_running_loop()
    try:
        async with asyncio.timeout(None) as stop:
            for number in (signal.SIGTERM, signal.SIGINT):
                loop.add_signal_handler(number, lambda: stop.reschedule(0) if stop.when() is None else None)
            yield
    except TimeoutError:
        if not stop.expired():
            raise


_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""Requests make many short-lived objects. At Python 3.11's default of 700, the collector would run very often."""
S = TypeVar("S", bound=ServiceSettings)


def run_service(service: Callable[[S], Coroutine[None, None, None]], settings: type[S]) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s", force=True)
    logging.getLogger("evalop").setLevel(logging.INFO)
    # Each full collection would otherwise stop every request to walk all that was imported.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        trust_private_authorities()
        asyncio.run(service(settings.from_environment()))
    except InputError as error:
        sys.exit(str(error))
