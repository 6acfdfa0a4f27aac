"""A check's pages after its question set has been corrected."""

from aiohttp import web

from submissions.intake import accepting
from tests.factories import signed_in
from tests.leaderboard.test_reveal import load_set
from tests.submissions.rows import make_agent


def test_a_check_is_not_replayed_against_other_questions(work, team, serve):
    async def act(message, request):
        return web.json_response({"answer": message["observation"]["question"].replace("Riddle", "secret")})

    load_set(practice=0.5)
    check = accepting.start_check(team.captain, make_agent(team, serve(act=act).url), ["quiz/1"])
    work()
    member = signed_in(team.captain)
    replay, comparison = check.episodes.first().get_absolute_url(), f"{check.get_absolute_url()}/compare"
    assert "Right." in member.get(replay).text and "1.000" in member.get(comparison).text

    load_set(20, practice=0.5)
    for page in (replay, comparison, f"{replay}/beside?with=baseline:random"):
        assert "have been replaced since this run" in member.get(page).text
