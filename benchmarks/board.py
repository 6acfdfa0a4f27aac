"""How the board scales with its field: `python benchmarks/board.py`.

It uses the embedded database, or PostgreSQL under `python -m tests.harness.servers`. Two rounds have 20
submissions a team, of 8 tasks of 100 episodes. Each team's best run has its scores; the other runs have
only their summaries, which is all that a board reads of them. Pages are timed with an empty cache.
"""

# ruff: noqa: E402

import os
import statistics
import time
import tracemalloc
from collections.abc import Callable
from datetime import timedelta
from unittest.mock import patch

import django
import numpy as np

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext, setup_databases, teardown_databases
from django.utils import timezone
from rich.console import Console
from rich.table import Table

from accounts.models import Team
from geoshield import wire
from geoshield.registry import default_task_names
from leaderboard import analysis, baselines, cache, standings
from leaderboard.models import Board, ScoreSheet
from leaderboard.publishing import publish
from rounds.models import Round
from submissions.models import Agent, PlayedEpisode, Submission
from tests.factories import make_round
from tests.leaderboard.playing import ago, finish

FIELDS, RUNS_A_TEAM, EPISODES, REPEATS = (100, 1000), 20, 100, 15
BUNDLE_RUNS = (100, 1000)
TASKS = default_task_names()

random = np.random.default_rng(0)
client = Client()


def make_agents(count: int) -> list[Agent]:
    names = [f"team-{number}" for number in range(count)]
    teams = Team.objects.bulk_create(Team(name=name, slug=name, name_key=name) for name in names)
    return Agent.objects.bulk_create(
        Agent(team=team, name="agent", url="http://127.0.0.1:1") for team in teams
    )


def finished(round: Round, agent: Agent, means: np.ndarray) -> Submission:
    at = timezone.now() - timedelta(days=random.uniform(0, 30))
    summaries = {
        task: {"count": round.episodes_per_task, "mean": mean, "deviation": 0.2}
        for task, mean in zip(round.tasks, means.tolist(), strict=True)
    }
    return Submission(
        round=round,
        team=agent.team,
        agent=agent,
        status="finished",
        submitted_at=at,
        finished_at=at,
        score=means.mean(),
        task_summaries=summaries,
    )


def make_field(agents: list[Agent]) -> Round:
    round = make_round(f"field-{len(agents)}", tasks=TASKS, episodes_per_task=EPISODES)
    for agent in agents:
        skill = random.uniform(0.2, 0.8)
        scores = random.beta(5 * skill, 5 * (1 - skill), (len(TASKS), EPISODES))
        shares = np.linspace(1, 0.5, RUNS_A_TEAM)
        runs = Submission.objects.bulk_create(
            finished(round, agent, scores.mean(1) * share) for share in shares
        )
        ScoreSheet.objects.create(submission=runs[0], scores=scores.tobytes())
    board = standings.save_snapshot(
        Board(round=round, kind="live", revision=1), standings.from_scratch(round)
    )
    analysis.analyse(board)
    return round


def timed(work: Callable[[Round], object], rounds: list[Round], repeats: int = REPEATS) -> list[str]:
    """The rounds take turns, so that the machine's load falls on both alike."""
    seconds: list[list[float]] = [[] for _ in rounds]
    for _ in range(repeats):
        for round, samples in zip(rounds, seconds, strict=True):
            start = time.perf_counter()
            work(round)
            samples.append(time.perf_counter() - start)
    small, large = map(statistics.median, seconds)
    counts = []
    for round in rounds:
        with CaptureQueriesContext(connection) as queries:
            work(round)
        counts.append(len(queries))
    return [
        f"{small * 1000:.1f} ms",
        f"{large * 1000:.1f} ms",
        f"{large / small:.2f}",
        "{} and {}".format(*counts),
    ]


def view(path: str) -> Callable[[Round], None]:
    def get(round: Round) -> None:
        cache.clear()
        assert client.get(path.format(round.slug)).status_code == 200

    return get


def board_table(agents: list[Agent]) -> Table:
    rounds = [make_field(agents[:size]) for size in FIELDS]
    table = Table("", *(f"{size:,} teams" for size in FIELDS), "Ratio", "Queries", "Target")
    target = "ratio ≤ 2, queries constant"
    for name, path in {
        "Page": "/rounds/{}",
        "Last page, by a task": "/rounds/{}?sort=crisis/4&page=99",
        "JSON": "/api/v1/rounds/{}/leaderboard",
    }.items():
        table.add_row(name, *timed(view(path), rounds), target)
    table.add_row(
        "Rank ranges, in the sweeper", *timed(lambda r: analysis.analyse(r.boards.get()), rounds, 3)
    )

    def finish_as(score: float) -> Callable[[Round], None]:
        def work(round: Round) -> None:
            with transaction.atomic():
                last = round.boards.only("pk").get().standings.order_by("rank").last()
                run = finished(round, Agent.objects.get(team=last.team_id), np.full(len(TASKS), score))
                run.save()
                standings.update_team(round, run.team_id)
                transaction.set_rollback(True)

        return work

    table.add_row("Finishing, no better than before", *timed(finish_as(0), rounds))
    table.add_row("Finishing, from last to first", *timed(finish_as(1), rounds))
    for round in rounds:
        finish(round, agents[0].team, 0.99)
    table.add_row("Page, before the sweeper's pass", *timed(view("/rounds/{}"), rounds), target)
    return table


def make_played_round(agents: list[Agent], runs: int) -> Round:
    """Ten teams share the runs, so that only the bundle grows."""
    round = make_round(f"runs-{runs}", episodes_per_task=EPISODES, closes=ago(minutes=1))
    for number in range(runs):
        run = finished(round, agents[number % 10], np.array([0.5]))
        run.save()
        actions = wire.dumps([{"action": "ignore", "reasoning": random.bytes(60).hex()}])
        PlayedEpisode.objects.bulk_create(
            PlayedEpisode(submission=run, task=task, index=index, actions=actions, score=0.5)
            for task, index in round.plan().slots()
        )
    baselines.play_all(round)
    return round


def peak_megabytes(work: Callable[[Round], object], round: Round) -> float:
    tracemalloc.start()
    work(round)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def publish_unverified(round: Round) -> None:
    """The episodes are invented, so they would not verify. `benchmarks.rush` times publishing real ones."""
    with patch("leaderboard.publishing.verification_failures", return_value=[]):
        publish(round, None)


def download(round: Round) -> None:
    reply = client.get(f"/api/v1/rounds/{round.slug}/bundle")
    assert sum(map(len, reply.streaming_content)) == round.bundle.size


def bundle_table(agents: list[Agent]) -> Table:
    rounds = [make_played_round(agents, runs) for runs in BUNDLE_RUNS]
    table = Table(
        "Peak memory", *(f"{runs * EPISODES:,} episodes" for runs in BUNDLE_RUNS), "Ratio", "Target"
    )
    for name, work in {"Publishing, unverified": publish_unverified, "Downloading": download}.items():
        small, large = (peak_megabytes(work, round) for round in rounds)
        table.add_row(name, f"{small:.1f} MB", f"{large:.1f} MB", f"{large / small:.2f}", "flat")
    table.add_row("(size of the bundle)", *(f"{round.bundle.size / 1e6:.1f} MB" for round in rounds))
    return table


def main() -> None:
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    console = Console(width=130)
    try:
        console.print(f"On {connection.display_name}; medians of wall-clock time.")
        agents = make_agents(max(FIELDS))
        console.print(board_table(agents))
        console.print(bundle_table(agents))
    finally:
        teardown_databases(databases, verbosity=0)


if __name__ == "__main__":
    main()
