"""The socket's protocol, spoken by hand to a running site."""

import json
import uuid
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from geoshield.wire import MAX_REPLY_BYTES
from tests.harness.laptop import new_round
from tests.harness.processes import wait_for
from tests.harness.site import ended

IGNORE = '{"action": "ignore"}'


@pytest.fixture(scope="module")
def api(site):
    return site.add_team("By hand")


def new_agent(api, **fields):
    return (
        api.post("/agents", json={"name": uuid.uuid4().hex, "url": None, **fields})
        .raise_for_status()
        .json()["id"]
    )


def open_socket(site, token, agent, query="", version="geoshield.agent.v1"):
    url = f"ws://127.0.0.1:{site.port}/api/v1/agents/{agent}/connect{query}"
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return connect(url, subprotocols=[version], additional_headers=headers, proxy=None, open_timeout=60)


def next_frame(socket):
    """Return the next header and body, answering pings meanwhile."""
    while True:
        line, _, body = socket.recv(60).partition("\n")
        if (header := json.loads(line))["type"] != "ping":
            return header, body
        with suppress(ConnectionClosed):  # Its last frames may still wait to be read.
            socket.send('{"type": "pong"}')


def reason_for_closing(socket):
    while (header := next_frame(socket)[0])["type"] != "closing":
        pass
    with pytest.raises(ConnectionClosed):
        socket.recv(60)
    return header["reason"]


def play(socket, api, submission, answer):
    """Answer calls with the frame type and body that `answer` gives, or not at all, until the run ends."""

    def has_ended():
        try:
            while True:
                line, _, body = socket.recv(0.05).partition("\n")
                header = json.loads(line)
                if header["type"] == "ping":
                    socket.send('{"type": "pong"}')
                elif header["type"] == "act" and (reply := answer(json.loads(body))):
                    socket.send(json.dumps({"type": reply[0], "id": header["id"]}) + "\n" + reply[1])
        except TimeoutError:
            return api.get(f"/submissions/{submission}").json()["finished_at"]

    wait_for(has_ended, "the run to end")
    return ended(api, submission)


def test_only_the_teams_token_and_this_version_are_let_in(site, api):
    agent, stranger = new_agent(api), site.add_team("Not by hand")
    for token, options, reason in [
        (None, {}, "unauthorized"),
        ("0" * 64, {}, "unauthorized"),
        (stranger.token, {}, "unknown_agent"),
        (api.token, {"version": "geoshield.agent.v9"}, "protocol"),
        (api.token, {"query": "?instance=%00"}, "protocol"),
    ]:
        with open_socket(site, token, agent, **options) as socket:
            header, _ = next_frame(socket)
        assert (header["type"], header["reason"]) == ("closing", reason)
    assert api.get(f"/agents/{agent}").json()["connected"] is False
    assert api.get(f"/agents/{agent}/connect").status_code == 426


def test_a_bad_reply_costs_its_episode_and_not_the_connection(site, api):
    replies = iter(
        [
            ("reply", '{"a": NaN}'),
            ("reply", "[" * 999),
            ("reply", IGNORE.ljust(MAX_REPLY_BYTES + 1)),
            ("reply", json.dumps({"reasoning": "x" * 8001})),
            ("reply", json.dumps({"a": [[]] * 1999})),
            ("reply", IGNORE.ljust(MAX_REPLY_BYTES)),
            ("error", "once \x00"),
        ]
    )
    agent, slug = new_agent(api), new_round(site, episodes=9)
    with open_socket(site, api.token, agent) as socket:
        run = api.post(f"/rounds/{slug}/submissions", json={"agent": agent}).json()
        run = play(socket, api, run["id"], lambda request: next(replies, ("reply", IGNORE)))
    assert {group["cause"]: group["count"] for group in run["failures"]} == {"oversized": 3, "unreadable": 2}
    assert (run["status"], run["episodes_done"]) == ("finished", 9)


def test_an_agent_that_answers_pings_gets_no_more_than_the_deadline(site, api):
    agent, slug, seen = new_agent(api), new_round(site, episodes=2, reply_seconds=0.5), []
    with open_socket(site, api.token, agent) as socket:
        run = api.post(f"/rounds/{slug}/submissions", json={"agent": agent}).json()
        run = play(socket, api, run["id"], seen.append)
    assert [(group["cause"], group["count"]) for group in run["failures"]] == [("timeout", 2)]
    assert [request["deadline_ms"] for request in seen] == [500, 500]


@pytest.mark.parametrize(
    "frames", [["not JSON"], ['{"type": "reply"}'], ["[]"], [" " * 3000 + "{}"], ['{"type": "pong"}'] * 110]
)
def test_a_frame_outside_the_protocol_closes_the_socket(site, api, frames):
    with open_socket(site, api.token, new_agent(api)) as socket:
        try:
            for frame in frames:
                socket.send(frame)
        except ConnectionClosed:
            pass  # The site need not wait for the last of a flood.
        assert reason_for_closing(socket) == "protocol"


def test_a_program_that_resumes_does_not_displace_a_newer_one(site, api):
    agent = new_agent(api)
    with open_socket(site, api.token, agent, "?instance=new") as newer:
        assert next_frame(newer)[0] == {"type": "welcome", "team": "by-hand", "replaced": False}
        with open_socket(site, api.token, agent, "?instance=old&resume=1") as older:
            assert reason_for_closing(older) == "replaced"
        with open_socket(site, api.token, agent, "?instance=new&resume=1") as again:
            assert next_frame(again)[0]["replaced"]
            assert reason_for_closing(newer) == "replaced"
    wait_for(lambda: not api.get(f"/agents/{agent}").json()["connected"], "the agent to show as offline")


def test_revoking_the_token_cuts_the_socket_off(site):
    api = site.add_team("Revoked")
    with open_socket(site, api.token, new_agent(api)) as socket:
        assert next_frame(socket)[0]["type"] == "welcome"
        site.python(
            "from accounts.models import Token; Token.objects.filter(user__team__slug='revoked').delete()"
        )
        assert reason_for_closing(socket) == "unauthorized"
