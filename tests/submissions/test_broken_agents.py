"""What a team is told when its agent answers nonsense, or nothing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from submissions.intake import accepting
from submissions.models import Relay
from tests.factories import make_round, signed_in
from tests.submissions.rows import close, enter, fresh, make_agent, publish
from tests.submissions.stub import always, first

pytestmark = pytest.mark.django_db(transaction=True)

NONSENSE = always(text='{"action": "nuke_it<b>"}')


def seen(api, team, submission):
    page = signed_in(team.captain).get(submission.get_absolute_url()).text
    return api.get(f"/api/v1/submissions/{submission.pk}").json(), page


def test_a_check_counts_invalid_actions_and_shows_one(team, api, serve, work):
    twice = first(2, NONSENSE)

    async def in_two_episodes(message, request):
        # One episode's second call may come before another's first.
        return await twice(message, request) if message["step"] == 0 else None

    agent = make_agent(team, serve(act=in_two_episodes).url)
    check = accepting.start_check(team.captain, agent, ["triage/1"])
    work()
    body, page = seen(api, team, check)
    assert (body["episodes_invalid"], body["episodes_failed"]) == (2, 0)
    assert "nuke_it" in body["invalid_example"]
    assert "In 2 of 3 episodes" in page
    assert "nuke_it&lt;b&gt;" in page


@pytest.mark.parametrize(("kind", "count"), [("open", 2), ("final", None)])
def test_a_ranked_run_shows_no_example_until_it_is_published(team, api, serve, work, kind, count):
    round = make_round(kind=kind)
    submission = enter(team, round, serve(act=NONSENSE).url)
    close(round)
    work()
    body, page = seen(api, team, submission)
    assert (body["status"], body["episodes_invalid"], body["invalid_example"]) == ("finished", count, None)
    assert "nuke_it" not in page + api.get(f"/api/v1/submissions/{submission.pk}/episodes").text
    assert ("In 2 of 2 episodes" in page) == bool(count)
    publish(round)
    body, page = seen(api, team, submission)
    assert (body["episodes_invalid"], "nuke_it" in body["invalid_example"], "nuke_it" in page) == (
        2,
        True,
        True,
    )


def test_a_check_that_lost_every_episode_is_no_step_forward(team, api, serve, work):
    check = accepting.start_check(
        team.captain, make_agent(team, serve(act=always(status=400)).url), ["triage/1"]
    )
    work()
    body, page = seen(api, team, check)
    assert (body["status"], body["episodes_failed"]) == ("finished", 3)
    assert "lost every episode" in page
    assert "Submit to a round" not in page
    assert 'aria-current="step">\n      <h3>Run a free check' in signed_in(team.captain).get("/portal").text


def test_a_failed_run_says_what_to_do_next(team, api, serve, work):
    stub = serve("blue")
    submission = enter(team, make_round(), stub.url)
    work()
    _, page = seen(api, team, submission)
    for offer in (
        f"geoshield check {stub.url} --team red",
        f"/agents/{submission.agent_id}/check",
        "Submit again",
    ):
        assert offer in page


def test_a_run_whose_agent_never_connects_is_refunded_and_gives_the_command(team, api, work, settings):
    settings.GEOSHIELD_WAKE_SECONDS = 1
    Relay.objects.create(address="a web process", seen_at=timezone.now() + timedelta(hours=1))
    submission = enter(team, make_round(), "")
    work()
    assert (fresh(submission).failure, fresh(submission).charge) == ("offline", "refunded")
    assert "--connect --name Scout" in seen(api, team, submission)[1]
