"""One file, by its address and checksum."""

import base64
import contextlib
import hashlib
import re
import ssl
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import httpx2

from evalop.access.protocol import MAX_DATASET_BYTES
from evalop.sources.faults import BadSource, SourceUnreachable, refusal

_TIMEOUT_SECONDS = 120
_MOST_REDIRECTS = 10


def file_name(url: str) -> str:
    return re.sub(r"[\x00-\x1f/]|^\.+", "", PurePosixPath(unquote(urlsplit(url).path)).name)[-100:] or "cases"


def _final_reply(http: httpx2.Client, url: str, headers: dict[str, str], shown: str) -> httpx2.Response:
    """The token follows no redirect. Left to itself, httpx would pass it to another path of the same host."""
    request = http.build_request("GET", url, headers=headers)
    for _ in range(_MOST_REDIRECTS):
        if (reply := http.send(request, stream=True)).next_request is None:
            return reply
        reply.close()
        (request := reply.next_request).headers.pop("Authorization", None)
    raise BadSource(f"{shown} redirects more than {_MOST_REDIRECTS} times. Give its final address.")


def _copy(url: str, headers: dict[str, str], target: Path, shown: str) -> str:
    digest = hashlib.sha256()
    with (
        httpx2.Client(timeout=_TIMEOUT_SECONDS, verify=ssl.create_default_context()) as http,
        contextlib.closing(_final_reply(http, url, headers, shown)) as reply,
        target.open("wb") as file,
    ):
        if not reply.is_success:
            raise refusal(shown, reply.status_code)
        # As it is stored, since the checksum is of that and not of what a Content-Encoding unpacks to.
        for part in reply.iter_raw():
            if max(file.tell() + len(part), int(reply.headers.get("Content-Length", 0))) > MAX_DATASET_BYTES:
                raise BadSource(f"{shown} is over {MAX_DATASET_BYTES >> 20} MiB. Split it.")
            digest.update(part)
            file.write(part)
    return digest.hexdigest()


def download(url: str, sha256: str, key: str | None, folder: Path) -> None:
    # A query may be a signature.
    headers, shown = {"User-Agent": "evalop", "Accept-Encoding": "identity"}, url.partition("?")[0]
    if key:
        headers["Authorization"] = f"Basic {base64.b64encode(key.encode()).decode()}" if ":" in key else f"Bearer {key}"
    try:
        found = _copy(url, headers, folder / file_name(url), shown)
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, ValueError) as error:
        raise BadSource(f"{shown} is not a usable address: {error}") from None
    except (OSError, httpx2.HTTPError) as error:
        raise SourceUnreachable(f"{shown} cannot be fetched: {error}") from None
    if found != sha256.lower():
        raise BadSource(f"{shown} has the sha256 {found}, and the manifest gives {sha256}. Is it the right file?")
