"""The leaderboard's work for a worker. A message names nothing, so losing or repeating one is harmless."""

from celery import shared_task

from leaderboard import baselines
from submissions.runs.worker.evaluation import stopping


@shared_task(name=baselines.TASK_NAME)
def play_baselines() -> None:
    baselines.take_turn(stopping.is_set)
