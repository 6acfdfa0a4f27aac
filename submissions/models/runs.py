"""Teams' agents, their submissions, and the episodes that those played."""

import json
import secrets
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import Team, User
from geoshield.protocol.causes import Cause
from geoshield.protocol.frames import MAX_SPEC_CHARS
from geoshield.runner import DEFAULT_REPLY_SECONDS
from rounds.models import Round
from rounds.sandbox_terms import DEFAULT_CPUS, DEFAULT_MEMORY_MB, MAX_MODEL_CHARS
from submissions.models.fencing import LeasedModel

MAX_METHOD_CHARS = 120
MAX_LINK_CHARS = 300
MAX_CODE_CHARS = 64

_COPIED_FROM_AGENT = ("method", "link", "kind", "url", "concurrency", "sealed_token", "spec", "code_sha256")
_SANDBOX_TERMS = ("cpus", "memory_mb", "model", "tokens_per_run")
_SCORE_IN_RANGE = Q(score__gte=0, score__lte=1)


def new_salt() -> str:
    return secrets.token_hex(16)


class AgentKind(models.TextChoices):
    """How a worker reaches an agent. Each kind has its `AgentLink` in `submissions.links.kinds`."""

    URL = "url", "Served at a URL"
    CONNECTED = "connected", "Connects outward"
    UPLOAD = "upload", "Uploaded, and run by the site"


class Agent(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=60)
    # Boards show these two to everyone.
    method = models.CharField(max_length=MAX_METHOD_CHARS, blank=True)
    link = models.CharField(max_length=MAX_LINK_CHARS, blank=True)
    kind = models.CharField(max_length=10, choices=AgentKind, default=AgentKind.URL)
    # Only an agent of the kind `url` has one.
    url = models.CharField(max_length=2000)
    concurrency = models.PositiveSmallIntegerField(default=4)
    sealed_secret = models.TextField(blank=True, editable=False)
    sealed_token = models.TextField(blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)
    # The member and the code that last connected as this agent: see `submissions.links.socket.programs`.
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    code = models.CharField(max_length=MAX_CODE_CHARS, blank=True)
    # What the kit was given as `--agent`: for the command that the portal offers, or for a sandbox to run.
    spec = models.CharField(max_length=MAX_SPEC_CHARS, blank=True)
    # An upload's `Archive`, and the round whose limits and model its checks get.
    code_sha256 = models.CharField(max_length=64, blank=True)
    uploaded_for = models.ForeignKey(Round, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team", "name"], condition=Q(retired_at=None), name="one_agent_a_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.pk])

    @property
    def as_submitted(self) -> dict[str, Any]:
        """The fields that a submission copies, so that later changes to the agent do not rewrite it."""
        return {"agent_name": self.name, **{name: getattr(self, name) for name in _COPIED_FROM_AGENT}}


class Submission(LeasedModel):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Charge(models.TextChoices):
        FREE = "free"
        QUOTA = "quota"
        GRANT = "grant"
        REFUNDED = "refunded"

    UNFINISHED = (Status.QUEUED, Status.RUNNING)

    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="submissions")
    # A check has no round, and names its own tasks.
    round = models.ForeignKey(Round, models.PROTECT, null=True, related_name="submissions")
    check_tasks = models.JSONField(default=list)
    # The round whose limits a check copied. Its team may no longer see it: read it through `Report`.
    check_for = models.ForeignKey(Round, models.SET_NULL, null=True, related_name="+")
    check_reply_seconds = models.FloatField(default=DEFAULT_REPLY_SECONDS, db_default=DEFAULT_REPLY_SECONDS)
    # An organizer's trial is a check with this round's tasks, size, weights and deadline.
    trial_of = models.ForeignKey(Round, models.SET_NULL, null=True, related_name="trials")
    # A late submission to a published round has this in place of `round`, so no board or grade can count it.
    late_in = models.ForeignKey(Round, models.PROTECT, null=True, related_name="late_runs")
    submitted_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    idempotency_key = models.CharField(max_length=255, blank=True)
    charge = models.CharField(max_length=10, choices=Charge, default=Charge.FREE)
    # Always the team's own submission, never another re-run.
    rerun_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="reruns")
    # Set once a re-run has finished: it ranks in this one's place.
    superseded = models.BooleanField(default=False)
    # A nomination that was cancelled because its team lost the right to run. It returns if the right does.
    suspended = models.BooleanField(default=False)

    # Its number among its team's submissions to the round, from which its fresh cases follow. A check has 0.
    attempt = models.PositiveIntegerField(default=0, editable=False)
    # One more than the last `restart` under which a worker began to send it cases, or 0 if none has.
    starts = models.PositiveIntegerField(default=0, editable=False)

    # The agent as it was submitted. The token stays with the URL that it was given for.
    agent_name = models.CharField(max_length=60, blank=True)
    method = models.CharField(max_length=MAX_METHOD_CHARS, blank=True)
    link = models.CharField(max_length=MAX_LINK_CHARS, blank=True)
    kind = models.CharField(max_length=10, choices=AgentKind, default=AgentKind.URL)
    url = models.CharField(max_length=2000)
    concurrency = models.PositiveSmallIntegerField(default=4)
    sealed_token = models.TextField(blank=True, editable=False)
    spec = models.CharField(max_length=MAX_SPEC_CHARS, blank=True)
    code_sha256 = models.CharField(max_length=64, blank=True)
    # What an upload's sandboxes get, from its round. An empty model means none.
    cpus = models.PositiveSmallIntegerField(default=DEFAULT_CPUS)
    memory_mb = models.PositiveIntegerField(default=DEFAULT_MEMORY_MB)
    model = models.CharField(max_length=MAX_MODEL_CHARS, blank=True)
    tokens_per_run = models.PositiveBigIntegerField(default=0)
    # The order of the episodes, the ids that the agent sees, and a late run's key follow from it.
    salt = models.CharField(max_length=32, default=new_salt, editable=False)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    # Breaks ties; a re-run inherits it.
    submitted_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    expected_end = models.DateTimeField(null=True)
    # When it ended, in whatever way.
    finished_at = models.DateTimeField(null=True)
    mail_due_at = models.DateTimeField(null=True)
    # The close of the final that its team was last reminded of.
    reminded_of = models.DateTimeField(null=True)
    # When to try again an agent that is late for a final. Until then the submission is not due.
    retry_at = models.DateTimeField(null=True)

    # The last to hold the lease. A cancelled run keeps its lease until its worker stops calling the agent.
    worker = models.CharField(max_length=255, blank=True)
    # Leases that have lapsed since an episode was last stored.
    lapses = models.PositiveSmallIntegerField(default=0)
    cases_sent = models.BooleanField(default=False)
    # Seconds for which its deadlines have stood still while the agent was away.
    grace_used = models.FloatField(default=0)
    # The episodes that were stored when another member or other code first took the run over, if any did.
    taken_over_after = models.PositiveIntegerField(null=True)

    episodes_total = models.PositiveIntegerField(default=0)
    episodes_done = models.PositiveIntegerField(default=0)
    episodes_failed = models.PositiveIntegerField(default=0)
    # Null where release 1.0.0, which did not count them, played the run.
    episodes_invalid = models.PositiveIntegerField(null=True, default=0)
    # A saved `geoshield.protocol.latency.Latency`.
    latency = models.JSONField(null=True)
    # The live score. It and the summaries leave out held-out episodes, which the counts above include.
    score = models.FloatField(null=True)
    # Task name to the fields of a `geoshield.scoring.statistics.Summary`.
    task_summaries = models.JSONField(null=True)
    # The endpoint's failure that ended it, if one did.
    failure = models.CharField(max_length=30, blank=True)
    error = models.TextField(blank=True)
    # What an upload wrote, and took of the model. The log can spell out a case: read it through `Report`.
    log = models.TextField(blank=True)
    tokens_used = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            # NaN fails this too: PostgreSQL sorts it above every number, and SQLite stores it as null.
            models.CheckConstraint(condition=_SCORE_IN_RANGE, name="submission_score_in_range"),
            models.CheckConstraint(
                condition=~Q(status="finished") | Q(score__isnull=False), name="finished_has_score"
            ),
            models.UniqueConstraint(
                fields=["team"], condition=Q(lease_expires_at__isnull=False), name="one_lease_a_team"
            ),
            models.UniqueConstraint(
                fields=["team", "idempotency_key"], condition=~Q(idempotency_key=""), name="one_use_a_key"
            ),
            models.UniqueConstraint(
                fields=["round", "team", "attempt"], condition=~Q(attempt=0), name="one_use_an_attempt"
            ),
        ]
        indexes = [
            models.Index(fields=["status", "queued_at"], name="submission_queue"),
            models.Index(fields=["round", "team", "submitted_at"], name="submission_by_entrant"),
            models.Index(
                fields=["mail_due_at"], condition=Q(mail_due_at__isnull=False), name="submission_mail_due"
            ),
        ]

    def __str__(self) -> str:
        return f"submission {self.pk}"

    def save(self, **options: Any) -> None:
        """Give a new ranked submission the next attempt, whatever became of the earlier ones."""
        if self._state.adding and self.round_id and not self.attempt:
            earlier = Submission.objects.filter(round=self.round_id, team=self.team_id)
            self.attempt = earlier.aggregate(last=models.Max("attempt", default=0))["last"] + 1
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    @property
    def unfinished(self) -> bool:
        return self.status in self.UNFINISHED

    @property
    def in_final(self) -> bool:
        return self.round is not None and self.round.format.runs_at_close

    @property
    def waits_for_close(self) -> bool:
        """Whether this is a nomination whose final has yet to close."""
        if not (self.status == self.Status.QUEUED and self.in_final and self.round):
            return False
        return self.round.state in (Round.State.UPCOMING, Round.State.OPEN)

    @property
    def waits_for_earlier_stage(self) -> bool:
        """Whether this is a nomination whose round cannot start until its earlier stage has ended."""
        round, is_queued = self.round, self.status == self.Status.QUEUED
        return is_queued and round is not None and round.format.waits_for_earlier_stage

    @property
    def other_side(self) -> "Submission | None":
        """The team's last run or nomination in another stage of its contest, if it has one."""
        linked = self.round.linked_rounds if self.round else []
        others = self.team.submissions.filter(round__in=[each for each in linked if each != self.round])
        return others.order_by("pk").last()

    def name_case(self, index: int) -> str:
        """Return what pages call an episode's case. Only a check's or a trial's is a public seed."""
        round = self.round or self.late_in
        return round.format.name_case(index) if round else f"seed {index}"

    @property
    def repeatable_fields(self) -> dict[str, Any]:
        """What another run of the same nomination copies: who submitted which agent, when, and as it was."""
        names = ("team", "agent", "submitted_by", "submitted_at", "agent_name", *_COPIED_FROM_AGENT)
        return {name: getattr(self, name) for name in (*names, *_SANDBOX_TERMS)}

    @property
    def tasks(self) -> list[str]:
        return list(self.round.tasks if self.round else self.check_tasks)

    @property
    def terms_from(self) -> Round | None:
        """The round whose tasks, weights and limits it has, ranked or not. A check has none."""
        return self.round or self.trial_of or self.late_in

    @property
    def next_restart(self) -> int:
        """The `restart` under which it has been sent no case yet, from which its next fresh cases follow."""
        return max(self.starts, self.round.first_restart if self.round else 0)

    @property
    def reply_seconds(self) -> float:
        round = self.terms_from
        return round.reply_seconds if round else self.check_reply_seconds

    @property
    def weights(self) -> dict[str, float]:
        round = self.terms_from
        return dict(round.weights) if round else {}


class PlayedEpisode(models.Model):
    """One episode of a submission. The episode API never reads this table."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="episodes", db_index=False)
    task = models.CharField(max_length=40)
    index = models.PositiveIntegerField()
    # How often the run had been interrupted before this. On a fresh task it decides the case too.
    restart = models.PositiveIntegerField(default=0)
    # A JSON array as text: PostgreSQL's JSON type refuses NUL, and changes numbers and the order of keys.
    actions = models.TextField()
    # See `geoshield.recording`. Empty if the episode can be replayed.
    record = models.TextField(blank=True, db_default="")
    score = models.FloatField()
    # Why the agent's endpoint lost the episode, which then has the task's lowest score.
    failure = models.CharField(max_length=30, blank=True)
    failure_detail = models.CharField(max_length=300, blank=True)
    # What the environment said of the first action that it did not understand. It may quote the case.
    invalid_action = models.CharField(max_length=300, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "task", "index"], name="episode_once"),
            models.CheckConstraint(condition=_SCORE_IN_RANGE, name="episode_score_in_range"),
        ]

    def __str__(self) -> str:
        return f"{self.task} #{self.index}"

    def get_absolute_url(self) -> str:
        return reverse("submission-replay", args=[self.submission_id, *self.task.split("/"), self.index])

    @property
    def cause(self) -> Cause | None:
        return Cause(self.failure) if self.failure else None

    @property
    def action_list(self) -> list[Any]:
        return list(json.loads(self.actions))


class Duelist(models.Model):
    """A team in a duel, with its campaigns as they were fixed when the defence round started."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="duelists")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    # See `geoshield.formats.duel.plan.DuelPlan`. Seats go in the order of nomination, which breaks ties.
    seat = models.PositiveSmallIntegerField()
    # None if the team has no finished run in the campaign round.
    campaign_run = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="+")
    # A JSON array as text: a case for each map, or null for a forfeit.
    campaigns = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["round", "team"], name="one_seat_a_team"),
            models.UniqueConstraint(fields=["round", "seat"], name="one_team_a_seat"),
        ]

    def __str__(self) -> str:
        return f"{self.team} in {self.round}"


class QuotaGrant(models.Model):
    """Submissions that a team may make, once each, beyond a round's limits."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    round = models.ForeignKey(Round, models.CASCADE, related_name="quota_grants")
    amount = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.amount} for {self.team} in {self.round}"
