"""The teams and rounds of `benchmarks.rush`. These functions run inside its site, and return JSON."""

import random
import time
from collections import defaultdict
from dataclasses import asdict
from datetime import timedelta

import numpy as np
from django.db import connection
from django.db.models import Max, Min, Sum
from django.test import Client
from django.utils import timezone

from accounts.encryption import encrypt
from accounts.models import Team, User
from geoshield import wire
from geoshield.agents.loading import BUILT_IN
from geoshield.isolation.calls import play_built_in as play
from geoshield.parallel import OrderedPool, usable_cores
from geoshield.registry import default_task_names
from geoshield.scoring.ranking import summarize_tasks
from geoshield.scoring.statistics import overall_score, summarize
from leaderboard import analysis, baselines, standings
from leaderboard.models import ScoreSheet, Standing
from rounds.models import Round
from rounds.terms import store_terms
from submissions.models import Agent, PlayedEpisode, Submission


def make_teams(count, viewers, first=0):
    """Returns the session cookie of one member each of the first `viewers` teams."""
    teams = Team.objects.bulk_create(
        Team(name=f"Team {n}", slug=f"t{n}", name_key=f"t{n}") for n in range(first, first + count)
    )
    secret = encrypt("whsec_" + "a" * 32)
    Agent.objects.bulk_create(Agent(team=team, name="agent", sealed_secret=secret) for team in teams)
    users = User.objects.bulk_create(
        User(email=f"{team.slug}@example.org", team=team, is_captain=True) for team in teams
    )
    cookies = []
    for user in users[:viewers]:
        (client := Client()).force_login(user)
        cookies.append(client.cookies["sessionid"].value)
    return cookies


def _make_round(slug, tasks, size, closes, kind="final", cases="fixed", **fields):
    opens = timezone.now() - timedelta(days=1)
    final = Round.objects.create(
        slug=slug,
        title=slug,
        kind=kind,
        opens=opens,
        closes=closes,
        tasks=tasks,
        episodes_per_task=size,
        cases=cases,
        **fields,
    )
    store_terms(final)
    return final


def make_final(slug, teams, episodes, url, cases="fixed"):
    """A final that is still open, with a nomination from each team. Returns its slug and their ids."""
    final = _make_round(slug, ["triage/1"], episodes, timezone.now() + timedelta(days=1), cases=cases)
    baselines.play_all(final)
    nominations = Submission.objects.bulk_create(
        Submission(
            round=final,
            team=agent.team,
            agent=agent,
            url=url.format(agent.team.slug),
            episodes_total=episodes,
        )
        for agent in Agent.objects.select_related("team").order_by("pk")[:teams]
    )
    if connection.vendor == "postgresql":
        # As the server would by itself, in the time that real nominations take to arrive.
        connection.cursor().execute("ANALYZE")
    return slug, [nomination.pk for nomination in nominations]


def close_final(slug, at):
    """Close it at this time, wait for its runs and check them. Returns the seconds that they took."""
    time.sleep(max(0, at - time.time()))
    closes = timezone.now()
    Round.objects.filter(slug=slug).update(closes=closes)
    return (_wait_and_check(slug, Submission.objects.filter(round__slug=slug)) - closes).total_seconds()


def _wait_and_check(slug, runs):
    """Returns when the last of the runs finished."""
    while runs.filter(status__in=Submission.UNFINISHED).exists():
        time.sleep(0.5)
    totals = runs.aggregate(last=Max("finished_at"), lost=Sum("episodes_failed"), due=Sum("episodes_total"))
    assert not runs.exclude(status="finished").exists() and not totals["lost"]
    assert PlayedEpisode.objects.filter(submission__in=runs).count() == totals["due"]
    shown = (
        Standing.objects.filter(board__round__slug=slug).order_by("rank").values_list("rank", "submission")
    )
    expected = standings.from_scratch(Round.objects.get(slug=slug))
    assert list(shown) == [(row.rank, row.submission_id) for row in expected]
    return totals["last"]


def play_final(*arguments):
    return close_final(make_final(*arguments)[0], 0)


def make_field(slug, teams, tasks, size, best):
    """An open round in which each team has a finished run, with invented scores of up to `best`."""
    now, luck = timezone.now(), np.random.default_rng(0)
    round = _make_round(slug, tasks, size, now + timedelta(days=1), kind="open", holdout=0)
    agents = Agent.objects.order_by("pk")[:teams]
    sheets = [luck.random((len(tasks), size)) * luck.uniform(0, best) for _ in agents]
    runs = Submission.objects.bulk_create(
        Submission(
            round=round,
            team_id=agent.team_id,
            agent=agent,
            status="finished",
            finished_at=now - timedelta(hours=luck.uniform(0, 20)),
            score=scores.mean(),
            task_summaries={
                task: asdict(summarize(own.tolist())) for task, own in zip(tasks, scores, strict=True)
            },
        )
        for agent, scores in zip(agents, sheets, strict=True)
    )
    ScoreSheet.objects.bulk_create(
        ScoreSheet(submission=run, scores=scores.tobytes()) for run, scores in zip(runs, sheets, strict=True)
    )
    baselines.play_all(round)
    standings.rebuild(round)
    analysis.analyse(round.boards.get())


def rush_field(slug, url):
    """Each team on the board submits at once. Returns the seconds from the first start to the last end."""
    round = Round.objects.get(slug=slug)
    queued = Submission.objects.bulk_create(
        Submission(
            round=round,
            team=run.team,
            agent=run.agent,
            url=url.format(run.team.slug),
            episodes_total=round.format.episodes_per_run,
        )
        for run in round.submissions.select_related("team", "agent")
    )
    runs = round.submissions.filter(pk__gte=queued[0].pk)
    last = _wait_and_check(slug, runs)
    return (last - runs.aggregate(first=Min("started_at"))["first"]).total_seconds()


def make_played(slug, teams, size, agents=BUILT_IN):
    """A closed final of the default tasks. In each episode, a team played as one of these built-in agents."""
    final = _make_round(slug, default_task_names(), size, timezone.now())
    plan, luck = final.plan(), random.Random(0)

    choices = defaultdict(list)
    calls = [(agent, task, index) for task, index in plan.slots() for agent in agents]
    with OrderedPool(play, usable_cores()) as pool:
        results = pool.starmap((agent, task, plan.case(task, index)) for agent, task, index in calls)
        for (_, task, index), played in zip(calls, results, strict=True):
            fields = {
                "task": task,
                "index": index,
                "actions": wire.dumps(played.actions),
                "score": played.score,
            }
            choices[task, index].append(fields)
    for agent in Agent.objects.order_by("pk")[:teams]:
        episodes = [PlayedEpisode(**luck.choice(each)) for each in choices.values()]
        summaries = summarize_tasks(
            {task: [each.score for each in episodes if each.task == task] for task in final.tasks}
        )
        run = Submission.objects.create(
            round=final,
            team_id=agent.team_id,
            agent=agent,
            status="finished",
            episodes_total=len(plan),
            finished_at=timezone.now(),
            score=overall_score({task: summary.mean for task, summary in summaries.items()}, {}),
            task_summaries={task: asdict(summary) for task, summary in summaries.items()},
        )
        for episode in episodes:
            episode.submission = run
        PlayedEpisode.objects.bulk_create(episodes)
