from datetime import UTC, datetime
from html.parser import HTMLParser

import pytest

from geoshield.errors import FieldError
from rounds.definition import read_definition
from rounds.editing import save_round, values_of
from rounds.models import LogEntry, Round
from tests.factories import make_pack, make_round, send_a_case

NEW, EDIT = "/organize/new-round", "/organize/rounds/spring/edit"
SPRING = {
    "slug": "spring",
    "title": "Spring <b>",
    "description": "Two\nlines",
    "kind": "open",
    "opens": "2031-03-01T09:00:07.123456Z",
    # The second 02:30 of the night in which Paris puts its clocks back.
    "closes": "2031-10-26T01:30:00Z",
    "tasks": ["triage/2", "crisis/1", "triage/1"],
    "weights": {"triage/2": 1 / 3},
    "packs": ["private"],
    "episodes_per_task": 3,
    "reply_seconds": 2.5,
    "qualify_from": "heat",
    "qualify_top": 4,
}


class Sent(HTMLParser):
    """What a browser would send for a page's fields, as they stand."""

    def __init__(self, page):
        super().__init__()
        self.fields, self.open = {}, None
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag in ("select", "textarea"):
            self.open = None if "disabled" in attrs else attrs["name"]
        elif tag == "option" and self.open and ("selected" in attrs or self.open not in self.fields):
            self.fields[self.open] = attrs["value"]
        elif (
            tag == "input" and "disabled" not in attrs and (attrs["type"] != "checkbox" or "checked" in attrs)
        ):
            self.fields[attrs["name"]] = attrs.get("value", "on" if "checked" in attrs else "")

    def handle_data(self, data):
        if self.open and self.lasttag == "textarea":
            self.fields[self.open] = data.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


@pytest.fixture
def spring(db):
    make_pack("private"), make_round("heat")
    return save_round(read_definition(SPRING), None).round


@pytest.fixture
def form(organizer):
    return lambda page: Sent(organizer.get(page).text).fields


def test_a_round_is_created_in_the_readers_zone(act, form):
    typed = {"slug": "Spring", "title": "Spring", "opens": "2031-07-01T09:00", "zone": "Asia/Kolkata"}
    assert "Created the round spring" in act(NEW, **form(NEW) | typed | {"weights:watch/2": "2"})
    round = Round.objects.get()
    assert (round.opens, round.weights) == (datetime(2031, 7, 1, 3, 30, tzinfo=UTC), {"watch/2": 2})
    assert LogEntry.objects.get().actor.label == "boss@example.org"


@pytest.mark.parametrize("now", ["2031-01-01", "2031-06-01", "2032-01-01"])
@pytest.mark.parametrize("in_paris", [False, True])
def test_saving_an_unchanged_form_changes_nothing(time_machine, request, spring, now, in_paris):
    time_machine.move_to(datetime.fromisoformat(now).replace(tzinfo=UTC))
    act, sent = request.getfixturevalue("act"), request.getfixturevalue("form")(EDIT)
    if in_paris:
        local = {"opens": "2031-03-01T10:00:07", "closes": "2031-10-26T02:30"}
        sent |= {"zone": "Europe/Paris"} | {name: time for name, time in local.items() if name in sent}
    before = values_of(spring), LogEntry.objects.count()
    assert "The round spring is unchanged." in act(EDIT, **sent)
    assert (values_of(Round.objects.get(slug="spring")), LogEntry.objects.count()) == before


def test_a_form_from_before_the_opening_cannot_change_what_is_locked(act, form, spring):
    sent = form(EDIT) | {"episodes_per_task": "2", "seen": "", "opens": "2020-01-01T00:00"}
    Round.objects.filter(slug="spring").update(opens=datetime(2020, 1, 1, tzinfo=UTC))
    send_a_case(Round.objects.get(slug="spring"))
    assert "Is locked, because a team has been sent a case." in act(EDIT, **sent)
    assert Round.objects.get(slug="spring").episodes_per_task == 3


def test_a_stale_form_does_not_undo_another_organizers_change(act, form, spring):
    stale = form(EDIT)
    act(EDIT, **form(EDIT) | {"title": "Theirs"})
    assert "Someone else changed the round" in act(EDIT, **stale)
    assert Round.objects.get(slug="spring").title == "Theirs"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"slug": "spring"}, "There is already a round spring."),
        ({"episodes_per_task": "10001"}, "from 1 to 10,000"),
        ({"kind": "final"}, "A final needs a close"),
        ({"weights:watch/1": "-1"}, "watch/1: must be a number"),
        ({"tasks:triage/1": "on", "packs:triage/1": "private"}, "The pack private is too small"),
        ({"opens": "soon"}, "Must be a date and time"),
        ({"opens": "0001-01-01T00:00", "zone": "Asia/Tokyo"}, "The year must be"),
        ({"opens": "2031-03-30T02:30", "zone": "Europe/Paris"}, "The clocks change then"),
        ({"zone": "Mars/Olympus"}, "does not know your time zone"),
        ({"title": "a\x00"}, "Null characters"),
    ],
)
def test_a_bad_form_names_the_cause_and_keeps_what_was_typed(act, form, spring, typed, cause):
    page = act(NEW, **form(NEW) | {"slug": "autumn", "title": "Autumn", "description": "Kept"} | typed)
    assert cause in page
    assert Sent(page).fields["description"].strip() == "Kept"
    assert Round.objects.count() == 2


def test_an_error_sets_its_code_as_code(organizer, monkeypatch):
    def refuse(tasks):
        raise FieldError(field, "run `geoshield check-env` on <b>")

    monkeypatch.setattr("rounds.editing.require_replayable", refuse)
    typed = {**Sent(organizer.get(NEW).text).fields, "title": "A", "slug": "a", "opens": "2031-01-01T00:00"}
    for field in ("slug", "tasks"):  # noqa: B007
        page = organizer.post(NEW, typed).text
        assert "<code>geoshield check-env</code> on &lt;b&gt;" in page and "`geoshield" not in page
