"""What a visitor has entered is sent once, by their own choice, and is not lost before that."""

import json
import time

from playwright.sync_api import expect

from tests.browser.network import holding_next, offline
from tests.browser.playing import (
    button,
    click_at,
    draw_campaign,
    enter_crisis,
    enter_watch,
    expect_score,
    expect_step,
    fill_in_watch,
    open_task,
)
from tests.browser.test_keeping_work import ORDER, expect_order, session_of
from tests.browser.test_watch import destination, played, sent

HOLD = {"drones": [None, None], "patrols": [None, None]}


def let_agent_play(page, steps):
    with holding_next(page, "**/step", after=steps - 1) as arrived:
        button(page, "Let it play").click()
        arrived()
        button(page, "Stop").click()
    expect(page.locator("#station")).to_have_attribute("aria-busy", "false")


def expect_no_orders_in_the_next_turn(page):
    taken = len(sent(page))
    button(page, "End turn").click()
    expect_step(page, taken + 1)
    assert sent(page)[-1] == HOLD


def test_orders_that_were_sent_or_taken_back_are_not_sent_over_an_agents(page):
    _, first = open_task(page, "watch", 1, 5)
    site, other, *_ = first.observation["map"]["sites"]
    enter_watch(page, {"patrols": ["A1"], "forecast": {site: 0.99}, "memory": "Mine"})
    expect_step(page, 1)
    page.reload()
    expect(destination(page, "patrol 1")).to_have_value("A1")
    for chance in (0.9, 0.5):
        fill_in_watch(page, {"forecast": {other: chance}})
    let_agent_play(page, steps=3)
    expect_no_orders_in_the_next_turn(page)


def test_an_episode_that_1_1_0_kept_opens_with_its_unsent_entries(page):
    session = page.request.post("/envs/watch/reset", data={"task_id": 1, "seed": 5}).json()["session_id"]
    page.request.post("/envs/watch/step", data={"session_id": session, "action": {"memory": "Sent"}})
    record = {
        "id": session,
        "query": "?env=watch&task=1&seed=5",
        "title": "watch/1, seed 5",
        "steps": 1,
        "score": None,
        "draft": [["textarea Memory 1", "Sent"], ["text Destination of drone 2 1", "A1"]],
        "pending": None,
        "at": time.time() * 1000,
    }
    page.goto("/health")
    page.evaluate(
        "([key, text]) => localStorage.setItem(key, text)",
        [f"geoshield.episode.v1.{session}", json.dumps(record)],
    )
    page.goto(f"/dashboard{record['query']}")
    expect(page.locator("#memory")).to_have_value("Sent")
    expect(destination(page, "drone 2")).to_have_value("A1")
    let_agent_play(page, steps=1)
    expect(page.locator("#memory")).not_to_have_value("Sent")


def test_an_order_that_failed_outlives_an_agents_steps_and_an_expired_episode(page):
    open_task(page, "crisis", 1, 1)
    with offline(page):
        enter_crisis(page, ORDER)
        expect(page.get_by_role("alert")).to_contain_text("are kept")
    let_agent_play(page, steps=1)
    expect_order(page)

    assert page.request.delete(f"/envs/crisis/session/{session_of(page)}").ok
    button(page, "Dispatch").click()
    button(page, "Start it again").click()
    expect_step(page, 0)
    expect_order(page)


def test_two_tabs_of_one_episode_each_keep_their_own_text(page):
    open_task(page, "crisis", 1, 1)
    page.get_by_label("Public broadcast").fill("First")
    second = page.context.new_page()
    second.goto(page.url)
    expect(second.get_by_label("Public broadcast")).to_have_value("First")
    second.get_by_label("Public broadcast").fill("Second")
    for tab, text in ((page, "First"), (second, "Second")):
        tab.reload()
        expect(tab.get_by_label("Public broadcast")).to_have_value(text)


def test_steady_clicks_each_end_a_turn_and_a_double_click_ends_one(page):
    open_task(page, "watch", 1, 5)
    start = time.time()
    for count, (seconds, turns) in enumerate([(0, 1), (0.4, 2), (0.8, 3), (1.2, 4), (1.35, 4)], start=1):
        click_at(button(page, "End turn"), start + seconds, min(count, 3))
        expect(page.locator("#station")).to_have_attribute("aria-busy", "false")
        assert len(sent(page)) == turns


def test_enter_in_a_box_goes_on_to_the_next_and_only_ctrl_enter_ends_the_turn(page):
    open_task(page, "watch", 1, 5)
    destination(page, "drone 1").focus()
    page.keyboard.type("a1\nz9\n")
    expect(destination(page, "drone 2")).to_be_focused()
    destination(page, "drone 2").fill("b2")
    page.keyboard.type("\n\n\n\n")
    expect(page.get_by_role("slider").nth(1)).to_be_focused()
    page.keyboard.press("Control+Enter")
    expect_step(page, 1)
    assert sent(page) == [{**HOLD, "drones": ["A1", "B2"]}]


def test_retry_keeps_the_campaign_also_after_a_reload(page):
    episode = played(4, 2)
    open_task(page, "watch", 4, 2)
    draw_campaign(page, episode.actions[0], press=lambda target: target.dispatch_event("click"))
    button(page, "Launch campaign").click()
    expect_score(page, episode.score)
    launched = sent(page)
    page.reload()
    button(page, "Retry").click()
    expect(page.locator("#orders")).to_contain_text("The campaign is ready")
    expect_step(page, 0)
    button(page, "Launch campaign").click()
    expect_step(page, 1)
    assert sent(page) == launched


def test_changing_what_the_map_shows_leaves_the_agent_playing(page):
    open_task(page, "watch", 1, 5)
    with holding_next(page, "**/step") as arrived:
        button(page, "Let it play").click()
        arrived()
        page.get_by_label("Earlier reports").uncheck()
    expect(page.locator("#log")).to_contain_text(">02")
    page.reload()
    expect(page.get_by_label("Earlier reports")).not_to_be_checked()


def test_an_address_that_does_not_fit_its_episode_opens_the_episode_and_says_so(page):
    seed = 2**130 + 1
    reset = page.request.post("/envs/watch/reset", data=json.dumps({"task_id": 1, "seed": seed}))
    page.may_fail_requests = True
    for query, misfit in (("env=watch&task=4", "task"), ("env=crisis&seed=3", "env and seed")):
        page.goto(f"/dashboard?{query}&episode={reset.json()['session_id']}")
        expect(page.get_by_role("alert")).to_contain_text(
            f"named another {misfit}, but this episode is of watch/1"
        )
        expect(button(page, "End turn")).to_be_visible()
        assert page.url.endswith(f"?env=watch&task=1&seed={seed}")
