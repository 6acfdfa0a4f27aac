"""A round's live board and its published one, where part of each run is held out."""

import csv
import io
import json

import pytest

from geoshield.bundle import lines
from geoshield.bundle.verification import verify
from geoshield.trajectories import from_bundle
from leaderboard import baselines, bundling, comparison, qualifying
from leaderboard.boards import board_for
from leaderboard.publishing import publish
from submissions.models import Agent
from submissions.runs import endings
from tests.factories import api_client, make_round, make_team
from tests.leaderboard.playing import ago, board, change, finish, play, start

pytestmark = pytest.mark.django_db


def halves(visible, held_out):
    return [visible] * 5 + [held_out] * 5


def published(round):
    baselines.play_all(change(round, closes=ago(seconds=0)))
    return b"".join(bundling.read(publish(round, None)))


def columns(rows, *names):
    return [tuple(row.get(name) for name in names) for row in rows]


@pytest.mark.usefixtures("made_up_scores")
def test_the_live_score_picks_the_run_and_its_held_out_episodes_give_the_place(client):
    round = make_round("cup", episodes_per_task=10, holdout=0.5)
    final = make_round("final", kind="final", opens=ago(minutes=-5), qualify_from=round, qualify_top=1)
    lucky, steady = make_team("Lucky"), make_team("Steady")
    finish(round, lucky, halves(0.5, 1))
    picked = finish(round, lucky, halves(0.875, 0.25))
    finish(round, steady, halves(0.75, 0.625))
    fields = ("team", "score", "submissions", "live_score", "live_rank")
    live = [("Lucky", 0.875, 2, None, None), ("Steady", 0.75, 1, None, None)]
    assert columns(board(client, round)["results"], *fields) == live
    change(round, closes=ago(seconds=0))
    qualifying.update_all()
    assert not final.entrants.exists()

    published(round)
    qualifying.update_all()
    shown = board(client, round)
    assert columns(shown["results"], *fields) == [("Steady", 0.625, 1, 0.75, 2), ("Lucky", 0.25, 2, 0.875, 1)]
    assert not shown["provisional"]
    assert all(0 <= row["live_score"] <= 1 for row in shown["baselines"])
    assert [each.team for each in final.entrants.all()] == [steady]
    table = csv.DictReader(io.StringIO(client.get("/api/v1/rounds/cup/leaderboard.csv").text))
    assert columns(table, "score", "live_score", "submissions") == [
        ("0.625", "0.75", "1"),
        ("0.25", "0.875", "2"),
    ]
    assert "0.750 <small>+1</small>" in client.get("/rounds/cup").text
    own = api_client(lucky.captain).get(f"/api/v1/submissions/{picked.pk}").json()
    assert (own["score"], own["held_out_score"]) == (0.875, 0.25)
    overall = comparison.between(board_for(round, None), "steady", "lucky")[1][0]
    assert (overall["difference"], overall["won"], overall["lost"]) == (0.375, 5, 0)


@pytest.mark.usefixtures("made_up_scores")
def test_many_agents_buy_a_team_no_more_draws_for_a_place():
    round = make_round(episodes_per_task=10, holdout=0.5, rank_by="agent")
    final = make_round(kind="final", opens=ago(minutes=-5), qualify_from=round, qualify_top=1)
    many, one = make_team("Many"), make_team("One")
    for name, scores in {"first": halves(0.75, 0.25), "second": halves(0.5, 1)}.items():
        finish(
            round, many, scores, agent=Agent.objects.create(team=many, name=name, url="http://127.0.0.1:1")
        )
    finish(round, one, halves(0.5, 0.5))
    published(round)
    qualifying.update_all()
    assert [each.team for each in final.entrants.all()] == [one]


def test_a_run_that_was_sent_a_case_counts_and_widens_the_interval_however_it_ends(client):
    round, team = make_round(episodes_per_task=10), make_team()
    first = finish(round, team, [0.25, 0.75] * 5)
    [before] = board(client, round)["results"]
    endings.cancel(start(round, team))
    finish(round, team, [0.25, 0.75] * 5, replacing=first)
    assert columns(board(client, round)["results"], "submissions", "interval") == [(1, before["interval"])]
    change(round, freezes=ago(seconds=0))
    endings.cancel(start(round, team, status="running", cases_sent=True), refund=True)
    assert board(client, round)["results"][0]["submissions"] == 1
    [after] = board(client, change(round, freezes=None))["results"]
    assert after["submissions"] == 2
    assert after["interval"][0] < before["interval"][0] and after["interval"][1] == before["interval"][1]


@pytest.mark.usefixtures("made_up_scores")
def test_only_tasks_with_the_same_cases_are_compared_case_by_case():
    def lead(cases):
        round = make_round(episodes_per_task=40, cases=cases)
        teams = [make_team(), make_team()]
        finish(round, teams[0], [0.25, 1] * 20), finish(round, teams[1], [0.125, 0.875] * 20)
        published(round)
        return comparison.between(board_for(round, None), *(team.slug for team in teams))[1][0]

    paired, unpaired = lead("fixed"), lead("fresh")
    assert paired["interval"][0] > 0 > unpaired["interval"][0]
    assert (paired["won"], "won" in unpaired) == (40, False)


def first(records, type, **fields):
    return next(each for each in records if {"type": type, **fields}.items() <= each.items())


FORGERIES = {
    "but its actions earn": lambda records: first(records, "run", team="Birch").update(attempt=9),
    "attempt 1 twice": lambda records: first(records, "run", attempt=2).update(attempt=1),
    "must say which attempt": lambda records: first(records, "run").pop("attempt"),
    "a number of its own": lambda records: first(records, "team", team_slug="birch").update(
        team_id=first(records, "team")["team_id"]
    ),
    "has no line above": lambda records: records.remove(first(records, "team")),
    "begun only 1": lambda records: first(records, "team").update(submissions=1),
    "submissions is 7": lambda records: first(records, "row").update(submissions=7),
    "live_rank is 7": lambda records: first(records, "row").update(live_rank=7),
    "live_score is None": lambda records: first(records, "row").pop("live_score"),
    "live_score is 0.001": lambda records: first(records, "run").update(live_score=0.001),
    "not the commitment": lambda records: records[0]["terms"].update(holdout=0.25),
}


@pytest.mark.parametrize("holdout", [0.5, 0])
def test_the_bundle_verifies_and_a_forgery_does_not(client, holdout):
    round = make_round(tasks=["triage/1", "triage/2"], episodes_per_task=6, cases="fresh", holdout=holdout)
    alder, birch = make_team("Alder"), make_team("Birch")
    for team, agent in ((alder, "random"), (birch, "reference"), (alder, "rules")):
        play(round, team, agent)
    bundle = published(round)
    report = verify(io.BytesIO(bundle))
    assert (report.differences, report.header.format_version) == ([], 3)
    fields = ("team", "score", "interval", "rank_range", "live_score", "submissions")
    assert columns(report.rows, *fields) == columns(board(client, round)["results"], *fields)
    seeds = [each.case.seed for each in from_bundle(io.BytesIO(bundle)) if each.team and each.steps()]
    assert len(set(seeds)) == 36
    for difference, forge in FORGERIES.items() if holdout else ():
        records = [json.loads(line) for line in bundle.splitlines()]
        records = [{k: v for k, v in each.items() if k not in ("line", "checksum")} for each in records]
        forge(records)
        found = verify(io.BytesIO(b"".join(lines.encode(records)))).differences
        assert any(difference in each for each in found), (difference, found)
