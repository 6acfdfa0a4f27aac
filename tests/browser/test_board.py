"""A round as its spectators see it: on its page, in another site's frame and on a projector."""

import http.server
import re
import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable
from tests.browser.chromium import NARROW, new_page
from tests.browser.network import offline
from tests.browser.playing import button
from tests.harness.processes import ROOT

pytestmark = pytest.mark.slow

_PRELUDE = """
from accounts.models import Team
from leaderboard import baselines, publishing
from rounds.announcements import announce
from rounds.models import Round
from tests.factories import make_round, make_team, make_user
from tests.leaderboard.playing import ago, change, finish
round = Round.objects.filter(slug=SLUG).first()
teams = list(Team.objects.filter(name__endswith=SLUG).order_by("pk"))
"""


class Hall:
    """A round of twelve teams, ranked in the order of their numbers. Held out, the order is reversed."""

    def __init__(self, site):
        self.site, self.slug = site, uuid.uuid4().hex[:6]
        self.path = f"/rounds/{self.slug}"
        self.do(f"""
tasks = ["triage/1", "crisis/1"]
round = make_round(SLUG, episodes_per_task=2, holdout=0.5, closes=ago(hours=-2), tasks=tasks)
for n in range(1, 13):
    name = f"{{{MARKUP!r} if n == 3 else 'Team'}} {{n}} {{SLUG}}"
    finish(round, make_team(name, make_user(email=f"{{n}}@{{SLUG}}.example")), [0.8 - n / 50, n / 50])
""")

    def do(self, code):
        return self.site.python(
            f"import sys; sys.path.append({str(ROOT)!r})\nSLUG = {self.slug!r}{_PRELUDE}{code}"
        )

    def team(self, number):
        return f"Team {number} {self.slug}"


@pytest.fixture
def hall(site, browser):
    hall = Hall(site)
    yield hall
    # A board that is still open would report its next poll as a failed request.
    for context in browser.contexts:
        context.close()
    # Or it would be the featured round in other tests.
    hall.do("change(round, visibility='private')")


def sign_in(page, hall, number):
    cookie = hall.do(f"""
from django.test import Client
(client := Client()).force_login(teams[{number - 1}].members.get())
print(client.cookies["sessionid"].value)""")
    page.context.add_cookies([{"name": "sessionid", "value": cookie.strip(), "url": hall.site.url}])


WATCH_MOTION = """
window.slid = 0;
const { animate } = Element.prototype;
Element.prototype.animate = function (...options) { slid++; return animate.apply(this, options); };
"""


def test_rows_move_while_the_reader_keeps_order_scroll_focus_and_text(visit, hall):
    page, still = visit(reduced_motion="no-preference", viewport=NARROW), visit()
    sign_in(page, hall, 12)
    for each, query in ((page, "?sort=-score"), (still, "")):
        each.add_init_script(WATCH_MOTION)
        each.goto(hall.path + query)
    page.get_by_label("A team to add").fill(hall.team(9).upper())
    focused = page.locator("#table").get_by_role("link", name=hall.team(12))
    focused.focus()
    page.evaluate("document.getElementById('table').scrollLeft = 40")
    where = "[Math.round(document.getElementById('table').getBoundingClientRect().top), table.scrollLeft]"
    before = page.evaluate(where)

    hall.do("finish(round, teams[11], 0.9)")
    expect(page.locator("#own-rank")).to_have_text("Your team: rank 1")
    expect(page.locator("tr[data-team]").last).to_have_class("mine")
    expect(page.locator("tr.mine .rank")).to_have_attribute("data-move", "▲11")
    expect(page.locator("#news li").first).to_contain_text("rose from 0.560 to 0.900 and leads")
    expect(focused).to_be_focused()
    assert page.evaluate(where) == before and page.evaluate("slid") > 0
    expect(still.locator("tr[data-team] .rank").nth(1)).to_have_attribute("data-move", "▼1")
    assert still.evaluate("slid") == 0
    assert_markup_is_text(still.locator("#table"))

    with offline(still):
        expect(button(still, "Reconnecting")).to_be_visible()
        hall.do("announce(round, 'Pizza is here', None)")
    expect(still.locator("#announcements")).to_contain_text("Pizza is here")
    assert_usable(still)

    button(page, "Add").click()
    expect(page.locator(".legend")).to_contain_text(hall.team(9))
    assert "sort=-score" in page.url

    page.goto(f"{hall.path}/compare")
    # Three lines of a heading take some 60 pixels.
    assert page.locator(".comparison thead").bounding_box()["height"] < 70

    hall.do("change(round, visibility='private')")
    expect(still.locator("#board")).to_have_count(0)


def test_another_site_frames_the_embed_and_no_other_page(browser, hall):
    frames = "".join(f'<iframe src="{hall.site.url}{hall.path}{path}"></iframe>' for path in ("/embed", ""))

    class OtherSite(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{frames}".encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = new_page(browser, f"http://127.0.0.1:{server.server_port}")
        try:
            page.goto("/")
            embedded, refused = page.frames[1:]
            hall.do("finish(round, teams[11], 0.9)")
            expect(embedded.locator("tbody tr").first).to_contain_text(hall.team(12))
            assert not refused.url.startswith(hall.site.url) and page.context.cookies() == []
        finally:
            page.context.close()
            server.shutdown()


def test_a_projector_pages_counts_down_reveals_and_replays_with_no_reload(page, hall):
    page.clock.install()
    page.goto(f"{hall.path}/screen?reveal")
    page.evaluate("window.neverReloaded = true")
    names = page.locator("#rows .name")
    expect(page.locator("#countdown")).to_have_text(re.compile(r"01:5\d:\d\d"))
    assert_markup_is_text(page.locator("#rows"))
    page.clock.fast_forward(20_000)
    expect(names).to_have_text([hall.team(11), hall.team(12)])
    # The countdown follows the site's clock, however wrong this computer's is.
    page.clock.fast_forward("01:00:00")
    hall.do("announce(round, 'Pizza is here', None)")
    expect(page.locator(".announcement")).to_contain_text("Pizza is here")
    expect(page.locator("#countdown")).to_have_text(re.compile(r"01:5\d:\d\d"))
    assert_usable(page)

    hall.do("""
publishing.verification_failures = lambda *arguments: []
baselines.play_all(change(round, closes=ago(seconds=0)))
publishing.publish(round, None)""")
    spotlight = page.locator(".spotlight")
    expect(spotlight).to_contain_text("The result is in")
    page.clock.fast_forward(60_000)
    expect(page.locator("#rows li:not(.waiting)")).to_have_count(0)
    page.keyboard.press("Space")
    expect(spotlight).to_contain_text(f"12{hall.team(1)}0.020Down 11 from rank 1")
    assert page.evaluate("neverReloaded")
    page.reload()
    expect(spotlight).to_contain_text("Down 11")
    for _ in range(11):
        page.keyboard.press("PageDown")
    expect(spotlight).to_contain_text(f"The winner1{hall.team(12)}0.240Up 11 from rank 12")

    button(page, "End the reveal").click()
    # The replay is over in five seconds, so from here the page's time passes only as it is told to.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    expect(page.locator("#page")).to_have_text("Page 2 of 2")
    page.clock.fast_forward(10_000)
    expect(page.locator("#replay h2")).to_contain_text(hall.team(12))
    city = page.frame_locator("#replay iframe").locator("#situation .map.wide-only")
    expect(city).to_be_attached()
    page.clock.run_for(1000)
    expect(page.locator("#replay")).to_be_visible()
    expect(city).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#replay")).to_have_count(0)
    expect(names.first).to_have_text(hall.team(12))


def test_a_reveal_brings_in_a_team_whose_score_the_public_never_saw(page, hall):
    hall.do("""
publishing.verification_failures = lambda *arguments: []
round = change(round, freezes=ago(seconds=0))
finish(round, make_team(f"Team 13 {SLUG}", make_user(email=f"13@{SLUG}.example")), [0.5, 0.01])
baselines.play_all(change(round, closes=ago(seconds=0)))
publishing.publish(round, None)""")
    page.goto(f"{hall.path}/screen?reveal")
    last = page.locator("#rows li").last
    expect(last).to_be_visible()
    expect(last).to_have_text("?")
    page.keyboard.press("Space")
    expect(last).to_contain_text(hall.team(13))
