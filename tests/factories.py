"""Rows for tests. Rounds are written straight to the database, so a test can make one in any state."""

import itertools
from datetime import timedelta

from django.test import Client
from django.utils import timezone
from rest_framework.test import APIClient

from accounts.models import User
from accounts.teams import create_team
from accounts.tokens import issue_token
from geoshield.registry import get_engine
from rounds.models import Round
from rounds.packs import save_pack
from submissions.models import Agent, Submission

PASSWORD = "a long test password"
_numbers = itertools.count(1)


def make_user(email=None, **fields):
    """With a confirmed address and `PASSWORD`. `team=` makes a member, and `is_staff=True` an organizer."""
    return User.objects.create_user(email or f"user{next(_numbers)}@example.org", PASSWORD, **fields)


def make_team(name=None, captain=None):
    """The team, with its captain as `.captain`."""
    captain = captain or make_user()
    team = create_team(name or f"Team {next(_numbers)}", captain)
    team.captain = captain
    return team


def make_round(slug=None, **fields):
    """Open since an hour ago, with two episodes of triage/1, both visible. A final closes in an hour."""
    slug = slug or f"round-{next(_numbers)}"
    now = timezone.now()
    defaults = {
        "title": slug.title(),
        "opens": now - timedelta(hours=1),
        "closes": now + timedelta(hours=1) if fields.get("kind") == "final" else None,
        "tasks": ["triage/1"],
        "episodes_per_task": 2,
        "holdout": 0,
    }
    return Round.objects.create(slug=slug, **{**defaults, **fields})


def api_client(user=None):
    """A client that sends JSON, with a real token of the user's, which is also its `token`."""
    client = APIClient()
    client.default_format = "json"
    client.token = issue_token(user, "test") if user else None
    if user:
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {client.token}")
    return client


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def pack_cases(count, task=1, prefix="case"):
    """Model-written cases for triage/1 or triage/2, as a pack's file holds them."""
    answer = (
        {"gold_action": "ignore"}
        if task == 1
        else {"gold_action": "illegal_construction", "gold_threat_level": 5}
    )
    return [
        {
            "id": f"{prefix}-{task}-{number}",
            "task": task,
            "difficulty": "easy",
            "report": f"Lorry {number} of the {prefix} firm delivered seed to the farm.",
            "context": "A farming district.",
            **answer,
        }
        for number in range(count)
    ]


def make_pack(name, count=3, tasks=(1,), prefix=None):
    engine = get_engine("triage")
    cases = [engine.check_case(case) for task in tasks for case in pack_cases(count, task, prefix or name)]
    return save_pack(name, engine, cases, None)


def send_a_case(round):
    """Record that some team has been sent a case, which locks the round's terms."""
    team = make_team()
    agent = Agent.objects.create(team=team)
    Submission.objects.create(
        team=team, round=round, agent=agent, status="cancelled", cases_sent=True, submitted_at=round.opens
    )
    return round
