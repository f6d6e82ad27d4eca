"""The version is the images' default tag, and is stored with each run."""

import re

import yaml

from devcluster.images import RELEASE_VERSION
from evalop import __version__
from tests.support.samples import REPOSITORY


def test_it_is_not_that_of_the_release_whose_images_nodes_and_laptops_keep():
    assert __version__ != RELEASE_VERSION


def test_the_chart_has_it():
    chart = yaml.safe_load((REPOSITORY / "charts/evalop/Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (__version__, __version__)


def test_it_is_the_tag_in_every_recipe_example_and_page():
    patterns = ("*Dockerfile", "*.yaml", "*.md")
    folders = ("docs", "examples", "images")
    paths = [path for folder in folders for pattern in patterns for path in (REPOSITORY / folder).rglob(pattern)]
    tags = {tag for path in paths for tag in re.findall(r"/evalop[-a-z]*:(\d+\.\d+\.\d+)", path.read_text())}
    assert tags == {__version__}
