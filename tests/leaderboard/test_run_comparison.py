"""A run compared case by case with the baselines and with its team's other runs."""

import itertools
from statistics import fmean

import pytest

from geoshield import runner, wire
from geoshield.engine import Case
from geoshield.registry import get_engine, get_task
from leaderboard import baselines
from leaderboard.episodes import outcomes, views
from leaderboard.models import EpisodeOutcome
from submissions.models import PlayedEpisode
from submissions.runs.cases import plan_of
from tests.factories import make_round, make_team, signed_in
from tests.leaderboard.playing import ago, play, start
from tests.submissions.rows import fresh, publish

pytestmark = pytest.mark.django_db


@pytest.fixture
def team():
    return make_team("Owner")


@pytest.fixture
def owner(team):
    return signed_in(team.captain)


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch):
    monkeypatch.setattr(views, "WORK_SECONDS", 600)


def at_home(task, case, agent):
    engine = get_task(task)[0]
    return runner.trajectory(engine, case, runner.play(engine, case, engine.agents()[agent]).actions)


def check(team, agent, tasks, seeds=3):
    run = start(None, team, check_tasks=tasks, status="finished", score=0, episodes_total=seeds * len(tasks))
    for task, seed in itertools.product(tasks, range(seeds)):
        episode = at_home(task, Case(int(task[-1]), seed), agent)
        actions = wire.dumps([step["action"] for step in episode["steps"]])
        run.episodes.create(task=task, index=seed, actions=actions, score=episode["score"])
    return run


def compare(client, run, rival=""):
    return client.get(f"/portal/submissions/{run.pk}/compare", {"with": rival})


def means(comparison):
    names = [column.name for column in comparison.columns]
    return {line["name"]: dict(zip(names, line["means"], strict=True)) for line in comparison.lines()}


def test_a_check_shows_the_baselines_the_widest_gaps_and_the_parts_of_the_score(team, owner, monkeypatch):
    run = check(team, "random", ["watch/1"], seeds=2)
    played = {
        agent: [at_home("watch/1", Case(1, seed), agent) for seed in range(2)]
        for agent in ("random", "rules")
    }

    page = compare(owner, run, "baseline:rules")
    found = page.context["comparison"]
    assert list(means(found)["watch/1"]) == ["This run", "random", "rules", "reference"]
    for name, agent in [("This run", "random"), ("random", "random"), ("rules", "rules")]:
        assert means(found)["watch/1"][name] == pytest.approx(fmean(each["score"] for each in played[agent]))
    gaps = sorted(
        (a["score"] - b["score"], seed) for seed, (a, b) in enumerate(zip(*played.values(), strict=True))
    )
    behind = [(gap["gap"], gap["episode"].index) for gap in found.widest_gaps()["behind"]]
    assert behind and behind == [gap for gap in gaps if gap[0] < 0]
    parts = {line["name"]: line["cells"][2]["mean"] for line in found.parts()["watch/1"]}
    for label, name in [("Value saved", "defence"), ("Forecast skill", "forecast_skill")]:
        expected = fmean(each["steps"][-1]["info"]["breakdown"][name] for each in played["rules"])
        assert parts[label] == pytest.approx(expected) and f"{expected:.3f}" in page.text

    link = f"/portal/submissions/{run.pk}/episodes/watch/1/{behind[0][1]}/beside?with=baseline%3Arules"
    assert link in page.text
    sides = owner.get(link).context["replay"]
    assert [side["episode"] for side in sides] == [played[agent][behind[0][1]] for agent in played]

    # Another team's check of the same seeds has no baseline played again.
    monkeypatch.setattr(outcomes.calls, "play_built_in", None)
    rival = make_team()
    again = compare(signed_in(rival.captain), check(rival, "rules", ["watch/1"], seeds=2))
    assert again.context["comparison"].rival.name == "reference"


@pytest.mark.parametrize("cases", ["fixed", "fresh"])
def test_a_published_run_is_compared_on_its_own_cases_for_anyone(team, client, owner, cases):
    round = make_round(tasks=["triage/1", "triage/2"], episodes_per_task=6, cases=cases, holdout=0.5)
    run = play(round, team, "random", lost=[("triage/2", 1)])
    baselines.play_all(round)
    beside = f"/portal/submissions/{run.pk}/episodes/triage/2/1/beside?with=baseline:rules"
    assert [compare(owner, run).status_code, owner.get(beside).status_code] == [403, 403]
    assert "run-comparison " not in owner.get(run.get_absolute_url()).text
    assert not EpisodeOutcome.objects.exists()

    publish(round)
    found, plan = compare(client, run).context["comparison"], plan_of(fresh(run))
    assert (plan.case("triage/1", 0) == round.plan().case("triage/1", 0)) == (cases == "fixed")
    for task in round.tasks:
        scores = [at_home(task, plan.case(task, index), "rules")["score"] for index in range(6)]
        assert found.columns[2].scores(task) == scores
    overall = found.lines()[0]
    assert sum(overall["tally"]) == 12
    assert overall["interval"][0] < overall["difference"] < overall["interval"][1]
    # The lost episode has no parts, and one in 200 of `random`'s ends with no decision.
    kept = [at_home("triage/2", plan.case("triage/2", index), "random") for index in (0, 2, 3, 4, 5)]
    decided = sum("class" in each["steps"][-1]["info"]["breakdown"] for each in kept)
    assert max(line["cells"][0]["count"] for line in found.parts()["triage/2"] if line["cells"][0]) == decided
    assert "lost this episode" in client.get(beside).context["replay"][0]["note"]
    assert "run-comparison " in owner.get(run.get_absolute_url()).text


def test_a_team_compares_any_two_of_its_open_runs_and_no_other(team, owner, client):
    first = check(team, "rules", ["triage/1", "triage/2", "triage/3"])
    second = check(team, "random", ["triage/2", "triage/1"], seeds=5)
    round = make_round(tasks=["triage/2"], episodes_per_task=2)
    ranked, foreign = play(round, team, "reference"), check(make_team(), "rules", ["triage/1"])

    page = compare(owner, first, second.pk)
    found = page.context["comparison"]
    shared = second.episodes.filter(index__lt=3).values_list("score", flat=True)
    assert (found.tasks, found.unpaired) == (["triage/1", "triage/2"], [])
    assert means(found)["Overall"][f"Check {second.pk}"] == pytest.approx(fmean(shared))
    assert [key for key, _ in page.context["choices"] if key.isdigit()] == [str(second.pk)]
    beside = f"/portal/submissions/{first.pk}/episodes/triage/1/2/beside?with="
    scores = [side["episode"]["score"] for side in owner.get(f"{beside}{second.pk}").context["replay"]]
    assert scores == [run.episodes.get(task="triage/1", index=2).score for run in (first, second)]
    refused = {ranked.pk: 403, foreign.pk: 404, "baseline:nobody": 404, "x": 404, "9" * 30: 404, "\0": 404}
    for rival, status in refused.items():
        assert (compare(owner, first, rival).status_code, owner.get(f"{beside}{rival}").status_code) == (
            status,
        ) * 2
    assert compare(client, first).status_code == 302

    publish(round)
    found = compare(owner, first, ranked.pk).context["comparison"]
    assert means(found)["triage/2"][f"Submission {ranked.pk}"] == pytest.approx(ranked.score)
    assert (found.unpaired, found.widest_gaps()) == (["triage/2"], {"behind": [], "ahead": []})
    # Publication opens the ranked run to all, but not the team's checks.
    assert compare(client, ranked, first.pk).status_code == 404
    assert [key for key, _ in compare(client, ranked).context["choices"] if key.isdigit()] == []


def test_a_large_comparison_is_worked_out_over_several_requests(team, owner, monkeypatch):
    run = check(team, "rules", ["triage/1", "triage/2"])
    ticks = itertools.count()
    monkeypatch.setattr(outcomes, "time", type("Clock", (), {"monotonic": lambda: next(ticks)}))
    monkeypatch.setattr(views, "WORK_SECONDS", 11)

    pages = [compare(owner, run) for _ in range(3)]

    assert [page.context["comparison"].cases_done for page in pages] == [2, 5, 6]
    assert [' again="0"' in page.text for page in pages] == [True, True, False]
    assert [line["cases"] for line in pages[0].context["comparison"].lines()] == [2, 1, 1]

    EpisodeOutcome.objects.all().delete()
    monkeypatch.setattr(views, "seconds_over_share", lambda request: 40)
    assert ' again="40"' in compare(owner, run).text and not EpisodeOutcome.objects.exists()


def test_old_and_surplus_outcomes_are_swept_and_then_worked_out_again(team, owner, monkeypatch):
    run, kept = check(team, "rules", ["triage/1"]), EpisodeOutcome.objects.order_by("-created_at")
    before = means(compare(owner, run).context["comparison"])
    keys = list(kept.values_list("key", flat=True))
    for days, key in enumerate(keys):
        kept.filter(key=key).update(created_at=ago(days=days, hours=1))
    assert len(keys) > 7

    outcomes.sweep()
    assert list(kept.values_list("key", flat=True)) == keys[:7]
    monkeypatch.setattr(outcomes, "MOST_KEPT", 2)
    outcomes.sweep()
    assert list(kept.values_list("key", flat=True)) == keys[:2]
    assert means(compare(owner, run).context["comparison"]) == before


def test_a_task_that_cannot_be_replayed_is_named_and_costs_no_other(team, owner, monkeypatch):
    run = check(team, "rules", ["triage/1", "triage/2"])
    broken = wire.dumps([{"action": "ignore"}] * 2)
    PlayedEpisode.objects.filter(task="triage/1").update(actions=broken)
    page = compare(owner, run)
    assert page.context["comparison"].tasks == ["triage/2"] and " again=" not in page.text
    assert "Episodes of triage/1 are left out" in page.text

    # As under a model judge, whose time no visitor may spend.
    monkeypatch.setattr(type(get_engine("triage")), "replayable", False)
    assert "No baseline plays these cases" in compare(owner, run).text
