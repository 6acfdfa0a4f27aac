"""Rounds get back the time for which the site was away, by the organizers' form or the operator's command."""

import io
import json
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command

from rounds.lost_time import extend_rounds
from rounds.models import Round
from tests.duels.staging import save_first, save_second
from tests.factories import make_round, make_user, send_a_case, signed_in
from tests.organize.reviewing import Review

pytestmark = pytest.mark.django_db


def at(hour, minute=0):
    return datetime(2030, 5, 6, tzinfo=UTC) + timedelta(hours=hour, minutes=minute)


def closes():
    return dict(Round.objects.values_list("slug", "closes"))


def test_each_round_gets_what_it_lost_once(time_machine):
    time_machine.move_to(at(12), tick=False)
    make_round("open", opens=at(0), freezes=at(17), closes=at(18))
    send_a_case(make_round("frozen", opens=at(0), freezes=at(9), closes=at(18)))
    make_round("opened-meanwhile", opens=at(10, 40), closes=at(18))
    send_a_case(make_round("closed-meanwhile", opens=at(0), closes=at(10, 10)))
    send_a_case(make_round("sent", kind="final", opens=at(0), closes=at(10, 30)))
    make_round("earlier", opens=at(0), closes=at(10))
    make_round("later", opens=at(11), closes=at(18))
    make_round("endless", opens=at(0))
    before = closes()
    organizer = signed_in(make_user(is_staff=True))

    def review(since="2030-05-06T10:00", until="2030-05-06T11:00"):
        return Review(organizer, "/organize/health", "extend", since=since, until=until)

    assert "Must not be in the future" in review(until="2030-05-06T13:00").text
    assert "Must be before the return" in review(since="2030-05-06T11:30").text
    asked = review()
    assert "Open closes 60 minutes later, at 2030-05-06 19:00 UTC" in asked.sentences
    assert "Sent is not extended" in asked.sentences and "its cases have been sent" in asked.sentences
    assert closes() == before
    time_machine.move_to(at(12, 4), tick=False)
    asked.confirm()
    moved = {"open": at(19), "frozen": at(19), "opened-meanwhile": at(18, 20), "closed-meanwhile": at(12, 15)}
    assert closes() == {**before, **moved}
    assert dict(Round.objects.exclude(freezes=None).values_list("slug", "freezes")) == {
        "open": at(18),
        "frozen": at(9),
    }
    assert "now closes at 2030-05-06 19:00 UTC" in organizer.get("/rounds/open").text

    assert "already" in review(since="2030-05-06T10:30").confirm().text
    assert closes() == {**before, **moved}


@pytest.mark.parametrize(
    ("first", "second"), [(at(18), at(18)), (at(10, 30), at(10, 30)), (at(10, 30), at(13))]
)
def test_a_duels_stages_stay_in_order(time_machine, first, second):
    time_machine.move_to(at(1), tick=False)
    save_first(opens=at(0), closes=first)
    save_second(opens=at(0), closes=second)
    time_machine.move_to(at(11), tick=False)
    extend_rounds(at(10), at(11), None)
    expected = {at(18): at(19), at(13): at(14), at(10, 30): at(11, 31)}
    assert closes() == {"red": expected[first], "blue": expected[second]}


def test_the_end_of_maintenance_reopens_a_final_that_closed_during_it(time_machine, settings, tmp_path):
    def maintenance(*arguments):
        call_command("maintenance", *arguments, stdout=(said := io.StringIO()))
        return said.getvalue()

    time_machine.move_to(at(10), tick=False)
    make_round("final", kind="final", closes=at(10, 20))
    settings.GEOSHIELD_MAINTENANCE_DIR = str(tmp_path / "absent")
    with pytest.raises(CommandError, match="GEOSHIELD_MAINTENANCE_DIR: cannot write"):
        maintenance("start", "--minutes", "30")
    settings.GEOSHIELD_MAINTENANCE_DIR = str(tmp_path)
    maintenance("start", "--minutes", "30")
    time_machine.move_to(at(10, 30), tick=False)
    maintenance("start", "--minutes", "15", "--message", "<b>Longer</b>")
    page = (tmp_path / "maintenance.html").read_text()
    assert "10:45 UTC on 6 May 2030" in page and "&lt;b&gt;Longer" in page
    assert json.loads((tmp_path / "maintenance.json").read_text())["since"] == at(10).isoformat()

    time_machine.move_to(at(10, 44), tick=False)
    assert "opens again for 20 minutes" in maintenance("end", "--extend")
    assert (closes(), list(tmp_path.iterdir())) == ({"final": at(11, 5)}, [])
    with pytest.raises(CommandError, match="no maintenance page is up"):
        maintenance("end", "--extend")
