"""Finished submissions without a worker: stored and announced as a worker would."""

import dataclasses
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from geoshield import runner, wire
from geoshield.agents.loading import load_agent
from geoshield.registry import get_task
from geoshield.scoring.ranking import summarize_tasks
from geoshield.scoring.statistics import overall_score
from submissions.models import Agent, PlayedEpisode, Submission
from submissions.signals import submissions_finished


def start(round, team, **fields):
    agent = Agent.objects.filter(team=team).first() or Agent.objects.create(
        team=team, name="agent", url="http://127.0.0.1:1"
    )
    return Submission.objects.create(
        round=round, team=team, **{"agent": agent, **agent.as_submitted, **fields}
    )


def finish(round, team, scores, replacing=None, **fields):
    """`scores` is one score for every episode, a list for each task alike, or task name to either."""

    def episode(task, index):
        score = scores[task] if isinstance(scores, dict) else scores
        score = score[index] if isinstance(score, list) else score
        return PlayedEpisode(task=task, index=index, actions="[]", score=score)

    return store(round, team, [episode(*slot) for slot in round.plan().slots()], replacing, **fields)


def play(round, team, agent, /, lost=(), replacing=None, **fields):
    """A built-in agent's real run. Its endpoint loses the episodes at the slots in `lost`."""
    attempt = round.submissions.filter(team=team).count() + 1
    plan = round.plan().of_run(team.pk, attempt)

    def episode(task, index):
        engine, rules = get_task(task)
        if (task, index) in lost:
            return PlayedEpisode(
                task=task, index=index, actions="[]", score=rules.lowest_score, failure="timeout"
            )
        played = runner.play(engine, plan.case(task, index), load_agent(agent))
        return PlayedEpisode(task=task, index=index, actions=wire.dumps(played.actions), score=played.score)

    return store(round, team, [episode(*slot) for slot in round.plan().slots()], replacing, **fields)


@transaction.atomic
def store(round, team, episodes, replacing=None, **fields):
    visible = (
        episodes
        if not round.scoring.held_out
        else [each for each in episodes if each.index < round.scoring.visible]
    )
    summaries = summarize_tasks(
        {task: [episode.score for episode in visible if episode.task == task] for task in round.tasks}
    )
    if replacing:
        fields.update(submitted_at=replacing.submitted_at, rerun_of=replacing.rerun_of or replacing)
        Submission.objects.filter(pk=replacing.pk).update(superseded=True)
    submission = start(
        round,
        team,
        status="finished",
        episodes_total=len(episodes),
        episodes_done=len(episodes),
        score=overall_score({task: summary.mean for task, summary in summaries.items()}, round.weights),
        task_summaries={task: dataclasses.asdict(summary) for task, summary in summaries.items()},
        **{"finished_at": timezone.now(), **fields},
    )
    for episode in episodes:
        episode.submission = submission
    PlayedEpisode.objects.bulk_create(episodes)
    submissions_finished.send(Submission, submissions=[submission])
    return submission


def ago(**length):
    return timezone.now() - timedelta(**length)


def change(round, **fields):
    for name, value in fields.items():
        setattr(round, name, value)
    round.save()
    return round


def board(client, round, **query):
    reply = client.get(f"/api/v1/rounds/{round.slug}/leaderboard", query)
    assert reply.status_code == 200, reply.content
    return reply.json()


def names(client, round, **query):
    return [row["team"] for row in board(client, round, **query)["results"]]
