import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from geoshield import RequestError
from leaderboard import analysis, standings
from leaderboard.models import Board
from leaderboard.rulings import disqualify, reinstate
from leaderboard.sweep import sweep
from rounds.models import LogEntry, Round
from submissions.models import Submission
from tests.accounts.racing import race, until_another_waits
from tests.factories import api_client, make_round, make_team, make_user
from tests.leaderboard.playing import ago, board, change, finish, names, start

pytestmark = pytest.mark.django_db


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        yield traveller


def act_at_random(dice, round, teams):
    team = dice.choice(teams)
    earlier = list(Submission.objects.filter(round=round, team=team, superseded=False))
    # Few scores, so that ties are common.
    scores = [dice.choice([0.25, 0.5, 0.75]) for _ in range(2)]
    match dice.random():
        case roll if roll < 0.2:
            ruling = reinstate if round.disqualifications.filter(team=team).exists() else disqualify
            ruling(round, team, None, "a reason")
        case roll if roll < 0.45 and earlier:
            finish(round, team, scores, replacing=dice.choice(earlier))
        case _:
            finish(round, team, scores, submitted_at=ago(seconds=dice.random() * 100))


def expected_order(round, **fields):
    out = set(round.disqualifications.values_list("team", flat=True))
    counting = [
        run
        for run in Submission.objects.filter(round=round, superseded=False, **fields)
        if run.team_id not in out
    ]
    firsts = {}
    for run in sorted(counting, key=lambda run: (-run.score, run.submitted_at)):
        firsts.setdefault(run.team_id, run.pk)
    return list(enumerate(firsts.values(), start=1))


def live_order(round):
    return list(round.boards.get(kind="live").standings.order_by("rank").values_list("rank", "submission"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(2))
def test_any_history_leaves_the_board_right_and_can_be_frozen_afterwards(client, clock, seed):
    dice, round, teams = random.Random(seed), make_round(), [make_team() for _ in range(5)]
    history = []
    for _ in range(40):
        act_at_random(dice, round, teams)
        assert live_order(round) == expected_order(round)
        history.append((timezone.now(), board(client, round)["results"], round.boards.get().records))
        clock.shift(timedelta(seconds=1))
    for instant, rows, records in history[::3]:
        assert board(client, change(round, freezes=instant))["results"] == rows
        assert round.boards.get(kind="frozen").records == records


def test_a_frozen_board_never_changes_while_organizers_see_the_live_one(client, clock):
    round = make_round(freezes=ago(minutes=-1))
    alder, birch, cedar = (make_team(name) for name in ("Alder", "Birch", "Cedar"))
    finish(round, birch, 0.5)
    first = finish(round, alder, 0.75)
    before = board(client, round)
    clock.shift(timedelta(minutes=2))
    birch.name = "Beech"
    birch.save()
    finish(round, cedar, 0.875, submitted_at=ago(minutes=5))
    finish(round, alder, 0.25, replacing=first)
    frozen = board(client, round)
    disqualify(round, cedar, None, "a reason")
    sweep()
    assert (frozen["view"], frozen["results"]) == ("frozen", before["results"])
    assert board(api_client(cedar.captain), round) == frozen
    assert "Beech" not in client.get(f"/rounds/{round.slug}").text
    assert names(api_client(make_user(is_staff=True)), round) == ["Beech", "Alder"]


@pytest.mark.django_db(transaction=True)
def test_finishes_and_rulings_at_the_same_moment_leave_the_board_right():
    round, teams = make_round(), [make_team() for _ in range(6)]
    together = threading.Barrier(len(teams))

    def work(number):
        dice = random.Random(number)
        try:
            together.wait(60)
            for _ in range(6):
                act_at_random(dice, Round.objects.get(pk=round.pk), [teams[number]])
        finally:
            connection.close()

    with ThreadPoolExecutor(len(teams)) as threads:
        list(threads.map(work, range(len(teams))))
    assert live_order(round) == expected_order(round)


def test_a_large_board_ranks_at_once_and_widens_its_ranges_until_the_sweep(client, monkeypatch):
    monkeypatch.setattr(analysis, "QUICK_SCORES", 0)
    round = make_round(episodes_per_task=60)
    for score in (0.1, 0.3, 0.5, 0.9):
        finish(round, make_team(), score)
    sweep()
    finish(round, make_team(), 0.7)
    ranges = [row["rank_range"] for row in board(client, round)["results"]]
    assert ranges == [[1, 2], [1, 5], [1, 3], [2, 4], [3, 5]]
    sweep()
    assert [row["rank_range"] for row in board(client, round)["results"]] == [[n, n] for n in range(1, 6)]


def test_a_slow_analysis_does_not_overwrite_a_newer_one():
    round = make_round()
    finish(round, make_team(), 0.5)
    early = Board.objects.get()
    finish(round, make_team(), 0.75)
    sweep()
    analysis.analyse(early)
    assert not analysis.stale_boards().exists()


def test_the_history_keeps_its_ends_and_a_bounded_size(monkeypatch):
    monkeypatch.setattr(analysis, "CHART_POINTS", 3)
    round, team = make_round(), make_team()
    for score in (0.125, 0.25, 0.125, 0.375, 0.5, 0.5, 0.625):
        finish(round, team, score)
    sweep()
    assert [record["score"] for record in Board.objects.get().records] == [0.125, 0.375, 0.625]


def test_a_replaced_run_leaves_the_history():
    round, team = make_round(), make_team()
    first = finish(round, team, 0.25)
    finish(round, team, 0.5)
    sweep()
    finish(round, team, 0.125, replacing=first)
    sweep()
    assert [record["score"] for record in Board.objects.get().records] == [0.5]


def test_queries_do_not_grow_with_the_field(client):
    round, counts = make_round(), []
    for _ in range(2):
        for _ in range(6):
            finish(round, make_team(), 0.5)
        team = make_team()
        with CaptureQueriesContext(connection) as finishing:
            finish(round, team, 0.75)
        counts.append(len(finishing))
        sweep()
        with CaptureQueriesContext(connection) as viewing:
            client.get(f"/rounds/{round.slug}")
            client.get(f"/api/v1/rounds/{round.slug}/leaderboard?sort=triage/1")
            client.get(f"/api/v1/rounds/{round.slug}/leaderboard.csv")
        counts.append(len(viewing))
    assert counts[:2] == counts[2:]


def test_rulings_need_a_reason_and_are_logged_once():
    round, team, organizer = make_round(), make_team("Alder"), make_user(is_staff=True)
    with pytest.raises(RequestError, match="not disqualified"):
        reinstate(round, team, organizer, "a mistake")
    for reason in (" ", "a\0b", "x" * 2001):
        with pytest.raises(RequestError, match="reason"):
            disqualify(round, team, organizer, reason)
    disqualify(round, team, organizer, "two accounts")
    with pytest.raises(RequestError, match="already disqualified"):
        disqualify(round, team, organizer, "again")
    reinstate(round, team, organizer, "a mistake")
    assert list(
        LogEntry.objects.filter(actor__user=organizer).values_list("action", "subject", "details")
    ) == [
        ("disqualify_team", "alder", {"round": round.slug, "reason": "two accounts"}),
        ("reinstate_team", "alder", {"round": round.slug, "reason": "a mistake"}),
    ]


def test_a_round_with_rulings_and_snapshots_can_be_deleted():
    round = make_round(freezes=ago(minutes=1))
    disqualify(round, make_team(), None, "a reason")
    standings.freeze_due_rounds()
    round.delete()
    connection.check_constraints()
    assert not Board.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_renaming_and_a_ruling_at_once_both_succeed(client):
    round, team = make_round(), make_team("Alder")
    finish(round, team, 0.5)
    locked, renamed = threading.Event(), threading.Event()

    @transaction.atomic
    def rule():
        standings.lock(round)
        locked.set()
        until_another_waits(ended=renamed)
        disqualify(round, team, None, "two accounts")

    def rename():
        assert locked.wait(60)
        team.name = "Aspen"
        with transaction.atomic():
            team.save(update_fields=["name"])
        renamed.set()

    assert race(rule, rename) == []
    reinstate(round, team, None, "a mistake")
    assert names(client, round) == ["Aspen"]


@pytest.mark.parametrize("last_run", ["finishes", "fails"])
def test_a_large_final_places_its_rows_together_and_all_in_the_end(monkeypatch, last_run):
    monkeypatch.setattr(standings, "LARGE_BOARD", 2)
    monkeypatch.setattr(standings, "PLACED_TOGETHER", 3)
    final = make_round(kind="final", opens=ago(days=2), closes=ago(hours=1))
    last, sizes = start(final, make_team()), []
    for score in (0.5, 0.25, 0.75, 0.1, 0.5, 0.9):
        finish(final, make_team(), score)
        sizes.append(len(live_order(final)))
    assert sizes == [1, 2, 2, 2, 5, 5]
    if last_run == "finishes":
        team = last.team
        last.delete()
        finish(final, team, 0.3)
    else:
        Submission.objects.filter(pk=last.pk).update(status="failed")
        sweep()
    assert live_order(final) == expected_order(final, status="finished")
