import re
from io import StringIO

import pytest
from django.core.management import call_command

from geoshield.registry import get_task
from organize.task_advice import advice_for
from rounds.advice import CHALLENGE, CHALLENGE_EPISODES
from rounds.models import Round
from tests.harness.processes import ROOT

pytestmark = pytest.mark.django_db


def test_the_example_is_the_challenge_set_and_loading_it_says_what_it_detects():
    call_command("loadround", ROOT / "examples" / "challenge.toml", stdout=(printed := StringIO()))

    round = Round.objects.get()
    assert (tuple(round.tasks), round.episodes_per_task) == (CHALLENGE, CHALLENGE_EPISODES)
    [summary] = printed.getvalue().splitlines()
    assert summary.startswith("Created the round cup")
    assert "can detect a lead of 0.0" in summary
    assert "solves" not in summary
    assert "not known" not in summary


def advice(*tasks, **typed):
    return " ".join(
        advice_for({"episodes_per_task": 100, **{f"tasks:{task}": "on" for task in tasks}, **typed})
    )


def test_solved_tasks_are_named_unless_they_play_a_pack():
    said = advice("triage/1", "triage/2", "crisis/1", "crisis/3", **{"packs:triage/2": "own"})
    assert "solves triage/1, crisis/1, so" in said


def test_too_few_episodes_are_said_to_be():
    assert "too few" in advice("crisis/3", episodes_per_task=1)


def test_the_lead_is_that_of_the_held_out_episodes_and_of_unpaired_cases():
    def lead(**typed):
        return float(re.search(r"lead of (0[.]\d+)", advice("crisis/3", **typed))[1])

    assert lead(closes="2090-01-01T00:00") == lead(episodes_per_task=50) > lead() > lead(cases="fixed")
    assert "can win by luck" in advice("crisis/3")
    assert "luck" not in advice("crisis/3", holdout="0.3") + advice("crisis/3", kind="final")


def test_what_memory_gains_is_said_where_all_runs_play_the_same_cases():
    gain = f"gains about {get_task('watch/1')[1].memory_gain:.2f} on watch/1."
    assert gain in advice("triage/1", "watch/1", cases="fixed")
    assert gain in advice("watch/1", kind="final", **{"packs:watch/1": "own"})
    assert "gains" not in advice("triage/1", "watch/1")
