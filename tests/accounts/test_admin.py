from operator import itemgetter

import pytest
from django.contrib import admin
from django.urls import reverse

from accounts.admin import LoggedAdmin, ReadOnlyAdmin
from accounts.models import User
from rounds.log import spelled_out
from rounds.models import LogEntry
from tests.factories import make_round, make_team, make_user, signed_in

pytestmark = pytest.mark.django_db


@pytest.fixture
def organizer():
    return signed_in(make_user("boss@example.org", is_staff=True, is_superuser=True))


def page_of(row, view="change"):
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{view}", args=[row.pk])


def logged():
    return list(map(itemgetter("actor", "action", "subject", "details"), spelled_out(LogEntry.objects.all())))


@pytest.mark.exhaustive
def test_whatever_the_admin_can_change_is_logged(rf):
    request = rf.get("/")
    request.user = make_user(is_staff=True, is_superuser=True)
    for model, page in admin.site._registry.items():
        assert isinstance(page, ReadOnlyAdmin) and page.fields, model
        assert isinstance(page, LoggedAdmin) or not page.has_change_permission(request), model
        assert not page.has_add_permission(request) and not page.has_delete_permission(request), model


def test_a_rename_is_checked_and_logged(organizer):
    team, _ = make_team("Red"), make_team("Blue")
    assert "already a team called Blue" in organizer.post(page_of(team), {"name": "BLUE"}).text
    organizer.post(page_of(team), {"name": "Green", "slug": "green"})
    assert logged() == [("boss@example.org", "change_team", "red", {"name": {"from": "Red", "to": "Green"}})]
    assert make_team("Red").slug == "red-2"


def test_a_user_can_be_deactivated_but_not_moved(organizer):
    team = make_team()
    assert team.captain.password not in organizer.get(page_of(team.captain)).text
    organizer.post(page_of(team.captain), {"team": make_team().pk, "email": "mine@example.org"})
    user = User.objects.get(email=team.captain.email)
    assert (user.team, user.is_active) == (team, False)
    assert logged()[0][1:] == ("change_user", user.email, {"is_active": {"from": True, "to": False}})


def test_an_absent_captain_can_be_replaced(organizer):
    team = make_team("Red")
    member = make_user(team=team)
    chosen = {"action": "appoint_captain", "_selected_action": [member.pk, make_user().pk]}
    organizer.post(reverse("admin:accounts_user_changelist"), chosen)
    assert team.members.get(is_captain=True) == member
    assert logged() == [("boss@example.org", "appoint_captain", "red", {"captain": member.email})]


def test_a_round_can_only_be_looked_at_and_hides_its_key(organizer):
    round = make_round()
    page = organizer.get(page_of(round)).text
    assert round.commitment in page and round.key not in page
    assert organizer.post(page_of(round), {"episodes_per_task": 9}).status_code == 403
    assert organizer.post(page_of(round, "delete"), {"post": "yes"}).status_code == 403


def test_a_rounds_key_cannot_be_found_by_filtering(organizer):
    round = make_round()
    reply = organizer.get(reverse("admin:rounds_round_changelist"), {"key__startswith": round.key[0]})
    assert reply.status_code == 400
