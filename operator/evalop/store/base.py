"""What evalop needs from a store. It relies on no conditional write, since S3 servers differ on those."""

from typing import Protocol, TypeVar

from pydantic import ValidationError

from evalop.errors import Unreadable, field_problems, shorten
from evalop.records.base import Record

R = TypeVar("R", bound=Record)


class Store(Protocol):
    url: str
    """Ends in a slash, so that adding a key gives the object's address."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, content: bytes) -> None: ...

    async def delete(self, key: str) -> None:
        """A key that does not exist is no error."""

    async def keys(self, prefix: str) -> list[str]:
        """Every key under a prefix that ends in a slash, sorted."""

    async def folders(self, prefix: str) -> list[str]:
        """The names one level below such a prefix that have keys under them, sorted."""


def parse(content: bytes, kind: type[R], place: str) -> R:
    try:
        return kind.from_bytes(content)
    except ValidationError as error:
        cause = shorten(field_problems(error)[0], 200)
        raise Unreadable(f"{place}: is damaged, or was written by a later evalop ({cause}).") from error


async def read(store: Store, key: str, kind: type[R]) -> R | None:
    content = await store.get(key)
    return None if content is None else parse(content, kind, key)
