import uuid
from datetime import timedelta

from django.utils import timezone

from geoshield import runner
from geoshield.registry import get_task
from geoshield.scoring.statistics import mean, overall_score
from submissions.agents import registration
from submissions.intake import accepting
from submissions.links.socket import connections, programs
from tests.submissions.stub import rules

NEVER_CALLED = "http://127.0.0.1:9/"


def make_agent(team, url=NEVER_CALLED, **options):
    return registration.register_agent(team, registration.free_agent_name(team, "Scout"), url, **options)[0]


def enter(team, round, url=NEVER_CALLED, **options):
    return accepting.submit(team.captain, round, make_agent(team, url, **options))


def connect(agent, user, code="", **handshake):
    """Record a socket of the agent, as a web process does."""
    connections.report_alive("relay")
    admission = connections.Admission(uuid.uuid4().hex, agent.pk, agent.team_id, "")
    return programs.connect(
        admission, "relay", programs.Handshake(programs.Program(user.pk, code), **handshake)
    )


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def close(round):
    round.closes = timezone.now() - timedelta(seconds=1)
    round.save()


def publish(round):
    close(round)
    round.published_at = timezone.now()
    round.save()


def undisturbed_score(plan, weights=None):
    """The rules agent's, played with no platform at all."""

    def score(task, index):
        return runner.play(get_task(task)[0], plan.case(task, index), rules).score

    means = {task: mean([score(task, i) for i in range(plan.episodes_per_task)]) for task in plan.tasks}
    return overall_score(means, weights or {})
