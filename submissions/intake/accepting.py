"""Accepting submissions, nominations and checks."""

import logging
import math
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.access import ban_notice
from accounts.models import Team, User
from accounts.rosters import hold_team
from geoshield.errors import FieldError, RequestError
from geoshield.protocol.playing import CHECK_SEEDS, check_tasks
from rounds import late_cases
from rounds.approval import lacks_approval
from rounds.models import Entrant, Round
from rounds.rules import must_accept
from rounds.sandbox_terms import NO_SANDBOX, site_kinds
from rounds.staff import former_assistant_in
from rounds.task_facts import missing_environments
from submissions import notify_workers
from submissions.agents import storage
from submissions.agents.registration import lock_active
from submissions.intake import quota, team_changes
from submissions.models import Agent, AgentKind, Submission
from submissions.refusals import NotApprovedError, NotEligibleError, RefusalError, RulesNotAcceptedError
from submissions.runs import endings
from submissions.runs.roster_locks import update_roster_lock

MAX_KEY_CHARS = 255

logger = logging.getLogger(__name__)


@transaction.atomic
def submit(user: User, round: Round, agent: Agent, idempotency_key: str | None = None) -> Submission:
    """Enter `agent` in `round`. In a final this nominates it, in place of the team's earlier nomination.

    It also nominates the agent for the contest's other stages, unless they have closed.
    In a published round that takes late submissions, the run is unranked.
    """
    if agent.team.for_trials:
        return start_trial(user, round, agent, idempotency_key)
    if earlier := _begin(user, round, agent, idempotency_key):
        return earlier
    team, round = agent.team, _hold_round(round)
    if round.takes_late_runs:
        return _submit_late(user, round, agent, idempotency_key)
    # Read under the round's lock and before its state is, so that no stamp lies after the close.
    now = max(timezone.now(), round.opens)
    require_open(round)
    require_eligible(team, round)
    require_accepted(agent.kind, round)
    if unaccepted := rules_to_accept(team, round):
        raise RulesNotAcceptedError(unaccepted.slug)
    submission = _accept(
        user,
        agent,
        idempotency_key,
        round=round,
        submitted_at=now,
        charge=quota.next_charge(team, round) if round.format.has_quota else Submission.Charge.FREE,
        episodes_total=round.format.episodes_per_run,
    )
    if round.format.runs_at_close:
        _replace_nominations(submission)
    update_roster_lock(submission)
    for other in round.linked_rounds:
        if other != round and other.closes and now < other.closes:
            nominate_alike(submission, other)
    return submission


def _submit_late(user: User, round: Round, agent: Agent, key: str | None) -> Submission:
    require_open(round)
    require_eligible(agent.team, round)
    require_accepted(agent.kind, round)
    if must_accept(agent.team, round):
        raise RulesNotAcceptedError(round.slug)
    charge, size = quota.next_charge(agent.team, round), round.format.episodes_per_run
    return _accept(
        user, agent, key, late_in=round, check_tasks=round.tasks, episodes_total=size, charge=charge
    )


def nominate_alike(nomination: Submission, round: Round) -> None:
    """Enter a nomination in another stage of its contest. The caller has locked the first stage."""
    twin = Submission.objects.create(
        round=round, episodes_total=round.format.episodes_per_run, **nomination.repeatable_fields
    )
    _replace_nominations(twin)
    update_roster_lock(twin)


def rules_to_accept(team: Team, round: Round) -> Round | None:
    """Return the round whose rules the team has yet to accept. Each stage may have its own."""
    return next((each for each in round.linked_rounds if must_accept(team, each)), None)


@transaction.atomic
def start_check(
    user: User,
    agent: Agent,
    tasks: Sequence[str] = (),
    idempotency_key: str | None = None,
    round: Round | None = None,
) -> Submission:
    """Start a free, unranked run on public seeds of `tasks`, or else of the round's or the default tasks.

    It copies the limits of `round`, which the user must be able to see, and never uses its key or packs.
    An upload's default is the round for which its code was sent.
    """
    if round is None and agent.kind == AgentKind.UPLOAD and agent.uploaded_for_id:
        round = Round.objects.visible_to(user).filter(pk=agent.uploaded_for_id).first()
    names = check_tasks(tasks or (contest_tasks(round) if round else ()))
    if earlier := _begin(user, None, agent, idempotency_key):
        return earlier
    quota.require_check_left(agent.team)
    limits = {"check_for": round, "check_reply_seconds": round.reply_seconds} if round else {}
    size = len(names) * CHECK_SEEDS
    return _accept(user, agent, idempotency_key, check_tasks=names, episodes_total=size, **limits)


def contest_tasks(round: Round) -> list[str]:
    """Return the tasks that an agent plays if it enters the round, in this stage and any other."""
    return list(dict.fromkeys(task for stage in round.linked_rounds for task in stage.tasks))


def require_same_code(submission: Submission, code_sha256: str | None) -> None:
    """Refuse a submission of other code than its sender saw. Call this in the transaction that made it."""
    if code_sha256 not in (None, submission.code_sha256):
        raise RefusalError(
            f"the agent {submission.agent_name!r} has been given other code meanwhile, so nothing was "
            "submitted; submit that code, or upload again"
        )


@transaction.atomic
def start_trial(user: User, round: Round, agent: Agent, idempotency_key: str | None = None) -> Submission:
    """Start an organizer's unranked run with the round's tasks, size, weights and deadline, on public seeds.

    Neither its key nor its packs are used, whatever its kind: until it opens, it can still become a final.
    """
    if not user.is_staff:
        raise NotEligibleError("only organizers can run a trial; a team has the free check")
    names = check_tasks(round.tasks)
    if earlier := _begin(user, None, agent, idempotency_key):
        return earlier
    size = len(names) * round.episodes_per_task
    return _accept(user, agent, idempotency_key, trial_of=round, check_tasks=names, episodes_total=size)


def require_open(round: Round) -> None:
    state = round.state
    if state == Round.State.UPCOMING:
        raise RefusalError(f"the round {round.slug} is not open yet; it opens {round.opens:%F %H:%M} UTC")
    if state == Round.State.WITHDRAWN:
        raise RefusalError(f"the round {round.slug} has been withdrawn: {round.withdrawal_reason}")
    if round.takes_late_runs:
        if late_cases.cases_are_in_use(round):
            raise RefusalError(f"{round.slug} takes no late submission while its private cases are in use")
    elif state != Round.State.OPEN:
        raise RefusalError(f"the round {round.slug} has closed")
    if missing := missing_environments(round.task_facts):
        raise RefusalError(
            f"the round {round.slug} plays {' and '.join(missing)}, which this site cannot load at present; "
            "tell the organizers"
        )


def require_accepted(kind: str, round: Round | None) -> None:
    """Refuse a kind of agent that the site cannot run, or that the round does not take."""
    if kind not in site_kinds():
        raise RefusalError(NO_SANDBOX)
    if round and round.accepts and kind not in round.accepts:
        remedy = "; add --upload . to the command, or use the portal" if "upload" in round.accepts else ""
        raise RefusalError(
            f"the round {round.slug} accepts only agents of the kind {' or '.join(round.accepts)}, "
            f"and this one's is {kind}{remedy}"
        )


def require_eligible(team: Team, round: Round) -> None:
    if not Round.objects.visible_to_team(team.pk).filter(pk=round.pk).exists():
        raise NotEligibleError(f"your team has not been admitted to {round.slug}")
    if ruling := round.disqualifications.filter(team=team).first():
        raise NotEligibleError(f"your team is disqualified from {round.slug}: {ruling.reason}")
    # A late run competes with nobody, so it needs no place.
    is_ranked = not round.takes_late_runs
    if is_ranked and (member := former_assistant_in(team, round)):
        raise NotEligibleError(
            f"your member {member.email} was an assistant and cannot compete in {round.slug}"
        )
    if is_ranked and round.qualify_from and not Entrant.objects.filter(round=round, team=team).exists():
        raise NotEligibleError(f"{round.slug} is only for teams that qualified in {round.qualify_from.slug}")
    if lacks_approval(team, round):
        raise NotApprovedError(round.slug)
    if is_ranked:
        team_changes.require_no_second_entry(team, round)
        round.format.require_room(team)


def is_eligible(team: Team, round: Round) -> bool:
    try:
        require_eligible(team, round)
    except RequestError:
        return False
    return True


def _begin(user: User, round: Round | None, agent: Agent, key: str | None) -> Submission | None:
    """Lock the team. Returns the submission that this key has already made, if any."""
    if user.team_id != agent.team_id and not (user.is_staff and agent.team.for_trials):
        raise NotEligibleError("the agent belongs to another team")
    if key and (len(key) > MAX_KEY_CHARS or not key.isprintable()):
        raise FieldError("Idempotency-Key", f"it must be at most {MAX_KEY_CHARS} printable characters")
    if (team := hold_team(agent.team_id)).ban_reason:
        raise NotEligibleError(ban_notice(team))
    earlier = Submission.objects.filter(team=agent.team_id, idempotency_key=key).first() if key else None
    if earlier is None:
        lock_active(agent)
    elif (earlier.round or earlier.late_in, earlier.agent_id) != (round, agent.pk):
        raise RefusalError(f"this Idempotency-Key made {earlier}, for another agent or round; use a new key")
    return earlier


def _hold_round(round: Round) -> Round:
    """Lock and reload the round, which an organizer may have changed while the request waited."""
    locking = Round.objects.select_for_update(no_key=True)
    # Every nomination takes the first stage's lock first, so that its teams are counted one at a time.
    for earlier in round.format.earlier_stages:
        locking.filter(pk=earlier.pk).first()
    held = locking.filter(pk=round.pk).first()
    if held is None:
        raise RefusalError(f"the round {round.slug} has been deleted")
    for later in held.format.later_stages:
        later.refresh_from_db(from_queryset=locking)
    return held


def _accept(user: User, agent: Agent, key: str | None, **fields: Any) -> Submission:
    if agent.kind == AgentKind.UPLOAD:
        require_accepted(agent.kind, None)
        storage.require_stored(agent.team, agent.code_sha256)
        round = fields.get("round") or fields.get("trial_of") or fields.get("late_in")
        if round:
            fields.update(sandbox_terms_of(round))
        elif check_for := fields.get("check_for"):
            fields.update(_sandbox_terms_of_check(agent.team, check_for, fields["episodes_total"]))
    submission = Submission.objects.create(
        team=agent.team,
        agent=agent,
        submitted_by=user,
        idempotency_key=key or "",
        **agent.as_submitted,
        **fields,
    )
    logger.info("%s accepted from team %s", submission, agent.team.slug)
    notify_workers.wake_after_commit()
    return submission


def sandbox_terms_of(round: Round, share: float = 1) -> dict[str, Any]:
    """Return what an upload's run gets in the round, with this share of its tokens."""
    tokens = math.ceil((round.tokens_per_run or 0) * share)
    model = round.model if tokens else ""
    return {"cpus": round.cpus, "memory_mb": round.memory_mb, "model": model, "tokens_per_run": tokens}


def _sandbox_terms_of_check(team: Team, round: Round, episodes: int) -> dict[str, Any]:
    # Checks are free, and the organizers pay for the model. Twice its share allows for long episodes.
    share = min(1, 2 * episodes / (len(round.tasks) * round.episodes_per_task))
    is_live = round.state in (Round.State.UPCOMING, Round.State.OPEN) or round.takes_late_runs
    return sandbox_terms_of(round, share if is_live and (team.for_trials or is_eligible(team, round)) else 0)


def _replace_nominations(latest: Submission) -> None:
    earlier = Submission.objects.filter(
        team=latest.team, round=latest.round, status__in=Submission.UNFINISHED
    ).exclude(pk=latest.pk)
    for nomination in earlier:
        endings.cancel(nomination, f"Replaced by a later nomination, {latest}.")
