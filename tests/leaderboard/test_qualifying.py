from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from leaderboard import baselines
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify, reinstate
from leaderboard.sweep import sweep
from tests.factories import make_round, make_team
from tests.leaderboard.playing import ago, change, finish, start

pytestmark = pytest.mark.django_db


@pytest.fixture
def teams():
    return {name: make_team(name) for name in "ABC"}


@pytest.fixture
def qualifier(teams):
    qualifier = make_round(closes=ago(minutes=-10))
    for team, score in zip(teams.values(), (0.75, 0.5, 0.25), strict=True):
        finish(qualifier, team, score, submitted_at=ago(minutes=30))
    return qualifier


def final_of(qualifier, **fields):
    return make_round(**{"kind": "final", "qualify_from": qualifier, "qualify_top": 2, **fields})


def places(final):
    return "".join(sorted(entrant.team.name for entrant in final.entrants.all()))


def minutes_later(minutes):
    return time_machine.travel(timezone.now() + timedelta(minutes=minutes))


def test_places_come_when_the_qualifier_has_closed_and_its_last_run_has_ended(qualifier, teams):
    final, last = final_of(qualifier), start(qualifier, teams["C"])
    sweep()
    assert places(final) == ""
    with minutes_later(11):
        sweep()
        assert places(final) == ""
        last.delete()
        finish(qualifier, teams["C"], 1.0)
        sweep()
    assert places(final) == "AC"


def test_a_final_made_afterwards_has_its_entrants_at_once(qualifier):
    change(qualifier, closes=ago(minutes=1))
    assert places(final_of(qualifier)) == "AB"
    assert places(final_of(qualifier, qualify_top=None)) == "ABC"


@pytest.mark.parametrize("secrecy", [{"kind": "final"}, {"freezes": ago(minutes=50)}])
@pytest.mark.usefixtures("made_up_scores")
def test_places_do_not_give_away_a_withheld_board(qualifier, secrecy):
    final = final_of(change(qualifier, closes=ago(minutes=1), **secrecy))
    sweep()
    assert places(final) == ""
    baselines.play_all(qualifier)
    publish(qualifier, None)
    assert places(final) == "AB"


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.usefixtures("made_up_scores")
def test_a_disqualified_team_passes_its_place_on_until_the_final_closes(qualifier, teams, published):
    final = final_of(change(qualifier, closes=ago(minutes=1)))
    if published:
        baselines.play_all(qualifier)
        publish(qualifier, None)
    lost, kept = start(final, teams["A"]), start(final, teams["B"])
    disqualify(qualifier, teams["A"], None, "a reason")
    assert places(final) == "BC"
    sweep()
    lost.refresh_from_db()
    kept.refresh_from_db()
    assert (lost.status, "no longer has a place" in lost.error, kept.status) == ("cancelled", True, "queued")
    reinstate(qualifier, teams["A"], None, "a mistake")
    assert places(final) == "AB"
    with minutes_later(61):
        disqualify(qualifier, teams["B"], None, "too late to matter")
        sweep()
    assert places(final) == "AB"


def test_an_endless_qualifier_counts_what_was_submitted_by_the_opening(qualifier, teams):
    final = final_of(change(qualifier, closes=None), opens=ago(minutes=-1))
    assert places(final) == ""
    with minutes_later(2):
        finish(qualifier, teams["C"], 1.0)
        sweep()
    assert places(final) == "AB"


def test_an_upcoming_final_follows_a_change_of_its_terms(qualifier):
    final = final_of(change(qualifier, closes=ago(minutes=1)), opens=ago(minutes=-5))
    assert places(change(final, qualify_top=1)) == "A"
    assert places(change(final, qualify_from=make_round(closes=ago(hours=-1)))) == ""
