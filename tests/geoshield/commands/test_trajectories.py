"""`geoshield trajectories`. tests/adapters loads its files with `datasets`."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import geoshield
from geoshield.agents.loading import load_local_agent
from geoshield.engine import Case
from geoshield.registry import get_engine
from geoshield.runner import play
from geoshield_site.cli import main
from leaderboard import baselines
from leaderboard.publishing import publish
from tests.factories import make_round, make_team
from tests.harness.model import FakeModel, scripted
from tests.leaderboard import playing


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, command.split())


def exported(arguments):
    result = run(f"trajectories {arguments}")
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_row_is_the_episode_as_it_was_played():
    row = exported("--agent rules --task crisis/2 --seeds 2")[1]
    env = geoshield.make("crisis")
    result = env.reset(2, int(row["seed"]), row["split"])
    for step in row["steps"]:
        assert json.loads(step["observation"]) == result.observation
        result = env.step(json.loads(step["action"]))
        assert (step["reward"], json.loads(step["info"])) == (result.reward, result.info)
    assert (json.loads(row["final_observation"]), row["score"]) == (result.observation, result.info["score"])


def test_chat_rows_are_what_the_model_was_sent_less_invalid_steps(monkeypatch):
    replies = ['{"action":"dance"}', '{"action":"request_analysis"}', '{"action":"weapons_cache"}']
    with FakeModel(scripted(*replies)) as model:
        assert run(f"benchmark --model a@{model.url} --task 2 --seeds 1 --log run").exit_code == 0

    rows = exported("--log run --agent a --format chat")

    sent = [request["messages"] for request in model.requests]
    assert [row["messages"] for row in rows] == [
        [*sent[step], {"role": "assistant", "content": replies[step]}] for step in (1, 2)
    ]


def test_low_scores_can_be_left_out():
    scores = [
        play(get_engine("triage"), Case(1, seed), load_local_agent("random")).score for seed in range(20)
    ]
    rows = exported("--agent random --task 1 --seeds 20 --min-score 0.5")
    assert 0 < len(rows) < 20 and [row["score"] for row in rows] == [
        score for score in scores if score >= 0.5
    ]


@pytest.mark.django_db
def test_a_published_round_gives_every_episode_that_was_not_lost(client):
    round = make_round(tasks=["triage/2"], episodes_per_task=3)
    submission = playing.play(round, make_team("Lab"), "rules", lost=[("triage/2", 1)])
    baselines.play_all(round)
    publish(playing.change(round, closes=playing.ago(seconds=0)), None)
    bundle = b"".join(client.get(f"/api/v1/rounds/{round.slug}/bundle").streaming_content)
    Path("bundle.jsonl").write_bytes(bundle)
    Path("short.jsonl").write_bytes(b"".join(bundle.splitlines(keepends=True)[:-1]))

    rows = exported("--bundle bundle.jsonl --agent lab")

    assert [(row["submission"], row["seed"]) for row in rows] == [
        (submission.pk, str(round.plan().case("triage/2", index).seed)) for index in (0, 2)
    ]
    assert len(exported("--bundle bundle.jsonl")) == 3 * 3 + 2
    assert "stops before its end" in run("trajectories --bundle short.jsonl").stderr
    assert "overwrite" in run("trajectories --bundle bundle.jsonl --output ./bundle.jsonl").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name the episodes"),
        ("--agent wizard", "unknown agent"),
        ("--log .", "settings.json"),
        ("--log . --seeds 3", "--seeds is for episodes to be played"),
        ("--bundle notes.txt", "line 1 of the bundle"),
        ("--agent random --task 1 --seeds 1 --min-score 1", "nothing was written"),
    ],
)
def test_a_mistake_is_named_and_an_earlier_file_is_kept(arguments, cause):
    for name in ("out.jsonl", "notes.txt"):
        Path(name).write_text("earlier")
    result = run(f"trajectories --output out.jsonl {arguments}")
    assert result.exit_code != 0 and cause in result.stderr
    assert Path("out.jsonl").read_text() == "earlier"
