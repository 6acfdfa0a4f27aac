"""Storing a round's terms, so that its commitment and pages never depend on what is installed later.

Whatever changes an upcoming round or its packs stores them again, and the sweeper keeps them up to date with
the installed packages. From the opening on, only an organizer's correction writes them.
"""

import json

from django.utils import timezone

from rounds.models import Round
from rounds.task_facts import describe_tasks


def store_terms(round: Round) -> None:
    """Call it inside `editing()`, after the round and its packs are saved."""
    round.stored_tasks = describe_tasks(round.tasks, round.stored_tasks)
    round.stored_terms = json.dumps(round.current_terms())
    Round.objects.filter(pk=round.pk).update(stored_terms=round.stored_terms, stored_tasks=round.stored_tasks)
    # A later stage commits to this one, and opens no sooner.
    for later in round.format.later_stages:
        store_terms(later)


def outdated_rounds() -> list[int]:
    """The ids of upcoming rounds whose environments have changed since they were saved."""
    upcoming = Round.objects.filter(opens__gt=timezone.now()).values_list("pk", "tasks", "stored_tasks")
    return [pk for pk, tasks, stored in upcoming if describe_tasks(tasks, stored) != stored]
