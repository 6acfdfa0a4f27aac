import json

import pytest

from leaderboard import baselines
from leaderboard.publishing import publish
from submissions.models import PlayedEpisode
from tests.factories import make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import ago, board, change, play

pytestmark = pytest.mark.django_db


def marks(client, round):
    return {row["team"]: row.get("same_actions_as") for row in board(client, round)["results"]}


def groups(round):
    page = signed_in(make_user(is_staff=True)).get(f"/organize/rounds/{round.slug}/copies")
    return [[row["team"] for row in group] for group in page.context["groups"]]


def rewrite(run, index, edit):
    episode = PlayedEpisode.objects.get(submission=run, task="triage/3", index=index)
    episode.actions = json.dumps([edit(action) for action in json.loads(episode.actions)])
    episode.save()


def test_a_baselines_actions_are_marked_and_its_score_alone_is_not(client):
    round = make_round(tasks=["triage/3"], episodes_per_task=4)
    copy, level = (play(round, make_team(name), "reference") for name in ("Copy", "Level"))
    rewrite(copy, 0, lambda action: dict(reversed(action.items())))
    rewrite(level, 0, lambda action: {**action, "reasoning": "My own words."})
    assert marks(client, round) == {"Copy": None, "Level": None}

    baselines.play_all(round)

    assert marks(client, round) == {"Copy": "reference", "Level": None}
    for path in (f"/rounds/{round.slug}", "/"):
        assert client.get(path).text.count("Same actions as the baseline reference") == 1


def test_only_organizers_see_which_teams_match(client):
    round, red = make_round(tasks=["triage/3"], episodes_per_task=4), make_team("Red")
    for team, agent in ((red, "rules"), (make_team("Blue"), "rules"), (make_team("Green"), "reference")):
        play(round, team, agent)
    for name in ("Offline", "Away"):
        play(round, make_team(name), "rules", lost=list(round.plan().slots()))

    assert groups(round) == [["Red", "Blue"]]
    assert signed_in(red.members.get()).get(f"/organize/rounds/{round.slug}/copies").status_code == 403


def test_fresh_cases_and_held_out_episodes_are_not_compared(client):
    round = make_round(tasks=["triage/3", "crisis/3"], episodes_per_task=2, holdout=0.5, closes=ago(hours=-1))
    for name in ("Red", "Blue"):
        run = play(round, make_team(name), "rules")
    rewrite(run, 1, lambda action: {**action, "note": "held out"})
    baselines.play_all(round)

    assert round.scoring.fresh == ["crisis/3"]
    assert marks(client, round) == {"Red": "rules", "Blue": "rules"}
    assert [set(group) for group in groups(round)] == [{"Red", "Blue"}]
    publish(change(round, closes=ago(seconds=0)), None)
    assert marks(client, round) == {"Red": "rules", "Blue": "rules"}
