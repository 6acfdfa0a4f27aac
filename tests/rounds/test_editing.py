from functools import partial

import pytest

from accounts.rosters import current_lock, lock_roster
from geoshield import RequestError
from geoshield.registry import default_task_names
from rounds.advice import CHALLENGE
from rounds.editing import delete_round
from rounds.first_rounds import open_first_rounds
from rounds.models import Entrant, LogEntry, Round
from submissions.models import Agent, Submission
from tests.accounts.racing import race
from tests.factories import make_pack, make_round, make_team, send_a_case

KEY = "0123456789abcdef" * 2
SCORING = [
    {"kind": "final"},
    {"tasks": ["triage/1"]},
    {"weights": [1, 2]},
    {"episodes_per_task": 2},
    {"reply_seconds": 5},
    {"packs": ["private"]},
    {"qualify_from": "heat"},
    {"key": KEY},
]


def submit(round):
    team = make_team()
    Submission.objects.create(team=team, round=round, agent=Agent.objects.create(team=team))


@pytest.mark.parametrize("change", SCORING, ids=lambda change: next(iter(change)))
def test_what_affects_scores_changes_only_until_a_case_is_sent(load, hours, time_machine, change):
    make_pack("private"), make_round("heat")
    load = partial(load, opens=hours(0.5))
    first = load().round.commitment
    assert load(**change).round.commitment != first
    time_machine.move_to(hours(0.6))
    assert load(**change).changed == []
    corrected = load(**{"key": KEY[::-1]} if "key" in change else {})
    assert corrected.corrected and (corrected.round.commitment == first) == ("key" not in change)
    send_a_case(load(**change).round)
    with pytest.raises(RequestError, match=f"{next(iter(change))}: is locked, because a team has been sent"):
        load(**{"key": KEY[::-1]} if "key" in change else {})


def test_a_round_that_has_sent_a_case_cannot_be_made_upcoming_again(load, hours):
    send_a_case(load().round)
    with pytest.raises(RequestError, match="opens: is locked"):
        load(opens=hours(0.5))


def test_allowed_edits_keep_the_commitment(load, hours):
    before = load().round.commitment
    edits = {
        "title": "New",
        "description": "Text",
        "closes": hours(5),
        "freezes": hours(4),
        "submissions_per_day": 9,
        "submissions_total": 20,
    }
    assert set(load(**edits).changed) == set(edits)
    assert Round.objects.get().commitment == before
    assert LogEntry.objects.last().details["title"] == {"from": "Spring", "to": "New"}


def test_reloading_changes_and_logs_nothing_in_any_state(load, hours, time_machine):
    load = partial(load, kind="final", weights=[1, 2], key=KEY)
    load()
    time_machine.move_to(hours(2))
    assert load().changed == []
    Round.objects.update(published_at=hours(2))
    assert load().changed == []
    assert [entry.action for entry in LogEntry.objects.all()] == ["create_round"]
    assert KEY not in str(list(LogEntry.objects.values()))


def test_moving_the_close_moves_roster_locks(load, hours):
    team = make_team()
    lock_roster(team, load(closes=None).round.slug, None)
    for closes in (hours(1), hours(9)):
        load(closes=closes)
        assert current_lock(team).until == closes
    load(closes=None)
    assert current_lock(team) is None


def test_the_close_cannot_be_put_before_an_accepted_submission(load, hours):
    submit(load().round)
    with pytest.raises(RequestError, match="after the last submission"):
        load(closes=hours(-0.5))


def test_only_an_unpublished_open_round_can_be_reopened(load, hours):
    for slug, kind in (("final", "final"), ("published", "open"), ("heat", "open"), ("spring", "open")):
        send_a_case(load(slug=slug, kind=kind, closes=hours(-0.5)).round)
    Round.objects.filter(slug="published").update(published_at=hours(0))
    Entrant.objects.create(round=load(slug="later", qualify_from="heat").round, team=make_team())
    with pytest.raises(RequestError, match="the final has closed"):
        load(slug="final", kind="final")
    with pytest.raises(RequestError, match="the round is published"):
        load(slug="published")
    with pytest.raises(RequestError, match="teams have qualified"):
        load(slug="heat")
    assert load().round.state == "open"


def test_a_freeze_that_has_passed_stays(load, hours):
    send_a_case(load(freezes=hours(-0.5)).round)
    with pytest.raises(RequestError, match="the board has frozen"):
        load(freezes=hours(0.5))


def test_a_given_key_sets_the_cases_and_serves_one_round(load):
    assert load(key=KEY.upper()).round.plan().key == bytes.fromhex(KEY)
    assert load().round.key == KEY
    with pytest.raises(RequestError, match="another round has this key"):
        load(slug="autumn", key=KEY)
    assert len(load(slug="autumn").round.plan().key) == 32


def test_qualifiers_must_exist_and_form_no_circle(load, hours):
    load = partial(load, opens=hours(0.5))
    with pytest.raises(RequestError, match="there is no round 'heat'"):
        load(qualify_from="heat")
    load(slug="heat"), load(qualify_from="heat")
    with pytest.raises(RequestError, match="spring itself takes its teams from heat"):
        load(slug="heat", qualify_from="spring")


def test_a_round_can_be_deleted_until_its_first_submission(load):
    used = load().round
    submit(used)
    with pytest.raises(RequestError, match="has submissions"):
        delete_round(used, None)
    delete_round(load(slug="mistake").round, None)
    assert list(Round.objects.all()) == [used]
    assert LogEntry.objects.get(action="delete_round").subject == "mistake"


def test_practice_and_the_challenge_are_made_on_the_first_start_only(db):
    practice, challenge = open_first_rounds()
    assert (practice.state, practice.closes, practice.episodes_per_task) == ("open", None, 20)
    assert (practice.tasks, practice.scoring.fresh) == (default_task_names(), [])
    assert (challenge.slug, challenge.state, challenge.closes) == ("challenge", "open", None)
    assert challenge.tasks == sorted(challenge.scoring.fresh, key=challenge.tasks.index) == list(CHALLENGE)
    delete_round(practice, None)
    assert open_first_rounds() == []
    assert list(Round.objects.all()) == [challenge]


@pytest.mark.django_db(transaction=True)
def test_of_two_finals_that_take_a_pack_at_once_one_gets_it(load):
    make_pack("private")
    refusals = race(*(partial(load, slug=slug, kind="final", packs=["private"]) for slug in "ab"))
    assert len(refusals) == 1 and "needs a pack of its own" in refusals[0]
