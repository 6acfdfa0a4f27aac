"""Rounds are edited at /organize, where their locks hold. Here they can only be looked at."""

from django.contrib import admin

from accounts.admin import ReadOnlyAdmin
from rounds.models import LogEntry, Round


@admin.register(Round)
class RoundAdmin(ReadOnlyAdmin):
    list_display = ("slug", "title", "kind", "state", "opens", "closes")
    fields = (*list_display, "freezes", "published_at", "tasks", "weights", "episodes_per_task", "commitment")


@admin.register(LogEntry)
class LogEntryAdmin(ReadOnlyAdmin):
    list_display = ("at", "actor", "action", "subject", "subject_person")
    list_select_related = ("actor", "subject_person")
    fields = (*list_display, "details")
    ordering = ("-pk",)
    search_fields = ("actor__label", "action", "subject", "subject_person__label")
