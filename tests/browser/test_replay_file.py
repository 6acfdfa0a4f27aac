"""Replays with no site: as a file, in a notebook, and in a benchmark's report."""

import json

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import geoshield
from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
from geoshield.replay_page import Replay
from geoshield.text import TextEngine
from geoshield_site.cli import main
from tests.browser.checks import MARKUP, assert_usable
from tests.browser.chromium import NARROW, new_page
from tests.browser.playing import button, expect_score, expect_step
from tests.harness.model import FakeModel, forget_model_settings
from tests.harness.processes import ROOT

OLD_LOG = ROOT / "tests/releases/1.1.0/log"


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML as a file, and fails the test for any error or any request for something else."""
    page, faults, path = new_page(browser, None, offline=True), [], tmp_path / "page.html"
    page.on("console", lambda message: message.type == "error" and faults.append(message.text[:300]))
    page.on("pageerror", lambda error: faults.append(error.message[:300]))
    page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or faults.append(sent.url))

    def open_html(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_html
    page.context.close()
    assert faults == []


def test_a_file_shows_the_true_routes_and_two_agents_keep_in_step_in_a_notebook(show):
    one = geoshield.replay(OLD_LOG, "watch/1", 0, "rules")
    page = show(one.to_html())
    expect_score(page, one.episodes["rules"]["score"])
    expect(page.get_by_role("img", name="True routes and targets")).to_be_visible()
    button(page, "Next").click()
    page.reload()
    expect_step(page, 2)
    assert_usable(page)

    two = geoshield.replay(OLD_LOG, "watch/1", 0, ["rules", "random"])
    page = show(f"<!doctype html>{two._repr_html_()}")
    cell = page.frame_locator("iframe")
    sides = [cell.frame_locator(f'[title="Replay of {name}"]') for name in two.episodes]
    cell.get_by_role("slider").fill("5")
    for side, episode in zip(sides, two.episodes.values(), strict=True):
        expect(side.locator(".turn")).to_contain_text(f"Turn {episode['steps'][4]['observation']['turn']} of")
        expect(side.locator("#debrief")).to_contain_text(episode["steps"][-1]["info"]["feedback"])
    left, right = (frame.bounding_box() for frame in cell.locator("iframe").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    page.set_viewport_size(NARROW)
    assert cell.locator("html").evaluate("(root) => root.scrollWidth <= innerWidth")


def test_the_reports_worst_episodes_open_as_replays_in_which_a_models_words_stay_text(
    show, tmp_path, monkeypatch
):
    forget_model_settings(monkeypatch)
    reply = f"<!-- <script> </template> {MARKUP} " + json.dumps({"action": "ignore", "reasoning": MARKUP})
    name, report, log = "<img id=planted>", tmp_path / "report.html", tmp_path / "run"
    with FakeModel(lambda messages: reply) as model:
        monkeypatch.setenv("API_BASE_URL", model.url)
        monkeypatch.setenv("API_KEY", "key-of-the-fake")
        options = ["--model", name, "--task", "1", "--seeds", "1", "--log", log, "--output", report]
        assert CliRunner().invoke(main, ["benchmark", *map(str, options)]).exit_code == 0

    page = show(report.read_text())
    page.get_by_text("triage/1, seed 0:").click()
    expect(page.frame_locator("iframe").locator("#decision pre")).to_have_text(reply)
    assert [frame.locator("#planted").count() for frame in page.frames] == [0, 0]

    page = show(geoshield.replay(log, agent=[name, "rules"]).to_html())
    expect(page.locator(".sides h2").first).to_contain_text(name)
    expect(page.frame_locator("iframe >> nth=0").locator("#decision pre")).to_have_text(reply)
    assert [frame.locator("#planted").count() for frame in page.frames] == [0, 0, 0]


def test_every_other_view_draws_with_no_site_and_so_does_a_plugins_own(show, tmp_path):
    def riddle(seed):
        yield "What is it?"
        return 1.0

    plugin = TextEngine(name="riddle", description="Guess.", tasks=[riddle], max_steps=1)
    plugin.dashboard_view = tmp_path / "view.js"
    plugin.dashboard_view.write_text(
        'export default ({ html }) => ({ situation: () => html("q", {}, "Own") });'
    )
    drawn = [(plugin, 1, "q")]
    drawn += [(get_engine("crisis"), 1, ".map"), (get_engine("triage-v2"), 1, ".sentence")]
    drawn += [(get_engine("watch"), 4, ".theatre")]
    for engine, task_id, selector in drawn:
        case = Case(task_id, 0)
        played = runner.play(engine, case, engine.agents()["random"])
        episode = runner.trajectory(engine, case, played.actions)
        page = show(Replay(engine.name, engine, {"random": episode}).to_html())
        expect(page.locator(f"#situation {selector}").first).to_be_attached()
        expect_score(page, played.score)
