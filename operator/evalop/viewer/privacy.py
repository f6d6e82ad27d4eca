"""Takes the addresses of a run's endpoints and store out of what is passed on to others."""

import re
from typing import Any
from urllib.parse import urlsplit

from evalop.records.run import Snapshot

_LEFT_OUT = "[address]"
_ANY_ADDRESS = (
    r"""\bhttps?://[^\s"'<>\\]*|\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?"""
    r"|(?<![\w:])(?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4}\b|\b[0-9a-f]{1,4}::[0-9a-f]{1,4}\b|(?<=\bhost )\S+:\d+"
)


class Addresses:
    """From where a text names an endpoint, it loses every address. Other texts are the agent's, and stay whole."""

    def __init__(self, snapshot: Snapshot, store_url: str) -> None:
        endpoints = [*snapshot.endpoints.items(), *snapshot.origin_endpoints.items()]
        urls = [urlsplit(endpoint.url) for _, endpoint in endpoints]
        known = [
            re.escape(store_url),
            *(rf"{re.escape(f'{it.scheme}://{it.netloc}')}(?![\w.-])[^\s\"'<>\\]*" for it in urls),
        ]
        hosts = (
            rf"(?<![\w.-])(?<!ModelEndpoint ){re.escape(it.hostname)}(?![\w-])(?::\d+)?" for it in urls if it.hostname
        )
        self._error = re.compile("|".join([*known, *(f"ModelEndpoint {re.escape(name)}" for name, _ in endpoints)]))
        self._in_error = re.compile("|".join([*known, _ANY_ADDRESS, *hosts]), re.IGNORECASE)

    def left_out(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.left_out(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.left_out, value))
        if not (isinstance(value, str) and (error := self._error.search(value))):
            return value
        return value[: error.start()] + self._in_error.sub(_LEFT_OUT, value[error.start() :])
