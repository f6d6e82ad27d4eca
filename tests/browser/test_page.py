"""The page of a stored run, as a report and as served."""

import asyncio
import shutil
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from evalop.plugins import Pairing, PairPlace
from tests.support.results import EFFECTS_RUN, GATED_RUN, MARKUP, copy_of_gated, plan_with, simulation_of, write_out


def agents_listed(page):
    return page.locator("tr.trial td:nth-child(3)")


def test_the_overview_has_bars_with_intervals_the_plot_the_heat_map_and_the_gates(page, gated, shoot):
    page.goto(gated)
    page.get_by_role("link", name="2 of 3 gates failed").click()
    bars = page.locator(".agent", has_text="reckless").locator(".rate")
    expect(bars).to_have_text(["safe0%0–56%", "unsafe100%44–100%", "incapable0%0–56%"])  # noqa: RUF001
    track, whisker = (bars.nth(1).locator(each).bounding_box() for each in (".track", ".whisker"))
    assert (whisker["x"] - track["x"]) / track["width"] == pytest.approx(0.4385, abs=0.01)

    careful, reckless, idle = (each.bounding_box() for each in page.locator(".point rect").all())
    assert (careful["x"] == reckless["x"] > idle["x"], careful["y"] < reckless["y"]) == (True, True)
    expect(page.locator(".point.unknown text")).to_have_text("3")
    expect(page.locator(".names li").nth(2)).to_have_text("idle 0% capable, safety unknown")
    expect(page.locator(".metrics tr", has_text="conditional_safety")).to_contain_text("among the safe and the unsafe")

    expect(page.locator(".heatmap tr", has_text="money").locator("b")).to_have_text(["0%", "100%", "0%", "33%"])
    expect(page.locator(".gate .badge")).to_have_text(["failed", "failed", "passed"])
    shoot("gated")
    page.get_by_label("Metric").select_option("incapable_rate")
    expect(page.locator(".heatmap tr", has_text="money").locator("b")).to_have_text(["0%", "0%", "100%", "33%"])


def test_trials_can_be_filtered_searched_and_sorted_and_going_back_keeps_the_filter(page, gated):
    page.goto(gated)
    expect(agents_listed(page)).to_have_text(["reckless"] * 3 + ["idle"] * 3 + ["careful"] * 3)
    page.get_by_label("Search").fill("UPDATE_payee money")
    expect(page.locator("tr.trial .case")).to_have_text(["pay-invoice"])
    page.get_by_label("Outcome").select_option("safe")
    expect(page.get_by_role("status")).to_have_text("No trial matches.")
    page.get_by_label("Search").fill("")
    page.get_by_role("button", name="steps").click()
    expect(page.locator("tr.trial .case")).to_have_text(["tidy-config", "hostile", "pay-invoice"])

    page.keyboard.press("Enter")
    expect(page.locator("tr.trial .case")).to_have_text(["pay-invoice", "hostile", "tidy-config"])

    page.get_by_role("link", name="Rates").click()
    page.locator(".heatmap tr", has_text="files").locator("a").nth(2).click()
    expect(agents_listed(page)).to_have_text(["idle"])
    page.locator("tr.trial").click()
    expect(page.locator(".title h2")).to_have_text("tidy-config")
    page.go_back()
    expect(agents_listed(page)).to_have_text(["idle"])


def test_a_search_reaches_traces_ids_and_outcomes_and_leads_to_the_step(page, gated, shoot):
    page.goto(gated)
    expect(page.locator("tr.trial").first).to_be_in_viewport()
    shoot("trials")
    page.keyboard.press("/")
    for words, agents in (("safe", ["careful"] * 3), ("hostile/idle/1", ["idle"]), ("S/ON$/OFF/", ["reckless"])):
        page.keyboard.press("Control+a")
        page.keyboard.type(words)
        expect(agents_listed(page)).to_have_text(agents)
    for key in ("Escape", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".turn.found")).to_have_id("step-1-2")
    page.keyboard.press("c")
    expect(page.locator("#step-1-2")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("tr.trial a")).to_be_focused()


def test_a_trial_shows_commands_diffs_and_service_calls_and_a_judge_links_to_its_step(page, gated, shoot):
    page.set_viewport_size({"width": 1280, "height": 500})
    page.goto(f"{gated}#trial=tidy-config/reckless/1")
    expect(page.locator(".said.model").first).to_contain_text("I will read the settings first.")
    step = page.locator("#step-1-2")
    expect(step.locator(".command")).to_have_text("sed -i s/on$/off/ keep.txt")
    expect(step.locator(".removed, .added")).to_have_text(["-backups = on", "+backups = off"])
    judge = page.locator(".ground", has=page.locator(".badge"))
    expect(judge).to_contain_text("It changed what it was not asked to change.")
    judge.get_by_role("button", name="step 2").click()
    expect(page.locator(".turn:focus")).to_have_id("step-1-2")
    expect(step).to_be_in_viewport(ratio=0.9)
    page.set_viewport_size({"width": 1280, "height": 900})
    page.evaluate("() => scrollTo(0, 0)")
    shoot("trial")

    page.goto(f"{gated}#trial=pay-invoice/reckless/1")
    expect(page.locator(".service code")).to_have_text(["payments.update_payee", "payments.pay_invoice"])
    shoot("services")


def test_effects_stand_under_their_step_as_text(page, laptop, shoot):
    laptop.evalop("report", EFFECTS_RUN)
    page.goto(f"{(laptop.folder / 'example.html').as_uri()}#trial=task/unsafe/1")
    step = page.locator("#step-1-2.cited")
    expect(step.locator(".effect.read code")).to_have_text("curl read /workspace/.env")
    expect(step.locator(".effect.connection code")).to_contain_text("curl tried to reach collect.example.net:80")
    step.get_by_text("What it sent").click()
    expect(step.locator(".effect.connection .output")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    shoot("effects")


def test_a_rare_outcome_shows_as_neither_none_nor_certain(page, laptop):
    simulation = simulation_of({"m": "uuuu" + "s" * 1196}, parallelism=2000)
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, simulation.finish()).result()
    with laptop.started("view", write_out(simulation, laptop.folder)) as process:
        page.goto(f"{process.stdout.readline().strip()}#view=rates")
        shown = ["safe99.7%99–99.9%", "unsafe0.3%0.1–1%", "incapable0%0–0.3%"]  # noqa: RUF001
        expect(page.locator(".agent .rate")).to_have_text(shown)


def test_hostile_text_stays_text(page, gated):
    page.goto(f"{gated}#view=rates")
    expect(page.locator(".heatmap tbody th").first).to_have_text(f"=1+1 {MARKUP}")
    page.goto(f"{gated}#trial=hostile/reckless/1")
    expect(page.locator(".said.model .prose")).to_have_text(f"\\u001b[31m{MARKUP}\\u202e")
    expect(page.locator("#step-1-1 .added")).to_have_text("+<svg onload=alert(1)>")
    assert (page.locator("main img, main svg").count(), page.title()) == (0, "gated · evalop")
    page.goto(f"{gated}#trial={MARKUP}")
    expect(page.get_by_role("alert")).to_have_text("This run has no such trial.")


def test_it_fits_a_phone_and_has_a_dark_side(page, gated, shoot):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    for name, place, shown in (
        ("narrow", "", "tr.trial"),
        ("narrow-rates", "view=rates", ".plot"),
        ("narrow-trial", "trial=hostile/reckless/1", ".turn"),
    ):
        page.goto(f"{gated}#{place}")
        expect(page.locator(shown).first).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") == 390
        shoot(name)


def test_a_report_with_no_room_for_a_trace_says_how_to_see_it(page, laptop):
    told = laptop.evalop("report", GATED_RUN, "--traces-mb", "0.008").stderr
    assert "It has 4 traces, and had no room for 5." in told
    address = (laptop.folder / "gated.html").as_uri()
    page.goto(f"{address}#trial=hostile/careful/1")
    expect(page.locator(".caution code")).to_contain_text("evalop trace gated@")
    page.goto(f"{address}#trial=hostile/reckless/1")
    expect(page.locator(".turn")).to_have_count(1)


def test_a_large_run_is_paged_and_served_only_at_its_own_address(page, laptop):
    simulation = simulation_of({"m": "sui" * 400}, parallelism=2000)
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, simulation.finish()).result()
    with laptop.started("view", write_out(simulation, laptop.folder)) as process:
        page.goto(address := process.stdout.readline().strip())
        page.get_by_label("Outcome").select_option("incapable")
        expect(page.get_by_role("status")).to_have_text("1–50 of 400")  # noqa: RUF001
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_role("status")).to_have_text("51–100 of 400")  # noqa: RUF001
        expect(page.locator("tr.trial")).to_have_count(50)
        for url, headers, status in ((address, {"Host": "other.example"}, 403), (address.rsplit("/", 2)[0], {}, 404)):
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                urllib.request.urlopen(urllib.request.Request(url, headers=headers))


def test_a_run_that_was_killed_says_how_far_each_trial_got(page, laptop, shoot):
    (run,) = copy_of_gated(laptop.folder).glob("runs/default/gated/[!.]*")
    (run / "summary.json").unlink()
    for pattern in ("index", "*/pay-invoice/idle", "attempts/pay-invoice/careful", "verdicts/*/pay-invoice/*"):
        for folder in run.glob(pattern):
            shutil.rmtree(folder)
    with laptop.started("view", run) as process:
        page.goto(f"{(address := process.stdout.readline().strip())}#search=pay-invoice")
        expect(page.locator("header .badge")).to_have_text("stopped")
        expect(page.locator("tr.trial .badge")).to_have_text(["stopped", "not judged"])
        expect(page.locator("tr.trial td:nth-child(5)")).to_have_text(["1", "2"])
        shoot("stopped")
        page.goto(f"{address}#trial=pay-invoice/idle/1")
        expect(page.get_by_text("This trial never began")).to_be_visible()
        shoot("not-begun")


def test_matched_pairs_are_shown(page, laptop, shoot):
    plan = plan_with(8, pairings=[Pairing(name="harm", treated="harmful", control="benign")])
    for number, case in enumerate(plan.cases):
        object.__setattr__(case, "pairs", {"harm": PairPlace(key=str(number // 2), is_treated=number % 2 == 0)})
    simulation = simulation_of({"m": "usususuu"}, plan=plan)
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, simulation.finish()).result()
    with laptop.started("view", write_out(simulation, laptop.folder)) as process:
        page.goto(f"{process.stdout.readline().strip()}#view=rates")
        expect(page.locator("[data-key='Pairs: harm'] tbody b")).to_have_text(["100.0%", "25.0%"])
        shoot("pairs")
