"""Runs the release's own source with this environment's packages, to set it beside the working tree."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from devcluster.images import RELEASE
from tests.support.samples import REPOSITORY

_SOURCES = ("operator", "benchmark", "judges")


@contextlib.contextmanager
def both_versions():
    """Yields the environment variables of each: the working tree's, and the release's."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, *_SOURCES], cwd=REPOSITORY)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield dict(os.environ), os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(folder, it)) for it in _SOURCES)}


def peak_mebibytes(process):
    return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
