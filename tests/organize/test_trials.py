import re
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Team
from accounts.trials import trial_team
from geoshield.protocol.playing import check_case
from geoshield.registry import get_engine
from rounds.models import PackPart
from submissions.models import Submission
from tests.factories import api_client, make_pack, make_round, make_team, make_user, signed_in
from tests.submissions.conftest import serve, start_worker, work  # noqa: F401
from tests.submissions.rows import NEVER_CALLED

pytestmark = pytest.mark.django_db(transaction=True)


def upcoming_final(**fields):
    opens = timezone.now() + timedelta(days=1)
    return make_round(kind="final", opens=opens, closes=opens + timedelta(days=1), **fields)


def try_round(api, round, url=NEVER_CALLED, **body):
    agent = api.post("/api/v1/agents", {"name": uuid.uuid4().hex, "url": url}).json()["id"]
    return api.post(f"/api/v1/rounds/{round.slug}/submissions", {"agent": agent, **body})


def test_an_organizer_with_no_team_tries_a_final_on_public_cases(serve, work):  # noqa: F811
    final = upcoming_final(tasks=["triage/1", "triage/2"], weights={"triage/1": 3}, reply_seconds=7)
    make_pack("hidden")
    final.pack_parts.set(PackPart.objects.all())
    browser, api, stub = signed_in(make_user(is_staff=True)), api_client(), serve("anyone")
    page = browser.post("/portal/team", {"act": "issue_token", "name": "Trials"}).text
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {re.search('<code>([0-9a-f]{64})<', page)[1]}")

    started = try_round(api, final, stub.url).json()
    work()

    trial = api.get(f"/api/v1/submissions/{started['id']}").json()
    assert (trial["status"], trial["round"], trial["trial_of"]) == ("finished", None, final.slug)
    assert trial["score"] == pytest.approx((3 * trial["tasks"]["triage/1"] + trial["tasks"]["triage/2"]) / 4)
    assert {act["deadline_ms"] for act in stub.acts} == {7000}
    public = {check_case(task, seed) for task in final.tasks for seed in range(2)}
    reports = {get_engine("triage").start(case).observe()["report"] for case in public}
    assert {act["observation"]["report"] for act in stub.acts} == reports
    assert (final.submissions.count(), Team.objects.count()) == (0, 0)
    assert f"Trial {trial['id']}" in browser.get(f"/organize/rounds/{final.slug}").text
    for path in (trial["page_url"], "/organize/submissions", "/organize/health", "/organize/teams"):
        assert browser.get(path).status_code == 200


def test_the_rounds_page_starts_one_trial_for_a_double_click_and_the_round_can_still_go():
    final, browser = upcoming_final(), signed_in(make_user(is_staff=True))
    path = f"/organize/rounds/{final.slug}"
    pages = {browser.post(path, {"act": "trial", "url": NEVER_CALLED}).url for _ in range(2)}
    assert pages == {Submission.objects.get().get_absolute_url()}
    assert "must start with http" in browser.post(path, {"act": "trial", "url": "ftp://x"}).text
    final.delete()
    assert browser.get(*pages).status_code == 200


def test_only_organizers_get_trials_and_tokens_without_a_team():
    final, member = upcoming_final(), make_team().captain
    assert try_round(api_client(member), final, trial=True).status_code == 403
    assert (
        "not in a team"
        in signed_in(make_user()).post("/portal/team", {"act": "issue_token", "name": "x"}).text
    )
    member.is_staff = True
    member.save()
    assert try_round(api_client(member), final).status_code == 409
    assert try_round(api_client(member), final, trial=True).json()["trial_of"] == final.slug


def test_a_real_team_may_still_be_called_organizers():
    hidden = trial_team()
    assert list(Team.objects.all()) == []
    assert make_team(hidden.name).slug == "organizers"
