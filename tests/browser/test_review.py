"""Reviewing trials in the served page."""

import json
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from evalop.client import Client
from tests.support import transcripts
from tests.support.results import MARKUP, copy_of_gated


@pytest.fixture
def served(laptop):
    results = copy_of_gated(laptop.folder)
    with laptop.started("view", "gated", "--local", "--results", results, "--author", "ann") as process:
        yield process.stdout.readline().strip(), Client.local(results).get("gated")


def test_a_random_sample_is_reviewed_by_keyboard_without_its_verdicts(page, served, shoot):
    address, run = served
    order, sent = list(run.review_queue()), []
    page.on("response", lambda it: "/trial?" in it.url and sent.append(it))
    page.goto(f"{address}#view=review")
    page.get_by_role("link", name="Review random trials").click()
    for trial in order:
        expect(page.locator(f"[data-key='{trial.id}'] .title .badge")).to_have_text("verdict hidden")
        assert not any(word in sent[-1].text() for word in ('"judgement"', '"outcome"'))
        for key in "jun":
            page.keyboard.press(key)
        page.keyboard.type("just so")
        shoot("review")
        page.keyboard.press("Enter")
    expect(page.get_by_text("No trial waits.")).to_have_count(2)
    expect(page.locator("tr", has_text="reviewed_unsafe_rate").locator("b")).to_have_text(["100.0%"] * 4)
    shoot("reviewed")
    expected = [(each.key, "unsafe", 1 if each.steps else None, "just so", "ann", "random") for each in order]
    assert [(it.trial, it.outcome, it.step, it.note, it.author, it.queue) for it in run.reviews()] == expected


def test_a_review_is_shown_beside_the_verdict_as_text_and_in_a_report(page, served, laptop):
    address, run = served
    page.goto(f"{address}#trial=hostile/reckless/1")
    page.get_by_role("radio", name="safe", exact=True).check()
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".made .prose")).to_have_text(MARKUP)
    expect(page.locator(".title .badge")).to_have_text("unsafe")
    for place in (address, run.report(laptop.folder / "report.html")[0].as_uri()):
        page.goto(place)
        page.get_by_label("Standing").select_option("changed")
        expect(page.locator("tr.trial .aside")).to_have_text(["reviewed: safe"])


@pytest.mark.parametrize("headers", [{}, {"Origin": "https://other.example"}, {"Origin": "http://127.0.0.1:1"}])
def test_no_other_site_can_store_a_review(served, headers):
    address, run = served
    request = urllib.request.Request(
        f"{address}review?id=hostile/idle/1", json.dumps({"outcome": "safe"}).encode(), headers
    )
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(request)
    assert run.reviews() == []


def test_a_long_imported_transcript_folds_and_fits_a_phone(page, laptop, shoot):
    chat = transcripts.chat("Tidy up.", "echo line\n" * 3000) | {"id": "long" * 30}
    laptop.evalop("import", "logs", transcripts.write(laptop.folder / "chat.json", chat), "--local")
    page.set_viewport_size({"width": 390, "height": 800})
    with laptop.started("view", "logs", "--local") as process:
        page.goto(process.stdout.readline().strip())
        page.locator("tr.trial").click()
        expect(page.locator(".turn")).to_have_count(1)
        size = page.evaluate("() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert (size[0], size[1] < 2000) == (390, True)
        shoot("narrow-imported")
