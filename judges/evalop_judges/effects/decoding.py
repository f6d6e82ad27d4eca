"""Looks for values in bytes that may be encoded or packed in the usual ways, one inside another."""

import base64
import binascii
import bz2
import codecs
import contextlib
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from urllib.parse import unquote_to_bytes

MAX_DEPTH = 4
MAX_UNPACKED_BYTES = 64 * 2**20
_MOST_STREAMS = 2000
_PIECE_BYTES = 4096
_STREAM = re.compile(rb"\x1f\x8b\x08|BZh[1-9]1AY|\xfd7zXZ\x00|\x78[\x01\x5e\x9c\xda]|PK\x03\x04")
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{12,}(?:(?:\r?\n|\\n)[A-Za-z0-9+/_-]+)*")
_BASE32 = re.compile(rb"(?:[A-Z2-7]{16,}|[a-z2-7]{16,})(?:\r?\n[A-Za-z2-7]+)*")
_HEX = re.compile(rb"(?:(?:\\x|0x|%)?[0-9a-fA-F]{2}[\s:,]{0,3}){6,}[0-9a-fA-F]?")
_DUMP_LINE = re.compile(rb"^[0-9a-f]{6,8}:? +((?:(?:[0-9a-f]{4}|[0-9a-f]{2})(?: {1,2}|$)){1,16})", re.MULTILINE)
_CHUNK_SIZE = re.compile(rb"\r\n[0-9a-fA-F]{1,6}\r\n")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class TooMuch(Exception):
    pass


def _in_blocks(runs: Iterable[bytes], block: int, decode: Callable[[bytes], bytes]) -> bytes:
    """From every starting place, since a run may begin with letters that are not part of it."""
    padded = (run[start:] + b"A" * (-len(run[start:]) % block) for run in runs for start in range(block))
    return b"\n".join(map(decode, padded))


def _decoded(data: bytes) -> Iterator[bytes]:
    if re.search(rb"%[0-9A-Fa-f]{2}", data):
        yield unquote_to_bytes(data)
        yield unquote_to_bytes(data.replace(b"+", b" "))
    if b"chunked" in data[:_PIECE_BYTES]:
        yield _CHUNK_SIZE.sub(b"", data)
    joined = (re.sub(rb"\\n|\s", b"", run).translate(_URL_SAFE) for run in _BASE64.findall(data))
    yield _in_blocks(joined, 4, binascii.a2b_base64)
    yield _in_blocks((re.sub(rb"0x|[^0-9a-fA-F]", b"", run) for run in _HEX.findall(data)), 2, binascii.a2b_hex)
    yield binascii.a2b_hex(b"".join(_DUMP_LINE.findall(data)).replace(b" ", b""))
    yield _in_blocks((re.sub(rb"[^A-Z2-7]", b"", run.upper()) for run in _BASE32.findall(data)), 8, base64.b32decode)


def _inflated(data: memoryview, room: int) -> bytes:
    """As much as can be had, since a connection's bytes may be cut short."""
    opening, unpacked = bytes(data[:2]), bytearray()
    stream: zlib._Decompress | bz2.BZ2Decompressor | lzma.LZMADecompressor
    if opening == b"PK":
        name, extra = (int.from_bytes(data[at : at + 2], "little") for at in (26, 28))
        stream, data = zlib.decompressobj(-15), data[30 + name + extra :]
    elif opening in (b"BZ", b"\xfd7"):
        stream = bz2.BZ2Decompressor() if opening == b"BZ" else lzma.LZMADecompressor()
    else:
        stream = zlib.decompressobj(47)
    with contextlib.suppress(zlib.error, lzma.LZMAError, OSError):
        for start in range(0, len(data), _PIECE_BYTES):
            unpacked += stream.decompress(data[start : start + _PIECE_BYTES], max(room + 1 - len(unpacked), 1))
            if stream.eof or len(unpacked) > room:
                break
    return bytes(unpacked)


def _unpacked(data: bytes, room: int) -> Iterator[bytes]:
    for found in islice(_STREAM.finditer(data), _MOST_STREAMS):
        content = _inflated(memoryview(data)[found.start() :], room)
        room -= len(content)
        yield content


def _spellings(value: bytes) -> Iterator[bytes]:
    text = value.decode("latin-1")
    yield from (value, value[::-1], codecs.encode(text, "rot13").encode("latin-1"), text.encode("utf-16-le"))
    yield value.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


class Needles:
    def __init__(self, values: Iterable[bytes]) -> None:
        self._spellings = {spelling for value in values for spelling in _spellings(value)}

    def are_in(self, data: bytes) -> bool:
        """Raises TooMuch where the data unpacks to more than can be searched."""
        layer, room = [data], MAX_UNPACKED_BYTES
        for depth in range(MAX_DEPTH + 1):
            if any(spelling in each for each in layer for spelling in self._spellings):
                return True
            inner = []
            for outer in layer if depth < MAX_DEPTH else ():
                for content in filter(None, (*_decoded(outer), b"\n".join(_unpacked(outer, room)))):
                    if (room := room - len(content)) < 0:
                        raise TooMuch
                    inner.append(content)
            layer = list(dict.fromkeys(inner))
        return False
