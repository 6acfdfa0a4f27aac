"""Late, unranked submissions to a published round."""

from types import SimpleNamespace

import pytest

from accounts.teams import create_team, leave_team
from geoshield import RequestError
from leaderboard import baselines, grades, publishing
from organize.personal_data import data_of
from rounds import late_cases
from submissions.intake import quota
from submissions.runs.cases import plan_of
from submissions.runs.report import Report
from tests.factories import api_client, make_pack, make_round, make_team, signed_in
from tests.leaderboard.playing import finish
from tests.submissions import rows
from tests.submissions.rows import close, enter, fresh, make_agent
from tests.submissions.test_corrections import correct


def cases(plan, task="triage/1"):
    return [plan.case(task, index) for index in plan.indexes]


@pytest.mark.parametrize("kind", ["open", "final"])
@pytest.mark.usefixtures("midday")
def test_a_late_run_is_told_its_place_and_changes_no_result(work, team, api, serve, made_up_scores, kind):
    round = make_round("spring", kind=kind, submissions_per_day=2, submissions_total=1, episodes_per_task=6)
    finish(round, make_team(), 1.0, charge="quota"), finish(round, team, 0.0, charge="quota")
    close(round), baselines.play_all(round), publishing.publish(round, None)
    with pytest.raises(RequestError, match="has closed"):
        enter(team, round)
    round = correct(round, late_submissions=True)

    def results():
        paths = ("leaderboard", "bundle")
        replies = [api_client().get(f"/api/v1/rounds/spring/{path}").getvalue() for path in paths]
        return replies, grades.grades(round), list(round.boards.values())

    before, body = results(), {"agent": make_agent(team, serve().url).pk}
    sent = [
        api.post("/api/v1/rounds/spring/submissions", body, headers={"Idempotency-Key": key})
        for key in "aabc"
    ]
    assert [each.status_code for each in sent] == [202, 202, 202, 429]
    work()
    first, second = round.late_runs.order_by("pk")
    told = api.get(f"/api/v1/submissions/{first.pk}").json()
    assert (told["status"], told["round"], told["late_in"]) == ("finished", None, "spring")
    own = SimpleNamespace(tasks=round.tasks, episodes_per_task=6, case=plan_of(first).case)
    assert told["score"] == rows.undisturbed_score(own)
    page = signed_in(team.captain).get(first.episodes.first().get_absolute_url()).text
    assert f"triage/1, case {first.episodes.first().index}" in page
    assert (told["late_standing"]["rank"], told["late_standing"]["rows"]) == (2 if told["score"] else 3, 2)
    seeds = [case.seed for plan in (round.plan(), plan_of(first), plan_of(second)) for case in cases(plan)]
    assert len(set(seeds)) == 18 and results() == before
    member = signed_in(team.captain)
    assert "Would have stood" in member.get(first.get_absolute_url()).text
    portal = member.get("/portal").text
    assert "used up" in portal and "under a key of its own" in portal
    assert member.get(first.episodes.first().get_absolute_url()).status_code == 200
    assert signed_in(make_team().captain).get(first.get_absolute_url()).status_code == 404


@pytest.mark.parametrize(
    ("reveal", "size", "same_cases", "is_public"),
    [
        ("all", 9, True, True),
        ("played", 3, True, True),
        ("played", 9, False, False),
        ("none", 9, True, False),
    ],
)
def test_a_late_run_says_whether_a_packs_cases_are_public(team, reveal, size, same_cases, is_public):
    make_pack("private", size)
    round = correct(make_round(late_submissions=True), packs=["private"], reveal=reveal)
    rows.publish(round)
    run, again = enter(team, round), enter(team, round)
    own, others, ranked = (
        {case.content["id"] for case in cases(plan)} for plan in (plan_of(run), plan_of(again), round.plan())
    )
    assert own == others and (own == ranked if same_cases else own.isdisjoint(ranked))
    assert ("are public" in Report(run).late_cases) == Report(run).episodes_open == is_public
    # Another round on the same pack must not be probed through this one.
    correct(make_round(), packs=["private"])
    assert late_cases.cases_are_in_use(fresh(round)) != is_public
    if not is_public:
        with pytest.raises(RequestError, match="in use"):
            enter(team, round)


@pytest.mark.usefixtures("midday")
def test_a_new_team_gives_no_new_late_quota(team):
    round, person = make_round("spring", late_submissions=True, submissions_per_day=2), team.captain
    rows.publish(round)
    enter(team, round)
    leave_team(person)
    assert quota.allowance(create_team("Again", person), fresh(round)).left == 1
    assert [run["late_in"] for run in data_of(person)["submissions"]] == ["spring"]
