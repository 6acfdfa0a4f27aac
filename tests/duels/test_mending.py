"""Organizers mend a duel whose runs have failed, and take that back."""

from django.db import transaction

from geoshield.protocol.causes import Cause, EndpointError
from leaderboard import reruns
from rounds import formats
from rounds.editing import close_now
from rounds.formats.duel import running
from submissions.runs import endings
from tests.duels.staging import CLOSES, save_first, save_second


@transaction.atomic
def fail_to_reach(run):
    endings.fail_for_endpoint(run, EndpointError(Cause.UNREACHABLE, "the connection was refused"))


def scores(duel):
    return {team: row["score"] for team, row in duel.rows().items()}


def test_undoing_the_rerun_of_a_failed_defence_gives_the_earlier_board(stage):
    duel = stage("A", "B").nominate().collect_campaigns()
    fail_to_reach(duel.run_of("B", duel.second))
    before = scores(duel.play())
    reruns.rerun(duel.second, duel.organizer, "An outage")
    assert scores(duel.play()) != before
    reruns.undo(duel.second, duel.organizer, "There was none")
    assert scores(duel.play()) == before
    duel.publish()


def test_a_fault_of_the_platform_holds_the_defence_back_again_once_its_rerun_is_undone(stage):
    duel = stage("A", "B").nominate()
    close_now("blue", None)
    with transaction.atomic():
        endings.fail_for_platform(duel.run_of("B", duel.first), "its worker was lost")
    reruns.rerun(duel.play().first, None, "Our fault")
    reruns.undo(duel.first, None, "Only one team was meant")
    formats.sweep()
    assert duel.second.defence_started_at is None
    assert "met a fault of the platform" in running.start_obstacles(duel.second)[0]


def test_a_duel_in_which_no_agent_was_reached_can_be_reopened(stage):
    duel = stage("A", "B").nominate()
    close_now("blue", None)
    for name in duel.teams:
        fail_to_reach(duel.run_of(name, duel.first))
    assert "no agent could be sent a map" in running.start_obstacles(duel.play().play().second)[0]

    save_second(closes=CLOSES), save_first(closes=CLOSES)
    duel.play_out().publish()
    assert duel.defended("A") and duel.defended("B")
