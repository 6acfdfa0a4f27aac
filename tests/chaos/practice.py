"""Practice traffic throughout the faults: a trainer who behaves, and a caller who does not."""

import itertools
import json
import socket
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, InvalidHandshake
from websockets.sync.client import connect

from geoshield import wire
from tests.chaos.teams import User
from tests.environment.playing import expected_episode, result_of

_PATIENCE_SECONDS = 3


class Trainer(User):
    steps = 0

    def act(self):
        for seed in itertools.count():
            base, arguments, actions, results = expected_episode("crisis/1", seed)
            episode = self.client.request("POST", f"{base}/reset", json=arguments).json()["session_id"]
            for number, action in enumerate(actions):
                step = {"session_id": episode, "expected_step": number, "action": action}
                reply = self.client.request("POST", f"{base}/step", json=step).json()
                assert result_of(reply) == results[number + 1], f"step {number} of seed {seed} differs"
                self.steps += 1
                if self.leaving.wait(0.3):
                    return


class RudeCaller(User):
    """Has a known right answer for each of its habits. One that a fault cuts short is not counted."""

    def __init__(self, client, ranked_questions):
        super().__init__(client)
        self._ranked = {each["question"] for each in ranked_questions}
        self.habits = [
            *(self.abandon_a_batch, self.send_garbage, self.send_too_much, self.hang_up_halfway),
            *(self.repeat_a_step, self.abuse_a_socket, self.fish_for_questions, self.abandon_a_session),
        ]
        self.answered = Counter()

    def act(self):
        for seed, habit in enumerate(itertools.cycle(self.habits)):
            with suppress(OSError, ConnectionClosed, InvalidHandshake):
                habit(seed)
                self.answered[habit] += 1
            if self.leaving.wait(0.3):
                return

    def abandon_a_batch(self, seed):
        episodes = [{"task_id": 1, "seed": seed + n} for n in range(32)]
        assert self._post("/envs/crisis/batch/reset", 200, json={"episodes": episodes}).count('"done"') == 32

    def send_garbage(self, seed):
        for body in (b"\xff\0", b'{"seed": NaN}', b'{"task_id": "\\u0000"}', b'{"seed": 1e999'):
            self._post("/envs/crisis/reset", 400, 422, content=body)
        self._post("/envs/crisis/reset", 413, content=b"[" * 100_000)
        self._post("/envs/crisis/step", 404, json={"session_id": "nobody", "action": {}})

    def send_too_much(self, seed):
        with self._begin_request(100 * wire.MAX_BODY_BYTES) as connection:
            if status := connection.recv(12):
                assert status == b"HTTP/1.1 413", f"an oversized body got {status}"

    def hang_up_halfway(self, seed):
        for _ in range(10):
            self._begin_request(1000).close()

    def repeat_a_step(self, seed):
        base, arguments, actions, results = expected_episode("crisis/1", seed)
        episode = json.loads(self._post(f"{base}/reset", 200, json=arguments))["session_id"]
        step = {"session_id": episode, "expected_step": 0, "action": actions[0]}
        for _ in range(3):
            assert result_of(json.loads(self._post(f"{base}/step", 200, json=step))) == results[1]
            self.client.change_server()
        self._post(f"{base}/step", 409, json={**step, "expected_step": 5})

    def abuse_a_socket(self, seed):
        base, arguments, _, results = expected_episode("crisis/1", seed)
        url = f"ws{self.client.change_server().removeprefix('http')}{base}/ws"
        limits = {"open_timeout": _PATIENCE_SECONDS, "close_timeout": 0}
        with connect(url, additional_headers=self.client.headers, proxy=None, **limits) as peer:
            for frame in (b"\xff", "[]", '{"type": 7}', json.dumps({"type": "reset", "data": arguments})):
                peer.send(frame)
            *errors, opening = (json.loads(peer.recv(_PATIENCE_SECONDS)) for _ in range(4))
            assert {each["type"] for each in errors} == {"error"}, errors
            if opening["type"] == "error" and "database" in opening["data"]["message"]:
                raise ConnectionError
            assert opening["data"].get("observation") == results[0].observation, opening
            peer.socket.shutdown(socket.SHUT_RDWR)

    def fish_for_questions(self, seed):
        reply = json.loads(self._post("/envs/quiz/reset", 200, json={"seed": seed, "split": "eval"}))
        assert reply["observation"]["question"] not in self._ranked, "practice showed a ranked question"

    def abandon_a_session(self, seed):
        self._post("/envs/digits/reset", 200, json={"seed": seed})

    def _post(self, path, *statuses, **options):
        reply = self.client.request("POST", path, **options)
        assert reply.status_code in statuses, f"{path} got {reply.status_code} {reply.text[:200]}"
        return reply.text

    def _begin_request(self, length):
        port = urlsplit(self.client.change_server()).port
        connection = socket.create_connection(("127.0.0.1", port), _PATIENCE_SECONDS)
        connection.sendall(b"POST /reset HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{" % length)
        return connection
