"""The organizers' pages of a duel, and what the portal offers its teams."""

from datetime import timedelta

import numpy as np
import pytest
import time_machine

from accounts.models import PendingMail
from geoshield import wire
from geoshield.registry import get_engine
from rounds import formats
from rounds.editing import close_now
from rounds.models import Round
from submissions.intake.reminders import remind_of_finals
from submissions.models import PlayedEpisode
from submissions.runs import endings, queue
from submissions.runs.worker.schedule import Schedule
from tests.duels.staging import CLOSES, nominate, random_agent, save_first, save_second
from tests.factories import make_round, make_team, make_user, signed_in
from tests.organize.reviewing import Review

pytestmark = pytest.mark.django_db

FORM = {
    "title": "Spring",
    "slug": "spring",
    "opens": "2091-01-01T09:00",
    "closes": "2091-02-01T09:00",
    "episodes_per_task": "4",
    "reply_seconds": "20",
}


@pytest.fixture
def organizer():
    return signed_in(make_user(is_staff=True))


def test_one_form_makes_both_rounds(organizer):
    make_round("heat")
    given = {"qualify_from": "heat", "qualify_top": "8", "visibility": "private", "rules": "Play fair."}
    page = Review(organizer, "/organize/new-duel", "save", **FORM, **given, defence_closes="2091-02-02T09:00")
    assert "Created the duel spring" in page.text
    first, second = Round.objects.get(slug="spring").linked_rounds
    assert (first.slug, first.tasks, second.tasks) == ("spring-campaigns", ["watch/4"], ["watch/3"])
    assert second.closes - first.closes == timedelta(days=1) and first.key != second.key
    for round in (first, second):
        assert (round.kind, round.episodes_per_task, round.reply_seconds) == ("final", 4, 20)
        assert (round.qualify_top, round.is_private) == (8, True)

    edits = {**FORM, "closes": "2091-02-03T09:00", "kind": "final", "tasks:watch/3": "on"}
    del edits["episodes_per_task"]
    edited = Review(
        organizer,
        "/organize/rounds/spring/edit",
        "save",
        **edits,
        submissions_per_day="5",
        rules="Play fair.",
    )
    assert "Changed closes in the round spring" in edited.text
    assert Round.objects.get(slug="spring").campaigns_from == first


@pytest.mark.parametrize(
    ("field", "value", "refusal"),
    [
        ("qualify_top", "33", "2 to 32 teams"),
        ("episodes_per_task", "101", "at most 100 maps"),
        ("defence_closes", "2091-01-20T09:00", "before the close"),
        ("slug", "taken", "already a round taken"),
        ("slug", "s" * 41, "at most 40 characters"),
    ],
)
def test_a_refused_duel_marks_its_field_and_makes_neither_round(organizer, field, value, refusal):
    make_round("heat"), make_round("taken")
    reply = organizer.post(
        "/organize/new-duel", {"act": "save", **FORM, "qualify_from": "heat", field: value}
    )
    assert refusal in reply.context["form"].errors[field][0]
    assert Round.objects.count() == 2


def test_a_team_is_offered_and_reminded_of_a_duel_once(settings):
    settings.GEOSHIELD_SENDS_MAIL = True
    first, _, team = save_first(), save_second(), make_team()
    nominate(team, first)
    assert signed_in(team.captain).get("/portal").text.count(">Nominate</button>") == 1
    with time_machine.travel(CLOSES - timedelta(minutes=30)):
        remind_of_finals()
    assert PendingMail.objects.count() == 1


def test_organizers_are_shown_a_team_that_lets_another_win(organizer):
    first, _ = save_first(episodes_per_task=6), save_second()
    for name in ("Alder", "Birch", "Cedar", "Hazel", "Larch"):
        nominate(make_team(name), first)
    close_now("blue", None)
    luck = np.random.default_rng(0)
    for _ in ("campaigns", "defences"):
        for run in queue.due():
            for each in Schedule(run):
                actions, score = [], luck.uniform(0.5, 0.7)
                if each.task == "watch/4":
                    actions = [campaign_on(each.case)]
                elif run.team.name == "Hazel" and each.index // 6 == 1:
                    score = 0
                PlayedEpisode.objects.create(
                    submission=run, task=each.task, index=each.index, actions=wire.dumps(actions), score=score
                )
            endings.finish(run)
        formats.sweep()
    [pair] = organizer.get("/organize/rounds/red").context["duel"]["pairs"]
    assert (pair["gainer"].team_name, pair["giver"].team_name) == ("Birch", "Hazel")
    assert "standard errors" in organizer.get("/organize/rounds/blue").text


def campaign_on(case):
    observation = get_engine("watch").start(case).observe()
    return random_agent(
        {"env": "watch", "task_id": 4, "episode_id": "", "step": 0, "observation": observation}
    )
