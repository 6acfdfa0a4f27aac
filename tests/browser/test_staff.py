"""An organizer appoints an assistant and requires two-factor sign-in, and the assistant sets it up."""

import re

import pytest
from playwright.sync_api import expect

from tests.accounts.test_two_factor import code_of
from tests.browser.checks import assert_usable
from tests.browser.playing import button
from tests.browser.test_course import confirm, link
from tests.harness.site import Site


@pytest.fixture(scope="module")
def site(on_servers):
    """One of its own, since the requirement would stop other tests' organizers."""
    with Site(on_servers, migrate=False) as new:
        new.first_start = new.manage("prepare")
        new.start_web()
        yield new


def sign_in(page, printed):
    page.goto("/accounts/login/")
    page.fill("[name=login]", re.search(r"Email: +(\S+)", printed)[1])
    page.fill("[name=password]", re.search(r"Password: (\S+)", printed)[1])
    page.keyboard.press("Enter")


def set_up_app(page):
    """Return the recovery codes."""
    key = page.locator("#key").inner_text()
    assert_usable(page)
    page.fill("[name=code]", code_of(key))
    button(page, "Turn it on").dblclick()
    codes = page.locator("#codes").inner_text().split()
    assert_usable(page)
    return codes


@pytest.mark.slow
def test_an_assistant_is_appointed_and_must_use_a_second_factor(visit, site):
    tutor_login = site.manage("addteam", "Tutors", "--email", "tutor@example.org")
    chief = visit()
    sign_in(chief, site.first_start)
    link(chief, "Account").click()
    link(chief, "Two-factor").click()
    link(chief, "Set it up").click()
    set_up_app(chief)

    chief.goto("/organize/people")
    button(chief, "Require two-factor sign-in").click()
    expect(chief.locator("#staff")).to_contain_text("required of")
    link(chief, "tutor@example.org").click()
    chief.locator("#role [name=rounds]").first.check()
    button(chief, "Make an assistant").click()
    confirm(chief, "Save", "They leave Tutors")
    expect(chief.locator("#role [name=rounds]").first).to_be_checked()
    assert_usable(chief)

    tutor = visit()
    sign_in(tutor, tutor_login)
    expect(tutor.locator("main")).to_contain_text("requires two-factor sign-in")
    codes = set_up_app(tutor)
    button(tutor, "Sign out").click()
    sign_in(tutor, tutor_login)
    tutor.fill("[name=code]", codes[0])
    assert_usable(tutor)
    tutor.keyboard.press("Enter")
    expect(tutor.locator("main")).to_contain_text("You assist in")
    assert_usable(tutor)
