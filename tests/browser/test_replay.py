import re

from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable, expect_passing_text
from tests.browser.playing import button, expect_score, expect_step


def stored(page, env, task_id, actions):
    """The replay's address and the last reply, for an episode played over the API."""
    session_id = page.request.post(f"/envs/{env}/reset", data={"task_id": task_id, "seed": 4}).json()[
        "session_id"
    ]
    replies = [
        page.request.post(f"/envs/{env}/step", data={"session_id": session_id, "action": action}).json()
        for action in actions
    ]
    return f"/replays/{session_id}", replies


def test_a_replay_steps_through_what_was_seen_done_and_earned(page):
    decision = {"action": " Covert_Operation ", "reasoning": MARKUP, "notes": {"toString": [None]}}
    url, replies = stored(
        page, "triage", 4, [{"action": MARKUP}, {"action": "request_verification"}, decision]
    )
    page.goto(url)
    expect_score(page, replies[-1]["info"]["score"])
    expect(page.locator("#debrief")).to_contain_text(replies[-1]["info"]["feedback"])
    expect(page.locator("#decision")).to_contain_text("Not understood")
    assert_markup_is_text(page.locator("#decision"))

    button(page, "Next").click()
    expect(page.locator("#decision .intel")).to_be_visible()
    expect(page.locator("#situation .intel")).to_have_count(0)
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("#situation .intel")).to_be_visible()

    page.reload()
    expect_step(page, 3)
    assert_markup_is_text(page.locator("#decision"))
    assert_usable(page)


def test_an_unfinished_crisis_replays_in_any_spelling_that_the_engine_took(page):
    orders = {
        " Allocations": {"downtown": {"DISPATCH_FIRE": "2", "control_traffic": "True"}, "Suburbs": None},
        "public_broadcast_message": MARKUP,
    }
    url, replies = stored(page, "crisis", 1, [orders, {"allocations": [1]}])
    assert ["error" in reply["info"] for reply in replies] == [False, True]
    page.goto(url)
    expect(page.locator("#decision")).to_contain_text("2 fire units, 1 police unit")
    expect(page.locator(".map:visible .sent")).to_have_text(["+2", "+1"])
    assert_markup_is_text(page.locator("#decision"))
    button(page, "Play").click()
    expect(page.locator("#decision")).to_contain_text("not played beyond this point")
    expect(page.locator("#log")).to_contain_text(replies[1]["info"]["error"])
    expect(page.locator(".gauge .caption")).to_have_text("No score yet")


def test_a_button_copies_the_link_to_this_step_and_says_when_it_expires(visit, site):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    url, _ = stored(page, "crisis", 1, [{"allocations": {}}] * 3)
    page.goto(url)
    expect(page.locator("#share")).to_contain_text(re.compile("The link expires in 2[34] hours"))
    button(page, "Next").click()
    with expect_passing_text(copy := button(page, "Copy link to this step"), "Copied"):
        copy.dblclick()
    assert page.evaluate("navigator.clipboard.readText()") == f"{site.url}{url}#step-2"

    # As on a site served over plain HTTP.
    page.evaluate("delete Navigator.prototype.clipboard")
    button(page, "Next").click()
    button(page, "Copy link to this step").click()
    expect(page.get_by_label("The link, to copy")).to_have_value(f"{site.url}{url}#step-3")
