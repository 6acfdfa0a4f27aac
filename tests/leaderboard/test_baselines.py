from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from geoshield import parallel
from geoshield.agents.loading import BUILT_IN
from geoshield.isolation.calls import play_built_in
from geoshield.scoring import ranking
from leaderboard import baselines
from leaderboard.models import Baseline
from tests.factories import api_client, make_round, make_user
from tests.leaderboard.playing import ago, board

pytestmark = pytest.mark.django_db


@pytest.fixture
def round():
    round = make_round(tasks=["triage/3", "crisis/1"], episodes_per_task=3, weights={"crisis/1": 2})
    baselines.schedule()
    return round


def expected(round):
    plan = round.plan()
    rows = {}
    for agent in BUILT_IN:
        scores = {
            task: [play_built_in(agent, task, plan.case(task, n)).score for n in range(3)]
            for task in plan.tasks
        }
        rows[agent] = ranking.figures(ranking.summarize_tasks(scores), round.weights)
    return rows


def shown(client, round):
    return {row.pop("agent"): row for row in board(client, round)["baselines"]}


def finish_turns():
    while baselines.wants_worker():
        baselines.take_turn(lambda: False)


def test_a_run_goes_on_where_a_stopped_worker_left_it(client, round, monkeypatch):
    monkeypatch.setattr(baselines, "TURN_SECONDS", 600)
    looks = iter(range(100))
    baselines.take_turn(lambda: next(looks) >= 3)
    assert baselines.episodes_left(round) == 15
    assert shown(client, round) == {}
    finish_turns()
    assert shown(client, round) == expected(round)
    assert baselines.episodes_left(round) == 0


def test_cheap_agents_of_every_round_go_first_and_a_dead_worker_loses_its_claim(round):
    make_round()
    baselines.schedule()
    order = []
    for _ in range(6):
        claimed = baselines._claim()
        assert not baselines.wants_worker()
        with time_machine.travel(timezone.now() + timedelta(seconds=baselines.LEASE_SECONDS + 1)):
            assert baselines.wants_worker()
        baselines._advance(claimed, play_built_in, lambda: False)
        order.append(claimed.agent)
    assert order == ["random", "random", "rules", "rules", "reference", "reference"]


def test_a_failing_agent_gives_no_score_and_holds_up_no_other(client, round, monkeypatch, caplog):
    monkeypatch.setattr(baselines, "AGENT_NAMES", ("broken", *BUILT_IN))
    Baseline.objects.create(round=round, agent="broken")
    finish_turns()
    assert "baseline broken" in caplog.text
    assert shown(client, round).keys() == set(BUILT_IN)
    with time_machine.travel(timezone.now() + baselines.RETRY):
        assert baselines.wants_worker()


def test_none_is_played_before_the_cases_are_fixed():
    make_round(opens=ago(hours=-1))
    baselines.schedule()
    assert not baselines.wants_worker()


def test_a_final_hides_them_and_a_frozen_board_gains_none(client):
    for round in (make_round(kind="final"), make_round(freezes=ago(minutes=1))):
        baselines.play_all(round)
        assert shown(client, round) == {}
        assert len(shown(api_client(make_user(is_staff=True)), round)) == 3


def test_a_running_site_plays_them_by_itself(site):
    site.load_round("""
        slug = "baselines"
        title = "Baselines"
        kind = "open"
        opens = 2020-01-01T00:00:00Z
        tasks = ["triage/2"]
        episodes_per_task = 5
    """)
    api = site.api()
    site.worker.wait_for(
        lambda: len(api.get("/rounds/baselines/leaderboard").json()["baselines"]) == 3, "baselines"
    )


def test_other_processes_play_the_same_episodes(client, round, monkeypatch):
    monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)
    counted, left = [], baselines.episodes_left(round)
    baselines.play_all(round, jobs=2, advance=lambda: counted.append(1))
    assert (shown(client, round), len(counted)) == (expected(round), left)
