import socket
import uuid
import zlib
from contextlib import ExitStack

import httpx
import pytest

from geoshield_site.gateway.application import Gateway
from geoshield_site.gateway.pages import Pages
from leaderboard.models import Bundle, BundlePart
from tests.factories import api_client, make_round, make_team

MIB = 2**20


def unfinished_post(web, path, header, body=b""):
    """The reply to a request whose body never ends."""
    with socket.create_connection(("127.0.0.1", httpx.URL(web).port), timeout=60) as peer:
        peer.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode() + body)
        reply = b""
        while not reply.endswith(b"}"):
            reply += peer.recv(4096) or b"}"
        return reply.decode()


def test_a_body_past_its_limit_is_refused_before_it_has_all_come(web):
    for path, limit in [("/step", 1), ("/envs/crisis/batch/step", 4), ("/api/v1/agents", 1), ("/portal", 1)]:
        size = limit * MIB + 1
        declared = unfinished_post(web, path, f"Content-Length: {size}")
        chunked = unfinished_post(web, path, "Transfer-Encoding: chunked", b"%x\r\n" % size + b" " * size)
        for reply in (declared, chunked):
            assert reply.startswith("HTTP/1.1 413")
            assert f"the limit is {limit} MiB" in reply
    assert unfinished_post(web, "/organize/packs", f"Content-Length: {65 * MIB}").startswith("HTTP/1.1 413")
    assert httpx.post(f"{web}/reset", content=b" " * 20 * MIB, timeout=60).status_code == 413


def test_a_body_within_its_limit_arrives_whole_even_in_chunks(web):
    def post(path, text, size, **headers):
        chunks = iter([b" " * (size - len(text)), text])
        return httpx.post(web + path, content=chunks, headers=headers, timeout=60)

    assert post("/reset", b'{"seed": 5}', MIB).json()["seed"] == 5
    assert post("/batch/reset", b'{"episodes": [{"seed": 5}]}', 4 * MIB).json()["results"][0]["seed"] == 5
    token = api_client(make_team().captain).token
    detail = post("/api/v1/agents", b'{"name": "a"}', MIB, Authorization=f"Bearer {token}").json()["detail"]
    assert detail.startswith("url: ")
    # Django's refusal, for want of a CSRF token, shows that a pack's size gets through.
    assert post("/organize", b"", 51 * MIB).status_code == 403


def test_stalled_bodies_hold_up_no_one(web):
    peers = [socket.create_connection(("127.0.0.1", httpx.URL(web).port)) for _ in range(40)]
    for peer, path in zip(peers, [b"/reset", b"/accounts/login/"] * 20, strict=True):
        peer.sendall(b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{" % path)
    assert [httpx.get(web + path, timeout=60).status_code for path in ("/health", "/docs")] == [200, 200]
    for peer in peers:
        peer.close()


def test_stalled_downloads_hold_up_no_one(web):
    round, draft, part = make_round(), uuid.uuid4(), zlib.compress(b" " * MIB)
    for number in range(24):
        BundlePart.objects.create(round=round, draft=draft, number=number, content=part)
    Bundle.objects.create(round=round, draft=draft, size=24 * MIB)
    bundle = f"{web}/api/v1/rounds/{round.slug}/bundle"

    with ExitStack() as readers:
        client = readers.enter_context(httpx.Client(timeout=30))
        stalled = [readers.enter_context(client.stream("GET", bundle)) for _ in range(12)]
        assert [client.get(web + path).status_code for path in ("/", "/api/v1/rounds")] == [200, 200]
        assert len(stalled[0].read()) == 24 * MIB


@pytest.mark.parametrize("https", [False, True])
def test_the_short_way_keeps_the_sites_security_headers_and_cors(
    transactional_db, request, settings, https, monkeypatch
):
    settings.SECURE_SSL_REDIRECT = https
    monkeypatch.setattr("geoshield_site.asgi.application", Gateway(Pages(), {}))
    web = request.getfixturevalue("web")
    response = httpx.post(f"{web}/reset", headers={"Origin": "https://example.org"}, timeout=60)

    assert response.status_code == (301 if https else 200)
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert https or response.headers["Access-Control-Allow-Origin"] == "*"
    assert httpx.get(f"{web}/health", timeout=60).status_code == 200
