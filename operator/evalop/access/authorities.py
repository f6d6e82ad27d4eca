"""Makes this process and its children trust the administrator's private certificate authorities."""

import os
import ssl
import tempfile
from pathlib import Path

from evalop.errors import InputError

_READERS = ("SSL_CERT_FILE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO")


def trust_private_authorities() -> None:
    """Each library takes one file in place of its own, so the file holds the public authorities too."""
    if not (private := os.environ.get("EVALOP_AUTHORITIES")):
        return
    # A bundle's comments may be in any encoding, and OpenSSL reads only ASCII.
    private = private.encode("ascii", errors="ignore").decode()
    try:
        ssl.create_default_context(cadata=private)
    except ssl.SSLError as error:
        raise InputError(f"The chart's network.authorities does not hold PEM certificates: {error}") from error
    public = ssl.get_default_verify_paths().cafile
    with tempfile.NamedTemporaryFile(prefix="evalop-authorities-", suffix=".pem", delete=False) as bundle:
        bundle.write((Path(public).read_bytes() if public else b"") + f"\n{private}\n".encode())
    os.environ.update(dict.fromkeys(_READERS, bundle.name))
