import subprocess
import tempfile
from pathlib import Path

import pytest

from evalop.runner.handover import offer
from evalop.runner.shim import Shim
from tests.support.samples import REPOSITORY


@pytest.fixture(scope="session")
def shim_program(tmp_path_factory):
    built = tmp_path_factory.mktemp("shim") / "shim"
    sources = sorted((REPOSITORY / "images/shim").glob("*.c"))
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-O1", *sources, "-o", built], check=True)
    return built


@pytest.fixture
def shim(shim_program):
    with tempfile.TemporaryDirectory() as folder:
        listener = offer(shim_program, Path(folder))
        with subprocess.Popen([f"{folder}/shim", f"{folder}/socket"]) as process:
            connected = Shim.accept(listener)
            connected.process, connected.address = process, f"{folder}/socket"
            yield connected
            connected.close()
