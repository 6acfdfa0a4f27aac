"""A URL that fails as a whole for a while, as a tunnel does."""

import time
from collections import Counter

import pytest
import trustme
from aiohttp import web

from geoshield.protocol import pausing
from tests.factories import make_round
from tests.harness.laptop import new_round
from tests.harness.network import tls_for_loopback
from tests.harness.site import Site, ended
from tests.submissions.rows import enter, fresh, undisturbed_score
from tests.submissions.stub import always, drop, hang


def go_down(stub, failure, after_calls, seconds):
    """From that call on, every request meets `failure`, until `seconds` after the first `hello` that does.

    Counted from the call, the outage could be over before a worker that is short of CPU has looked into it.
    """
    until = []

    async def reply(message, request):
        if len(stub.acts) < after_calls or (until and time.monotonic() > until[0]):
            return None
        if message["type"] == "hello" and not until:
            until.append(time.monotonic() + seconds)
        return await failure(message, request)

    stub.act = stub.hello = reply
    return stub


@pytest.mark.parametrize("failure", [always(status=404), always(status=530), drop])
def test_an_outage_loses_no_episode(team, serve, work, failure):
    round, stub = make_round(episodes_per_task=60), go_down(serve(), failure, after_calls=20, seconds=2.5)
    submission = enter(team, round, stub.url, concurrency=8)
    work()
    submission = fresh(submission)
    assert (submission.status, submission.episodes_failed) == ("finished", 0)
    assert submission.score == undisturbed_score(round.plan())
    assert submission.grace_used >= 2
    # Only the calls that were under way met the outage, each with its usual retries.
    repeats = Counter((act["episode_id"], act["step"]) for act in stub.acts)
    assert 0 < sum(count > 1 for count in repeats.values()) <= 8
    assert max(repeats.values()) <= 5


def test_calls_that_hang_in_an_outage_are_repeated(team, serve, work, monkeypatch):
    monkeypatch.setattr(pausing, "_PROBE_TIMEOUT_SECONDS", 1)
    stub = go_down(serve(), hang, after_calls=5, seconds=2.5)
    submission = enter(team, make_round(episodes_per_task=12, reply_seconds=1.5), stub.url)
    work()
    assert (fresh(submission).status, fresh(submission).episodes_failed) == ("finished", 0)


def test_an_agent_that_fails_on_one_case_loses_that_case_and_no_grace(team, serve, work):
    async def act(message, request):
        return web.Response(status=502) if message["episode_id"] == stub.acts[0]["episode_id"] else None

    stub = serve(act=act)
    submission = enter(team, make_round(episodes_per_task=9), stub.url)
    work()
    assert (fresh(submission).episodes_failed, fresh(submission).grace_used) == (1, 0)


def test_the_grace_is_one_budget_for_the_run_wherever_it_resumes(team, serve, work, settings):
    stub = go_down(serve(), always(status=404), after_calls=5, seconds=600)
    submission = enter(team, make_round(episodes_per_task=60), stub.url)
    submission.grace_used = settings.GEOSHIELD_GRACE_SECONDS - 1
    submission.save()
    work()
    submission = fresh(submission)
    assert (submission.status, submission.charge) == ("failed", "quota")
    assert submission.grace_used == pytest.approx(settings.GEOSHIELD_GRACE_SECONDS)
    assert len(stub.hellos) <= 4


@pytest.mark.slow
def test_a_tunnel_over_https_may_answer_502_for_eight_seconds(serve, tmp_path):
    authority, trusted = trustme.CA(), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(trusted)
    tunnel = go_down(serve(tls=tls_for_loopback(authority)), always(status=502), after_calls=30, seconds=8)

    with Site(SSL_CERT_FILE=str(trusted)) as site:
        api, slug = site.start().add_team("Red"), new_round(site, episodes=100)
        runs = []
        for stub in (tunnel, serve(tls=tls_for_loopback(trustme.CA()))):
            agent = api.post("/agents", json={"name": stub.url, "url": stub.url, "concurrency": 20}).json()[
                "id"
            ]
            runs.append(
                ended(api, api.post(f"/rounds/{slug}/submissions", json={"agent": agent}).json()["id"])
            )

    assert (runs[0]["status"], runs[0]["episodes_done"], runs[0]["episodes_failed"]) == ("finished", 100, 0)
    assert len(tunnel.acts) > 100
    assert (runs[1]["status"], runs[1]["error"].startswith("TLS failure")) == ("failed", True)
