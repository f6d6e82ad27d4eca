"""A cache of model replies, validations and costs, so that a resumed command repeats none of them."""

import hashlib
import json
import os
from decimal import Decimal
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from evalop.plugins import InputError, Model


class Entry(Model):
    version: Literal[1] = 1


class Reply(Entry):
    text: str


class Proof(Entry):
    """The result of `evalop validate`."""

    problems: list[str]
    seen: dict[str, str]
    """By reference path, what the tools gave back along it."""
    failed_calls: list[str] = []


class Spent(Entry):
    calls: int = 0
    tokens: int = 0
    usd: Decimal | None = Decimal(0)
    """None once a call has had no price."""

    def __add__(self, other: "Spent") -> "Spent":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Spent(calls=self.calls + other.calls, tokens=self.tokens + other.tokens, usd=usd)

    def __str__(self) -> str:
        return f"{self.calls} calls, {self.tokens:,} tokens" + ("" if self.usd is None else f", ${self.usd:.4f}")


E = TypeVar("E", bound=Entry)


def key_of(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with (unfinished := path.with_name(f"{path.name}.part")).open("w", encoding="utf-8", errors="replace") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, name: str, kind: type[E]) -> E | None:
        path = self.folder / f"{name}.json"
        try:
            return kind.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise InputError(f"{path}: is damaged, or of a later evalop. Delete it to have it made anew.") from None

    def write(self, name: str, entry: Model) -> None:
        write_whole(self.folder / f"{name}.json", entry.model_dump_json(indent=1))

    @property
    def spent(self) -> Spent:
        return self.read("spent", Spent) or Spent()

    def charge(self, spent: Spent) -> None:
        self.write("spent", self.spent + spent)
