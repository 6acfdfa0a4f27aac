"""`submit`, `status` and `board`, against a running site."""

import json
from datetime import UTC, datetime, time

import pytest
from click.testing import CliRunner

from geoshield_site.cli import main
from tests.harness.model import FakeModel
from tests.harness.processes import free_port, wait_for

ROUND = """
    slug = "{slug}"
    title = "From a terminal"
    opens = 2020-01-01T00:00:00Z
    tasks = ["triage/1"]
    episodes_per_task = 6
"""


@pytest.fixture(scope="module")
def team(site):
    site.load_round(ROUND.format(slug="terminal") + 'kind = "open"\nsubmissions_per_day = 2')
    site.load_round(ROUND.format(slug="terminal-final") + 'kind = "final"\ncloses = 2099-01-01T00:00:00Z')
    return site.add_team("[bold]Terminal[/]")


@pytest.fixture
def geoshield(site, team):
    def run(*arguments, **variables):
        env = {"GEOSHIELD_URL": site.url, "GEOSHIELD_TOKEN": team.token, **variables}
        return CliRunner().invoke(main, [str(argument) for argument in arguments], env=env)

    return run


def test_a_model_is_entered_with_no_code_and_ranked(site, team, geoshield):
    wait_for(lambda: datetime.now(UTC).time() < time(23, 58), "the daily quota to renew", seconds=180)
    with FakeModel(lambda messages: 'Well: ```{"action": "ignore"}```') as model:
        url = site.start_agent("llm", team.get("/team").json()["slug"], **model.settings)
        first = geoshield("submit", url, "--round", "terminal", "--json")
        second = geoshield("submit", url, "--round", "terminal")
        third = geoshield("submit", url, "--round", "terminal")

    submission = json.loads(first.stdout)
    assert (first.exit_code, submission["status"], submission["episodes_failed"]) == (0, "finished", 0)
    assert len(model.requests) == 12
    assert ("whsec_" in first.stderr, "whsec_" in second.stderr) == (True, False)
    assert f"Score {submission['score']:.4f}" in second.stdout
    assert (third.exit_code, "429" in third.stderr, third.stderr.count("\n")) == (1, True, 1)

    assert json.loads(geoshield("status", submission["id"], "--json").stdout) == submission
    assert geoshield("status").stdout.count("6 of 6 episodes") == 2
    board = geoshield("board", "terminal", GEOSHIELD_TOKEN=None)
    assert f"[bold]Terminal[/] {submission['score']:.4f}" in " ".join(board.stdout.split())
    assert json.loads(geoshield("board", "terminal", "--json").stdout)["results"][0]["rank"] == 1


def test_a_failed_submission_exits_1_with_its_cause(site, geoshield):
    site.load_round(ROUND.format(slug="terminal-failure") + 'kind = "open"')
    url = site.start_agent("rules", "someone-else")

    done = geoshield("submit", url, "--round", "terminal-failure")

    assert (done.exit_code, "someone-else" in done.stdout) == (1, True)
    assert geoshield("status", done.stdout.split()[1].rstrip(":")).exit_code == 1


def test_a_nomination_does_not_wait_and_a_name_moves_its_agent(team, geoshield):
    urls = [f"http://127.0.0.1:{free_port()}/{place}" for place in ("old", "new")]
    for url in urls:
        done = geoshield("submit", url, "--round", "terminal-final", "--name", "finalist")
        assert (done.exit_code, "queued" in done.stdout, "Nominated" in done.stderr) == (0, True, True)

    agents = team.get("/agents").json()["results"]
    assert [agent["url"] for agent in agents if agent["name"] == "finalist"] == urls[1:]


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["status"], {"GEOSHIELD_TOKEN": "wrong"}, "token"),
        (["status"], {"GEOSHIELD_TOKEN": "wröng"}, "token"),
        (["status", 999999], {}, "submission"),
        (["board", "nowhere"], {}, "nowhere"),
        (["board"], {"GEOSHIELD_URL": "localhost"}, "cannot reach"),
        (["submit", "ftp://127.0.0.1/", "--round", "terminal"], {}, "url"),
    ],
)
def test_a_mistake_is_one_line(geoshield, arguments, variables, cause):
    done = geoshield(*arguments, **variables)
    assert (done.exit_code, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr.lower()


def test_a_board_says_what_it_withholds(site, geoshield):
    site.load_round(
        ROUND.format(slug="terminal-frozen")
        + 'kind = "open"\nfreezes = 2021-01-01T00:00:00Z\ncloses = 2099-01-01T00:00:00Z'
    )
    assert "frozen" in geoshield("board", "terminal-frozen").stdout
    assert "hidden until" in geoshield("board", "terminal-final").stdout


def test_the_address_of_the_api_does_for_that_of_the_site(site, geoshield):
    assert geoshield("board", "terminal", GEOSHIELD_URL=f"{site.url}/api/v1/").exit_code == 0
