"""Re-runs a whole round, and undoes that.

Each team has a transaction of its own, so that a large round holds no lock for long and one team's obstacle
keeps no other waiting.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db import transaction
from django.db.models import Max, QuerySet

from accounts.models import User
from accounts.review import dry_run
from accounts.rosters import hold_team
from geoshield.scoring import ranking
from leaderboard import runs
from rounds.log import record
from rounds.models import Round
from submissions.intake import interventions
from submissions.models import AgentKind, RoundRerun, Submission
from submissions.refusals import RefusalError

T = TypeVar("T")

_NAMED = 20


def runs_that_count(round: Round) -> list[Submission]:
    """Return the run behind each row of the live board, and the nominations of a final that have no row."""
    best = ranking.best_runs(runs.as_runs(runs.counting(round), round.ranks_agents))
    submissions = round.submissions.select_related("team", "agent", "round", "rerun_of").defer("log")
    found = submissions.in_bulk([run.submission for run in best])
    if round.format.runs_at_close:
        ranked = {run.team for run in best}
        last = {run.team_id: run for run in submissions.filter(rerun_of=None).order_by("pk")}
        for team, run in last.items():
            if team not in ranked and run.status != Submission.Status.CANCELLED:
                found[run.pk] = run
    return sorted(found.values(), key=lambda run: run.pk)


def consequences(round: Round) -> list[str]:
    """Return what `rerun` would do, in sentences. Raises `RefusalError` if it would do nothing."""

    def try_out(run: Submission) -> None:
        with dry_run():
            interventions.require_repeatable(run.rerun_of or run)

    chosen, skipped = _for_each(runs_that_count(round), try_out, f"{round.slug} has no run that counts")
    sentences = [
        f"{_runs(len(chosen))} of {round.title} will be played again, at no cost to the teams. Each that "
        "finishes replaces its earlier score, even with a lower one. Until you publish, you can undo this."
    ]
    if outside := sum(run.kind != AgentKind.UPLOAD for run in chosen):
        sentences.append(
            f"For {_runs(outside)}, the round's cases go to whatever now answers on the team's own machine. "
            "Where nothing does, the earlier result stays."
        )
    if round.format.has_quota:
        sentences.append("A team's other submissions keep their scores, and one may become its best.")
    warnings = dict.fromkeys(text for run in chosen for text in round.format.warnings("rerun", run.team))
    return [*sentences, *list(warnings)[:_NAMED], *skipped]


def rerun(round: Round, actor: User | None, reason: str) -> str:
    """Queue a re-run of each run that counts, and return what was done."""
    number = _parts(round).aggregate(last=Max("number", default=0))["last"] + 1

    def repeat(run: Submission) -> None:
        RoundRerun.objects.create(number=number, replaced=run, run=interventions.rerun(run, actor, reason))

    queued, skipped = _for_each(runs_that_count(round), repeat, f"{round.slug} has no run that counts")
    record(actor, "rerun_round", round, runs=len(queued), reason=reason)
    return " ".join([f"Queued {_runs(len(queued))}, at no cost to the teams.", *skipped])


def latest(round: Round) -> QuerySet[RoundRerun]:
    """Return the parts of the round's last re-run that has not been undone."""
    parts = _parts(round).select_related("run__team", "replaced").order_by("pk")
    return parts.filter(number=parts.aggregate(last=Max("number", default=0))["last"])


def consequences_of_undoing(round: Round) -> list[str]:
    if round.published_at:
        raise RefusalError(f"{round.slug} is published, so its results are fixed")
    if not (parts := latest(round).count()):
        raise RefusalError(f"{round.slug} has no re-run to undo")
    return [
        f"The last re-run of {round.title}, which has {_runs(parts)}, is undone. What has not ended is "
        "cancelled, and each team's earlier result counts again."
    ]


def undo(round: Round, actor: User | None, reason: str) -> str:
    def take_back(part: RoundRerun) -> None:
        hold_team(part.run.team_id)
        part.run.refresh_from_db()
        if part.run.unfinished:
            interventions.cancel_for_organizer(part.run, actor, reason)
        elif part.run.status == Submission.Status.FINISHED and not part.run.superseded:
            interventions.restore_result(part.replaced, actor, reason, even_a_failure=True)
        part.delete()

    undone, skipped = _for_each(latest(round), take_back, f"{round.slug} has no re-run to undo")
    record(actor, "undo_rerun_round", round, runs=len(undone), reason=reason)
    return " ".join([f"Undid {_runs(len(undone))}. The earlier results count again.", *skipped])


def _parts(round: Round) -> QuerySet[RoundRerun]:
    return RoundRerun.objects.filter(run__round=round)


def _for_each(items: Iterable[T], action: Callable[[T], None], if_none: str) -> tuple[list[T], list[str]]:
    """Return the items for which the action worked, and sentences on the others. One at least must work."""
    done, refusals = [], []
    for item in items:
        try:
            with transaction.atomic():
                action(item)
            done.append(item)
        except RefusalError as refusal:
            run = item.run if isinstance(item, RoundRerun) else item
            assert isinstance(run, Submission)
            refusals.append((run.team.name, str(refusal)))
    if not done:
        raise RefusalError(refusals[0][1] if refusals else if_none)
    skipped = [f"Left as it is for {team}: {why}." for team, why in refusals[:_NAMED]]
    if len(refusals) > _NAMED:
        skipped.append(f"So are {len(refusals) - _NAMED:,} more.")
    return done, skipped


def _runs(count: int) -> str:
    return f"{count:,} run{'' if count == 1 else 's'}"
