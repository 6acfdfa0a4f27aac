"""The three ways in which a team brings its agent. `ready` returns what its next submission sends."""

import hashlib
import itertools
import shutil
from pathlib import Path

from aiohttp import web

from tests.chaos import player
from tests.submissions.stub import Stub

_SOURCE = Path(player.__file__)


class Served:
    def __init__(self, cluster, slug, client):
        self._stub = Stub(slug, act=self._answer)
        self.close = self._stub.close
        agent = {"name": "a", "url": self._stub.url}
        self._id = client.request("POST", "/api/v1/agents", json=agent, timeout=120).json()["id"]

    def ready(self):
        return {"agent": self._id}

    async def _answer(self, message, request):
        self._stub.raw.clear()
        self._stub.acts.clear()
        return web.json_response(await player.served(message))


class Connected:
    """The kit's own command, which must stay up and find its way back by itself."""

    def __init__(self, cluster, slug, client):
        shutil.copy(_SOURCE, cluster.site.folder)
        options = ("--connect", "--site", cluster.balancer.url, "--token", client.token, "--concurrency", 4)
        self._kit = cluster.site.spawn("geoshield", "agent", "player:connected", *options, NO_PROXY="*")
        self._kit.wait_for(lambda: "Waiting for runs" in self._kit.output(), "the agent had connected")
        self.close = self._kit.kill
        self._id = client.request("GET", "/api/v1/agents").json()["results"][0]["id"]

    def ready(self):
        assert self._kit.popen.poll() is None, f"the kit has ended: {self._kit.output()[-300:]}"
        return {"agent": self._id}


class Uploaded:
    """Sends new code for each submission."""

    def __init__(self, cluster, slug, client):
        self._client, self._versions = client, itertools.count()

    def ready(self):
        reply = self._client.request(
            "POST",
            "/api/v1/uploads",
            params={"spec": "player:uploaded", "filename": "player.py", "round": "chaos"},
            content=f"{_SOURCE.read_text()}# {next(self._versions)}\n",
            headers={"Content-Type": "application/octet-stream"},
        )
        assert reply.status_code == 201, f"an upload got {reply.text}"
        digest = reply.json()["upload"]["code_sha256"]
        stored = self._client.request("GET", f"/api/v1/uploads/{digest}").content
        assert hashlib.sha256(stored).hexdigest() == digest, "an upload came back changed"
        return {"agent": reply.json()["agent"]["id"], "code_sha256": digest}

    def close(self):
        pass


KINDS = {"url": Served, "connected": Connected, "upload": Uploaded}
"""In the order of the styles in player.py."""
