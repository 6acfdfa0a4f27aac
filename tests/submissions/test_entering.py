"""Rounds that need approval, and rounds that leave rosters unlocked."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts import invitations
from accounts.membership import move_member
from accounts.models import PendingMail
from accounts.rosters import current_lock
from accounts.teams import create_team, leave_team
from geoshield import RequestError
from leaderboard import baselines, grades, publishing, qualifying
from leaderboard.rulings import disqualify
from rounds.models import EntryRequest, LogEntry
from submissions.intake import eligibility, quota
from submissions.runs import endings
from tests.factories import make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import finish
from tests.submissions.rows import close, enter, fresh, make_agent
from tests.submissions.test_corrections import correct

ENTRY, MANAGE = "/rounds/spring/entry", "/organize/rounds/spring"


def test_a_team_asks_and_enters_once_it_is_approved(team, api, settings):
    settings.GEOSHIELD_SENDS_MAIL = True
    round, other = make_round("spring", needs_approval=True), make_team("Blue")
    member, organizer = signed_in(team.captain), signed_in(make_user(is_staff=True))
    refusal = api.post("/api/v1/rounds/spring/submissions", {"agent": make_agent(team).pk})
    assert refusal.status_code == 403 and ENTRY in refusal.json()["detail"]
    assert ENTRY in member.get("/portal").text
    for client in (member, member, signed_in(other.captain)):
        assert "waiting for the organizers" in client.post(ENTRY, {"act": "ask"}, follow=True).text
    assert "2 teams are waiting" in organizer.get("/organize").text
    assert team.captain.email in organizer.get(MANAGE).text
    organizer.post(MANAGE, {"act": "decline", "team": "red", "reason": "Students <only>"})
    assert "Students &lt;only&gt;" in member.post(ENTRY, {"act": "ask"}, follow=True).text
    with pytest.raises(RequestError, match="approval"):
        enter(team, round)
    organizer.post(MANAGE, {"act": "approve", "team": ["red"]})
    assert enter(team, round).round == round
    with pytest.raises(RequestError, match="approval"):
        enter(other, round)
    assert (EntryRequest.objects.count(), PendingMail.objects.filter(user=team.captain).count()) == (2, 2)
    assert list(LogEntry.objects.filter(subject="red").values_list("action", flat=True)) == [
        "decline_team",
        "admit_team",
    ]
    assert "Students &lt;only&gt;" not in signed_in(other.captain).get(ENTRY).text
    assert ENTRY in member.get("/rounds/spring").text
    close(round)
    assert ENTRY not in member.get("/rounds/spring").text


def test_teams_that_have_entered_need_no_approval_that_comes_later(team):
    round = make_round()
    enter(team, round)
    assert enter(team, correct(round, needs_approval=True))


def join(user, team):
    invitations.accept(user, invitations.code_of(invitations.invite(team.captain, user.email)))
    return user


def found(user):
    team = create_team(f"New {user.pk}", user)
    team.captain = user
    return team


@pytest.fixture
def unlocked(db):
    return make_round(lock_teams=False, closes=timezone.now() + timedelta(days=1), submissions_total=3)


def test_people_join_late_and_a_split_gives_no_second_entry(team, unlocked):
    early = join(make_user(), team)
    enter(team, unlocked)
    late = join(make_user(), team)
    leave_team(early), leave_team(late)
    with pytest.raises(RequestError, match=r"already entered .* with Red"):
        enter(found(early), unlocked)
    # Red made no submission while this person was in it.
    assert enter(found(late), unlocked)
    with pytest.raises(RequestError, match="lock_teams: is locked"):
        correct(unlocked, lock_teams=True)


def test_teams_that_merge_add_up_what_they_have_used(team, unlocked):
    other = make_team()
    helper = join(make_user(), other)
    enter(team, unlocked), enter(other, unlocked)
    leave_team(helper), join(helper, team)
    assert quota.allowance(team, unlocked).left == 1
    enter(team, unlocked)
    with pytest.raises(RequestError, match="used up"):
        enter(team, unlocked)
    leave_team(helper), join(helper, other)
    assert quota.allowance(other, unlocked).left == 1


def test_changing_teams_escapes_no_disqualification(team, unlocked):
    cheats = make_team()
    cheat = join(make_user(), cheats)
    endings.cancel(enter(team, unlocked)), enter(team, unlocked), enter(cheats, unlocked)
    disqualify(unlocked, cheats, None, "copied")
    eligibility.reconcile()
    cheats.submissions.update(cases_sent=True)
    leave_team(cheat), join(cheat, team)
    with pytest.raises(RequestError, match="team that is disqualified"):
        enter(team, unlocked)


def test_a_team_that_everyone_has_left_loses_its_nomination(team):
    final = make_round(kind="final", lock_teams=False)
    nomination = enter(team, final)
    leave_team(team.captain)
    second = found(team.captain)
    eligibility.reconcile()
    assert enter(second, final)
    eligibility.reconcile()
    assert fresh(nomination).status == "cancelled"


def test_a_nomination_stands_when_its_team_breaks_up_after_the_close(team):
    final = make_round(kind="final", lock_teams=False)
    nomination = enter(team, final)
    close(final), leave_team(team.captain), eligibility.reconcile()
    assert fresh(nomination).status == "queued"


def ranked(round, kind="live"):
    return list(round.boards.get(kind=kind).standings.order_by("rank").values_list("team", flat=True))


def test_a_person_who_goes_from_team_to_team_holds_one_place(team, unlocked, made_up_scores):
    person, second, third = team.captain, make_team(), make_team()
    final = make_round(kind="final", qualify_from=unlocked, qualify_top=2)
    for each, score in ((team, 0.9), (second, 0.8), (third, 0.7)):
        finish(unlocked, each, score, charge="quota")
    leave_team(person)
    assert ranked(unlocked) == [second.pk, third.pk]
    move_member(person, team, None, "left by mistake")
    assert ranked(unlocked) == [team.pk, second.pk, third.pk]

    leave_team(person)
    anew = found(person)
    assert quota.allowance(anew, unlocked).left == 2
    endings.cancel(enter(anew, unlocked))
    leave_team(person), join(person, second)
    unlocked = correct(unlocked, closes=timezone.now())
    # After the close, neither leaving nor coming back moves a row.
    leave_team(third.captain), move_member(make_user(), team, None, "too late")
    qualifying.update_all()
    assert set(final.entrants.values_list("team", flat=True)) == {second.pk, third.pk}
    baselines.play_all(unlocked), publishing.publish(unlocked, None)
    assert ranked(unlocked, "published") == [second.pk, third.pk]
    assert [row.rank for row in grades.grades(unlocked) if row.email == person.email] == [1]


def test_leaving_before_the_ruling_escapes_no_disqualification(team, unlocked):
    finish(unlocked, team, 0.9)
    leave_team(team.captain)
    assert disqualify(unlocked, team, None, "copied").reason == "copied"
    with pytest.raises(RequestError, match="team that is disqualified"):
        enter(found(team.captain), unlocked)
    move_member(make_user(), team, None, "a new member")
    assert ranked(unlocked) == []


def test_unlocking_frees_the_rosters_that_were_locked(team):
    round = make_round(closes=timezone.now() + timedelta(days=1))
    enter(team, round)
    assert current_lock(team)
    enter(team, correct(round, lock_teams=False))
    assert current_lock(team) is None
