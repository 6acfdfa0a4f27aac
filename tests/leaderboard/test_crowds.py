"""Requests that queue together share work, and nothing else."""

import asyncio
import gzip
import re
from io import BytesIO

import pytest
from django.contrib.sessions.models import Session
from django.core import signals
from django.db import close_old_connections, connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.models import User
from geoshield_site.gateway import live_boards
from geoshield_site.gateway.pages import Pages
from leaderboard import crowds
from leaderboard.rulings import disqualify
from rounds.access import admit
from tests.factories import make_round, make_team, make_user
from tests.leaderboard.playing import ago, finish


def login(user):
    (client := Client()).force_login(user)
    return client.cookies["sessionid"].value


def arrive(path, session=None):
    path, _, query = path.partition("?")
    headers = [(b"host", b"testserver"), *([(b"cookie", f"sessionid={session}".encode())] if session else [])]
    scope = {"method": "GET", "path": path, "query_string": query.encode(), "headers": headers}
    return crowds.note_arrival(scope)


@pytest.fixture
def answer(db):
    """Answers requests that have all arrived already, as the gateway's threads do."""
    pages, ends = Pages(), (signals.request_started, signals.request_finished)
    for signal in ends:
        signal.disconnect(close_old_connections)
    yield lambda *scopes: [pages._reply(scope, BytesIO()) for scope in scopes]
    for signal in ends:
        signal.connect(close_old_connections)


def test_a_queue_of_members_costs_the_queries_of_one_and_each_gets_only_its_own(answer):
    round, teams = make_round("spring"), [make_team(name) for name in ("Alder", "Birch", "Cedar", "Dogwood")]
    for number, team in enumerate(teams):
        finish(round, team, 0.75 - number / 8)
    disqualify(round, teams[3], None, "two accounts")
    sessions, counts = [login(team.captain) for team in teams], []
    for queue in (*[sessions[:1]] * 3, sessions[:3]):
        with CaptureQueriesContext(connection) as queries:
            answer(*[arrive("/rounds/spring", session) for session in queue])
        counts.append(sum(bool(re.search("session|_user|leaderboard_", each["sql"])) for each in queries))
    assert counts[-2] == counts[-1]

    *pages, visitors = answer(*[arrive("/rounds/spring", session) for session in (*sessions, None)])
    for rank, (team, page) in enumerate(zip(teams, pages, strict=True), start=1):
        assert [each for each in teams if each.captain.email in page.text] == [team]
        assert re.findall(r"Your team: rank (\d)", page.text) == ([str(rank)] if rank < 4 else [])
        assert ("two accounts" in page.text) == (rank == 4)
    assert len({page["ETag"] for page in pages}) == 4
    assert "Sign out" not in visitors.text and not visitors.cookies


def test_the_token_in_a_shared_page_is_the_members_own(db):
    make_round("spring")
    (client := Client(enforce_csrf_checks=True)).force_login(make_team().captain)
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get("/rounds/spring").text)[1]
    assert client.post("/accounts/logout/", {"csrfmiddlewaretoken": token}).status_code == 302


@pytest.mark.parametrize("path", ["/rounds/spring", "/api/v1/rounds/spring/leaderboard"])
def test_no_request_gets_what_was_begun_before_it_came(answer, path):
    round = make_round("spring")
    first, waiting = arrive(path), arrive(path)
    answer(first)
    finish(round, make_team("Birch"), 0.5)
    assert ["Birch" in reply.text for reply in answer(waiting, arrive(path))] == [False, True]


@pytest.mark.usefixtures("stopped_clock")
def test_an_organizers_board_and_a_private_round_are_not_shared_with_those_behind(answer):
    inside, outside = make_team("Alder"), make_team("Birch")
    finish(make_round("frozen", freezes=ago(minutes=5)), inside, 0.625)
    admit(make_round("hushed", visibility="private", title="Zebra"), inside, None)
    queue = [login(make_user(is_staff=True)), login(inside.captain), login(outside.captain), None]
    pages = answer(*[arrive("/rounds/frozen", session) for session in queue])
    assert ["0.625" in page.text for page in pages] == [True, False, False, False]
    assert ["Zebra" in page.text for page in pages] == [True, True, False, False]
    for path in ("/rounds/hushed", "/api/v1/rounds/hushed/leaderboard"):
        replies = answer(*[arrive(path, session) for session in queue])
        assert [reply.status_code for reply in replies] == [200, 200, 404, 404]


@pytest.mark.parametrize("path", ["/rounds/hushed", "/rounds/hushed/screen"])
@pytest.mark.usefixtures("stopped_clock")
def test_a_poll_may_get_a_private_board_of_a_moment_ago_but_only_while_it_is_admitted(
    answer, path, monkeypatch
):
    monkeypatch.setattr(crowds, "POLL_MAX_AGE", 3600)
    round, team = make_round("hushed", visibility="private"), make_team()
    admit(round, team, None)
    session = login(team.captain)

    def poll():
        scope = arrive(path, session)
        return answer({**scope, "headers": [*scope["headers"], (b"geoshield-poll", b"1")]})[0]

    answer(arrive(path, session))
    finish(round, team, 0.625)
    assert "0.625" not in poll().text and "0.625" in answer(arrive(path, session))[0].text
    round.admissions.all().delete()
    assert poll().status_code == 404


def test_a_login_that_django_would_refuse_is_refused_in_a_queue(answer):
    make_round("spring")
    users = [make_user() for _ in range(4)]
    sessions = [*map(login, users), "a" * 32, "\\000" * 8]
    User.objects.filter(pk=users[1].pk).update(is_active=False)
    User.objects.filter(pk=users[2].pk).update(password="changed")
    Session.objects.filter(pk=sessions[3]).update(expire_date=ago(seconds=1))
    pages = answer(*[arrive("/rounds/spring", session) for session in sessions])
    assert ["Sign out" in page.text for page in pages] == [True, *[False] * 5]


def test_polls_share_a_reply_for_a_moment_and_django_sees_none_of_their_cookies(monkeypatch):
    asked = []

    async def django(scope):
        asked.append(scope["headers"])
        await asyncio.sleep(0)
        headers = [(b"ETag", b'"%d"' % len(asked)), (b"Set-Cookie", b"a=b"), (b"Content-Length", b"4")]
        return {"status": 200, "headers": headers}, b"rows"

    async def scene():
        boards = live_boards.LiveBoards(django)

        async def poll(**headers):
            sent = asyncio.Queue()
            given = [(name.replace("_", "-").encode(), value) for name, value in headers.items()]
            await boards.answer({"path": "/rounds/a/live", "query_string": b"", "headers": given}, sent.put)
            start, body = sent.get_nowait(), sent.get_nowait()["body"]
            assert b"set-cookie" not in dict(start["headers"])
            return start["status"], body

        plain, packed = await asyncio.gather(poll(cookie=b"sessionid=a"), poll(accept_encoding=b"gzip, br"))
        assert plain == (200, b"rows") and gzip.decompress(packed[1]) == b"rows"
        assert await poll(if_none_match=b'W/"1"') == (304, b"")
        assert asked == [[]]
        monkeypatch.setattr(live_boards, "POLL_MAX_AGE", 0)
        assert await poll(if_none_match=b'"1"') == (200, b"rows")

    monkeypatch.setattr(live_boards, "POLL_MAX_AGE", 3600)
    asyncio.run(scene())
