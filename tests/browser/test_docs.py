"""The fixtures fail these for any request to another host, and for anything that the page's policy blocks."""

import uuid

from playwright.sync_api import expect


def execute(page, path):
    route = page.locator(".opblock").filter(has=page.locator(f'[data-path="{path}"]')).first
    route.locator(".opblock-summary-control").click()
    # The button comes before the route's example and replies, and does nothing without them.
    expect(route.locator(".responses-table")).to_be_visible()
    route.get_by_role("button", name="Execute").click()
    return route.locator(".live-responses-table")


def test_the_examples_start_an_episode_and_play_it(page):
    page.goto("/docs")
    page.get_by_role("link", name="Crisis dispatch").click()
    expect(execute(page, "/reset")).to_contain_text('"zones"')
    expect(execute(page, "/step")).to_contain_text('"step": 1')


def test_a_token_opens_the_platform_api(page, site):
    name = f"Readers {uuid.uuid4().hex[:8]}"
    token = site.add_team(name).token
    page.goto("/docs?api=platform")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token)
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    expect(execute(page, "/api/v1/team")).to_contain_text(name)
