import csv
import io

import pytest
from rest_framework.pagination import PageNumberPagination

from geoshield.spreadsheet import as_text
from tests.factories import api_client, make_round, make_team, make_user
from tests.leaderboard.playing import board, finish, names, start

pytestmark = pytest.mark.django_db

TASKS = ["triage/2", "crisis/1"]


@pytest.fixture
def round():
    round = make_round(tasks=TASKS, episodes_per_task=40, weights={"crisis/1": 3})
    finish(round, make_team("Alder"), {"triage/2": 0.75, "crisis/1": 0.25})
    finish(round, make_team("Birch"), {"triage/2": 0.25, "crisis/1": 0.75})
    finish(round, make_team("Cedar"), {"triage/2": 0.5, "crisis/1": [0.625, 0.6875] * 20})
    return round


def test_rows_hold_the_weighted_score_and_what_is_uncertain(client, round):
    reply = board(client, round)
    assert [(row["rank"], row["team"], row["score"], row["rank_range"]) for row in reply["results"]] == [
        (1, "Birch", 0.625, [1, 2]),
        (2, "Cedar", 0.6171875, [1, 2]),
        (3, "Alder", 0.375, [3, 3]),
    ]
    first = reply["results"][0]
    assert list(first["tasks"].items()) == [("triage/2", 0.25), ("crisis/1", 0.75)]
    assert 0.55 < first["interval"][0] < 0.625 < first["interval"][1] < 0.7
    assert first["task_intervals"]["triage/2"][0] < 0.25 < first["task_intervals"]["triage/2"][1]
    assert (reply["count"], reply["next"], reply["view"], reply["provisional"]) == (3, None, "live", True)
    assert reply["weights"] == {"triage/2": 1, "crisis/1": 3}


@pytest.mark.parametrize("status", ["queued", "running", "failed", "cancelled"])
def test_only_finished_runs_rank(client, round, status):
    team = make_team("Late")
    start(round, team, status=status)
    finish(round, team, 0.125)
    assert board(client, round)["results"][-1]["score"] == 0.125


@pytest.mark.parametrize(
    ("sort", "expected"),
    [
        ("triage/2", [("Alder", 3), ("Cedar", 2), ("Birch", 1)]),
        ("-crisis/1", [("Alder", 3), ("Cedar", 2), ("Birch", 1)]),
        ("crisis/1", [("Birch", 1), ("Cedar", 2), ("Alder", 3)]),
        ("-score", [("Alder", 3), ("Cedar", 2), ("Birch", 1)]),
    ],
)
def test_sorting_keeps_the_ranks(client, round, sort, expected):
    assert [(row["team"], row["rank"]) for row in board(client, round, sort=sort)["results"]] == expected


def test_rows_are_paged(client, round, monkeypatch):
    monkeypatch.setattr(PageNumberPagination, "page_size", 2)
    first = board(client, round)
    second = client.get(first["next"]).json()
    assert (first["count"], len(first["results"])) == (3, 2)
    assert [(row["rank"], row["team"]) for row in second["results"]] == [(3, "Alder")]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("nowhere/leaderboard", 404, "there is no round 'nowhere'"),
        ("nowhere/leaderboard.csv", 404, "there is no round 'nowhere'"),
        ("{slug}/leaderboard?sort=%00", 400, "choose score or triage/2, crisis/1"),
        ("{slug}/leaderboard.csv?sort=team", 400, "cannot sort by 'team'"),
        ("{slug}/leaderboard?page=9", 404, "page"),
    ],
)
def test_a_bad_request_names_its_cause(client, round, path, status, cause):
    reply = client.get(f"/api/v1/rounds/{path.format(slug=round.slug)}")
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_final_shows_organizers_alone_its_results(client):
    final, team = make_round(kind="final"), make_team("Alder")
    finish(final, team, 0.5)
    for viewer in (client, api_client(team.captain)):
        reply = board(viewer, final)
        assert (reply["view"], reply["count"], reply["results"]) == ("hidden", 0, [])
    assert names(api_client(make_user(is_staff=True)), final) == ["Alder"]


def test_the_csv_has_the_same_rows_with_names_as_text(client, round):
    team = make_team("Formula")
    team.name = '=1+1,"x"'
    finish(round, team, 0.125)
    team.save()
    text = client.get(f"/api/v1/rounds/{round.slug}/leaderboard.csv").text
    lines, rows = list(csv.DictReader(io.StringIO(text))), board(client, round)["results"]
    assert [line["team"] for line in lines] == ["Birch", "Cedar", "Alder", '\'=1+1,"x"']
    for line, row in zip(lines, rows, strict=True):
        assert (int(line["rank"]), float(line["score"])) == (row["rank"], row["score"])
        assert [float(line["interval_low"]), float(line["interval_high"])] == row["interval"]
        assert [int(line["rank_best"]), int(line["rank_worst"])] == row["rank_range"]
        assert {task: float(line[task]) for task in TASKS} == row["tasks"]
        assert float(line["crisis/1 high"]) == row["task_intervals"]["crisis/1"][1]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("+1", "'+1"),
        ("-x", "'-x"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1", "' =1"),
        ("a;=1", "a;'=1"),
        ("＝1", "'＝1"),
        ("Jean-Luc = 1", "Jean-Luc = 1"),
    ],
)
def test_no_cell_starts_a_formula(name, cell):
    assert as_text(name) == cell
