"""Which cases a late submission plays, after its round's key has been published.

Each late run has a secret key of its own, so nobody has seen its generated cases and its replays can open at
once. A pack or question set is finite, and gives all late runs the same cases: those that publication kept
secret if there are enough, and otherwise the round's own, which are public.
"""

import hmac

from geoshield.scoring.plan import Plan, RunPlan
from rounds.models import PackPart, Round
from rounds.pack_choice import rounds_sharing


def late_plan(round: Round, key: bytes) -> RunPlan:
    published, size = round.plan(), round.episodes_per_task
    packs = {task: published.played(task) for task in published.packs}
    for part in round.pack_parts.all():
        if _has_unplayed_cases(round, part):
            played = {case["id"] for case in packs[part.task]}
            rest = [case for case in published.packs[part.task] if case["id"] not in played]
            # One draw for all late runs, so that together they are sent no more of the pack than one is.
            draw = hmac.digest(part.secret.encode(), f"late/{round.key}".encode(), "sha256")
            packs[part.task] = Plan(draw, [part.task], size, {part.task: rest}).played(part.task)
    # As fresh tasks, an interrupted run gets new cases for the episodes that it had begun.
    return Plan(key, round.tasks, size, packs, generated_tasks(round)).of_run(team=0, attempt=0)


def generated_tasks(round: Round) -> list[str]:
    return [task for task in round.tasks if task not in round.terms()["packs"]]


def secret_parts(round: Round) -> list[PackPart]:
    """Return the packs of which late runs play cases that the round's publication did not show."""
    hides_all = round.revealed == "none"
    return [part for part in round.pack_parts.all() if hides_all or _has_unplayed_cases(round, part)]


def public_tasks(round: Round) -> list[str]:
    """Return the tasks on which a late run's cases and answers have been published, wholly or in part."""
    others = Round.objects.exclude(pk=round.pk)
    hidden = {part.task for part in secret_parts(round) if not others.revealing([part]).exists()}
    return [task for task in round.tasks if task in round.terms()["packs"] and task not in hidden]


def cases_are_in_use(round: Round) -> bool:
    """Whether a late run would be a free look at the secret cases of a round that is still undecided."""
    return rounds_sharing(secret_parts(round), round).filter(published_at=None, withdrawn_at=None).exists()


def description(round: Round) -> str:
    """Say what a late run plays, and so how far its score can be trusted."""
    public, generated = public_tasks(round), generated_tasks(round)
    repeated = [task for task in round.tasks if task not in (*public, *generated)]
    sentences = (
        (generated, "On {} it plays new cases, under a key of its own."),
        (
            repeated,
            "On {} all late runs play the same private cases, which an agent may have been sent before.",
        ),
        (public, "On {} its cases and their answers are public, so that score proves nothing."),
    )
    return " ".join(sentence.format(", ".join(tasks)) for tasks, sentence in sentences if tasks)


def _has_unplayed_cases(round: Round, part: PackPart) -> bool:
    return round.revealed == "played" and part.size >= 2 * round.episodes_per_task
