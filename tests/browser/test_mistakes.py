"""An organizer mistypes a year, corrects the round, approves a team, and then replaces the round."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable
from tests.browser.playing import button
from tests.browser.test_organize import sign_in


def fill(page, **fields):
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)


@pytest.mark.slow
def test_a_round_is_corrected_entered_duplicated_and_withdrawn(visit, site):
    slug = f"oops-{uuid.uuid4().hex[:8]}"
    page, member = visit(), visit()
    sign_in(page, site.manage("addorganizer", f"{slug}@example.org"))
    page.get_by_role("link", name="New round").click()
    fill(
        page,
        title=slug,
        slug=slug,
        opens="2020-01-15T09:00",
        closes="2020-07-15T09:00",
        episodes_per_task="2",
    )
    page.select_option("[name=needs_approval]", "true")
    button(page, "Create the round").click()
    expect(page.locator("#review")).to_contain_text("Is the date right")
    button(page, "Create the round").dblclick()
    page.get_by_role("link", name="Edit").click()
    fill(page, closes="2091-07-15T09:00", episodes_per_task="4")
    assert_usable(page)
    button(page, "Save").click()
    expect(page.locator("#review")).to_contain_text("gets a new commitment")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Corrected")

    printed = site.manage("addteam", f"{MARKUP} {slug}", "--email", f"member-{slug}@example.org")
    sign_in(member, printed, lands_on="/portal")
    member.goto(f"/rounds/{slug}")
    member.get_by_role("link", name="Ask the organizers to enter").click()
    button(member, "Ask to enter").dblclick()
    expect(member.get_by_text("is waiting for the organizers")).to_be_visible()
    assert_usable(member)
    page.reload()
    assert_markup_is_text(page.locator("#requests"))
    assert_usable(page)
    page.get_by_role("button", name=re.compile("^Approve")).dblclick()
    expect(page.locator("#requests")).to_contain_text("No team is waiting")

    page.get_by_role("link", name="Duplicate").click()
    button(page, "Create the round").click()
    expect(page.get_by_text("1 admitted team")).to_be_visible()
    page.goto(f"/organize/rounds/{slug}")
    page.locator("#withdraw").get_by_label("Reason").fill(MARKUP)
    button(page, "Withdraw the round").click()
    expect(page.locator("#review")).to_contain_text("withdrawn for good")
    button(page, "Withdraw the round").dblclick()
    assert_markup_is_text(page.locator("#withdrawal"))
    member.goto(f"/rounds/{slug}")
    assert_markup_is_text(member.locator("#withdrawal"))
    member.goto("/portal")
    assert_markup_is_text(member.locator(".notice.error"))
