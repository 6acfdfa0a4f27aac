"""Rounds on a plug-in that is upgraded, breaks or goes."""

import json
from datetime import timedelta

import pytest
import time_machine
from aiohttp import web
from click.testing import CliRunner
from django.utils import timezone

from geoshield.errors import RequestError
from geoshield_site.cli import main
from leaderboard import baselines, bundling
from leaderboard.models import BundlePart
from leaderboard.publishing import publish
from rounds.definition import read_definition
from rounds.editing import close_now, save_round
from rounds.first_rounds import ensure_plugin_rounds
from rounds.models import Round
from rounds.sweep import sweep
from submissions.intake import accepting
from submissions.runs import leases
from tests.factories import make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import play
from tests.organize.test_round_form import Sent
from tests.plugins.installing import MOODY
from tests.submissions.rows import enter, fresh, make_agent

pytestmark = pytest.mark.django_db


def load(hours=-1, **keys):
    opens = timezone.now() + timedelta(hours=hours)
    given = {"slug": "cup", "title": "Cup", "kind": "open", "tasks": ["moody/1"], "episodes_per_task": 3}
    return save_round(read_definition({**given, "opens": opens, **keys}), None).round


def verify(path):
    return CliRunner().invoke(main, ["verify", str(path)], catch_exceptions=False)


def test_a_round_opens_with_the_package_that_is_installed_then_and_keeps_it(packages):
    packages.install(version="1.0")
    round = load(hours=1)
    packages.install(version="1.1")
    sweep()
    with time_machine.travel(round.opens):
        commitment = fresh(round).commitment
        packages.install(version="2.0")
        sweep()
        round = load(title="Renamed", opens=round.opens)
        assert round.terms()["packages"] == {"moody-v1": {"name": "geoshield-moody", "version": "1.1"}}
        assert fresh(round).commitment == commitment


def test_a_later_way_of_spelling_terms_moves_no_commitment(monkeypatch):
    round = load(tasks=["triage/1"])
    commitment = round.commitment
    assert "packages" not in round.terms()
    monkeypatch.setattr("geoshield.scoring.commitment.engine_id_of", str.upper)
    assert round.current_terms() != round.terms()
    assert fresh(round).commitment == commitment


def test_with_its_plugin_gone_a_published_round_still_opens(packages, client, tmp_path):
    packages.install()
    round, team = load(tasks=["moody/1", "triage/1"]), make_team("Red")
    run = play(round, team, "random", submitted_at=round.opens)
    close_now("cup", None)
    baselines.play_all(fresh(round))
    bundle = tmp_path / "cup.jsonl"
    bundle.write_bytes(b"".join(bundling.read(publish(round, None))))
    api = ["/api/v1/rounds", "/api/v1/rounds/cup", "/api/v1/rounds/cup/leaderboard"]
    before = [client.get(path).json() for path in api]
    assert [baseline["agent"] for baseline in before[2]["baselines"]] == ["random"]
    assert verify(bundle).exit_code == 0

    packages.uninstall()
    assert [client.get(path).json() for path in api] == before
    assert client.get("/api/v1/rounds/cup/bundle").getvalue() == bundle.read_bytes()
    assert "Parity" in client.get("/rounds/cup").text
    public = ["/", "/leaderboard", "/rounds/cup/compare", "/rounds/cup/teams/red"]
    organizers = ["/organize", "/organize/rounds/cup", "/organize/rounds/cup/edit", "/organize/export"]
    visits = [(client, public), (signed_in(make_user(is_staff=True)), organizers)]
    for visitor, paths in [*visits, (signed_in(team.captain), ["/portal", run.get_absolute_url()])]:
        assert {path: visitor.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
    replay = client.get(run.episodes.filter(task="moody/1").first().get_absolute_url())
    assert "cannot load the environment moody" in replay.text and "even" in replay.text
    refused = verify(bundle)
    assert refused.exit_code == 1
    assert "organizers for geoshield-moody 1.0" in refused.stderr and "difference" not in refused.output
    assert "pip install" not in refused.output

    packages.install(code=MOODY.replace("sum(self.hits) / STEPS", "0.123"), version="2.0")
    assert "opened with geoshield-moody 1.0, and geoshield-moody 2.0 is installed" in verify(bundle).stdout


def test_with_its_plugin_gone_a_round_refuses_by_name_and_can_be_edited(packages, team):
    packages.install()
    round = load(weights={"moody/1": 2})
    packages.uninstall()
    with pytest.raises(RequestError, match=r"plays moody-v1 \(package geoshield-moody 1.0\)"):
        enter(team, round)
    organizer, page = signed_in(make_user(is_staff=True)), "/organize/rounds/cup/edit"
    organizer.post(page, Sent(organizer.get(page).text).fields | {"title": "Renamed"})
    assert (fresh(round).title, fresh(round).commitment) == ("Renamed", round.commitment)


def test_a_worker_without_the_plugin_leaves_its_work_to_another(packages, team):
    packages.install()
    other = make_team("Blue")
    ranked = enter(team, load())
    check = accepting.start_check(other.captain, make_agent(other), ["moody/1"])
    later = enter(make_team("Green"), make_round())
    baselines.schedule()

    packages.uninstall()
    assert leases.claim_next("lacking").submission_id == later.pk
    assert leases.claim_next("lacking") is None
    later.round.baselines.update(finished_at=timezone.now())
    assert baselines._claim() is None

    packages.install()
    assert [leases.claim_next("having").submission_id for _ in range(2)] == [ranked.pk, check.pk]
    assert baselines._claim().round == ranked.round


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("mood", ["raise", "crash", "deep", "large"])
def test_an_engines_failure_in_a_ranked_run_is_refunded(packages, team, serve, work, mood):
    async def act(message, request):
        return web.json_response({"even": True, "mood": mood if message["step"] else None})

    packages.install()
    submission = enter(team, load(), serve(act=act).url)
    work()
    submission = fresh(submission)
    assert (submission.status, submission.charge, submission.score) == ("failed", "refunded", None)
    assert "A fault of the platform, not of your agent: the environment moody-v1 failed" in submission.error
    assert "secret" not in submission.error


def test_the_demos_round_is_made_once(packages):
    packages.install()
    [round] = ensure_plugin_rounds()
    assert (round.slug, round.tasks, round.state) == ("practice-moody", ["moody/1"], "open")
    Round.objects.all().delete()
    assert ensure_plugin_rounds() == []


def test_stored_terms_are_the_terms_as_json():
    round = load(tasks=["triage/1", "crisis/2"], weights={"crisis/2": 0.001}, reply_seconds=30)
    assert json.dumps(fresh(round).terms()) == json.dumps(round.current_terms())


UNSEEDED = MOODY.replace('case.stream("numbers")', "random.Random()")
BY_PROCESS = MOODY.replace('case.stream("numbers")', "random.Random(os.getpid())")


@pytest.mark.parametrize("code", [UNSEEDED, BY_PROCESS], ids=["unseeded", "by process"])
def test_a_round_refuses_a_plugin_that_does_not_replay(packages, code):
    packages.install(code=code)
    with pytest.raises(RequestError, match="moody/1 cannot be ranked: the same actions on the same case"):
        load()
    assert not Round.objects.exists()


def test_a_round_whose_plugin_no_longer_replays_is_not_published(packages, client):
    packages.install()
    round = load()
    play(round, make_team("Red"), "random", submitted_at=round.opens)
    close_now("cup", None)
    baselines.play_all(fresh(round))
    packages.install(code=MOODY.replace("% 2 == 0", "% 2 == 1"))

    with pytest.raises(RequestError, match=r"its bundle does not verify; line \d+: .* but its actions earn"):
        publish(round, None)

    assert fresh(round).published_at is None and not BundlePart.objects.exists()
    assert round.key not in client.get("/api/v1/rounds/cup").text
    packages.install()
    assert publish(round, None).round.published_at
