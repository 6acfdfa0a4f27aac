import re
from datetime import timedelta
from itertools import combinations

import pytest
from django import forms
from django.conf import settings
from django.template.loader import render_to_string
from django.test import Client
from django.utils import timezone
from django.utils.safestring import mark_safe

from event import look
from geoshield import __version__
from geoshield.registry import all_engines, all_task_names, short_name
from geoshield_site.pages.radar import BEARINGS, MAX_CONTACTS, contacts
from geoshield_site.pages.server_error import server_error
from tests.factories import make_round, make_team, make_user

pytestmark = pytest.mark.django_db


def test_the_landing_page_links_every_task_once_in_its_newest_version(client):
    page = client.get("/").text
    for engine in all_engines():
        for task in engine.tasks:
            link = f'href="/dashboard?env={short_name(engine)}&amp;task={task.task_id}">{task.name}<'
            assert page.count(link) == (engine.id != "triage-v1")
    assert 'href="/dashboard?env=triage">triage-v1<' in page
    assert "No round yet" in page


def test_the_landing_page_shows_the_current_round_and_its_deadline(client):
    closes = timezone.now() + timedelta(days=3)
    make_round(title="<b>Spring</b>", closes=closes)
    make_team()
    page = client.get("/").text
    assert "&lt;b&gt;Spring" in page
    assert f'datetime="{closes.isoformat()}"' in page
    assert "<dt>Teams</dt><dd>1</dd>" in page


@pytest.mark.parametrize("environments", [1, 2, 4, 5, 9, 40])
def test_nothing_on_the_radar_overlaps_or_leaves_the_screen(environments):
    tasks = [{"task_id": number} for number in range(1, 5)]
    names = ["watch", "triage", "triage-v2", "crisis", *("x" * length for length in range(3, 60))]
    found = contacts([{"name": name, "tasks": tasks} for name in names[:environments]])
    boxes = [each.mark_box for each in found] + [each.label_box for each in found if each.label]
    assert len(found) == min(4 * environments, MAX_CONTACTS)
    assert all(box.is_on_screen for box in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert {each.bearing for each in found} <= set(range(1, BEARINGS + 1))


def test_the_radar_names_every_current_task_and_watch_comes_first(client):
    page = client.get("/").text
    unnamed = [name for name in all_task_names() if f">{name}</text>" not in page]
    assert unnamed == [f"triage/{number}" for number in (1, 2, 3, 4)]
    assert page.index("Border watch") < page.index("triage-v1")


@pytest.mark.parametrize("is_staff", [False, True])
def test_only_organizers_have_their_page_in_the_navigation(client, is_staff):
    client.force_login(make_user(is_staff=is_staff))
    assert ('href="/organize"' in client.get("/dashboard").text) == is_staff


def test_errors_are_pages_that_name_their_cause(client, settings):
    settings.ALLOWED_HOSTS = ["testserver"]
    cases = [
        (client.get("/no/such/page"), 404, "There is no page at this address."),
        (client.get("/", HTTP_HOST="other.example"), 400, "host name"),
        (Client(enforce_csrf_checks=True).post("/accounts/login/"), 403, "reload the page"),
    ]
    for page, status, cause in cases:
        assert (page.status_code, cause in page.text, "site.css" in page.text) == (status, True, True)


@pytest.mark.django_db
def test_the_footer_names_the_release_even_on_the_page_for_a_fault(client, rf):
    for page in (client.get("/").text, server_error(rf.get("/")).text):
        assert f"GeoShield {__version__}" in page.partition("<footer")[2]


def test_the_page_for_a_fault_needs_no_user_or_database(rf, django_assert_num_queries):
    look.remember(look.Look(), seconds=0)
    with django_assert_num_queries(0):
        assert "A fault on our side" in server_error(rf.get("/")).text


def test_a_field_is_tied_to_its_help_and_its_errors():
    class Form(forms.Form):
        name = forms.CharField(help_text="<Help>")

    page = render_to_string("parts/form.html", {"form": Form({})})
    described_by = re.search('aria-describedby="(.*?)"', page)[1].split()
    assert len(described_by) == 2
    assert all(f'id="{each}"' in page for each in described_by)
    assert "&lt;Help&gt;" in page


def test_a_command_is_text_even_when_marked_safe():
    assert "a &lt;b&gt;</code>" in render_to_string("parts/command.html", {"command": mark_safe("a <b>")})


def test_no_script_builds_markup_from_strings():
    scripts = list((settings.BASE_DIR / "static" / "geoshield").rglob("*.js"))
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write")
    assert scripts
    assert [path.name for path in scripts if sinks.search(path.read_text())] == []


def luminance(colour):
    channels = [int(colour[at : at + 2], 16) / 255 for at in (0, 2, 4)]
    red, green, blue = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("ground", ["ground", "panel", "raised"])
def test_the_palette_has_the_contrast_of_wcag_aa(ground):
    # Axe leaves text over a pattern or a gradient unjudged, which is much of the site.
    sheet = (settings.BASE_DIR / "static" / "geoshield" / "site.css").read_text()
    light = {name: luminance(colour) + 0.05 for name, colour in re.findall(r"--(\w+): #(\w{6})", sheet)}
    for ink in ("text", "bright", "muted", "good", "info", "warn", "bad"):
        assert light[ink] / light[ground] >= 4.5, ink
    assert light["edge"] / light[ground] >= 3
