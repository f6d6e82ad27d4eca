"""Hands the file `question` to `host.py`, and writes the file `answer`."""

import socket
import sys
import time
from pathlib import Path

FOLDER = Path("/tmp/evalop-bridge")
_START_SECONDS = 150


def ask() -> None:
    deadline = time.monotonic() + _START_SECONDS
    with socket.socket(socket.AF_UNIX) as connection:
        while connection.connect_ex(str(FOLDER / "socket")):
            if (FOLDER / "ended").exists() or time.monotonic() > deadline:
                sys.exit(f"The services are not running. {(FOLDER / 'log').read_text(errors='replace')[-1200:]}")
            time.sleep(0.05)
        connection.sendall((FOLDER / "question").read_bytes() + b"\n")
        (FOLDER / "answer").write_bytes(connection.makefile("rb").readline())


if __name__ == "__main__":
    ask()
