import contextlib
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.laptop import Laptop
from tests.support.results import GATED_RUN

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.fail("Run these with `make test-browser`, which installs Chromium.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def page(browser):
    """It fails its test by any error, dialog or request to another place."""
    faults = []
    with contextlib.closing(browser.new_context(viewport={"width": 1280, "height": 900})) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda it: it.url.startswith(("file:", "data:", "http://127.0.0.1:")) or faults.append(it.url)
        )
        yield page
    assert faults == []


@pytest.fixture
def shoot(page):
    """Keeps a picture of the page in the folder that EVALOP_SCREENSHOTS names, if it names one."""

    def shoot(name, **options):
        if folder := os.environ.get("EVALOP_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"), **(options or {"full_page": True}))

    return shoot


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path)


@pytest.fixture(scope="session", params=["report", "view"])
def gated(request, tmp_path_factory):
    """The address of the stored run's page, in both forms."""
    laptop = Laptop(tmp_path_factory.mktemp("page"))
    if request.param == "report":
        laptop.evalop("report", GATED_RUN)
        yield (laptop.folder / "gated.html").as_uri()
    else:
        with laptop.started("view", GATED_RUN) as process:
            yield process.stdout.readline().strip()
