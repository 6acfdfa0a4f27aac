"""Rounds with `rank_by = "agent"`, and an agent's method and link on any board."""

import csv
import io
import random
import re
from datetime import UTC, datetime

import pytest

from geoshield.bundle.verification import verify
from geoshield.errors import FieldError
from leaderboard import baselines, standings
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify, reinstate
from rounds.definition import read_definition
from rounds.locks import check_allowed
from submissions.agents.registration import register_agent
from submissions.models import Submission
from tests.factories import api_client, make_round, make_team, send_a_case, signed_in
from tests.leaderboard.playing import ago, board, change, finish, play

pytestmark = pytest.mark.django_db


@pytest.fixture
def round():
    return make_round(rank_by="agent", episodes_per_task=6)


def entered(team, name, **details):
    """The fields of a submission of a new agent."""
    agent, _ = register_agent(team, name, "", **details)
    return {"agent": agent, **agent.as_submitted}


def test_the_live_board_is_always_what_the_runs_give(round):
    luck, teams = random.Random(4), [make_team() for _ in range(3)]
    entries = [(team, entered(team, f"model {number}")) for team in teams for number in range(3)]

    def check():
        live = standings.lock(round).standings.order_by("rank").values_list("rank", "submission", "agent")
        assert list(live) == [
            (row.rank, row.submission_id, row.agent_id) for row in standings.from_scratch(round)
        ]
        return len(live)

    for team, fields in entries + luck.choices(entries, k=12):
        finish(round, team, luck.random(), **fields)
        check()
    disqualify(round, teams[1], None, "a reason")
    assert check() == 6
    reinstate(round, teams[1], None, "a reason")
    assert check() == 9


def test_each_agent_has_its_own_page_and_can_be_compared(client, round):
    lab = make_team("Lab")
    small, large = (
        finish(round, lab, score, **entered(lab, name)) for name, score in [("S", 0.2), ("L", 0.7)]
    )
    base = f"/rounds/{round.slug}"

    assert [(row["team"], row["agent"]) for row in board(client, round)["results"]] == [
        ("Lab", "L"),
        ("Lab", "S"),
    ]
    assert "2 agents" in client.get(base).text and 'class="baseline"' not in client.get(base).text
    assert client.get(f"{base}/teams/lab").context["row"]["agent"] == "L"
    assert client.get(f"{base}/teams/lab", {"agent": small.agent_id}).context["row"]["agent"] == "S"
    assert client.get(f"{base}/teams/lab", {"agent": "x"}).status_code == 404
    compared = client.get(f"{base}/compare", {"first": f"lab/{large.agent_id}"}).context
    assert (compared["second"], compared["lines"][0]["difference"]) == ("S (Lab)", pytest.approx(0.5))


def test_a_team_with_several_rows_takes_one_place_in_a_final(round):
    lab, other = make_team(), make_team()
    for team, score in [(lab, 0.9), (lab, 0.8), (other, 0.1)]:
        finish(round, team, score, **entered(team, f"at {score}"))
    final = make_round(kind="final", qualify_from=change(round, closes=ago(seconds=0)), qualify_top=2)
    assert {entrant.team for entrant in final.entrants.all()} == {lab, other}


@pytest.mark.parametrize(("rank_by", "agents"), [("agent", ["good", "weak"]), ("team", [None])])
def test_the_bundle_rebuilds_the_board(client, rank_by, agents):
    round, lab = make_round(rank_by=rank_by, episodes_per_task=6), make_team()
    for name, agent in [("weak", "random"), ("good", "reference")]:
        play(round, lab, agent, **entered(lab, name, method="A method"))
    baselines.play_all(round)
    publish(change(round, closes=ago(seconds=0)), None)

    report = verify(io.BytesIO(b"".join(client.get(f"/api/v1/rounds/{round.slug}/bundle").streaming_content)))

    assert report.differences == [] and [row["agent"] for row in report.rows] == agents


def test_the_key_is_committed_to_and_is_not_for_finals(round):
    assert round.terms()["rank_by"] == "agent" and "rank_by" not in make_round().terms()
    with pytest.raises(FieldError, match="rank_by: is locked"):
        check_allowed(send_a_case(round), {"rank_by": "team"})
    dates = {"opens": datetime(2030, 1, 1, tzinfo=UTC), "closes": datetime(2031, 1, 1, tzinfo=UTC)}
    final = {"slug": "f", "title": "F", "kind": "final", "tasks": ["triage/1"], "episodes_per_task": 1}
    with pytest.raises(FieldError, match="rank_by: a final takes one agent"):
        read_definition({**final, **dates, "rank_by": "agent"})


def test_a_method_and_a_link_are_text_on_a_board_of_teams(client):
    round, lab = make_round(), make_team()
    method, link = "=<b>GRPO</b>", 'https://example.org/?a="><i>'
    finish(round, lab, 0.5, **entered(lab, "a private name", method=method, link=link))

    [row] = board(client, round)["results"]
    [cells] = csv.DictReader(client.get(f"/api/v1/rounds/{round.slug}/leaderboard.csv").text.splitlines())

    assert (row["method"], row["link"], cells["method"]) == (method, link, f"'{method}")
    for path in ("/", f"/rounds/{round.slug}", f"/rounds/{round.slug}/teams/{lab.slug}"):
        page = client.get(path).text
        assert "&lt;b&gt;GRPO" in page and '"><i>' not in page and "a private name" not in page


@pytest.mark.parametrize(
    "given",
    [{"link": "javascript:alert(1)"}, {"link": "https://me:word@example.org"}, {"method": "a\u202eb"}],
)
def test_what_a_board_could_not_show_is_refused(given):
    reply = api_client(make_team().captain).post("/api/v1/agents", {"name": "a", "url": None, **given})
    assert reply.status_code in (400, 422) and next(iter(given)) in reply.text


def test_changing_an_agent_leaves_its_submissions_as_they_were(round):
    captain = make_team().captain
    api, before = (
        api_client(captain),
        {"name": "first name", "method": "SFT", "link": "https://example.org/a"},
    )
    agent = api.post("/api/v1/agents", {"url": None, **before}).json()
    run = api.post(f"/api/v1/rounds/{round.slug}/submissions", {"agent": agent["id"]}).json()

    changed = api.patch(f"/api/v1/agents/{agent['id']}", {"name": "second name", "method": ""}).json()

    assert (changed["method"], changed["link"]) == ("", before["link"])
    stored = api.get(f"/api/v1/submissions/{run['id']}").json()
    assert [stored[name] for name in ("agent_name", "method", "link")] == list(before.values())
    page = signed_in(captain).get(Submission.objects.get().get_absolute_url()).text
    # Only the command that connects the agent has its present name.
    page = re.sub(r"<code>geoshield agent .*?</code>", "", page)
    assert "first name" in page and "second name" not in page
