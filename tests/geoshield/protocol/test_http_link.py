import asyncio
import errno
import gzip
import json
import time
import tracemalloc
from contextlib import closing
from email.utils import formatdate

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from geoshield.protocol import http_link as caller_module
from geoshield.protocol import link
from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.endpoints import Endpoint
from geoshield.protocol.http_link import HttpLink
from geoshield.wire import MAX_REPLY_BYTES
from tests.harness.processes import free_port
from tests.submissions.stub import Stub, always, drop, first, hang

SECRET = "whsec_" + "c2VjcmV0" * 4
ACTION = {"action": "ignore"}
REQUEST = '{"type": "act", "note": "é"}'.encode()


@pytest.fixture
def stub(monkeypatch):
    for module in (link, caller_module):
        monkeypatch.setattr(module, "RETRY_PAUSES", (0.01, 0.02))
    monkeypatch.setattr("tests.submissions.stub.rules", lambda message: ACTION)
    with closing(Stub()) as stub:
        yield stub


def call(url, use=lambda caller: caller.act(REQUEST), socket_factory=None, **options):
    async def main():
        async with HttpLink(Endpoint(url, **options), socket_factory) as caller:
            return await use(caller)

    return asyncio.run(main())


def failure(*args, **options):
    with pytest.raises(EndpointError) as caught:
        call(*args, **options)
    return caught.value


def hello(seconds=60):
    return lambda caller: caller.hello("red", seconds)


def raw(reply):
    async def write(message, request):
        request.transport.write(reply)
        return await drop(message, request)

    return write


def test_requests_are_signed_and_carry_the_token(stub):
    assert call(stub.url, secret=SECRET, token="t0ken") == ACTION
    headers, body = stub.raw[0]
    assert Webhook(SECRET).verify(body, dict(headers)) == json.loads(REQUEST)
    assert headers["Authorization"] == "Bearer t0ken"


def test_an_action_may_be_wrapped(stub):
    stub.act = always(text='{"action": {"action": "ignore"}, "thoughts": "none"}')
    assert call(stub.url) == ACTION


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        (always(status=500), Cause.HTTP_ERROR, 3),
        (always(status=429), Cause.HTTP_ERROR, 3),
        (always(status=404), Cause.HTTP_ERROR, 1),
        (always(status=503, headers={"Retry-After": "0"}), Cause.HTTP_ERROR, 6),
        (always(status=503, headers={"Retry-After": "86400"}), Cause.HTTP_ERROR, 1),
        (always(status=503, headers={"Retry-After": "9" * 400}), Cause.HTTP_ERROR, 1),
        (always(status=503, headers={"Retry-After": "nan"}), Cause.HTTP_ERROR, 3),
        (always(status=503, headers={"Retry-After": "1 Jan 99999999999 00:00 GMT"}), Cause.HTTP_ERROR, 3),
        (always(status=307, headers={"Location": "/elsewhere"}), Cause.REDIRECT, 1),
        (always(status=204), Cause.UNREADABLE, 1),
        (always(text="<html>"), Cause.UNREADABLE, 1),
        (always(text='{"a": NaN}'), Cause.UNREADABLE, 1),
        (always(text='{"a": 1e999}'), Cause.UNREADABLE, 1),
        (always(text='{"a": "\\ud800"}'), Cause.UNREADABLE, 1),
        (always(text="9" * 20_000), Cause.UNREADABLE, 1),
        (always(text="[" * 20_000 + "]" * 20_000), Cause.UNREADABLE, 1),
        (always(body=b'"\xff"'), Cause.UNREADABLE, 1),
        (always(body=b"not gzip", headers={"Content-Encoding": "gzip"}), Cause.UNREADABLE, 1),
        (raw(b"SSH-2.0\r\n\r\n"), Cause.UNREADABLE, 1),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n{}"), Cause.UNREADABLE, 1),
        (raw(b"HTTP/1.1 200 OK\r\nX: " + b"x" * 70_000 + b"\r\n\r\n{}"), Cause.UNREADABLE, 1),
        (always(text="{}".ljust(MAX_REPLY_BYTES + 1)), Cause.OVERSIZED, 1),
        (always(text='{"reasoning": "%s"}' % ("x" * 8001)), Cause.OVERSIZED, 1),
        (always(text=json.dumps({"a": [[]] * 1999})), Cause.OVERSIZED, 1),
        (drop, Cause.DISCONNECTED, 4),
    ],
)
def test_a_bad_reply_has_a_cause_and_is_retried_only_if_it_may_pass(stub, reply, cause, tries):
    stub.act = reply
    assert failure(stub.url).cause is cause
    assert len(stub.acts) == tries


def test_a_reply_of_exactly_the_limit_is_read(stub):
    stub.act = always(text='{"a": 1}'.ljust(MAX_REPLY_BYTES))
    assert call(stub.url) == {"a": 1}


def test_the_cap_holds_after_decompression_without_inflating_the_rest(stub):
    stub.act = always(body=gzip.compress(b" " * 50_000_000), headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    cause = failure(stub.url).cause
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cause is Cause.OVERSIZED
    assert peak < 10_000_000


def test_one_deadline_covers_a_dripping_reply(stub):
    async def drip(message, request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.02)

    stub.act = drip
    assert failure(stub.url, reply_seconds=0.3).cause is Cause.TIMEOUT
    assert len(stub.acts) <= 1


def test_time_that_the_caller_loses_itself_is_not_the_endpoints(stub):
    async def stall(caller):
        asking = asyncio.create_task(caller.act(REQUEST))
        await asyncio.sleep(0)
        time.sleep(2.2)
        return await asking

    assert call(stub.url, stall, reply_seconds=2) == ACTION


@pytest.mark.parametrize("wait", [lambda: "0.5", lambda: formatdate(time.time() + 1.9, usegmt=True)])
def test_retry_after_is_honoured_and_the_message_is_the_same(stub, wait):
    started = time.monotonic()
    stub.act = first(1, always(status=429, headers={"Retry-After": wait()}))
    assert call(stub.url, secret=SECRET) == ACTION
    assert time.monotonic() - started >= 0.5
    assert len({(headers["webhook-id"], body) for headers, body in stub.raw}) == 1


def test_a_pause_that_the_agent_asks_for_buys_no_time_under_a_short_deadline(stub):
    stub.act = first(1, always(status=503, headers={"Retry-After": "2"}))
    assert failure(stub.url, reply_seconds=0.1).cause in (Cause.HTTP_ERROR, Cause.TIMEOUT)
    assert len(stub.acts) <= 1


def test_pooled_connections_that_the_endpoint_closes_are_no_failure(stub):
    used = []

    async def one_use_only(message, request):
        if request.transport in used:
            return await drop(message, request)
        used.append(request.transport)
        return None

    async def three_waves(caller):
        return [await asyncio.gather(*(caller.act(REQUEST) for _ in range(8))) for _ in range(3)]

    stub.act = one_use_only
    assert call(stub.url, three_waves) == [[ACTION] * 8] * 3
    assert len(stub.acts) > 24


def test_no_cookie_is_kept_and_no_proxy_is_used(stub, monkeypatch):
    async def twice(caller):
        return [await caller.act(REQUEST), await caller.act(REQUEST)]

    stub.act = first(1, always(text="{}", headers={"Set-Cookie": "a=b"}))
    with closing(Stub()) as proxy:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        call(f"http://localhost:{stub.port}/", twice)
    assert not proxy.raw
    assert ["Cookie" in headers for headers, _ in stub.raw] == [False, False]


def test_an_errors_body_is_quoted_printably_and_without_the_token(stub):
    stub.act = always(status=400, body=b"bad t0ken \x00\x1b[2J\xff" + b"x" * 1000)
    detail = failure(stub.url, token="t0ken").detail
    assert detail.startswith("the endpoint answered HTTP 400 bad [token]")
    assert detail.isprintable()
    assert len(detail) <= 300


def test_nothing_is_quoted_before_the_endpoint_has_named_the_team(stub):
    stub.hello = always(status=403, text="someone else's page")
    assert "someone" not in str(failure(stub.url, hello()))


def test_plain_http_behind_an_https_url_is_a_tls_failure(stub):
    assert failure(stub.url.replace("http:", "https:")).cause is Cause.TLS


def test_a_refused_connection_names_the_host_but_not_the_path():
    port = free_port()
    error = failure(f"http://127.0.0.1:{port}/hidden?key=hidden", hello(1))
    assert error.detail == f"cannot connect to 127.0.0.1:{port} (connection refused)"


def test_running_out_of_sockets_is_not_blamed_on_the_endpoint(stub):
    def exhausted(target):
        raise OSError(errno.EMFILE, "Too many open files")

    with pytest.raises(OSError, match="Too many open files"):
        call(stub.url, socket_factory=exhausted)


@pytest.mark.parametrize("asleep", [always(status=503), always(text="<p>Starting"), drop])
def test_a_sleeping_host_gets_time_to_wake(stub, asleep):
    stub.hello = first(4, asleep)
    assert call(stub.url, hello()) == "red"


def test_a_host_that_never_wakes_is_given_up_on(stub):
    stub.hello = hang
    assert failure(stub.url, hello(1)).cause is Cause.TIMEOUT


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (always(text='{"team": "blue"}'), Cause.WRONG_TEAM),
        (always(text='["red"]'), Cause.WRONG_TEAM),
        (always(status=308, headers={"Location": "/"}), Cause.REDIRECT),
        (always(status=401), Cause.HTTP_ERROR),
    ],
)
def test_some_hellos_fail_at_once(stub, reply, cause):
    stub.hello = reply
    assert failure(stub.url, hello()).cause is cause
    assert len(stub.hellos) == 1


def test_the_team_may_be_typed_loosely(stub):
    stub.team = " Red\n"
    assert call(stub.url, hello()) == "red"
