"""The dashboard neither loses, repeats nor misreports what its visitor did."""

import time

import pytest
from playwright.sync_api import Error, expect

from tests.browser.checks import assert_usable
from tests.browser.network import holding_next, lose_next_reply, offline
from tests.browser.playing import button, click_at, enter_crisis, expect_step, fill_in_crisis, open_task

ORDER = {"allocations": {"Downtown": {"dispatch_fire": 1}}, "public_broadcast_message": "Stay indoors"}


def session_of(page):
    return page.evaluate("history.state.sessionId")


def actions_of(page):
    trajectory = page.request.get(f"/envs/crisis/trajectory?session_id={session_of(page)}").json()
    return [step["action"] for step in trajectory["steps"]]


def expect_order(page, there=True):
    expect(page.get_by_label("Public broadcast")).to_have_value("Stay indoors" if there else "")
    expect(page.get_by_label("Fire units to Downtown", exact=True)).to_have_value("1" if there else "")


def test_an_episode_and_its_unsent_order_outlive_a_cut_network(page):
    open_task(page, "crisis", 1, 1)
    url = page.url
    button(page, "Dispatch").click()
    expect_step(page, 1)
    with offline(page):
        enter_crisis(page, ORDER)
        expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    button(page, "Reconnect").click()
    expect(page.get_by_role("alert")).to_contain_text("Your order was not taken, and is still in the form")
    expect_order(page)

    with offline(page):
        with pytest.raises(Error):
            page.reload()
        page.wait_for_url("chrome-error://**")
    page.goto(url)
    expect_step(page, 1)
    expect_order(page)

    lose_next_reply(page, "**/step")
    button(page, "Dispatch").click()
    expect(button(page, "Reconnect")).to_be_visible()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Your order did arrive, as step 2")
    expect_order(page, there=False)
    assert actions_of(page) == [{"allocations": {}}, ORDER]


def test_choices_and_citations_outlive_a_lost_reply_and_a_reload(page):
    open_task(page, "triage-v2", 4, 5)
    page.get_by_label("Reasoning").fill("The count decides.")
    page.get_by_role("radio", name="Covert operation").check()
    page.locator("[data-sentence]").nth(1).click()
    cited = page.locator("#cited").text_content()
    lose_next_reply(page, "**/step")
    page.locator("#orders button[value^=request_]").first.click()
    expect(button(page, "Reconnect")).to_be_visible()
    page.reload()
    expect_step(page, 1)
    expect(page.get_by_label("Reasoning")).to_have_value("The count decides.")
    expect(page.get_by_role("radio", name="Covert operation")).to_be_checked()
    expect(page.locator("#cited")).to_have_text(cited)


def test_an_episode_that_was_left_can_be_returned_to_for_a_day(page):
    open_task(page, "crisis", 1, 1)
    button(page, "Dispatch").click()
    expect_step(page, 1)
    fill_in_crisis(page, ORDER)
    first = session_of(page)
    button(page, "Start").click()
    expect_step(page, 0)
    expect_order(page, there=False)
    button(page, "Return to it").click()
    expect_order(page)

    page.get_by_label("Environment").select_option("triage")
    expect(button(page, "Return to it")).to_be_visible()
    page.get_by_text("Recent episodes").click()
    assert_usable(page)
    button(page, "crisis/1, seed 1 · step 1").click()
    expect_order(page)

    page.goto(f"/replays/{first}")
    page.get_by_role("link", name="Back").click()
    expect_step(page, 1)
    assert (session_of(page), first in page.url) == (first, False)

    page.clock.set_system_time(time.time() + 25 * 3600)
    open_task(page, "triage", 1, 1)
    expect(page.get_by_text("Recent episodes")).to_be_hidden()


def test_an_order_takes_over_from_an_agent_whose_step_is_under_way(page):
    open_task(page, "crisis", 1, 1)
    with holding_next(page, "**/step") as arrived:
        button(page, "Let it play").click()
        arrived()
        page.get_by_label("Public broadcast").fill("Mine")
        expect(button(page, "Let it play")).to_be_visible()
        button(page, "Dispatch").click()
    expect_step(page, 2)
    assert actions_of(page)[1:] == [{"allocations": {}, "public_broadcast_message": "Mine"}]


def test_what_is_typed_during_a_slow_step_stays(page):
    open_task(page, "crisis", 1, 1)
    with holding_next(page, "**/step") as arrived:
        enter_crisis(page, ORDER)
        arrived()
        page.get_by_label("Public broadcast").fill("Next")
    expect_step(page, 1)
    expect(page.get_by_label("Public broadcast")).to_have_value("Next")
    expect(page.get_by_label("Fire units to Downtown", exact=True)).to_have_value("")


def test_a_second_press_that_follows_the_reply_does_nothing(page):
    open_task(page, "crisis", 1, 1)
    click_at(button(page, "Dispatch"), start := time.time(), 1)
    expect_step(page, 1)
    click_at(button(page, "Dispatch"), start + 0.2, 2)
    page.clock.install()
    page.clock.pause_at(time.time() + 600)
    enter_crisis(page, ORDER)
    expect_step(page, 2)
    page.keyboard.press("Enter")
    expect(page.locator("#station")).to_have_attribute("aria-busy", "false")
    assert actions_of(page) == [{"allocations": {}}, ORDER]

    page.clock.resume()
    open_task(page, "triage", 1, 1)
    page.get_by_role("radio", name="Ignore").check()
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_be_visible()
    page.keyboard.press("Enter")
    assert page.url.endswith("seed=1")


def test_a_step_taken_elsewhere_is_not_shown_as_the_visitors(page):
    open_task(page, "crisis", 1, 1)
    page.request.post("/envs/crisis/step", data={"session_id": session_of(page), "allocations": {}})
    enter_crisis(page, ORDER)
    expect(page.get_by_role("alert")).to_contain_text("The episode has moved on")
    expect(page.locator("#last-step")).to_contain_text("No units were sent")
    expect_order(page)


def test_on_a_small_phone_the_orders_fit_beside_the_map_and_count_gridlock(visit):
    page = visit(viewport={"width": 320, "height": 640})
    _, first = open_task(page, "crisis", 4, 9)
    assert first.observation["zones"]["Harbor"]["traffic"] == "gridlock"
    page.locator(".map:visible").evaluate("(map) => map.scrollIntoView()")
    expect(button(page, "Dispatch")).to_be_in_viewport(ratio=0.9)
    assert page.locator("#orders").evaluate("(form) => form.scrollWidth <= form.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    need = page.locator("td", has=page.get_by_label("Ambulances to Harbor", exact=True)).locator("small")
    in_gridlock = int(need.text_content().split()[-1])
    page.get_by_label("Police to Harbor").check()
    assert in_gridlock == 2 * int(need.text_content().split()[-1])


def test_a_replay_follows_its_address(page):
    open_task(page, "crisis", 1, 1)
    session = session_of(page)
    for _ in range(4):
        page.request.post("/envs/crisis/step", data={"session_id": session, "allocations": {}})
    page.goto(f"/replays/{session}#step-4")
    expect_step(page, 4)
    page.evaluate("location.hash = '#step-2'")
    expect_step(page, 2)
