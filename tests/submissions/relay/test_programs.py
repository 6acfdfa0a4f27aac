"""One run is played by one program: a member and their code."""

import shlex
from functools import partial
from types import SimpleNamespace

import click
import pytest

from geoshield.agents import identity
from geoshield.commands import connected
from submissions.intake import accepting
from submissions.links.socket.connections import ClosingError
from submissions.models import Agent, AgentConnection, Submission
from submissions.pages import commands
from tests.factories import api_client, make_round, make_user
from tests.harness.laptop import AGENT, Laptop, new_round
from tests.harness.processes import wait_for
from tests.submissions.rows import connect, fresh, make_agent


def outcome(*arguments, **handshake):
    try:
        connect(*arguments, **handshake)
    except ClosingError as closing:
        return closing.reason
    return "in"


@pytest.mark.parametrize(
    ("state", "is_teammate", "code", "expected"),
    [
        ("connected", False, "same", "in"),
        ("connected", False, "edited", "in_use"),
        ("connected", True, "same", "in_use"),
        ("begun", False, "same", "in"),
        ("begun", False, "edited", "in_use"),
        ("begun", False, "", "in_use"),
        ("begun", True, "same", "in_use"),
        ("waiting", False, "edited", "in"),
        ("waiting", True, "same", "in_use"),
        ("idle", True, "edited", "in"),
    ],
)
def test_who_gets_an_agent_unasked(team, state, is_teammate, code, expected):
    agent = make_agent(team, "")
    connect(agent, team.captain, "same")
    if state != "connected":
        AgentConnection.objects.all().delete()
    if state in ("begun", "waiting"):
        run = accepting.submit(team.captain, make_round(), agent)
        Submission.objects.filter(pk=run.pk).update(cases_sent=state == "begun")
    user = make_user(team=team) if is_teammate else team.captain

    if code:
        reply = api_client(user).patch(f"/api/v1/agents/{agent.pk}", {"code": code, "concurrency": 9})
        assert (reply.status_code, fresh(agent).concurrency) == ((200, 9) if expected == "in" else (409, 4))
    assert outcome(agent, user, code) == expected


def test_a_take_over_shows_on_the_run_and_the_first_program_cannot_slip_back(team, client):
    agent, teammate = make_agent(team, ""), make_user(team=team)
    connect(agent, team.captain, "good", instance="a")
    run = accepting.submit(team.captain, make_round(), agent)
    Submission.objects.filter(pk=run.pk).update(cases_sent=True, episodes_done=3)

    assert outcome(agent, teammate, "bad", instance="b", take_over=True) == "in"

    client.force_login(team.captain)
    assert "played on after 3 episodes" in client.get(run.get_absolute_url()).text
    AgentConnection.objects.all().delete()
    assert outcome(agent, team.captain, "good", instance="a", resuming=True, take_over=True) == "try_later"


@pytest.mark.parametrize(
    ("name", "spec", "offered"),
    [
        ("Best one", "bots/best.py:play", "bots/best.py:play"),
        ("x:y", "", "x:y"),
        ("Best", "", "MODULE:FUNCTION"),
    ],
)
def test_the_portal_offers_the_command_for_that_very_agent(team, api, rf, name, spec, offered):
    api.post("/api/v1/agents", {"name": name, "url": None, **({"spec": spec} if spec else {})})
    request = rf.get("/")
    for request.user, shown in ((team.captain, offered), (make_user(is_staff=True), "MODULE:FUNCTION")):
        words = shlex.split(commands.connect(request, team.agents.get()))
        assert words[2:6] == [shown, "--connect", "--name", name]


@pytest.mark.parametrize("purpose", ["submission", "check", "standing"])
def test_a_command_leaves_an_uploaded_agent_of_its_name_alone(team, api, purpose):
    def call(method, path, json=None):
        return getattr(api, method.lower())(f"/api/v1{path}", json, format="json").json()

    uploaded = Agent.objects.create(team=team, name="rules", kind="upload", code_sha256="a" * 64)
    portal = SimpleNamespace(url="http://testserver", call=call, listing=partial(call, "GET"))
    with click.Context(click.Command("submit")):
        names = [
            connected.prepare(portal, "token", "rules", None, None, purpose)[0]["name"] for _ in range(2)
        ]
    assert (fresh(uploaded).kind, fresh(uploaded).code_sha256) == ("upload", "a" * 64)
    assert names == ["rules (2)"] * 2


def test_a_command_is_known_by_its_script_and_named_without_its_options(tmp_path):
    script = tmp_path / "agent.js"
    spec, digests = f"exec:node {script} --key secret", []
    for text in ("first", "first", "second"):
        script.write_text(text)
        digests.append(identity.code_digest(spec, print))
    assert digests[0] == digests[1] != digests[2]
    assert identity.default_name(spec, print) == "exec:node agent.js"


@pytest.fixture
def laptops(site, tmp_path):
    """Two members of a team, each with a `mine.py`. The second one's plays badly."""
    for name in "ab":
        (tmp_path / name).mkdir()
    with Laptop(site, tmp_path / "a") as first:
        slug = first.api.get("/team").json()["slug"]
        token = site.python(
            f"""
            from accounts.models import Team, User
            from accounts.tokens import issue_token
            team = Team.objects.get(slug="{slug}")
            print(issue_token(User.objects.create(email="{slug}@example.org", team=team), "second"))
            """
        )
        with Laptop(site, tmp_path / "b", site.api(token.strip())) as second:
            second.write("mine.py", "def act(request): return {'action': 'ignore'}")
            yield first, second


def test_teammates_who_paste_the_same_command_get_a_run_each(site, laptops):
    first, second = laptops
    slug = new_round(site)
    command = ("submit", "--agent", "mine:act", "--round", slug)
    first.start_held_run(slug).kill()
    begun = first.latest()["id"]

    other = second.start(*command)
    other.wait_for(lambda: "Playing submission" in other.output(), "it submitted")
    first.write("mine.py", AGENT.replace('"rules"', '"random"'))
    status, output = first.run(*command)
    assert (status, f"other code of yours began submission {begun}" in output) == (1, True), output

    first.write("mine.py", AGENT)
    first.release()
    assert (first.run(*command)[0], other.popen.wait(120)) == (0, 0)
    theirs, ours = first.api.get("/submissions").json()["results"]
    assert (ours["id"], ours["agent_name"], theirs["agent_name"]) == (begun, "mine:act", "mine:act (2)")
    assert (ours["episodes_failed"], len({call.split()[0] for call in first.calls()})) == (0, 12)
    assert ours["score"] > theirs["score"]


def test_a_standing_connection_outlasts_checks_and_submissions(site, laptops):
    first, second = laptops
    command = ("submit", "--agent", "mine:act", "--round", new_round(site, episodes=2))
    standing = first.connect()

    assert second.run(*command, "--check", "--name", "mine:act")[0] == 0
    status, output = second.run("agent", "mine:act", "--connect")
    assert (status, "--take-over" in output) == (1, True), output
    assert "was lost" not in standing.output()

    # The same program may borrow the agent for a run, and the standing connection then returns.
    assert first.run(*command)[0] == 0
    wait_for(lambda: "Connected again" in standing.output(), "the standing connection to return")

    second.connect("--take-over")
    assert standing.popen.wait(60) == 1
