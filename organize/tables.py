"""Defines the export's tables. Columns are listed one by one, so that no new secret is exported."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any

from django.db.models import QuerySet
from yarl import URL

from accounts.models import SignInPolicy, Team, TeamChange, User
from event.models import Event, Page, Picture, Question, TermsAcceptance, TermsVersion
from geoshield.wire import Json
from leaderboard.models import Baseline, BaselineEpisode, Standing
from rounds.definition import Definition
from rounds.editing import values_of
from rounds.log import spelled_out
from rounds.models import (
    Admission,
    Announcement,
    Assistantship,
    Benchmark,
    Disqualification,
    Entrant,
    EntryRequest,
    LogEntry,
    PackPart,
    RosterEntry,
    Round,
    RulesAcceptance,
    RulesVersion,
)
from submissions.models import Agent, Duelist, PlayedEpisode, QuotaGrant, Submission, Upload

_LAST_COLUMNS = (
    "packs",
    "qualify_from",
    "state",
    "published_at",
    "commitment",
    "key",
    "campaigns_from",
    "cases",
    "holdout",
    "reveal",
    "needs_approval",
    "lock_teams",
    "late_submissions",
    "withdrawn_at",
    "withdrawal_reason",
)
_ROUND_COLUMNS = [
    *(field.name for field in fields(Definition) if field.name not in _LAST_COLUMNS),
    *_LAST_COLUMNS,
]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Json]]
    as_csv: bool = True


def _table(name: str, rows: QuerySet[Any], columns: str, *, as_csv: bool = True) -> Table:
    """Define a table from a queryset. A column `team__slug` is written as `team`."""
    lookups = columns.split()
    names = [lookup.removesuffix("__slug").removesuffix("__email").rpartition("__")[2] for lookup in lookups]

    def read() -> Iterator[Json]:
        for values in rows.order_by("pk").values_list(*lookups).iterator(chunk_size=200):
            yield {name: _exported(name, value) for name, value in zip(names, values, strict=True)}

    return Table(name, names, read, as_csv)


def _exported(column: str, value: Any) -> Any:
    if column == "url":
        # Teams put keys in paths and queries, so only the server is named.
        return str(URL(value).origin()) if value else ""
    if column == "record":
        return json.loads(value or "null")
    return json.loads(value) if column in ("actions", "settings") else value


def _rounds() -> Iterator[Json]:
    for round in Round.objects.order_by("pk"):
        yield {
            **values_of(round),
            "state": round.state,
            "published_at": round.published_at,
            "withdrawn_at": round.withdrawn_at,
            "withdrawal_reason": round.withdrawal_reason,
            "commitment": round.commitment,
            "key": round.key if round.published_at else None,
        }


def _without_held_out(episodes: QuerySet[Any], round_lookup: str) -> QuerySet[Any]:
    """Leave out the episodes that are hidden until publication, from organizers too."""
    for round in Round.objects.filter(published_at=None):
        if round.hides_episodes:
            episodes = episodes.exclude(**{round_lookup: round}, index__gte=round.scoring.visible)
    return episodes


def tables() -> list[Table]:
    return [
        _table("teams", Team.including_trials.all(), "slug name created_at"),
        _table("users", User.objects.all(), "email team__slug is_captain is_staff is_active date_joined"),
        _table("sign_in_policy", SignInPolicy.objects.all(), "two_factor_for_staff"),
        _table("team_changes", TeamChange.objects.all(), "user__email former_team__slug at"),
        Table("rounds", _ROUND_COLUMNS, _rounds),
        _table("packs", PackPart.objects.all(), "pack task size digest loaded_at"),
        _table("benchmarks", Benchmark.objects.all(), "name version kind settings loaded_at"),
        _table("announcements", Announcement.objects.all(), "round__slug created_at text"),
        _table("assistants", Assistantship.objects.all(), "round__slug user__email ended_at"),
        _table("event", Event.objects.all(), "name tagline logo accent contact environments"),
        _table("pages", Page.objects.all(), "slug title menu_position updated_at text"),
        _table("pictures", Picture.objects.all(), "file_name title size uploaded_at"),
        _table("terms", TermsVersion.objects.all(), "id slug text"),
        _table(
            "terms_acceptances", TermsAcceptance.objects.all(), "version user__email accepted_at is_outdated"
        ),
        _table(
            "questions",
            Question.objects.all(),
            "id round__slug team__slug asked_by__email asked_at text public_text answer answered_by__email "
            "answered_at",
        ),
        _table("admissions", Admission.objects.all(), "round__slug team__slug"),
        _table(
            "entry_requests", EntryRequest.objects.all(), "round__slug team__slug created_at declined_because"
        ),
        _table("rosters", RosterEntry.objects.all(), "round__slug user__email user__name user__roster_id"),
        _table("rules", RulesVersion.objects.all(), "id round__slug text"),
        _table(
            "rules_acceptances", RulesAcceptance.objects.all(), "version team__slug user__email accepted_at"
        ),
        _table("entrants", Entrant.objects.all(), "round__slug team__slug"),
        _table("duelists", Duelist.objects.all(), "round__slug team__slug seat campaign_run"),
        _table(
            "disqualifications",
            Disqualification.objects.all(),
            "round__slug team__slug created_at reason by_disbanding",
        ),
        _table("quota_grants", QuotaGrant.objects.all(), "round__slug team__slug amount created_at"),
        _table(
            "agents",
            Agent.objects.all(),
            "id team__slug name url concurrency created_at retired_at method link kind code_sha256",
        ),
        _table(
            "submissions",
            Submission.objects.all(),
            "id round__slug team__slug agent url submitted_by__email status submitted_at started_at "
            "finished_at rerun_of superseded episodes_total episodes_done episodes_failed score "
            "task_summaries failure agent_name method link episodes_invalid trial_of__slug "
            "kind code_sha256 tokens_used attempt late_in__slug",
        ),
        _table("uploads", Upload.objects.all(), "team__slug archive__sha256 archive__size uploaded_at"),
        _table(
            "standings",
            Standing.objects.all(),
            "board__round__slug board__kind rank team__slug team_name submission score submitted_at figures "
            "agent agent_name method link submissions",
        ),
        _table("baselines", Baseline.objects.all(), "id round__slug agent finished_at figures"),
        Table(
            "log",
            ["id", "at", "actor", "action", "subject", "details"],
            lambda: spelled_out(LogEntry.objects.iterator(chunk_size=200)),
        ),
        _table(
            "episodes",
            _without_held_out(PlayedEpisode.objects.all(), "submission__round"),
            "submission task index score failure actions restart record",
            as_csv=False,
        ),
        _table(
            "baseline_episodes",
            _without_held_out(BaselineEpisode.objects.all(), "baseline__round"),
            "baseline task index score actions",
            as_csv=False,
        ),
    ]
