import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_usable
from tests.browser.test_organize import sign_in
from tests.harness.site import Site
from tests.openenv.conftest import servers  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def site():
    """A site of its own, since other tests count the environments of the shared one."""
    with Site() as own:
        yield own.start()


def test_a_server_is_tried_added_and_practised_on_a_running_site(visit, site, servers):  # noqa: F811
    page = visit(viewport={"width": 390, "height": 800})
    sign_in(page, site.manage("addorganizer", "organizer@example.org"))
    page.goto("/organize/benchmarks")
    page.get_by_role("link", name="Add an OpenEnv server").click()
    typed = {"name": "echo", "url": servers["echo"], "high": "3", "max_steps": "3", "description": MARKUP}
    for name, value in typed.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Play an episode").click()
    expect(page.locator("#trial")).to_contain_text(MARKUP)
    expect(page.locator("#trial")).to_contain_text("Step 3")
    assert_usable(page)
    page.get_by_role("button", name="Add this server").dblclick()
    expect(page.locator("main")).to_contain_text("Loaded echo, with the task echo/1.")

    # The server has one place, which the first episode must give up for the second, and then get back.
    with httpx.Client(base_url=f"{site.url}/envs/echo", timeout=60) as api:
        episodes = [api.post("/reset", json={}).json()["session_id"] for _ in range(2)]
        step = api.post("/step", json={"session_id": episodes[0], "action": {"message": "hello"}})
    assert step.json()["reward"] == 0.5
