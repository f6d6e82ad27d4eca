"""Hands the shim to a container. It is used before the runner has imported anything heavy."""

import shutil
import socket
from pathlib import Path

SHIM_PROGRAM = Path("/usr/local/libexec/evalop-shim")


def offer(program: Path, folder: Path) -> socket.socket:
    """Listens in the folder that the sandbox sees read-only, then puts the shim there for it to start."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(folder / "socket"))
    listener.listen(1)
    shutil.copy(program, folder / "shim.part")
    (folder / "shim.part").rename(folder / "shim")
    return listener
