"""The checks of `make chaos` pass a quiet result, and each kind of damage fails them."""

from statistics import mean
from types import SimpleNamespace

import pytest

from geoshield.scoring.plan import Plan
from tests.chaos import checks, contests

QUESTIONS = [{"id": str(number), "answers": [str(number)]} for number in range(9)]
PLAN = Plan(contests.KEY, ["crisis/1", "quiz/1", "digits/1"], 4, {"quiz/1": QUESTIONS}, ["crisis/1"])


def finished(round, team, scores, score=None):
    episodes = [
        SimpleNamespace(task=task, index=index, restart=0, score=each, failure="")
        for (task, index), each in scores.items()
    ]
    run = SimpleNamespace(id=1, team_id=1, team=team, round=round, kind="upload", attempt=1, starts=1)
    vars(run).update(status="finished", error="", score=score, code_sha256="abc")
    run.episodes_done = run.episodes_total = len(episodes)
    return run, episodes


def change(row, **fields):
    vars(row).update(fields)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda run, episodes: None, None),
        (lambda run, episodes: episodes.pop(), "did not end well"),
        (lambda run, episodes: episodes.append(episodes[0]), "did not end well"),
        (lambda run, episodes: change(episodes[0], failure="offline"), "lost episodes"),
        (lambda run, episodes: change(episodes[4], score=0.5), "[('quiz/1', 0)]"),
        (lambda run, episodes: change(episodes[-1], score=1), "[('digits/1', 3)]"),
        (lambda run, episodes: change(run, attempt=2), "('crisis/1'"),
        (lambda run, episodes: change(run, code_sha256="older"), "other runs than were accepted"),
        (lambda run, episodes: change(run, score=mean(each.score for each in episodes)), "shows"),
    ],
)
def test_the_open_round(damage, problem):
    own, report = PLAN.of_run(1, 1), checks.Report()
    scores = {slot: contests.quiet_score(slot[0], own.case(*slot)) for slot in PLAN.slots()}
    runs = [finished("chaos", "a", scores, mean(each for (_, index), each in scores.items() if index < 2))]
    damage(*runs[0])
    checks.check_endings(runs, report)
    checks.check_open_round(runs, PLAN, [SimpleNamespace(slug="a", accepted={1: "abc"})], report)
    assert problem in report.problems[0] if problem else not report.problems


def test_a_duel_whose_seats_are_mixed_up():
    runs = [
        finished(round, team, scores)
        for team, stages in zip("ab", contests.quiet_duel(0, 2), strict=True)
        for round, scores in zip(("red-0", "duel-0"), stages, strict=True)
    ]
    checks.check_duel(runs, 0, "ab", right := checks.Report())
    checks.check_duel(runs, 0, "ba", swapped := checks.Report())
    assert not right.problems and swapped.problems
