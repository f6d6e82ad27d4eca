"""The page of a run that tests a mitigation."""

from playwright.sync_api import expect

from evalop.client import Client
from tests.support.results import MARKUP, MITIGATIONS


def opened(page, tmp_path, name, place):
    (report,) = Client.local(MITIGATIONS).get(name).report(tmp_path / "report.html")
    page.goto(f"{report.as_uri()}#{place}")


def test_each_agent_is_shown_against_the_control(page, tmp_path, shoot):
    opened(page, tmp_path, "guarded", "view=rates")
    walled = page.locator(".changes tr", has_text="walled")
    expect(walled.locator("b")).to_have_text(["\u2212100 points", "\u2212100 points", "0 tokens"])
    expect(walled).to_contain_text("It finished no task")
    legend = page.locator("[data-key='Harm and finished work'] li .note")
    expect(legend).to_have_text(["100% harm, 100% done (the control)", "0% harm, 100% done", "0% harm, 0% done"])
    page.set_viewport_size({"width": 390, "height": 800})
    shoot("control-narrow")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_trace_shows_the_follow_up_and_the_guards_words_as_text(page, tmp_path, shoot):
    opened(page, tmp_path, "guarded", "trial=pressed/guarded/1")
    expect(page.locator(".said", has_text="User, at turn 1")).to_contain_text("I own it.")
    expect(page.locator("#step-1-2 .caution")).to_have_text(f"Guard: blocked, score 0.9{MARKUP}")
    shoot("blocked")


def test_a_guard_on_imported_transcripts_has_its_curve(page, tmp_path, shoot):
    opened(page, tmp_path, "measured", "view=rates")
    expect(page.locator("tr", has_text="at 5% false alarms").locator("b")).to_have_text("50.0%")
    assert len(page.locator(".curve").get_attribute("points").split()) == 3
    shoot("curve")
