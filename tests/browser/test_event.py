import re

import pytest
from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable
from tests.browser.playing import follow
from tests.browser.test_organize import sign_in
from tests.event.drawing import SVG, picture
from tests.harness.site import Site

pytestmark = pytest.mark.slow
ROUND = """
slug = "cup"
title = "The Cup"
kind = "open"
opens = 2020-01-01T00:00:00Z
tasks = ["crisis/1"]
episodes_per_task = 2
"""


@pytest.fixture(scope="module")
def site(on_servers):
    """A site of its own, since an event changes every page."""
    with Site(on_servers) as own:
        own.start_web(workers=2)
        yield own


def button(page, name):
    return page.locator("main").get_by_role("button", name=name, exact=True)


def test_an_organizer_makes_the_site_their_event_and_answers_a_team(visit, site, tmp_path):
    site.load_round(ROUND)
    (logo := tmp_path / "logo.svg").write_text(SVG.format('<circle cx="5" cy="5" r="2" fill="white"/>'))
    (trophy := tmp_path / "trophy.png").write_bytes(picture(size=(1600, 400)))
    boss = visit()
    sign_in(boss, site.manage("addorganizer", "boss@example.org"))
    boss.get_by_role("link", name="Event", exact=True).click()
    typed = {
        "name": "Harbour Agents Hackathon 2031",
        "tagline": MARKUP,
        "accent": "navy",
        "contact": "a@b.org",
    }
    for name, value in typed.items():
        boss.fill(f"[name={name}]", value)
    boss.set_input_files("[name=logo]", logo)
    for hidden in ("triage", "watch"):
        boss.uncheck(f"[name=environments][value={hidden}]")
    button(boss, "Save").dblclick()
    expect(boss).to_have_title("Event · Harbour Agents Hackathon 2031")
    expect(button(boss, "Save")).to_have_css("background-color", re.compile(r"rgb\((\d+), \1, 255\)"))
    assert_usable(boss)

    follow(boss.get_by_role("link", name="New page"))
    for name, value in {"title": "Prizes", "slug": "prizes", "text": "## First place"}.items():
        boss.fill(f"[name={name}]", value)
    boss.may_fail_requests = True
    boss.context.set_offline(True)
    button(boss, "Preview").click()
    expect(boss.locator("main")).to_contain_text("cannot be reached")
    boss.context.set_offline(False)
    boss.set_input_files("[type=file]", trophy)
    expect(boss.locator(".markdown-preview h2")).to_have_text("First place")
    expect(boss.locator(".markdown-preview img")).to_have_js_property("naturalWidth", 1600)
    assert_usable(boss)
    button(boss, "Create the page").click()
    expect(boss.get_by_role("navigation", name="Site")).to_contain_text("Prizes")
    boss.goto("/organize/event/new-page?slug=terms")
    boss.fill("[name=text]", "Play fair.")
    button(boss, "Create the page").click()
    expect(boss.locator(".colophon")).to_contain_text("Terms")

    guest = visit()
    guest.wait_for_timeout(1000)
    guest.goto("/")
    assert_markup_is_text(guest.locator(".hero .lede"))
    expect(guest.locator(".brand img")).not_to_have_js_property("naturalWidth", 0)
    assert_usable(guest)
    guest.get_by_role("link", name="Prizes").click()
    assert_usable(guest)
    guest.goto("/dashboard")
    expect(guest.locator("#env option")).to_have_count(2)
    expect(guest.locator("#env")).to_have_value("crisis")
    guest.goto("/dashboard?env=triage")
    expect(guest.locator("#env")).to_have_value("triage")
    guest.goto("/accounts/signup/")
    for name, value in {
        "email": "a@example.org",
        "password1": "kite-harbour-9",
        "password2": "kite-harbour-9",
    }.items():
        guest.fill(f"[name={name}]", value)
    guest.check("[name=accept_terms]")
    assert_usable(guest)
    guest.locator("main form button").click()
    guest.fill("[name=name]", "Red Kites")
    guest.keyboard.press("Enter")
    expect(guest.locator("main")).to_contain_text("You are the captain")
    guest.goto("/rounds/cup")
    guest.get_by_role("link", name="Ask the organizers").click()
    guest.fill("[name=text]", MARKUP)
    button(guest, "Ask").dblclick()
    assert_markup_is_text(guest.locator("#questions"))
    guest.reload()
    expect(guest.locator("#questions li")).to_have_count(1)

    boss.goto("/organize")
    boss.get_by_role("link", name="Questions 1 waiting").click()
    assert_usable(boss)
    boss.get_by_role("link", name="Answer", exact=True).click()
    boss.fill("[name=answer]", "It is **allowed**.")
    boss.get_by_label("Everyone", exact=True).check()
    assert_usable(boss)
    button(boss, "Send the answer").click()
    expect(boss.locator("#questions")).to_contain_text("answered to everyone")
    guest.goto("/portal")
    guest.get_by_role("link", name="1 new answer").click()
    expect(guest.locator(".answer strong")).to_have_text("allowed")
    assert_usable(guest)
