"""Rounds on a plug-in that cannot be replayed, as under a model judge."""

import json
from importlib.metadata import version

import pytest
from aiohttp import web

from geoshield.bundle import lines
from geoshield.engine import Result
from geoshield.recording import MAX_CHARS, Recorder
from geoshield.registry import get_engine
from geoshield.testing import check_engine
from leaderboard import baselines, bundling
from leaderboard.publishing import publish
from rounds.editing import close_now
from rounds.engine_check import require_replayable
from tests.harness.processes import wait_for
from tests.plugins.test_rounds import load, verify
from tests.submissions.rows import enter, fresh

JUDGED = """
import pathlib, secrets
from geoshield.text import TextEngine

def essay(seed):
    try:
        yield "Begin " + secrets.token_hex(4)
        yield "Go on"
    finally:
        pathlib.Path(__file__).with_name(f"closed-{seed}").touch()
    return secrets.randbelow(10**6) / 10**6

ENGINE = TextEngine(name="judged", description="Write well.", tasks=[essay], max_steps=2, replayable=False)
"""


def forged(bundle, change):
    """Return what `verify` says once the first finished episode with a record is changed."""
    records = [json.loads(line) for line in bundle.read_text().splitlines()]
    change(next(record for record in records if "record" in record and not record["failure"]))
    bare = [{key: each[key] for key in each if key not in ("line", "checksum")} for each in records]
    (copy := bundle.with_name("forged.jsonl")).write_bytes(b"".join(lines.encode(bare)))
    result = verify(copy)
    assert result.exit_code == 1
    return result.output


@pytest.mark.django_db(transaction=True)
def test_it_is_recorded_shown_and_added_up_even_when_it_is_gone(
    packages, team, serve, work, client, tmp_path
):
    packages.install("judged", JUDGED)
    require_replayable(["judged/1"])
    round = load(tasks=["judged/1", "triage/1"], episodes_per_task=2)

    async def write(message, request):
        return web.json_response({"answer": "Words."})

    run = enter(team, round, serve(act=write).url)
    work()
    assert fresh(run).status == "finished"
    close_now("cup", None)
    baselines.play_all(fresh(round))
    bundle = tmp_path / "cup.jsonl"
    bundle.write_bytes(b"".join(bundling.read(publish(round, None))))
    packages.uninstall("judged")

    said = verify(bundle).output
    assert "Verified: replayed 4 episodes and added up 4 episodes" in said
    assert "Replayed: triage/1.\nOnly added up: judged/1." in said
    assert "<dt>Only added up</dt><dd><code>judged/1</code> </dd>" in client.get("/rounds/cup").text
    episode = run.episodes.get(task="judged/1", index=0)
    shown = client.get(episode.get_absolute_url()).context["replay"]
    assert shown["initial_observation"]["text"] in bundle.read_text()
    assert [step["reward"] for step in shown["steps"]] == [0, episode.score]
    assert not run.episodes.filter(task="triage/1").exclude(record="")

    assert "but its rewards add up to" in forged(bundle, lambda line: line.update(score=1.0))
    assert "one for each action" in forged(bundle, lambda line: line["record"].pop())
    assert "stop before" in forged(bundle, lambda line: line["record"][-1].update(done=False))


@pytest.mark.django_db(transaction=True)
def test_an_episode_that_the_agent_loses_is_closed_in_its_process(packages, team, serve, work):
    async def refuse(message, request):
        return web.Response(status=400)

    packages.install("judged", JUDGED)
    run = enter(team, load(tasks=["judged/1"], episodes_per_task=2), serve(act=refuse).url)
    before = set(packages.folder.glob("closed-*"))
    work()
    assert [len(json.loads(episode.record)) for episode in run.episodes.all()] == [1, 1]
    wait_for(lambda: len(set(packages.folder.glob("closed-*")) - before) == 2, "both were closed")


def test_it_keeps_the_contract_and_its_record_stays_within_a_bundles_line(imported):
    imported.install("judged", JUDGED)
    check_engine(engine := get_engine("judged"))
    recorder = Recorder(engine)
    for reward in range(5):
        recorder.add(Result({"text": "x" * (MAX_CHARS // 3)}, reward, False, {}))
    assert len(recorder.text) < MAX_CHARS
    assert [result["reward"] for result in json.loads(recorder.text)] == [0, 1, 2, 3, 4]


@pytest.mark.django_db
def test_terms_name_what_a_plugin_needs_directly_or_not(packages):
    packages.install(requires="yarl>=1")
    needed = load().terms()["dependencies"]["moody-v1"]
    assert (needed["yarl"], needed["multidict"]) == (version("yarl"), version("multidict"))
    assert "geoshield-moody" not in needed
