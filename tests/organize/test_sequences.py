"""Ordinary actions that are each right alone, in orders that once left a round wrong or stuck."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from accounts import teams
from accounts.membership import move_member
from geoshield.errors import RequestError
from geoshield.protocol.causes import Cause, EndpointError
from leaderboard import qualifying, rulings
from organize import erasure
from rounds.definition import Definition
from rounds.editing import save_round, values_of
from submissions.intake import eligibility, interventions, quota
from submissions.models import Submission
from submissions.runs import endings
from tests.factories import make_pack, make_team, make_user
from tests.leaderboard.playing import finish
from tests.leaderboard.test_reveal import published
from tests.organize.test_mistakes import days, load
from tests.submissions.rows import close, enter, fresh

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("made_up_scores")]


def edit(round, **changes):
    return save_round(Definition(**values_of(fresh(round)) | changes), None).round


@transaction.atomic
def never_reached(team, round):
    run = enter(team, round)
    endings.fail_for_endpoint(run, EndpointError(Cause.OFFLINE, "it did not connect"))
    return run


def test_a_team_that_was_banned_before_the_final_existed_gets_no_place():
    qualifier, first, second = load(holdout=0, cases="fixed"), make_team(), make_team()
    finish(qualifier, first, 1.0), finish(qualifier, second, 0.5)
    published(qualifier)
    rulings.ban(first, None, "Cheating")
    final = load("final", kind="final", qualify_from="spring", qualify_top=1)
    qualifying.update_all()
    assert [entrant.team for entrant in final.entrants.all()] == [second]


def test_a_banned_team_stays_out_when_it_gets_a_member_again():
    round, team = load(lock_teams=False), make_team()
    finish(round, team, 1.0)
    teams.leave_team(person := team.captain)
    rulings.ban(team, None, "Cheating")
    move_member(person, fresh(team), None, "Back")
    assert round.disqualifications.get().by_ban


def test_leaving_a_team_refunds_no_run_that_was_sent_a_case():
    round, team = load(lock_teams=False, submissions_total=1), make_team()
    run = enter(team, round)
    Submission.objects.update(cases_sent=True)
    teams.leave_team(person := team.captain)
    eligibility.reconcile()
    assert fresh(run).status == "cancelled"
    assert quota.allowance(make_team(captain=person), round).left == 0


def test_a_rerun_waits_for_a_postponed_round_and_obeys_its_present_terms():
    round = load(accepts=["url", "connected"])
    run = never_reached(make_team(), round)
    edit(round, opens=days(0.5))
    with pytest.raises(RequestError, match="spring is upcoming"):
        interventions.rerun(run, None, "Again")
    edit(round, opens=days(-1), episodes_per_task=6, accepts=["connected"])
    with pytest.raises(RequestError, match="accepts only agents of the kind connected"):
        interventions.rerun(run, None, "Again")
    edit(round, accepts=["url"])
    assert interventions.rerun(run, None, "Again").episodes_total == 6


def test_a_mistyped_close_can_be_corrected_on_a_pack_that_has_been_published():
    make_pack("own", 5)
    published(load(packs="own"))
    again = load("again", packs="own", opens=days(-366), closes=days(-365))
    assert edit(again, closes=days(1)).state == "open"


def test_a_frozen_qualifier_cannot_share_its_pack_with_the_next_round():
    make_pack("own", 5)
    load(packs="own", holdout=0, freezes=timezone.now() + timedelta(hours=1))
    with pytest.raises(RequestError, match="spring must be published before any team has a place"):
        load("semi", packs="own", qualify_from="spring")


@pytest.mark.parametrize("change", [{"freezes": days(0.5)}, {"holdout": 0.5}], ids=["freeze", "holdout"])
def test_a_qualifier_that_shares_its_pack_cannot_come_to_hide_its_results(change):
    make_pack("own", 5)
    qualifier = load(packs="own", holdout=0)
    load("semi", packs="own", qualify_from="spring")
    with pytest.raises(RequestError, match="spring must be published before any team has a place in semi"):
        edit(qualifier, **change)
    assert (fresh(qualifier).freezes, fresh(qualifier).hides_episodes) == (None, False)
    assert edit(qualifier, title="Renamed").title == "Renamed"


def test_erasing_somebody_who_left_earlier_leaves_the_last_members_run_alone():
    final, team, earlier = load(kind="final", lock_teams=False), make_team(), make_user()
    teams.enrol(earlier, team), teams.leave_team(earlier)
    nomination = enter(team, final)
    close(final)
    teams.leave_team(team.captain)
    erasure.erase(earlier, None)
    assert fresh(nomination).status == "queued"
