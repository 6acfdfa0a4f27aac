import io
import itertools
import json
import re
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import OperationalError

from accounts import pending_mail
from event import look
from event.colours import _contrast, readable
from event.editing import save_event, stored_event
from event.files import load_event
from event.models import Event, Page, Picture
from rounds.models import LogEntry
from tests.event.drawing import picture
from tests.factories import make_team, make_user, signed_in

pytestmark = pytest.mark.django_db

EVENT = """
name = "Kite & Key <Cup>"
tagline = "Two days of agents"
logo = "art/logo.png"
accent = "#F70"
contact = "help@example.org"
environments = ["Crisis", "triage-v2"]

[[pages]]
slug = "prizes"
title = "Prizes"
file = "text/prizes.md"

[[pages]]
slug = "terms"
title = "Terms"
file = "text/terms.md"
"""


@pytest.fixture
def event_file(tmp_path):
    for folder in ("art", "text"):
        (tmp_path / folder).mkdir()
    (tmp_path / "art/logo.png").write_bytes(picture())
    (tmp_path / "art/the cup (1).jpg").write_bytes(picture("JPEG"))
    prizes = (
        "# Prizes\n\n![A cup](<../art/the cup (1).jpg>) ![Again][cup]\n\n[cup]: ../art/the%20cup%20(1).jpg"
    )
    (tmp_path / "text/prizes.md").write_text(prizes, "utf-8-sig", newline="\r\n")
    (tmp_path / "text/terms.md").write_text("Play fair.")
    (path := tmp_path / "event.toml").write_text(EVENT)
    return path


def test_with_nothing_set_the_site_is_geoshields(client):
    look.expire()
    page = client.get("/").text
    assert "· GeoShield</title>" in page and "on watch." in page and "mark.svg" in page
    assert "accent.css" not in page and "/pages/" not in page


def test_pages_follow_the_event_file(client, event_file, monkeypatch):
    monkeypatch.setattr(look, "FRESH_SECONDS", 0)
    call_command("loadevent", event_file, stdout=(printed := io.StringIO()))
    assert "/pages/prizes" in printed.getvalue()
    for path in ("/", "/accounts/login/", "/manual", "/nowhere"):
        page = client.get(path).text
        assert "· Kite &amp; Key &lt;Cup&gt;</title>" in page and "<Cup>" not in page
        menu, footer = page.partition("</nav>")[0], page.partition('class="colophon"')[2]
        assert "/pages/prizes" in menu and "/pages/terms" not in menu
        assert "/pages/terms" in footer and "mailto:help@example.org" in footer
    home = client.get("/").text
    assert set(re.findall(r"\?env=([\w-]+)", home)) == {"crisis", "triage-v2"}
    assert "Two days of agents" in home and "/envs/crisis/reset" in home
    assert "api=watch" not in client.get("/docs").text
    assert client.get("/envs/watch/tasks").status_code == 200
    assert client.get(look.current().stylesheet_url).text == ":root { --brand: #ff7700; }\n"
    assert look.current().logo_image().size == (40, 20)

    prizes = client.get("/pages/prizes").text.partition("<article")[2]
    first, second = re.findall(r'<img src="(.*?)"', prizes)
    assert first == second and client.get(first)["Content-Type"] == "image/jpeg"
    assert "<h2>" not in prizes
    entries = LogEntry.objects.count()
    assert load_event(event_file) == [] and LogEntry.objects.count() == entries
    assert "help@example.org" not in json.dumps(list(LogEntry.objects.values_list("details", flat=True)))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('name = "Kite & Key <Cup>"', "", "name: is required"),
        ("tagline", "tag_line", "did you mean tagline?"),
        ('"#F70"', '"red; } body { display: none"', "accent: must be a colour"),
        ('"Crisis"', '"chess"', "there is no environment .chess.; this site has triage"),
        ('["Crisis", "triage-v2"]', '"crisis"', "environments: must be a list"),
        ("art/logo.png", "text/terms.md", "logo: .*terms.md: is not a whole PNG"),
        ("text/terms.md", "text/gone.md", "page 2: .*gone.md: cannot be read"),
        ("text/terms.md", "art/logo.png", "page 2: .*is not UTF-8"),
        ('slug = "terms"', 'slug = "Prizes"', "page 2: slug: prizes is listed twice"),
        ('slug = "terms"', 'slug = "terms"\naccent = "red"', "accent: belongs to the event"),
    ],
)
def test_a_faulty_file_names_its_fault_and_loads_nothing(event_file, right, wrong, message):
    event_file.write_text(EVENT.replace(right, wrong))
    with pytest.raises(CommandError, match=message):
        call_command("loadevent", event_file)
    assert not any(model.objects.exists() for model in (Event, Page, Picture, LogEntry))


def test_text_is_readable_in_and_on_any_accent():
    assert round(_contrast("#ffffff", "#767676"), 2) == 4.54
    assert readable(look.DEFAULT_ACCENT) == look.DEFAULT_ACCENT
    for channels in itertools.product(range(0, 256, 51), repeat=3):
        accent = readable(f"#{bytes(channels).hex()}")
        assert min(_contrast(accent, ground) for ground in ("#060a0b", "#0c1315", "#131d20")) >= 4.5
    red, green, blue = bytes.fromhex(readable("#000080")[1:])
    assert blue > red == green


def test_a_process_asks_once_a_second_and_outlasts_an_outage(client, django_assert_num_queries, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(look, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    look.expire()
    look.current()
    Event.objects.create(name="Set by another process")
    with django_assert_num_queries(0):
        assert "· GeoShield</title>" in client.get("/dashboard").text
    now[0] += 1
    assert "· Set by another process</title>" in client.get("/dashboard").text

    def fail():
        raise OperationalError

    now[0] += 1
    monkeypatch.setattr(look, "_read", fail)
    assert look.current().name == "Set by another process"


def test_two_organizers_keep_each_others_changes(organizer, act):
    page = organizer.get("/organize/event").text
    opened = {}
    for name, value in re.findall(r'name="(initial-\w+)"(?: value="(.*?)")?', page):
        opened.setdefault(name, []).append(value)
    opened["environments"] = opened["initial-environments"]
    logo = SimpleUploadedFile("logo.png", picture(size=(2000, 1000)))
    act("/organize/event", "save", **opened, name="Kite Cup", logo=logo)
    assert stored_event().environments == []
    reply = act("/organize/event", "save", **{**opened, "environments": ["watch"]}, accent="navy")
    assert "too dark to read" in reply
    event = stored_event()
    assert (event.name, event.accent, event.environments) == ("Kite Cup", "#000080", ["watch"])
    assert look.current().logo_image().size == (512, 256)
    assert "the logo" in act("/organize/event", "delete_picture", picture=event.logo_id)
    act("/organize/event", "save", **opened, remove_logo="on")
    assert look.current().logo_url.endswith("mark.svg")


def test_every_kind_of_mail_is_in_the_events_name(client, sends_mail, mailoutbox):
    save_event({"name": 'Kite, "Cup" & é', "contact": "help@example.org"}, None, None)
    team = make_team()
    signed_in(team.captain).post("/portal/team", {"act": "invite", "email": "new@example.org"})
    client.post("/accounts/password/reset/", {"email": team.captain.email})
    pending_mail.queue_mail([make_user()], "accounts/welcome_mail.txt")
    pending_mail.send_due()
    assert len(mailoutbox) == 3
    for mail in mailoutbox:
        assert mail.subject.startswith('[Kite, "Cup" & é] ') and mail.reply_to == ["help@example.org"]
        assert mail.from_email == r'"Kite, \"Cup\" & é" <geoshield@localhost>'
        assert "GeoShield" not in mail.message().as_string()
    assert all('Kite, "Cup" & é' in mail.body for mail in mailoutbox[:2])


def test_the_export_holds_the_event_with_its_pictures(organizer, event_file):
    load_event(event_file)
    with zipfile.ZipFile(io.BytesIO(b"".join(organizer.get("/organize/export").streaming_content))) as export:
        event = json.loads(export.read("event.jsonl"))
        assert event["tagline"] == "Two days of agents" and b"Play fair." in export.read("csv/pages.csv")
        assert export.read(f"pictures/{event['logo']}") == organizer.get(look.current().logo_url).content
