"""What users do on a site. The fixture's maker does it on the release, and the tests after the upgrade."""

import io
import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
from standardwebhooks import Webhook
from websockets.sync.client import connect

from geoshield.agents.loading import load_agent

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))
BENCHMARK = ("benchmark", "--agent", "rules", "--agent", "random", "--seeds", "2", "--output")
LOGGED = (
    "benchmark",
    "--agent",
    "rules",
    "--task",
    "watch/1",
    "--task",
    "triage-v2/2",
    "--seeds",
    "1",
    "--log",
)
DUEL = ("duel", "--agent", "rules", "--agent", "random", "--maps", "2", "--output")
CONNECTED = ("submit", "--agent", "rules", "--round", "maps")


def read(site, token, paths):
    """Return the reply to a GET of each path, without the site's own address."""
    replies = {}
    for path in paths:
        reply = site.api(token).get(site.url + path)
        assert reply.status_code == 200, f"{path}: {reply.status_code} {reply.text[:300]}"
        text = reply.text.replace(site.url, "")
        replies[path] = json.loads(text) if "json" in reply.headers["content-type"] else text
    return replies


def step(site, token, base, action):
    reply = site.api(token).post(f"{site.url}{base}/step", json={"action": action})
    assert reply.status_code == 200, reply.text
    return reply.json()


def converse(site, env, action):
    """Return the WebSocket's replies to a reset, a step, a request for the state and a wrong message."""
    reset = {"task_id": 1, "seed": 5, "session_id": f"socket-{env}"}
    replies = []
    with connect(f"ws://127.0.0.1:{site.port}/envs/{env}/ws", proxy=None, open_timeout=60) as socket:
        for kind, data in (("reset", reset), ("step", action), ("state", {}), ("wrong", {})):
            socket.send(json.dumps({"type": kind, "data": data}))
            replies.append(json.loads(socket.recv(60)))
    del replies[-1]["data"]["message"]
    return replies


@contextmanager
def signed_in(site, email, password):
    with httpx.Client(base_url=site.url, timeout=60, trust_env=False) as browser:
        token = browser.get("/accounts/login/").cookies["csrftoken"]
        browser.post(
            "/accounts/login/", data={"login": email, "password": password, "csrfmiddlewaretoken": token}
        )
        yield browser


def download_export(site, email, password):
    with signed_in(site, email, password) as browser:
        return browser.get("/organize/export").raise_for_status().content


def export_tables(content):
    """Return the rows of each table in an export, and the columns of each CSV file."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name).splitlines() for name in archive.namelist()}
    tables = {name: list(map(json.loads, lines)) for name, lines in files.items() if name.endswith(".jsonl")}
    headers = {
        name: lines[0].decode("utf-8-sig") for name, lines in files.items() if name.endswith(".csv") and lines
    }
    columns = {name: dict.fromkeys(line.split(",") if line else []) for name, line in headers.items()}
    return tables | columns


class _GuardedAgent(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        request = Webhook(server.signing_secret).verify(body, dict(self.headers))
        assert self.headers["Authorization"] == f"Bearer {server.auth_token}"
        server.fields |= set(request)
        reply = {"team": server.team} if request["type"] == "hello" else load_agent("rules")(request)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        """Keep the tests' output quiet."""


@contextmanager
def guarded_agent(team, auth_token, signing_secret=None):
    """Serve the `rules` agent to requests that have both secrets. `fields` collects the requests' keys."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _GuardedAgent) as server:
        vars(server).update(team=team, auth_token=auth_token, signing_secret=signing_secret, fields=set())
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
