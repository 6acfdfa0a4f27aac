"""Uploading from the portal and from the kit. The site has no worker, so it needs no sandbox."""

import json
import uuid

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.browser.network import lose_next_reply, offline
from tests.browser.playing import button
from tests.browser.test_journeys import create_team, sign_up
from tests.harness.laptop import Laptop, new_round
from tests.harness.site import Site

pytestmark = pytest.mark.slow

DROP = """([name, size]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["#".repeat(size)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def site(on_servers):
    with Site(on_servers, GEOSHIELD_SANDBOX="on") as own:
        own.start_web()
        yield own


def test_a_dropped_file_is_submitted_once_whatever_the_network_does(page, site):
    slug = new_round(site)
    sign_up(page)
    create_team(page, f"Drop {uuid.uuid4().hex[:8]}")
    status, send = page.locator("#upload [data-status]"), button(page, "Upload and submit")
    page.locator("#upload-round").select_option(slug)
    page.evaluate(DROP, ["other.py", 3_000_000])
    send.click()
    expect(status).to_contain_text("needs mine.py, which is not in the upload; it has other.py")
    assert_usable(page)

    page.get_by_label("What to run").fill("other:act")
    with offline(page):
        send.click()
        expect(status).to_contain_text("connection was lost")
    page.evaluate(DROP, ["other.py", 10])
    lose_next_reply(page, "**/portal/uploads")
    send.click()
    expect(status).to_contain_text("connection was lost")
    send.dblclick()
    expect(page.locator("#progress")).to_contain_text("This code is entered in")
    page.reload()
    assert_usable(page)
    page.locator("#facts a:has(code)").click()
    expect(page.get_by_text("other.py")).to_be_visible()
    assert_usable(page)
    page.goto("/portal")
    expect(page.locator("#history tbody tr")).to_have_count(2)


def test_the_kit_lists_what_it_sends_and_exits_at_once(site, tmp_path):
    slug = new_round(site, accepts=["upload"])
    with Laptop(site, tmp_path) as laptop:
        laptop.write(".env", "KEY=1")
        laptop.write(".gitignore", "*.log")
        options = ("--agent", "mine:act", "--upload", ".", "--round", slug, "--method", "Rules")
        status, output = laptop.run("submit", *options, "--no-wait", "--json")
        assert status == 0, output
        assert "Sending 2 files" in output
        assert ".env (may hold secrets)" in output
        submission = json.loads(output[output.index("{") :])
        assert (submission["kind"], submission["round"], submission["method"]) == ("upload", slug, "Rules")
        assert laptop.api.get(f"/uploads/{submission['code_sha256']}").content.startswith(b"PK")
