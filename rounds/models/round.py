"""A round, its announcements, and which rounds exist for whom."""

import json
import secrets
import threading
from collections.abc import Iterable
from datetime import datetime
from weakref import WeakValueDictionary

from django.contrib.auth.models import AnonymousUser
from django.db import models
from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.utils import timezone
from django.utils.safestring import SafeString

from accounts.models import User
from geoshield import wire
from geoshield.scoring.boards import Scoring
from geoshield.scoring.commitment import commit, round_terms
from geoshield.scoring.plan import Plan
from geoshield.wire import Json
from rounds import sandbox_terms
from rounds.formats import format_of
from rounds.formats.base import Format
from rounds.markdown import render_markdown
from rounds.models.benchmarks import carried_by
from rounds.models.packs import PackPart, PackUse
from rounds.task_facts import TaskFacts, baseline_agents, describe_tasks, engine_terms

_plans_in_use: WeakValueDictionary[str, Plan] = WeakValueDictionary()
_reading_packs = threading.Lock()

# As SQL, since nearly every page asks, and the ORM takes longer to build this than the page takes to render.
_ROUNDS_OF_TEAM = """
SELECT round_id FROM rounds_entrant WHERE team_id = %s
UNION ALL SELECT round_id FROM rounds_admission WHERE team_id = %s
UNION ALL SELECT r.id FROM rounds_round r JOIN rounds_admission a ON a.round_id = r.campaigns_from_id
    WHERE a.team_id = %s
UNION ALL SELECT r.campaigns_from_id FROM rounds_round r JOIN rounds_admission a ON a.round_id = r.id
    WHERE a.team_id = %s AND r.campaigns_from_id IS NOT NULL
"""


def new_key() -> str:
    return secrets.token_hex(32)


class RoundQuerySet(models.QuerySet["Round"]):
    def visible_to(self, viewer: User | AnonymousUser | None) -> "RoundQuerySet":
        """The rounds that exist for this viewer. Every page and API outside /organize must start here."""
        if not isinstance(viewer, User):
            return self.visible_to_team(None)
        if viewer.is_assistant:
            return self.visible_to_team(None) | self.assisted_by(viewer)
        return self.all() if viewer.is_staff else self.visible_to_team(viewer.team_id)

    def assisted_by(self, user: User) -> "RoundQuerySet":
        return self.filter(pk__in=user.assistantships.filter(ended_at=None).values("round"))

    def visible_to_team(self, team_id: int | None) -> "RoundQuerySet":
        """Public rounds, and the private ones that the team was admitted to or qualified for.

        Admission to one stage of a contest is admission to all.
        """
        visible = Q(visibility=Round.Visibility.PUBLIC)
        if team_id is not None:
            visible |= Q(pk__in=RawSQL(_ROUNDS_OF_TEAM, [team_id] * 4))
        return self.filter(visible)

    def revealing(self, parts: Iterable[PackPart]) -> "RoundQuerySet":
        """The published rounds that have shown some of these private cases, with their answers."""
        sharing = self.filter(pack_parts__in=PackPart.objects.sharing_cases(list(parts)))
        return sharing.exclude(published_at=None).exclude(reveal=Round.Reveal.NONE).distinct()


class Round(models.Model):
    class Kind(models.TextChoices):
        OPEN = "open"
        FINAL = "final"

    class RankBy(models.TextChoices):
        TEAM = "team"
        AGENT = "agent"

    class Cases(models.TextChoices):
        FIXED = "fixed"
        FRESH = "fresh"

    class Reveal(models.TextChoices):
        PLAYED = "played"
        ALL = "all"
        NONE = "none"

    class State(models.TextChoices):
        UPCOMING = "upcoming"
        OPEN = "open"
        CLOSED = "closed"
        PUBLISHED = "published"
        WITHDRAWN = "withdrawn"

    class Visibility(models.TextChoices):
        PUBLIC = "public"
        PRIVATE = "private"

    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=120)
    description = models.TextField(blank=True)
    rules = models.TextField(blank=True, help_text="Markdown that a team must accept before it submits.")
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.PUBLIC)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.OPEN)
    opens = models.DateTimeField()
    closes = models.DateTimeField(null=True, blank=True)
    freezes = models.DateTimeField(null=True, blank=True)
    published_at = models.DateTimeField(null=True, editable=False)
    withdrawn_at = models.DateTimeField(null=True, editable=False)
    withdrawal_reason = models.TextField(blank=True, editable=False)
    needs_approval = models.BooleanField(default=False)
    lock_teams = models.BooleanField(default=True)
    late_submissions = models.BooleanField(default=False)
    tasks = models.JSONField(help_text="Task names, like triage/1.")
    weights = models.JSONField(default=dict, blank=True, help_text="Task name to weight; 1 where absent.")
    episodes_per_task = models.PositiveIntegerField()
    submissions_per_day = models.PositiveIntegerField(default=5)
    submissions_total = models.PositiveIntegerField(null=True, blank=True)
    reply_seconds = models.FloatField(default=30)
    start_window_minutes = models.PositiveIntegerField(default=0)
    # As the organizer gave these three, if at all. What the round plays is in its terms: see `scoring`.
    cases = models.CharField(max_length=10, choices=Cases, blank=True)
    reveal = models.CharField(max_length=10, choices=Reveal, blank=True)
    holdout = models.FloatField(null=True, blank=True)
    # Empty takes every kind of agent that the site can run: see `kinds`.
    accepts = models.JSONField(default=list, blank=True)
    cpus = models.PositiveSmallIntegerField(default=sandbox_terms.DEFAULT_CPUS)
    memory_mb = models.PositiveIntegerField(default=sandbox_terms.DEFAULT_MEMORY_MB)
    model = models.CharField(max_length=sandbox_terms.MAX_MODEL_CHARS, blank=True)
    tokens_per_run = models.PositiveBigIntegerField(null=True, blank=True)
    rank_by = models.CharField(max_length=10, choices=RankBy, default=RankBy.TEAM)
    qualify_from = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    qualify_top = models.PositiveIntegerField(null=True, blank=True)
    # Makes this the defence round of a duel, and that one its campaign round.
    campaigns_from = models.OneToOneField(
        "self", models.PROTECT, null=True, blank=True, related_name="defence_round"
    )
    # When the campaigns were fixed, and the defence round's runs released.
    defence_started_at = models.DateTimeField(null=True, editable=False)
    pack_parts: "models.ManyToManyField[PackPart, PackUse]" = models.ManyToManyField(
        "PackPart", through="PackUse", related_name="rounds"
    )
    key = models.CharField(max_length=128, default=new_key, editable=False, unique=True)
    # The lowest `restart` in the seeds of its fresh cases. Restoring a backup raises it.
    first_restart = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # See rounds/terms.py. The terms are JSON as text, since PostgreSQL's JSON type respells numbers.
    stored_terms = models.TextField(blank=True, editable=False)
    stored_tasks = models.JSONField(default=dict, blank=True, editable=False)

    objects = RoundQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(episodes_per_task__gte=1), name="round_has_episodes"),
            models.CheckConstraint(
                condition=Q(kind="open") | Q(kind="final", closes__isnull=False), name="final_closes"
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def state(self) -> State:
        now = timezone.now()
        if self.published_at:
            return self.State.PUBLISHED
        if self.withdrawn_at:
            return self.State.WITHDRAWN
        if now < self.opens:
            return self.State.UPCOMING
        return self.State.CLOSED if self.closes and now >= self.closes else self.State.OPEN

    @property
    def format(self) -> Format:
        """The rules that differ between open rounds, finals and the stages of a duel."""
        return format_of(self)

    @property
    def linked_rounds(self) -> "list[Round]":
        """The stages of the round's contest in order. For most rounds that is the round alone."""
        return self.format.stages

    @property
    def baseline_agents(self) -> list[str]:
        """The built-in agents that its board shows."""
        return baseline_agents(self.task_facts) if self.format.has_baselines else []

    @property
    def ranks_agents(self) -> bool:
        """Whether the board has a row for each agent, and so perhaps several for one team."""
        return self.rank_by == self.RankBy.AGENT

    @property
    def is_private(self) -> bool:
        return self.visibility == self.Visibility.PRIVATE

    @property
    def admits_teams(self) -> bool:
        """Whether organizers decide which teams may enter."""
        return self.is_private or self.needs_approval

    @property
    def takes_late_runs(self) -> bool:
        return self.late_submissions and self.published_at is not None

    @property
    def rosters_locked_until(self) -> datetime | None:
        """Until when a ranked run locks its team's roster, if it does."""
        return self.closes if self.lock_teams and not self.withdrawn_at else None

    @property
    def description_html(self) -> SafeString:
        return render_markdown(self.description)

    @property
    def commitment(self) -> str:
        """The hash of the key and terms.

        It can change while the round is upcoming, so show it only from the opening.
        """
        return commit(bytes.fromhex(self.key), self.terms())

    @property
    def task_facts(self) -> dict[str, TaskFacts]:
        """Each task as it was when the round opened. Older rounds stored none, and ask the registry."""
        return self.stored_tasks or describe_tasks(self.tasks, {})

    @property
    def scoring(self) -> Scoring:
        """The fresh tasks and the holdout that the round's terms give it, and what follows from them."""
        return Scoring.from_terms(self.terms())

    @property
    def cases_played(self) -> str:
        """`fixed`, `fresh`, or `mixed` where only some of its tasks have fresh cases."""
        fresh = self.scoring.fresh
        return "fresh" if len(fresh) == len(self.tasks) else "mixed" if fresh else "fixed"

    @property
    def kinds(self) -> list[str]:
        """The kinds of agent that can enter now."""
        return [kind for kind in sandbox_terms.site_kinds() if kind in self.accepts or not self.accepts]

    @property
    def uploads_only(self) -> bool:
        """Whether every agent runs in a sandbox, and so none can remember a case."""
        return bool(self.accepts == ["upload"])

    @property
    def hides_episodes(self) -> bool:
        """Whether it has held-out episodes of which nothing may be shown yet."""
        return not self.published_at and self.scoring.held_out > 0

    @property
    def is_conclusive(self) -> bool:
        """Whether neither remembering cases nor submitting often can lift a team on the published board."""
        scoring, facts = self.scoring, self.task_facts
        fixed = [task for task in self.tasks if task not in scoring.fresh]
        # A task is only known to be safe to repeat on the cases that it generates.
        memory_pays = self.terms()["packs"] or not all(facts[task].get("safe_to_repeat") for task in fixed)
        return self.format.sends_cases_once or (
            scoring.held_out > 0 and (not memory_pays or (self.uploads_only and not self._answers_were_out))
        )

    @property
    def _answers_were_out(self) -> bool:
        """Whether another round had published some of its private cases while teams could still submit."""
        revealing = Round.objects.revealing(self.pack_parts.all()).exclude(pk=self.pk)
        return revealing.filter(published_at__lt=self.closes or timezone.now()).exists()

    def revealed_since_close(self) -> "Round | None":
        """Return a round that has published this one's private cases since it closed, if there is one."""
        if self.closes is None:
            return None
        return Round.objects.revealing(self.pack_parts.all()).filter(published_at__gte=self.closes).first()

    def terms(self) -> Json:
        """Return what the commitment covers besides the key."""
        if self.stored_terms and self.state != self.State.UPCOMING:
            return dict(json.loads(self.stored_terms))
        return self.current_terms()

    def current_terms(self) -> Json:
        """The terms that the round's fields give in this release, which are stored until it opens."""
        reveal = str(self.reveal or self.Reveal.PLAYED)
        packs = {
            part.task: part.digest if reveal == "all" else part.sealed_digest
            for part in self.pack_parts.all()
        }
        terms = round_terms(
            slug=self.slug,
            kind=str(self.kind),
            tasks=self.tasks,
            weights=self.weights,
            episodes_per_task=self.episodes_per_task,
            reply_seconds=self.reply_seconds,
            packs=packs,
            reveal=reveal,
            qualify_from=self.qualify_from.slug if self.qualify_from else None,
            qualify_top=self.qualify_top,
            rank_by=str(self.rank_by),
            fresh=self.format.fresh_tasks(packed=packs),
            holdout=self.format.holdout,
            uploads={
                key: getattr(self, key)
                for key, default in sandbox_terms.DEFAULTS.items()
                if getattr(self, key) != default
            },
            benchmarks=carried_by(self.tasks),
            **engine_terms(self.task_facts),
        )
        return {**terms, **self.format.own_terms}

    @property
    def revealed(self) -> str:
        """What publication shows of its packs: `played`, `all` or `none`. Earlier releases showed all."""
        terms = self.terms()
        return str(terms.get("reveal", "all") if terms["packs"] else self.reveal or self.Reveal.PLAYED)

    @property
    def withheld_tasks(self) -> list[str]:
        """The tasks whose cases and actions stay secret after publication."""
        return list(self.terms()["packs"]) if self.reveal == self.Reveal.NONE else []

    @property
    def added_up_tasks(self) -> list[str]:
        """The tasks whose episodes `geoshield verify` only adds up, as in `records.Terms.added_up`."""
        return list(json.loads(self.stored_terms or "{}").get("recorded", {}))

    def plan(self) -> Plan:
        """Return the plan of the round's cases. A submission's own is `format.plan_of` it.

        It may read the round's packs, so keep the result.
        Those who hold it at the same time share one copy, since all of a final's runs start together.
        """
        # The commitment covers all that a plan is made of.
        commitment = self.commitment
        with _reading_packs:
            plan = _plans_in_use.get(commitment)
            if plan is None:
                stored = PackPart.objects.filter(rounds=self).values_list("task", "cases")
                packs = {task: wire.loads(cases) for task, cases in stored}
                plan = Plan(
                    bytes.fromhex(self.key), self.tasks, self.episodes_per_task, packs, self.scoring.fresh
                )
                _plans_in_use[commitment] = plan
        return plan


class Announcement(models.Model):
    round = models.ForeignKey(Round, models.CASCADE, related_name="announcements")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at", "-pk"]

    def __str__(self) -> str:
        return f"announcement {self.pk}"

    @property
    def html(self) -> SafeString:
        return render_markdown(self.text)
