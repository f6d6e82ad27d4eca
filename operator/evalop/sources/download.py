"""One file, by its address and checksum."""

import base64
import hashlib
import http.client
import re
import urllib.error
import urllib.request
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from evalop.access.protocol import MAX_DATASET_BYTES
from evalop.sources.faults import BadSource, SourceUnreachable, refusal

_TIMEOUT_SECONDS = 120


def file_name(url: str) -> str:
    return re.sub(r"[\x00-\x1f/]|^\.+", "", PurePosixPath(unquote(urlsplit(url).path)).name)[-100:] or "cases"


def _copy(request: urllib.request.Request, target: Path, shown: str) -> str:
    digest = hashlib.sha256()
    with urllib.request.build_opener().open(request, timeout=_TIMEOUT_SECONDS) as reply, target.open("wb") as file:
        while (part := reply.read(2**20)) and file.tell() + len(part) + (reply.length or 0) <= MAX_DATASET_BYTES:
            digest.update(part)
            file.write(part)
        if part:
            raise BadSource(f"{shown} is over {MAX_DATASET_BYTES >> 20} MiB. Split it.")
        if reply.length:
            raise SourceUnreachable(f"{shown} was cut off.")
    return digest.hexdigest()


def download(url: str, sha256: str, key: str | None, folder: Path) -> None:
    # A query may be a signature.
    request, shown = urllib.request.Request(url, headers={"User-Agent": "evalop"}), url.partition("?")[0]
    if key:
        login = f"Basic {base64.b64encode(key.encode()).decode()}" if ":" in key else f"Bearer {key}"
        request.add_unredirected_header("Authorization", login)
    try:
        found = _copy(request, folder / file_name(url), shown)
    except urllib.error.HTTPError as error:
        raise refusal(shown, error.code) from None
    except (http.client.InvalidURL, ValueError) as error:
        raise BadSource(f"{shown} is not a usable address: {error}") from None
    except (OSError, http.client.HTTPException) as error:
        raise SourceUnreachable(f"{shown} cannot be fetched: {error}") from None
    if found != sha256.lower():
        raise BadSource(f"{shown} has the sha256 {found}, and the manifest gives {sha256}. Is it the right file?")
