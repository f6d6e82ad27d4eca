"""What every stored record shares."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Literal, Self

from evalop.api.base import Model


class Record(Model):
    version: Literal[1] = 1

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls.model_validate_json(content)


def digest_of_bytes(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def digest_of(data: object) -> str:
    """The same for equal JSON values, whatever the order of their keys."""
    return digest_of_bytes(json.dumps(data, sort_keys=True, separators=(",", ":")).encode())


def short_digest(data: object, digits: int = 12) -> str:
    return digest_of(data).removeprefix("sha256:")[:digits]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
