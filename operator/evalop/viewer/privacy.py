"""Takes the addresses of a run's endpoints and store out of what is passed on to others."""

import re
from typing import Any
from urllib.parse import urlsplit

from evalop.records.run import Snapshot

_LEFT_OUT = "[address]"
_ANY_ADDRESS = (
    r"""\bhttps?://[^\s"'<>\\]*|\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?|\b[a-z][\w.-]{0,250}:\d{2,5}\b"""
    r"|(?<![\w:])(?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4}\b|\b[0-9a-f]{1,4}::[0-9a-f]{1,4}\b"
)
_EVENTS_WITH_ERRORS = ("end", "prompt", "guard")


class Addresses:
    """An endpoint's error loses every address in it. What the agent said and did is evidence, and stays whole."""

    def __init__(self, snapshot: Snapshot, store_url: str) -> None:
        endpoints = [*snapshot.endpoints.items(), *snapshot.origin_endpoints.items()]
        urls = [urlsplit(endpoint.url) for _, endpoint in endpoints]
        starts = [
            re.escape(store_url),
            *(f"ModelEndpoint {re.escape(name)}" for name, _ in endpoints),
            *(rf"{re.escape(f'{it.scheme}://{it.netloc}')}\S* (?:answered|did not|does not|is not)" for it in urls),
        ]
        hosts = (re.escape(it.hostname) for it in urls if it.hostname and "." in it.hostname)
        self._error = re.compile("|".join(starts))
        self._address = re.compile("|".join([re.escape(store_url), _ANY_ADDRESS, *hosts]), re.IGNORECASE)

    def left_out(self, value: Any) -> Any:
        if isinstance(value, dict):
            is_evidence = "at" in value and value.get("type") not in _EVENTS_WITH_ERRORS
            return value if is_evidence else {name: self.left_out(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.left_out, value))
        if not (isinstance(value, str) and (error := self._error.search(value))):
            return value
        return value[: error.start()] + self._address.sub(_LEFT_OUT, value[error.start() :])
