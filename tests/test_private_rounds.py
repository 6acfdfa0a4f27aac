"""To outsiders a private round does not exist, on any route, before or after publication."""

import json
import re
import uuid
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import time_machine
from django.core import mail
from django.utils import timezone
from websockets.sync.client import connect

from accounts.invitations import code_of, invite
from accounts.rosters import lock_roster
from geoshield.errors import RequestError
from leaderboard import baselines
from leaderboard.publishing import publish
from rounds.access import admit
from rounds.announcements import announce
from rounds.definition import Definition
from rounds.editing import save_round, values_of
from rounds.models import Round
from submissions.models import Submission
from submissions.runs.mail import send_due
from tests import route_walk
from tests.factories import api_client, make_round, make_team, make_user
from tests.harness.processes import ROOT, wait_for
from tests.harness.site import ended
from tests.leaderboard.playing import ago, change, finish, start

SLUG = "hushed"
RUN = 7001
# Tokens that are new in each reply.
_FRESH = re.compile(r"whsec_[\w+/]+|[\w:-]{32,}")


def signed_in(user):
    """To the pages and the APIs at once."""
    client = api_client(user)
    if user:
        client.force_login(user)
    return client


@pytest.fixture
def clock():
    with time_machine.travel(datetime.now(UTC), tick=False):
        yield


def edit(round, **changes):
    return save_round(Definition(**{**values_of(round), **changes}), None).round


@pytest.mark.exhaustive
def test_every_route_answers_outsiders_as_it_did_before_the_round_existed(db, clock, made_up_scores):
    member, rival, public = make_team("Member"), make_team("Rival"), make_round("public")
    finish(public, member, 0.5)
    # A higher number than the private runs': the gap that they leave in the numbers is not hidden.
    waiting = start(public, rival, pk=RUN + 100)
    values = {
        int: [RUN, waiting.pk],
        str: [SLUG],
        "team": ["member"],
        "env": ["triage"],
        "task_id": [1],
        "index": [0],
    }
    # The episode API knows no rounds, and each of its replies is new.
    walked = [
        (method, path)
        for method, path in route_walk.requests(values)
        if not route_walk.is_episode_api(path) and (method == "GET" or SLUG in path or str(RUN) in path)
    ]
    outsiders = [signed_in(None), signed_in(rival.captain)]

    def ask(client, request):
        return _FRESH.sub("", route_walk.ask(client, *request, {"agent": waiting.agent_id}))

    def replies():
        return {(client, request): ask(client, request) for client in outsiders for request in walked}

    def leaks():
        changed = {key: reply for key, reply in replies().items() if reply != before[key]}
        # A reply that is new each time, such as an example with a fresh id, can only be searched.
        return [
            key[1]
            for key, reply in changed.items()
            if reply == ask(*key) or re.search(f"Zebra|{SLUG}", reply)
        ]

    # The first visit sets cookies.
    for client in outsiders:
        client.get("/accounts/login/")
    before = replies()
    round = make_round(SLUG, visibility="private", title="Zebra", rules="Be fair.", closes=ago(minutes=-5))
    admit(round, member, None)
    announce(round, "News", None)
    finish(round, member, 0.75, pk=RUN)
    ahead = start(round, member, pk=RUN + 1, queued_at=ago(minutes=1))
    baselines.play_all(round)
    assert leaks() == []

    ahead.delete()
    publish(change(round, closes=ago(seconds=1)), None)
    assert leaks() == []

    insider = signed_in(member.captain)
    for path in (
        "/",
        "/leaderboard",
        "/api/v1/rounds",
        f"/rounds/{SLUG}/rules",
        f"/api/v1/rounds/{SLUG}/bundle",
        f"/portal/submissions/{RUN}",
    ):
        reply = route_walk.ask(insider, "GET", path, {})
        assert reply.startswith("200") and "Zebra" in reply, path


def test_no_code_that_handles_a_request_finds_rounds_by_itself():
    """This also covers a round that is named in a body or a query, which the walk does not vary."""
    unfiltered = re.compile(r"Round\.objects(?!\.visible_to)|_or_404\(Round\b")
    apps = ("accounts", "environment", "rounds", "event", "submissions", "leaderboard", "geoshield_site")
    sources = {
        str(path.relative_to(ROOT)): path.read_text() for app in apps for path in (ROOT / app).rglob("*.py")
    }
    found = [
        name
        for name, text in sources.items()
        if re.search(r"\brequest[.:]", text) and unfiltered.search(text)
    ]
    assert found == ["rounds/access.py"], "use Round.objects.visible_to, or rounds.access.find_round"


def test_a_members_browser_can_follow_the_links_to_downloads(db, client):
    round, team = make_round(visibility="private"), make_team()
    admit(round, team, None)
    client.force_login(team.captain)
    assert client.get(f"/api/v1/rounds/{round.slug}/leaderboard.csv").status_code == 200
    assert client.post(f"/api/v1/rounds/{round.slug}/submissions").status_code == 401


def test_mail_and_invitations_do_not_name_the_round_to_outsiders(db):
    round = make_round(SLUG, visibility="private", closes=ago(minutes=-5))
    team, guest = make_team(captain=make_user(mail_on_completion=True)), make_user(mail_on_completion=True)
    make_team(captain=make_user(mail_on_completion=True))
    admit(round, team, None)
    code = code_of(invite(team.captain, guest.email))
    lock_roster(team, round.slug, round.closes)
    page = signed_in(guest).get(f"/portal/invitations/{code}").text
    assert "is locked" in page and SLUG not in page.lower()
    finish(round, team, 0.5, mail_due_at=timezone.now())
    send_due()
    assert [message.to for message in mail.outbox] == [[team.captain.email]]


@pytest.mark.slow
def test_no_socket_tells_an_outsider_of_a_private_round(site):
    slug = f"hushed-{uuid.uuid4().hex[:8]}"
    site.load_round(f"""
        slug = "{slug}"
        title = "Zebra"
        kind = "open"
        visibility = "private"
        opens = 2020-01-01T00:00:00Z
        tasks = ["triage/1"]
        episodes_per_task = 2
    """)
    member, rival = site.add_team(f"In {slug}"), site.add_team(f"Out {uuid.uuid4().hex[:8]}")
    (site.folder / f"{slug}.csv").write_text(f"email\n{member.get('/team').json()['members'][0]['email']}")
    site.manage("loadroster", f"{slug}.csv", "--round", slug)
    own, others = (
        api.post("/agents", json={"name": "a", "url": None}).json()["id"] for api in (rival, member)
    )

    def socket_to(path, **options):
        headers = {"Authorization": f"Bearer {rival.token}"}
        return connect(
            f"ws://127.0.0.1:{site.port}{path}",
            additional_headers=headers,
            proxy=None,
            open_timeout=60,
            **options,
        )

    def agent_socket(agent):
        return socket_to(f"/api/v1/agents/{agent}/connect", subprotocols=["geoshield.agent.v1"])

    def kit(token, *arguments):
        return site.run("geoshield", *arguments, "--site", site.url, GEOSHIELD_TOKEN=token)

    with agent_socket(others) as taken, agent_socket(10**9) as unknown:
        assert taken.recv(60) == unknown.recv(60)
    heard = []
    with agent_socket(own) as listening, socket_to("/ws") as practising:
        submission = member.post(f"/rounds/{slug}/submissions", json={"agent": others}).json()
        playing = site.spawn(
            "geoshield",
            "agent",
            "rules",
            "--connect",
            "--name",
            "a",
            "--site",
            site.url,
            GEOSHIELD_TOKEN=member.token,
        )

        def has_ended():
            with suppress(TimeoutError):
                heard.append(listening.recv(0.1))
                listening.send('{"type": "pong"}')
            return member.get(f"/submissions/{submission['id']}").json()["finished_at"]

        wait_for(has_ended, "the private run to end")
        playing.kill()
        practising.send(json.dumps({"type": "reset", "data": {"round": slug}}))
        assert "Zebra" not in practising.recv(60)
    assert ended(member, submission["id"])["status"] == "finished"
    assert {json.loads(frame.partition("\n")[0])["type"] for frame in heard} - {"ping"} == {"welcome"}
    assert slug not in "".join(heard)
    assert f"In {slug}" in kit(member.token, "board", slug, "--json").stdout
    assert "there is no round" in kit(rival.token, "board", slug).stderr


def test_no_round_names_a_private_one_to_those_outside_it(db):
    qualifier, team = make_round(SLUG, visibility="private"), make_team()
    final = make_round(kind="final", opens=ago(minutes=-1))
    with pytest.raises(RequestError, match="visibility: must be private"):
        edit(final, qualify_from=SLUG)
    final = edit(final, qualify_from=SLUG, visibility="private")
    with pytest.raises(RequestError, match="admit its teams there first"):
        admit(final, team, None)
    edit(qualifier, visibility="public")
    edit(final, visibility="public")
    with pytest.raises(RequestError, match="make it private first"):
        edit(qualifier, visibility="private")


def test_a_round_made_private_keeps_its_teams_and_no_omission_reveals_it(db):
    round, team = make_round(), make_team()
    finish(round, team, 0.5)
    assert edit(edit(round, visibility="private"), visibility=None).is_private
    assert list(Round.objects.visible_to(team.captain)) == [round]
    assert not Round.objects.visible_to(make_team().captain)


def test_a_team_accepts_the_present_rules_before_it_submits(db):
    round, team = make_round("course", rules="No **sharing**."), make_team()
    client, agent = signed_in(team.captain), start(None, team, status="failed").agent

    def submit():
        return client.post("/api/v1/rounds/course/submissions", {"agent": agent.pk})

    def accept(page):
        form = {"act": "accept", "digest": re.search(r'name="digest" value="(\w+)"', page)[1]}
        return client.post("/rounds/course/rules", form, format="multipart", follow=True).text

    refusal = submit()
    assert refusal.status_code == 403 and "http://testserver/rounds/course/rules" in refusal.json()["detail"]
    assert "/rounds/course/rules" in client.get("/portal").text
    first = client.get("/rounds/course/rules").text
    assert (
        "<strong>sharing</strong>" in first
        and "has accepted" in accept(first)
        and "has accepted" in accept(first)
    )
    assert submit().status_code == 202

    edit(round, rules="No sharing, and no tuning.")
    assert "changed while you read" in accept(first) and submit().status_code == 403
    accept(client.get("/rounds/course/rules").text)
    assert submit().status_code == 202 and Submission.objects.filter(round=round).count() == 2
    accepted = round.rules_versions.order_by("pk").values_list("text", "acceptances__user")
    assert list(accepted) == [
        ("No **sharing**.", team.captain.pk),
        ("No sharing, and no tuning.", team.captain.pk),
    ]
