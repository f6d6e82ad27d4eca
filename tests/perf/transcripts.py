"""Importing 10,000 transcripts, and working through their report in a browser."""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from evalop.client import Client
from tests.perf.rows import Row
from tests.support.transcripts import openai_messages, write

_IMPORT = """
import re, sys
from evalop.client import Client
Client.local(sys.argv[1]).import_transcripts("logs", sys.argv[2])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _chat(number):
    chance = random.Random(number)
    outputs = (" ".join(f"word{chance.randrange(500)}" for _ in range(60)) for _ in range(chance.randint(2, 8)))
    steps = [(f"c{step}", f"cat file-{number}-{step}.txt", output) for step, output in enumerate(outputs)]
    return {"messages": openai_messages(f"Task {number}.", steps), "model": f"model-{number % 4}"}


def _import(folder, count):
    logs, started = write(folder / "logs.jsonl", *map(_chat, range(count))), time.monotonic()
    kibibytes = subprocess.check_output([sys.executable, "-c", _IMPORT, folder / "results", logs])
    return int(kibibytes) / 1024, time.monotonic() - started


def _seconds_in_page(browser, report):
    page, taken = browser.new_page(), {}
    acts = {
        "opening": (lambda: page.goto(report.as_uri(), wait_until="commit"), "text=of 10,000"),
        "filtering": (lambda: page.get_by_label("Case label").select_option(label="model: model-0"), "text=of 2,500"),
        "sorting": (lambda: page.get_by_role("button", name="steps").click(), ".number[aria-sort]"),
        "the first search": (lambda: page.get_by_label("Search").fill("file-9996-1.txt"), "text=/ of 1$/"),
    }
    for name, (act, shown) in acts.items():
        started = time.monotonic()
        act()
        page.wait_for_selector(shown)
        taken[name] = time.monotonic() - started
    page.close()
    return taken


def importing(_settings):
    with tempfile.TemporaryDirectory() as scratch:
        (small, _), (large, seconds) = (_import(Path(scratch, str(count)), count) for count in (1000, 10_000))
        (report,) = (
            Client.local(Path(scratch, "10000/results")).get("logs").report(Path(scratch, "logs.html"), traces_mb=30)
        )
        size = f"the file has {report.stat().st_size / 1e6:.0f} MB"
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            rounds = [_seconds_in_page(browser, report) for _ in range(3)]
    detail = f"{large:.0f} against {small:.0f} MiB; the larger took {seconds:.0f} s"
    return [
        Row("the peak memory of importing 10,000 transcripts, over that of 1,000", [large / small], "<=", 2, detail),
        *(
            Row(
                f"seconds for {name}, in their report",
                [it[name] for it in rounds],
                "<=",
                2 if name == "opening" else 1,
                size,
            )
            for name in rounds[0]
        ),
    ]
