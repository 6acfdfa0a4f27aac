import json

import httpx
import pytest
from django.db import OperationalError
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import geoshield
from accounts.tokens import revoke_all_tokens
from environment import store
from environment.models import PracticeEpisode
from geoshield.registry import all_task_names
from tests.environment.playing import ASK, exchange, expected_episode, result_of, start, steps_taken
from tests.factories import api_client, make_team
from tests.harness.processes import wait_for


@pytest.fixture
def ws(web, monkeypatch):
    # A refused socket closes by itself after this time, and a request could then not be sent.
    monkeypatch.setattr("environment.asgi.sockets._FIRST_FRAME_SECONDS", 60)

    def open_socket(base="", token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return connect(f"ws{web[4:]}{base}/ws", additional_headers=headers, proxy=None, open_timeout=60)

    return open_socket


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        socket.recv(60)
    return closed.value.rcvd.code


def refusal(socket):
    problem = exchange(socket, "reset")["data"]
    return problem["code"], close_code(socket), problem["message"]


def stored_steps(session_id):
    row = PracticeEpisode.objects.filter(id=session_id).first()
    return row and row.actions.count("\n")


def test_every_task_plays_as_in_process_and_is_stored_at_its_end(ws):
    for name in all_task_names():
        base, arguments, actions, expected = expected_episode(name)
        with ws(base) as socket:
            frames = [exchange(socket, "reset", arguments)]
            frames += [exchange(socket, "step", {**action, "metadata": {"a": 1}}) for action in actions]
            state = exchange(socket, "state")["data"]
            assert [result_of(frame["data"], "metadata") for frame in frames] == expected
            wait_for(lambda id=state["episode_id"]: stored_steps(id), "the episode to be stored")

        named = {"session_id": state["episode_id"]}
        assert api_client().get(f"{base}/state", named).json() == state
        assert [
            step["action"] for step in api_client().get(f"{base}/trajectory", named).json()["steps"]
        ] == actions


def test_an_unfinished_episode_is_stored_when_left_and_can_go_on_over_rest(ws):
    with ws() as socket:
        drawn = exchange(socket, "reset", {"task_id": 4})["data"]
        exchange(socket, "step", ASK)
        exchange(socket, "reset", {"task_id": 4, "episode_id": "named"})
        exchange(socket, "step", ASK)
        assert exchange(socket, "state")["data"]["episode_id"] == "named"
        socket.send('{"type": "close"}')
        assert close_code(socket) == 1000

    assert drawn["observation"] == geoshield.make().reset(4, drawn["metadata"]["seed"]).observation
    for session_id in (drawn["session_id"], "named"):
        wait_for(lambda id=session_id: stored_steps(id), "the episode to be stored")
        assert api_client().post(f"/sessions/{session_id}/step", ASK).json()["observation"]["step"] == 2


def test_a_left_episode_does_not_overwrite_a_later_reset_of_its_id(ws):
    with ws("/sessions/shared") as socket:
        exchange(socket, "reset", {"task_id": 4})
        exchange(socket, "step", ASK)
        start(api_client(), session_id="shared", task_id=2)
    with ws() as socket:
        later = exchange(socket, "reset")["data"]["session_id"]
        exchange(socket, "step", {"action": "ignore"})
    wait_for(lambda: stored_steps(later), "a later episode to be stored")
    assert steps_taken(api_client(), "shared") == 0


def test_large_actions_are_stored_as_they_come(ws, monkeypatch):
    monkeypatch.setattr("environment.asgi.write_behind._MAX_UNSAVED_CHARS", 8000)
    actions = [{**ASK, "reasoning": str(number) * 8000} for number in range(4)]
    with ws() as socket:
        named = {"session_id": exchange(socket, "reset", {"task_id": 4})["data"]["session_id"]}
        for action in actions[:3]:
            exchange(socket, "step", action)
        assert stored_steps(**named) == 2
        exchange(socket, "step", actions[3])
    wait_for(lambda: stored_steps(**named) == 4, "the episode to be stored")
    assert [step["action"] for step in api_client().get("/trajectory", named).json()["steps"]] == actions


def test_errors_leave_the_socket_open_and_the_episode_as_it_was(ws):
    frames = {
        "{broken": "INVALID_JSON",
        "": "INVALID_JSON",
        b"\xff": "INVALID_JSON",
        "[]": "VALIDATION_ERROR",
        "[" * 5000: "VALIDATION_ERROR",
        '{"type": ["dance"]}': "UNKNOWN_TYPE",
        '{"type": "reset", "data": {"task_id": 9}}': "VALIDATION_ERROR",
        json.dumps({"type": "step", "data": {"reasoning": "x" * 8001}}): "VALIDATION_ERROR",
    }
    with ws() as socket:
        assert [exchange(socket, kind)["data"]["code"] for kind in ("step", "state")] == [
            "EXECUTION_ERROR"
        ] * 2
        exchange(socket, "reset")
        for frame, code in frames.items():
            socket.send(frame)
            reply = json.loads(socket.recv(60))
            assert (reply["type"], reply["data"]["code"]) == ("error", code)
        assert exchange(socket, "state")["data"]["step_count"] == 0
        assert exchange(socket, "mcp", {})["data"]["error"]["code"] == -32600
        assert exchange(socket, "step", {"action": "dance"})["data"]["metadata"]["error"]
        assert exchange(socket, "step", {"action": "ignore"})["data"]["done"]
        assert "finished" in exchange(socket, "step", {})["data"]["message"]


def test_a_frame_past_the_limit_is_refused_by_its_header(ws):
    with ws() as socket:
        socket.socket.sendall(b"\x81\xff" + (2**20 + 1).to_bytes(8) + b"mask")
        assert close_code(socket) == 1009
        assert str(2**20) in socket.close_reason


def test_wrong_addresses_are_named(ws, web):
    with ws("/envs/chess") as socket:
        assert "unknown environment 'chess'" in refusal(socket)[2]
    with pytest.raises(InvalidStatus):
        ws("/portal")
    assert "Upgrade" in httpx.get(f"{web}/ws", timeout=60).json()["detail"]


def test_tokens_hold_on_sockets(ws, monkeypatch):
    captain = make_team().captain
    ours = api_client(captain)
    with ws(token="wrong") as socket:
        assert refusal(socket)[:2] == ("SESSION_ERROR", 1008)
    with ws(token=ours.token) as socket, ws() as stranger:
        session_id = exchange(socket, "reset")["data"]["session_id"]
        exchange(socket, "step", {"action": "ignore"})
        wait_for(lambda: stored_steps(session_id), "the episode to be stored")
        assert (
            "belongs to a team" in exchange(stranger, "reset", {"episode_id": session_id})["data"]["message"]
        )
        assert steps_taken(ours, session_id) == 1

        monkeypatch.setattr("environment.asgi.sockets._RECHECK_TOKEN_SECONDS", 0)
        assert exchange(socket, "state")["type"] == "state"
        revoke_all_tokens(captain)
        assert refusal(socket)[:2] == ("SESSION_ERROR", 1008)


def test_sockets_are_capped_and_no_caller_gets_them_all(ws, settings, rate_limit):
    def admitted(token=None):
        with ws(token=token) as socket:
            return exchange(socket, "reset")["type"] == "observation"

    settings.GEOSHIELD_MAX_SOCKETS = 2
    rate_limit(100_000)
    tokens = [api_client(make_team().captain).token for _ in range(2)]
    with ws() as first:
        exchange(first, "reset")
        assert not admitted()
        with ws(token=tokens[0]) as second:
            assert exchange(second, "reset")["type"] == "observation"
            with ws(token=tokens[1]) as third:
                assert refusal(third) == (
                    "CAPACITY_REACHED",
                    1013,
                    "this server holds its limit of 2 sockets",
                )
    wait_for(admitted, "a place to be free again")


def test_the_handshake_and_every_frame_count_as_requests(ws, rate_limit):
    rate_limit(3)
    with ws() as socket:
        replies = [exchange(socket, "reset") for _ in range(4)]
    assert [reply["type"] for reply in replies] == ["observation", "observation", "error", "error"]
    assert 0 < replies[-1]["data"]["retry_after"] <= 60
    with ws() as socket:
        assert "3 a minute" in refusal(socket)[2]
    assert api_client().get("/tasks").status_code == 429


def test_episodes_wait_out_a_database_fault_and_play_stops_when_too_many_do(ws, monkeypatch):
    def fail(episodes):
        raise OperationalError("gone")

    monkeypatch.setattr("environment.asgi.write_behind._MAX_WAITING", 3)
    with ws() as socket:
        with monkeypatch.context() as fault:
            fault.setattr(store, "insert", fail)
            for _ in range(3):
                exchange(socket, "reset")
                assert exchange(socket, "step", {"action": "ignore"})["data"]["done"]
            assert "database is not available" in exchange(socket, "reset")["data"]["message"]
        wait_for(lambda: PracticeEpisode.objects.count() == 3, "the episodes to be stored")
        wait_for(lambda: exchange(socket, "reset")["type"] == "observation", "play to go on")
