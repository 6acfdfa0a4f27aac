"""A new team's way from signing up to the board, and every page along it."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from geoshield.registry import all_task_names
from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable, expect_passing_text
from tests.browser.playing import button, follow
from tests.harness.processes import wait_for

PASSWORD = "a long test password"
# Refuses task 2 with markup as its error, and gives markup as its reasoning elsewhere.
AGENT = f"""
from geoshield.errors import GeoShieldError

def act(request):
    if request["task_id"] == 2:
        raise GeoShieldError({MARKUP!r})
    return {{"action": request["observation"]["available_actions"][0], "reasoning": {MARKUP!r}}}
"""


@pytest.fixture
def round_slug(site):
    slug = f"browser-{uuid.uuid4().hex[:8]}"
    site.load_round(f"""
        slug = "{slug}"
        title = "{slug}"
        kind = "open"
        opens = 2020-03-01T09:00:00Z
        tasks = ["triage/2", "triage/3"]
        episodes_per_task = 2
    """)
    return slug


def link(page, name):
    return page.get_by_role("link", name=name).first


def sign_up(page):
    page.goto("/")
    follow(link(page, "Sign up"))
    page.get_by_label("Email").fill(f"{uuid.uuid4().hex}@example.org")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    button(page, "Sign Up").click()


def create_team(page, name):
    """Returns the team's slug, from the command that the portal offers."""
    page.get_by_label("name").fill(name)
    button(page, "Create the team").click()
    follow(link(page, "Portal"))
    return re.search(r"--team (\S+)", page.locator(".steps details .command").text_content())[1]


def register(page, url):
    page.get_by_text("Or serve it at a URL").click()
    link(page, "Register its URL").click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("URL").fill(url)
    button(page, "Register").click()


def submit(page, round_slug):
    page.goto("/portal")
    page.locator(f"form[action$='{round_slug}']").get_by_role("button", name="Submit").click()


def reload_until(page, locator):
    wait_for(lambda: page.reload() and locator.count(), f"{locator} on {page.url}")


def test_from_sign_up_to_a_replay_and_a_place_on_the_board(visit, site, round_slug):
    page = visit(timezone_id="Asia/Kolkata", permissions=["clipboard-read", "clipboard-write"])
    sign_up(page)
    assert_usable(page)
    slug = create_team(page, f"{uuid.uuid4().hex[:4]} {MARKUP}")
    assert_markup_is_text(page.locator("h1"))
    assert_usable(page)
    with expect_passing_text(copy := button(page, "Copy").first, "Copied"):
        copy.click()
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"pip install {site.url}/kit/")

    (site.folder / "markup_agent.py").write_text(AGENT)
    register(page, site.start_agent("markup_agent:act", slug))
    link(page, "Agent").click()
    assert_usable(page)
    for task in all_task_names():
        page.get_by_label(task).set_checked(task in ("triage/2", "triage/3"))
    button(page, "Run a check").click()
    expect(page.locator("#progress .badge")).to_have_text("finished")
    assert_markup_is_text(page.locator("#results"))
    assert_usable(page)

    link(page, "Replay triage/2").click()
    assert_markup_is_text(page.locator("main > .notice"))
    expect(page.locator("#situation")).to_contain_text("Imagery report")
    link(page, "Back").click()
    link(page, "Replay triage/3").click()
    assert_markup_is_text(page.locator("#decision"))

    submit(page, round_slug)
    link(page, "See the leaderboard").click()
    reload_until(page, page.locator("tr.mine"))
    expect(page.locator("tr.mine .rank")).to_have_text("1")
    assert_markup_is_text(page.locator("tr.mine"))
    expect(page.locator("time[datetime^='2020-03-01']").first).to_contain_text("1 Mar 2020, 14:30")
    assert_usable(page)
    page.locator("tr.mine a").click()
    assert_markup_is_text(page.locator("h1"))
    assert_usable(page)


def test_the_same_way_is_open_without_javascript(visit, site, round_slug):
    page = visit(java_script_enabled=False)
    sign_up(page)
    name = f"Plain {uuid.uuid4().hex[:8]}"
    register(page, site.start_agent("rules", create_team(page, name)))
    submit(page, round_slug)
    page.goto(f"/rounds/{round_slug}")
    reload_until(page, link(page, name))
    page.get_by_role("columnheader").get_by_role("link", name="triage/3").click()
    expect(page.locator("th[aria-sort]")).to_have_text("triage/3")
    button(page, "Sign out").click()
    expect(link(page, "Sign in")).to_be_visible()


def test_the_public_pages_are_usable(page):
    page.may_fail_requests = True
    for path, landmark in (
        ("/", ".radar"),
        ("/docs", ".opblock"),
        ("/nowhere", "h1"),
        ("/accounts/login/", "h1"),
    ):
        page.goto(path)
        page.wait_for_selector(landmark)
        assert_usable(page)
