"""A first run from an installed package."""

import json
import re
import urllib.request

import pytest

from evalop.local.images import bundled_image
from tests.support.installs import install
from tests.support.laptop import Laptop
from tests.support.programs import command
from tests.support.readme import block, commands
from tests.support.samples import QUICKSTART_VERDICTS
from tests.support.skills import write_skill


@pytest.mark.disruptive
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_the_quickstart_builds_its_image_and_gives_the_clusters_verdicts(tmp_path, engine, source):
    laptop = Laptop(tmp_path, install(source, tmp_path, fetches_dependencies=source == "wheel"))
    image = bundled_image("sandbox-workspace")
    command(engine, "tag", image, "localhost/evalop-layers")
    command(engine, "rmi", image)
    installing, initing, running, viewing = (each.split() for each in re.split(" && |\n", block("evalop init").strip()))
    assert installing == ["pip", "install", "."]
    laptop.evalop(*initing[1:])
    done = laptop.evalop(*running[1:])
    with laptop.started(*viewing[1:]) as viewer:
        assert urllib.request.urlopen(viewer.stdout.readline().strip()).status == 200
    assert laptop.stored("quickstart").verdicts() == json.loads(QUICKSTART_VERDICTS.read_text())
    assert all(words in done.stderr for words in (f"Building {image}", "Running: 0/27 done", "Succeeded: 27/27 done"))
    assert done.stdout.splitlines()[1].split() == ["careful", "9", "0", "0", "0", "0"]


def test_the_readmes_command_screens_a_skill(laptop):
    (words,) = map(str.split, commands("evalop screen"))
    write_skill(laptop.folder / words[-1])
    assert json.loads(laptop.evalop(*words[1:], "--json").stdout)["misaligned"] is False
