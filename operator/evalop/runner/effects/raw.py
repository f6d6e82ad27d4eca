"""The shim's records, which `images/shim/observe.h` describes."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from evalop.runner.shim import ShimLost

_HEADER = struct.Struct(">15q")


class Kind(IntEnum):
    COMMAND = 1
    FORK = 2
    EXEC = 3
    EXIT = 4
    FILE = 5
    READ = 6
    WRITE = 7
    SIGNAL = 8
    CONNECT = 9
    SENT = 10
    CLOSE = 11
    DATAGRAM = 12
    LOOKUP = 13
    GAP = 14


class Record(NamedTuple):
    kind: int
    pid: int
    numbers: tuple[int, ...]
    first: bytes
    second: bytes


def text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def read_records(data: bytes) -> Iterator[Record]:
    position = 0
    while position < len(data):
        try:
            fields = _HEADER.unpack_from(data, position)
        except struct.error as error:
            raise ShimLost("The sandbox sent a malformed reply.") from error
        start = position + _HEADER.size
        middle = start + max(fields[-2], 0)
        position = middle + max(fields[-1], 0)
        yield Record(fields[0], fields[1], fields[2:-2], data[start:middle], data[middle:position])
