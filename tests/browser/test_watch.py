"""Watch's view: what only it does. test_dashboard.py plays each of its tasks to the end."""

import pytest
from playwright.sync_api import expect

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
from geoshield.watch.constants import BUSY_TURNS, DEFENCE_WEIGHT
from geoshield.watch.grid import NAMES
from geoshield.watch.observation import read_map
from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable
from tests.browser.playing import button, cell, draw_campaign, expect_score, expect_step, open_task
from tests.browser.test_replay import stored

SMALL_PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True}


def played(task_id, seed):
    engine = get_engine("watch")
    return runner.play(engine, Case(task_id, seed), engine.agents()["rules"])


def sent(page):
    session_id = page.evaluate("history.state.sessionId")
    steps = page.request.get(f"/envs/watch/trajectory?session_id={session_id}").json()["steps"]
    return [step["action"] for step in steps]


def destination(page, unit):
    return page.get_by_label(f"Destination of {unit}")


def test_the_first_turn_is_taught_and_played_on_a_laptop_without_scrolling(visit):
    page = visit(viewport={"width": 1280, "height": 800})
    open_task(page, "watch", 1, 5)

    def expect_in_view(*selectors):
        for selector in (".theatre", ".lesson", "#memory", "#orders .primary", *selectors):
            expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("scrollY") == 0

    expect_in_view(".key", "#seed-help")
    expect(page.locator(".prompt")).to_have_text("Click a cell on the map to send drone 1 there.")
    for lesson, cells in (("drones", ("C2", "G2")), ("patrols", ("B7", "H7"))):
        expect(page.locator(".lesson [aria-current]")).to_contain_text(f"Send both {lesson}")
        for name in cells:
            cell(page, name).click()
    for hint in (".lesson [aria-current]", ".prompt"):
        expect(page.locator(hint)).to_contain_text("Press End turn")
    button(page, "End turn").click()
    expect(page.locator(".turn")).to_have_text("Turn 2 of 20")
    expect(page.locator("#clock")).to_be_hidden()
    expect_in_view(".sources")

    button(page, "How to play").click()
    rules = page.get_by_role("region", name="Rules")
    expect(rules.get_by_text("Your goal")).to_be_in_viewport()
    expect(rules.get_by_text("the dearest step")).to_be_hidden()
    # These figures are not among the limits that the view is given.
    expect(rules).to_contain_text(f"busy for {BUSY_TURNS['real']} turns. A decoy does no harm")
    expect(rules).to_contain_text(f"keeps it busy for {BUSY_TURNS['decoy']}.")
    expect(rules).to_contain_text(f"makes {DEFENCE_WEIGHT:.0%} of your score")


def test_the_keyboard_alone_gives_orders_and_stays_on_the_map(page):
    _, first = open_task(page, "watch", 1, 5)
    base = first.observation["map"]["base"]
    north = f"{base[0]}{int(base[1]) - 1}"
    page.get_by_label("Earlier reports").focus()
    for key in ("Tab", "ArrowUp", "2", "Enter", "Control+Enter"):
        page.keyboard.press(key)
    expect_step(page, 1)
    assert sent(page) == [{"drones": [None, north], "patrols": [None, None]}]
    expect(page.get_by_role("gridcell", name="drone 2")).to_be_focused()
    expect(cell(page, north)).to_be_focused()
    expect(destination(page, "drone 2")).to_have_value("")


def test_orders_forecasts_and_memory_outlive_a_reload_and_a_double_click_counts_once(page):
    _, first = open_task(page, "watch", 1, 5)
    site = next(iter(first.observation["map"]["sites"]))
    cell(page, "A1").dblclick()
    destination(page, "patrol 2").fill(" i1 ")
    page.get_by_label(f"Forecast for {site}").fill("80")
    page.get_by_label("Memory", exact=True).fill(MARKUP)
    page.reload()
    expect(page.locator(".site .odds", has_text="80%")).to_have_count(1)
    button(page, "End turn").dblclick()
    expect_step(page, 1)
    orders = {"drones": ["A1", None], "patrols": [None, "I1"], "forecast": {site: 0.8}, "memory": MARKUP}
    assert sent(page) == [orders]
    expect(destination(page, "patrol 2")).to_have_value(" i1 ")
    assert_markup_is_text(page.locator("#last-step"))


def test_a_cell_off_the_map_or_too_long_a_memory_is_not_sent(page):
    open_task(page, "watch", 1, 5)
    limit = get_engine("watch").schemas()["action"]["properties"]["memory"]["maxLength"]
    for field, wrong in ((destination(page, "drone 1"), "Z9"), (page.locator("#memory"), "x" * (limit + 1))):
        field.fill(wrong)
        button(page, "End turn").click()
        expect(field).to_be_focused()
        field.fill("")
    assert sent(page) == []


def test_the_cells_lit_for_a_patrol_are_those_that_the_engine_lets_it_reach(page):
    _, first = open_task(page, "watch", 1, 5)
    board = read_map(first.observation["map"])
    limits = get_engine("watch").rules()["limits"]
    lit = page.evaluate(
        """async ([map, cells, limits]) => {
            const { patrolReach } = await import("/static/geoshield/js/views/watch-grid.js");
            return cells.map((cell) => patrolReach(map, cell, limits).sort());
        }""",
        [first.observation["map"], [NAMES[each] for each in board.land], limits],
    )
    assert lit == [sorted(NAMES[near] for near in board.reach[each]) for each in board.land]


def test_a_campaign_is_drawn_by_touch_kept_and_checked_before_it_costs_an_attempt(visit):
    page = visit(**SMALL_PHONE)
    episode = played(4, 2)
    open_task(page, "watch", 4, 2)
    button(page, "Launch campaign").tap()
    draw_campaign(page, episode.actions[0], press=lambda target: target.tap())
    page.reload()
    expect(page.locator("#orders")).to_contain_text("The campaign is ready")
    assert page.evaluate("document.documentElement.scrollWidth") == SMALL_PHONE["viewport"]["width"]
    button(page, "Launch campaign").tap()
    expect_score(page, episode.score)
    expect(page.locator(".theatre .route")).to_have_count(len(episode.actions[0]["columns"]))
    assert_usable(page)


def test_a_campaign_cannot_be_drawn_past_its_budget(page):
    _, first = open_task(page, "watch", 4, 2)
    seen = first.observation
    stops = (seen["entries"][0], seen["map"]["waypoints"][0], next(iter(seen["map"]["sites"])))
    affordable = seen["budget"] // seen["costs"]["decoy"]
    page.locator(".unit.decoy button").click()
    for stop in stops * (affordable + 1):
        cell(page, stop).dispatch_event("click")
    expect(page.locator(".campaign .decoy")).to_have_count(affordable)
    expect(page.locator(".prompt")).to_have_text("The budget does not cover another decoy.")
    button(page, "Remove column 1").click()
    expect(page.locator(".prompt")).to_have_text("Click the entry of a decoy column.")


def test_a_replay_shows_the_truth_and_reads_any_spelling_that_the_engine_took(page):
    loose = {" Drones": [" c3", "hold"], "patrols": None, "MEMORY": MARKUP, "columns": 7}
    turns = get_engine("watch").task(3).max_steps
    url, replies = stored(page, "watch", 3, [loose, {"drones": MARKUP}, *[{}] * (turns - 2)])
    reveal = replies[-1]["info"]["reveal"]
    page.goto(url)
    expect(page.locator("#decision")).to_contain_text("C3, hold")
    assert_markup_is_text(page.locator("#decision"))
    expect(page.locator(".theatre .route")).to_have_count(len(reveal["columns"]))
    expect(page.locator(".truth .badge.bad")).to_have_count(len(reveal["targets"]))

    page.goto(f"{url}#step-9")
    reports = [report for report in reveal["reports"] if report["turn"] == 8]
    expect(page.locator(".said small")).to_have_text([report["truth"] for report in reports])
    page.get_by_label(reports[0]["source"], exact=True).uncheck()
    others = [report for report in reports if report["source"] != reports[0]["source"]]
    expect(page.locator(".theatre .report:not(.entry)")).to_have_count(len(others))
    assert_usable(page)


def test_long_watch_shows_an_operation_only_once_it_is_over(page):
    turns = get_engine("watch").task(1).max_steps
    url, replies = stored(page, "watch", 2, [{}] * turns)
    page.goto(f"/dashboard?env=watch&task=2&seed=4&episode={url.split('/')[-1]}")
    expect(page.locator(".truth .route")).to_have_count(len(replies[-1]["info"]["reveal"]["columns"]))
    expect(page.locator(".theatre .route")).to_have_count(0)
    button(page, "End turn").click()
    expect(page.locator(".truth")).to_have_count(0)
    expect(page.locator(".sources")).to_contain_text("true")


@pytest.mark.parametrize("lost", ["watch-board.js", "watch.css"])
def test_the_view_is_fetched_only_when_chosen_and_again_if_that_failed(page, lost):
    page.may_fail_requests = True
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    open_task(page, "crisis", 1, 1)
    assert [url for url in fetched if "watch" in url] == []
    page.route(f"**/{lost}", lambda route: route.abort(), times=1)
    page.get_by_label("Environment").select_option("watch")
    button(page, "Try again").click()
    expect(page.locator(".theatre .meadow").first).not_to_have_css("fill", "rgb(0, 0, 0)")
