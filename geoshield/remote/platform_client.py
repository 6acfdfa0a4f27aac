"""A client of the platform API, for the commands that do the portal's work from a terminal."""

import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import httpx

from geoshield.agents.identity import free_name
from geoshield.remote.connection import UNAVAILABLE, Connection
from geoshield.wire import Json

_RETRIES = 8  # About a minute, which outlasts a restart of the site.
_POLL_SECONDS = 0.5
_UPLOAD_SECONDS = 600


class PlatformClient:
    def __init__(self, url: str, token: str | None = None, trust_env: bool = True) -> None:
        self.url = url.strip().rstrip("/").removesuffix("/api/v1")
        self._connection = Connection(self.url, "a GeoShield site", token, 30, trust_env)

    def call(self, method: str, path: str, **options: Any) -> Json:
        return self._connection.request(method, f"/api/v1{path}", **options)

    def listing(self, path: str) -> Json:
        """Fetch every page of a list, and return it as one."""
        whole = page = self.call("GET", path)
        while page["next"]:
            # Only the query: the token must not follow a link to another host.
            page = self.call("GET", path, params=httpx.URL(page["next"]).params)
            whole["results"] += page["results"]
        return {**whole, "next": None}

    def round(self, slug: str) -> Json:
        return self.call("GET", _round_path(slug))

    def board(self, round_slug: str) -> Json:
        return self.listing(f"{_round_path(round_slug)}/leaderboard")

    def register(self, url: str, name: str | None = None, **settings: object) -> Json:
        """Create or update one of the team's agents that is served at a URL, and return it.

        An existing agent is matched by its name, or else by its URL.
        """
        given = {"url": url, **{field: value for field, value in settings.items() if value is not None}}
        agents = self.listing("/agents")["results"]
        for agent in agents:
            if agent["name"].casefold() == name.casefold() if name else agent["url"] == url:
                return self.call("PATCH", f"/agents/{agent['id']}", json=given)
        name = name or free_name(_name_for(url), (agent["name"] for agent in agents))
        return self.call("POST", "/agents", json={"name": name, **given})

    def submit(self, round_slug: str, agent_id: int, trial: bool = False, **expected: str) -> Json:
        body = {"agent": agent_id, "trial": trial, **expected}
        return self._start_run(f"{_round_path(round_slug)}/submissions", body)

    def upload(self, archive: bytes, **query: str) -> Json:
        """Send an agent's code. That is safe to repeat, since the site keeps code once by its digest."""
        return self.call(
            "POST",
            "/uploads",
            retries=_RETRIES,
            retry_on=(429, *UNAVAILABLE),
            params={name: value for name, value in query.items() if value},
            content=archive,
            headers={"Content-Type": "application/zip"},
            timeout=_UPLOAD_SECONDS,
        )

    def check(self, agent_id: int, tasks: Sequence[str], round_slug: str | None = None) -> Json:
        limits = {"round": round_slug} if round_slug else {}
        return self._start_run(f"/agents/{agent_id}/check", {"tasks": list(tasks), **limits})

    def follow(self, submission_id: int) -> Iterator[Json]:
        """Poll the submission and yield each state, until it has ended."""
        while True:
            submission = self.call("GET", f"/submissions/{submission_id}", retries=_RETRIES)
            yield submission
            if submission["status"] not in ("queued", "running"):
                return
            time.sleep(_POLL_SECONDS)

    def _start_run(self, path: str, body: Json) -> Json:
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        return self.call("POST", path, retries=_RETRIES, json=body, headers=headers)


def _round_path(slug: str) -> str:
    return f"/rounds/{quote(slug, safe='')}"


def _name_for(url: str) -> str:
    """Name an agent after its URL, leaving out the scheme and anything that may be a credential."""
    return url.partition("?")[0].rpartition("//")[2].rpartition("@")[2].rstrip("/")[:60]
