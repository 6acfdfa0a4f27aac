"""The short way in, from the portal's own commands, and the manual."""

import shlex
import uuid

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.browser.playing import button
from tests.browser.test_journeys import create_team, link, sign_up
from tests.harness.laptop import Laptop, new_round


@pytest.mark.slow
def test_the_portals_commands_enter_an_agent_and_show_its_connection(page, site, tmp_path):
    slug = new_round(site, ["triage/1"], 3)
    sign_up(page)
    create_team(page, f"Short {uuid.uuid4().hex[:8]}")
    button(page, "Put a new token in the command").dblclick()
    expect(page.get_by_text("has a new API token")).to_be_visible()
    assert_usable(page)
    command = shlex.split(page.locator("#submit-step pre").text_content())
    starter = page.locator(".command pre", has_text="# mine.py").text_content()
    unset = {"GEOSHIELD_URL": None, "GEOSHIELD_TOKEN": None}

    with Laptop(site, tmp_path, site.api(command[-1])) as laptop:
        laptop.write("mine.py", starter.replace('observation["available_actions"][0]', '"nuke_it"'))
        status, output = laptop.run(*command[1:], "--round", slug, **unset)
        assert (status, "3 of 3 episodes had an invalid action" in output) == (0, True), output
        expect(page.locator("#history")).to_contain_text("3 invalid")
        expect(page.locator("#agents .badge")).to_have_text("not connected")

        page.locator("#history a").first.click()
        assert_usable(page)
        button(page, "Run a free check").click()
        expect(page.get_by_text("The agent is not connected")).to_be_visible()
        assert_usable(page)
        laptop.start(*shlex.split(page.locator("#progress pre").text_content())[1:], GEOSHIELD_URL=None)
        expect(page.locator("#results")).to_contain_text("nuke_it")
        assert_usable(page)

        link(page, "mine:act").click()
        expect(page.locator("#connected")).to_have_text("connected")
        assert_usable(page)
    expect(page.locator("#connected")).to_have_text("not connected")


def test_the_manual_is_readable_and_its_pictures_load(page):
    page.goto("/")
    link(page, "Manual").click()
    page.wait_for_url("/manual")
    widths = page.evaluate("[...document.querySelectorAll('article img')].map((img) => img.naturalWidth)")
    assert widths and all(widths)
    assert_usable(page)
    page.get_by_role("navigation", name="pages").get_by_role("link", name="Entering an agent").click()
    link(page, "survives a lost connection").click()
    expect(page.get_by_role("heading", name="When the connection is lost")).to_be_in_viewport()
    assert_usable(page)
