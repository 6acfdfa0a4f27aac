import pytest

from geoshield_site.first_start import ensure_rounds
from leaderboard import baselines
from rounds.models import Round
from tests.factories import make_team, signed_in

pytestmark = pytest.mark.django_db


def test_visitors_see_the_challenge_and_a_newcomer_starts_with_practice(client):
    ensure_rounds()

    assert client.get("/").context["top"]["round"].slug == "challenge"
    portal = signed_in(make_team("Red").members.get()).get("/portal").text
    assert "Challenge" in portal and "--agent mine:act --site" in portal


def test_the_challenges_baselines_leave_the_first_moments_to_practice():
    ensure_rounds()
    assert baselines.wants_worker()

    Round.objects.get(slug="practice").baselines.all().delete()

    assert Round.objects.get(slug="challenge").baselines.exists() and not baselines.wants_worker()
