import json

import pytest
from click.testing import CliRunner

from geoshield.commands import verify
from geoshield.errors import FieldError
from leaderboard import baselines, bundling, publishing
from organize.task_advice import advice_for
from rounds.definition import read_definition
from rounds.editing import save_round
from tests.factories import make_round, make_team, send_a_case
from tests.leaderboard.playing import ago, board, change, play

pytestmark = pytest.mark.django_db

ROUND = {"slug": "r", "title": "R", "kind": "open", "opens": "2020-01-01T00:00:00Z", "episodes_per_task": 2}
KEYS = {"accepts": ["upload"], "cpus": 2, "memory_mb": 512, "model": "small", "tokens_per_run": 5000}


@pytest.fixture(autouse=True)
def _sandbox_on(settings):
    settings.GEOSHIELD_SANDBOX = True


def load(**keys):
    return save_round(read_definition({**ROUND, "tasks": ["watch/1"], **keys}), None).round


def test_the_keys_are_terms_and_uploads_alone_keep_fixed_cases(client, settings):
    plain, round = load(slug="plain"), send_a_case(load(**KEYS))
    assert (plain.cases_played, round.cases_played) == ("fresh", "fixed")
    assert not KEYS.keys() & plain.terms().keys()
    assert KEYS.items() <= round.terms().items()
    assert KEYS.items() <= client.get("/api/v1/rounds/r").json().items()
    for key, value in {"accepts": ["url", "upload"], "cpus": 1, "model": "large"}.items():
        with pytest.raises(FieldError, match=f"{key}: is locked"):
            load(**{**KEYS, key: value})
    settings.GEOSHIELD_SANDBOX = False
    assert client.get("/api/v1/rounds/plain").json()["accepts"] == ["url", "connected"]
    assert load(**KEYS, title="Renamed").commitment == round.commitment
    with pytest.raises(FieldError, match="GEOSHIELD_SANDBOX"):
        load(slug="new", accepts="Upload")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"accepts": []}, "accepts: must be a list"),
        ({"accepts": ["docker"]}, "not a kind of agent"),
        ({"memory_mb": 64}, "memory_mb: must be a whole number from 128"),
        ({"model": "small"}, "tokens_per_run: is required"),
        ({"tokens_per_run": 5}, "tokens_per_run: needs model"),
        ({**KEYS, "accepts": ["url"]}, "model: only uploaded"),
    ],
)
def test_a_senseless_key_is_refused_by_name(keys, message):
    with pytest.raises(FieldError, match=message):
        load(**keys)


def test_a_duel_s_defence_follows_its_campaign_round():
    final = {"kind": "final", "closes": "2999-01-01T00:00:00Z"}
    load(slug="first", tasks=["watch/4"], **final, **KEYS)
    second = {"slug": "second", "tasks": ["watch/3"], "campaigns_from": "first", **final}
    with pytest.raises(FieldError, match="cpus: one nomination enters both"):
        load(**second, cpus=3)
    assert KEYS.items() <= load(**second).terms().items()


def test_the_form_recommends_uploads_for_finals_and_packs_if_the_site_runs_them(settings):
    def recommends(**typed):
        advice = advice_for({"tasks:triage/1": "on", "episodes_per_task": "50", **typed})
        return "only uploads is recommended" in " ".join(advice)

    assert recommends(kind="final")
    assert recommends(**{"packs:triage/1": "private"})
    assert not (recommends() or recommends(kind="final", accepts="upload"))
    settings.GEOSHIELD_SANDBOX = False
    assert not recommends(kind="final")


def test_the_board_shows_tokens_and_the_bundle_has_each_digest(client, tmp_path):
    round = make_round(model="small", tokens_per_run=50_000)
    uploaded = {"kind": "upload", "code_sha256": "ab" * 32, "model": "small", "tokens_used": 12_345}
    play(round, make_team("Uploader"), "rules", **uploaded)
    play(round, make_team("Remote"), "random")
    baselines.play_all(round)
    rows = board(client, round)["results"]
    assert {row["team"]: row["tokens"] for row in rows} == {"Uploader": 12_345, "Remote": None}
    assert "12,345" in client.get(f"/rounds/{round.slug}").text
    bundle = b"".join(bundling.read(publishing.publish(change(round, closes=ago(seconds=0)), None)))
    runs = [line for line in map(json.loads, bundle.splitlines()) if line["type"] == "run"]
    assert [run.get("code_sha256") for run in runs] == ["ab" * 32, None]
    (tmp_path / "bundle").write_bytes(bundle)
    verified = CliRunner().invoke(verify.command, [str(tmp_path / "bundle")])
    assert verified.exit_code == 0, verified.output
