"""From a check's page to the baselines on its cases, and to a case side by side."""

import uuid

import pytest
from playwright.sync_api import expect

from geoshield.registry import all_task_names
from tests.browser.checks import assert_markup_is_text, assert_usable
from tests.browser.playing import button
from tests.browser.test_journeys import create_team, link, register, sign_up

# The random agent draws on its episode's id, and with some ids it is behind on no case of watch/1.
AGENT = """
from geoshield.agents.loading import load_agent

def act(request):
    return load_agent("random")({**request, "episode_id": "fixed"})
"""


@pytest.mark.slow
def test_a_check_shows_where_it_loses_and_plays_that_case_beside_the_baseline(page, site):
    sign_up(page)
    (site.folder / "seeded_random.py").write_text(AGENT)
    register(page, site.start_agent("seeded_random:act", create_team(page, f"Gap {uuid.uuid4().hex[:8]}")))
    link(page, "Agent").click()
    for task in all_task_names():
        page.get_by_label(task).set_checked(task in ("watch/1", "triage/2"))
    # The comparison appears by itself when the check ends, even if the network is cut for a while.
    page.may_fail_requests = True
    page.route("**/compare", lambda route: route.abort(), times=1)
    button(page, "Run a check").click()
    expect(page.get_by_role("region", name="Parts of watch/1")).to_contain_text("Value saved")
    expect(page.get_by_role("row", name="Overall")).to_contain_text("6 cases")
    assert_usable(page)

    link(page, "Compare with a baseline or another run").click()
    page.get_by_label("Compare with").select_option("rules (baseline)")
    button(page, "Compare").dblclick()
    expect(page.get_by_role("heading", name="Furthest behind rules")).to_be_visible()
    assert_usable(page)
    page.get_by_role("region", name="Widest gaps, behind").get_by_role("link", name="watch/1").first.click()

    assert_markup_is_text(page.locator(".sides"))
    expect(page.locator("#share")).to_contain_text("does not expire. Only the team and the organizers")
    page.get_by_role("slider").fill("4")
    page.reload()
    expect(page.locator("#shared-clock")).to_contain_text("Step 5 of")
    assert_usable(page)
    for side in ("Replay of Check", "Replay of rules"):
        expect(page.frame_locator(f'[title^="{side}"]').locator("#log")).to_contain_text(">05")
