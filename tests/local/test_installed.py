"""A first run from an installed package."""

import json

import pytest

from evalop.local.images import sandbox_images
from tests.support.installs import install
from tests.support.laptop import Laptop
from tests.support.programs import command
from tests.support.samples import QUICKSTART_VERDICTS


@pytest.mark.disruptive
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_quickstart_builds_its_image_and_gives_the_clusters_verdicts(tmp_path, engine, source):
    laptop = Laptop(tmp_path, install(source, tmp_path, fetches_dependencies=source == "wheel"))
    image = sandbox_images()["workspace"]
    command(engine, "tag", image, "localhost/evalop-layers")
    command(engine, "rmi", image)
    laptop.evalop("init")
    done = laptop.run()
    assert laptop.stored("quickstart").verdicts() == json.loads(QUICKSTART_VERDICTS.read_text())
    assert all(words in done.stderr for words in (f"Building {image}", "Running: 0/27 done", "Succeeded: 27/27 done"))
    assert done.stdout.splitlines()[1].split() == ["careful", "9", "0", "0", "0", "0"]
