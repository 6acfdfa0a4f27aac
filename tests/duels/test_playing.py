"""Duels played by real agents' servers and a real worker, through publication and `verify`."""

import statistics
from datetime import timedelta

import pytest
import time_machine
from aiohttp import web
from django.db import transaction

from geoshield import RequestError, runner
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DEFENCE_TASK
from geoshield.registry import get_engine
from geoshield.watch import campaign_case
from leaderboard.grades import grades
from leaderboard.publishing import obstacles
from leaderboard.rulings import disqualify, reinstate
from rounds.editing import close_now
from rounds.formats.duel.running import duel_plan
from submissions.intake import eligibility
from submissions.intake.interventions import rerun, restore_result
from submissions.runs import endings, queue, start_window
from tests.duels.staging import CLOSES, lines_of, varied
from tests.submissions.stub import always

pytestmark = pytest.mark.usefixtures("transactional_db")


def scores_of(duel, name):
    """The team's defence, by the attacker's name and the map."""
    names, plan = [each.team.name for each in duel.second.duelists.order_by("seat")], duel_plan(duel.second)
    located = (
        (plan.locate(each.index), each.score) for each in duel.run_of(name, duel.second).episodes.all()
    )
    return {(names[seat], map): score for (seat, map), score in located}


def test_everyone_defends_against_every_other_teams_campaigns(stage):
    duel = stage("A", "B", "C", maps=2).play_out()
    scores = {name: scores_of(duel, name) for name in "ABC"}
    for name, row in duel.rows().items():
        others = [other for other in "ABC" if other != name]
        assert sorted(scores[name]) == [(other, map) for other in others for map in (0, 1)]
        blue = statistics.mean(scores[name].values())
        red = 1 - statistics.mean(scores[other][name, map] for other in others for map in (0, 1))
        assert (row["blue"], row["red"], row["score"]) == pytest.approx((blue, red, (blue + red) / 2))
    # All three defend alike, so equal scores show that they met the same luck.
    assert scores["A"]["C", 0] == scores["B"]["C", 0] and scores["B"]["A", 1] == scores["C"]["A", 1]

    plan, maps = duel_plan(duel.second), duel.first.plan()
    for episode in duel.run_of("B", duel.first).episodes.all():
        played = runner.replay(
            get_engine("watch"), maps.case(CAMPAIGN_TASK, episode.index), episode.action_list
        )
        assert plan.campaigns[1][episode.index] == campaign_case(played, "duel")
    seeds = [plan.case(DEFENCE_TASK, index).seed for index in range(6)]
    assert (
        len({*seeds, *(maps.case(task, n).seed for task in (CAMPAIGN_TASK, DEFENCE_TASK) for n in range(6))})
        == 18
    )

    # Nothing but a fresh id tells two campaigns on one map apart before they begin.
    sent = [request for name in "ABC" for request in duel.defended(name)]
    assert len({request.pop("episode_id") for request in sent}) == 12
    assert len({str(request) for request in sent}) == 2

    duel.publish()
    assert duel.first.published_at == duel.second.published_at
    assert duel.first.bundle.digest == duel.second.bundle.digest
    assert {(grade.team, grade.score) for grade in grades(duel.second)} == {
        (name, row["score"]) for name, row in duel.rows().items()
    }


def test_forfeits_and_missing_sides_have_their_stated_scores(stage):
    duel = stage("Whole", "Invalid", "Red only", "Blue only", "Gone").nominate()

    async def no_columns(message, request):
        return web.json_response({"columns": []}) if message["task_id"] == 4 else None

    duel.stubs["Invalid"].act = no_columns
    for name, round in [
        ("Red only", "second"),
        ("Blue only", "first"),
        ("Gone", "first"),
        ("Gone", "second"),
    ]:
        endings.cancel_for_team(duel.run_of(name, getattr(duel, round)))
    rows = duel.collect_campaigns().play().rows()

    assert set(rows) == {"Whole", "Invalid", "Red only", "Blue only"}
    assert [len(duel.defended(name)) for name in duel.teams] == [1, 2, 0, 2, 0]
    assert rows["Invalid"]["red"] == rows["Blue only"]["red"] == 0
    assert rows["Red only"]["blue"] == pytest.approx(2 / 3)
    assert rows["Whole"]["blue"] == pytest.approx((2 + scores_of(duel, "Whole")["Red only", 0]) / 3)
    assert rows["Whole"]["red"] == pytest.approx(1 - 2 * scores_of(duel, "Invalid")["Whole", 0] / 3)
    with pytest.raises(RequestError, match="Gone had withdrawn"):
        rerun(duel.run_of("Gone", duel.second), None, "it asked")
    duel.publish()


def test_a_team_whose_only_opponent_forfeits_plays_nothing_and_gets_1(stage):
    duel = stage("A", "Down")
    duel.stubs["Down"].hello = always(status=403)
    rows = duel.play_out().rows()
    assert duel.defended("A") == [] and duel.run_of("A", duel.second).status == "finished"
    assert (rows["A"]["score"], rows["Down"]["score"]) == (1, 0)
    duel.publish()


def test_a_disqualified_team_leaves_both_sides_of_every_score(stage):
    duel = stage("A", "B", "C").nominate()
    close_now("blue", None)
    duel.work()
    disqualify(duel.first, duel.teams["C"], None, "cheating")
    rows = duel.play().play().rows()
    assert duel.defended("C") == [] and set(rows) == {"A", "B"}
    assert rows["A"]["blue"] == scores_of(duel, "A")["B", 0] == pytest.approx(1 - rows["B"]["red"])

    # Its campaigns were played all the same, so only its own defence is left when it returns.
    reinstate(duel.second, duel.teams["C"], None, "a mistake")
    eligibility.reconcile()
    assert duel.play().rows()["A"]["blue"] == pytest.approx(statistics.mean(scores_of(duel, "A").values()))
    assert [len(duel.defended(name)) for name in "ABC"] == [2, 2, 2]

    disqualify(duel.second, duel.teams["C"], None, "cheating after all")
    assert duel.rows() == rows
    duel.publish()


def test_a_fault_of_the_platform_holds_the_duel_until_it_is_mended(stage):
    def break_run(round):
        with transaction.atomic():
            endings.fail_for_platform(run := duel.run_of("A", round), "its worker was lost")
        return run

    duel = stage("A", "B").nominate()
    close_now("blue", None)
    broken = break_run(duel.first)
    duel.play().play()
    assert duel.second.defence_started_at is None and duel.defended("B") == []
    assert f"{broken} of A met a fault of the platform" in obstacles(duel.first)[1]

    rerun(broken, None, "our fault")
    duel.play()
    broken = break_run(duel.second)
    duel.play()
    with pytest.raises(RequestError, match=f"{broken} of A met a fault of the platform"):
        duel.publish()

    rerun(broken, None, "our fault")
    assert duel.play().rows()["A"]["blue"] == scores_of(duel, "A")["B", 0]
    assert len(duel.defended("A")) == len(duel.defended("B")) == 1
    duel.publish()


def test_campaigns_can_be_run_again_until_the_defences_start(stage):
    duel = stage("A", "B", "Late", second={"closes": CLOSES + timedelta(hours=1)}).nominate("A", "B")
    close_now("red", None)
    original = duel.play().run_of("A", duel.first)
    assert not queue.due().exists()
    duel.nominate("Late", round=duel.second)
    assert not duel.first.submissions.filter(team=duel.teams["Late"]).exists()

    again = rerun(original, None, "an outage")
    close_now("blue", None)
    duel.play()
    assert duel.second.duelists.get(seat=0).campaign_run == again
    for act in (rerun, restore_result):
        with pytest.raises(RequestError, match="the campaigns are fixed"):
            act(original, None, "second thoughts")

    # A defence can still be run again, and its earlier result restored.
    before, defence = duel.play().rows(), duel.run_of("B", duel.second)
    duel.stubs["B"].act = always(text="{}")
    rerun(defence, None, "an outage")
    after = duel.play().rows()
    assert after["B"]["blue"] == pytest.approx(0.5) and after["B"]["submission"] != defence.pk
    assert after["A"]["red"] == pytest.approx(1 - scores_of(duel, "Late")["A", 0] / 2)
    restore_result(defence, None, "the first was right")
    assert duel.rows() == before
    duel.publish()


def test_the_defence_has_a_start_window_of_its_own(stage):
    duel = stage("A", "B", second={"start_window_minutes": 5}).nominate()
    close_now("blue", None)
    duel.work()
    with time_machine.travel(duel.second.closes + timedelta(hours=1)) as clock:
        duel.play()
        duel.stubs["A"].hello = always(status=403)
        waiting = duel.play().run_of("A", duel.second)
        assert waiting.status == "queued" and duel.rows() == {}
        assert start_window.ends(waiting) == duel.second.defence_started_at + timedelta(minutes=5)
        duel.stubs["A"].hello, duel.stubs["A"].act = None, varied
        clock.shift(timedelta(minutes=1))
        assert duel.play().run_of("A", duel.second).status == "finished"


def test_a_team_that_returns_after_the_start_defends_but_has_forfeited(stage):
    duel = stage("A", "B").nominate()
    disqualify(duel.first, duel.teams["B"], None, "cheating")
    eligibility.reconcile()
    assert duel.collect_campaigns().play().rows() == {}
    reinstate(duel.first, duel.teams["B"], None, "a mistake")
    rows = duel.play().play().rows()
    assert duel.run_of("B", duel.first).status == "cancelled"
    assert (rows["B"]["red"], rows["B"]["blue"]) == (0, scores_of(duel, "B")["A", 0])
    duel.publish()


def test_a_duel_that_nobody_entered_can_be_published(stage):
    duel = stage().collect_campaigns()
    duel.publish()
    assert duel.rows() == {} and duel.first.published_at


def test_a_duel_whose_terms_are_of_a_later_version_is_published_and_verifies(stage):
    bundle = stage("Alder", "Birch", accepts=["url"]).play_out().publish()
    assert [line["format_version"] for line in lines_of(bundle)[:2]] == [3, 3]
