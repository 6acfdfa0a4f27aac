"""The teams, which keep submitting and duelling. They retry as clients do."""

import itertools
import threading
import time
import traceback

import httpx

from tests.chaos import contests
from tests.chaos.agents import KINDS

_SECONDS_BETWEEN_DUELS = 90
_PATIENCE_SECONDS = 5
_GIVE_UP_SECONDS = 120


class Client:
    """Tries the web servers in turn, as a load balancer would."""

    def __init__(self, urls, token=None):
        self._urls = itertools.cycle(urls)
        self._url = next(self._urls)
        self.token = token
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(headers=self.headers, timeout=_PATIENCE_SECONDS, trust_env=False)
        self.longest_wait, self._began = 0.0, None

    def waiting(self):
        """For how many seconds its present request has gone unanswered."""
        return time.monotonic() - began if (began := self._began) else 0

    def change_server(self):
        self._url = next(self._urls)
        return self._url

    def request(self, method, path, **options):
        self._began = began = time.monotonic()
        while True:
            try:
                reply = self._http.request(method, self._url + path, **options)
                if reply.status_code not in (429, 503):
                    self.longest_wait = max(self.longest_wait, time.monotonic() - began)
                    self._began = None
                    assert reply.status_code < 500, (
                        f"{method} {path} got {reply.status_code} {reply.text[:200]}"
                    )
                    return reply
            except httpx.TransportError:
                pass
            assert time.monotonic() - began < _GIVE_UP_SECONDS, f"{method} {path} was never answered"
            self.change_server()
            time.sleep(0.2)


class User(threading.Thread):
    def __init__(self, client):
        super().__init__(daemon=True)
        self.client, self.error, self.leaving = client, None, threading.Event()

    def run(self):
        try:
            self.act()
        except Exception as error:  # noqa: BLE001  (it goes into the report)
            place = traceback.extract_tb(error.__traceback__)[-1].name
            self.error = f"{type(self).__name__}, in {place}: {error!r}"


class Team(User):
    """Has one submission under way at all times, until the round refuses it."""

    def __init__(self, cluster, slug, client):
        """The slug begins with the kind of its agent."""
        super().__init__(client)
        self.slug, self.refusal = slug, None
        self.accepted = {}
        """Each submission's id, with the digest of the code that was sent for it."""
        self.agent = KINDS[slug.partition("-")[0]](cluster, slug, client)

    def act(self):
        while not self.leaving.is_set():
            if (reply := self.submit("chaos")).is_error:
                self.refusal = reply.json()["detail"]
                return
            self.wait_for_runs()

    def submit(self, round):
        body, key = self.agent.ready(), {"Idempotency-Key": str(len(self.accepted))}
        reply = self.client.request("POST", f"/api/v1/rounds/{round}/submissions", json=body, headers=key)
        if reply.is_success:
            self.accepted[reply.json()["id"]] = body.get("code_sha256", "")
        return reply

    def wait_for_runs(self):
        while self._status(max(self.accepted)) in ("queued", "running") and not self.leaving.wait(1):
            pass

    def _status(self, number):
        return self.client.request("GET", f"/api/v1/submissions/{number}").json()["status"]


class Duels(User):
    """Plays one duel after another. It finishes the one that it has begun before it leaves."""

    def __init__(self, site, teams):
        super().__init__(teams[0].client)
        self._site, self.teams, self.played = site, teams, 0

    def act(self):
        while True:
            began = time.monotonic()
            for team in self.teams:
                reply = team.submit(f"duel-{self.played}")
                assert reply.is_success, f"a nomination got {reply.text}"
            self._start(give_up=time.monotonic() + _GIVE_UP_SECONDS)
            for team in self.teams:
                team.wait_for_runs()
            self.played += 1
            if self.leaving.wait(began + _SECONDS_BETWEEN_DUELS - time.monotonic()):
                return

    def _start(self, give_up):
        """An organizer's command fails while the database is down, and is then typed again."""
        while True:
            try:
                return contests.start_duel(self._site, self.played)
            except AssertionError:
                if time.monotonic() > give_up:
                    raise
