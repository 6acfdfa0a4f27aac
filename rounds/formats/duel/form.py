"""The form that creates both rounds of a duel. Afterwards each is edited like any round."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from accounts.access import organizer_required
from accounts.form_actions import Act, run_acts
from geoshield.errors import FieldError
from geoshield.formats.duel.plan import (
    CAMPAIGN_TASK,
    DEFAULT_MAPS,
    DEFENCE_TASK,
    MAX_MAPS,
    MAX_TEAMS,
    MIN_TEAMS,
)
from organize.round_form import SaveRound, typed_field
from rounds import values
from rounds.definition import blame, read_definition
from rounds.editing import editing, save_round, values_of
from rounds.formats.duel.pairing import (
    SHARED_DEFAULTS,
    TITLE_SUFFIX,
    check_campaign_round,
    check_qualifier_size,
)

_SLUG_SUFFIX = "-campaigns"
_MAY_DIFFER = ("reply_seconds", "start_window_minutes")
_SHARED = (
    "description",
    "visibility",
    *_MAY_DIFFER,
    "qualify_from",
    "qualify_top",
    *SHARED_DEFAULTS,
)


class CreateDuel(SaveRound):
    verb = "Create the duel"
    instants = ("opens", "closes", "defence_closes")
    kind = freezes = rank_by = submissions_per_day = submissions_total = None  # type: ignore[assignment]
    cases = holdout = reveal = late_submissions = None  # type: ignore[assignment]

    closes = typed_field(
        "datetime-local", "Closes", "Nominations end, and the campaigns are collected.", required=True
    )
    defence_closes = typed_field(
        "datetime-local",
        "Defence starts",
        "Empty starts it as soon as the campaigns are in. A later time leaves room to re-run one.",
    )
    episodes_per_task = typed_field(
        "number",
        "Maps",
        "Each team plans a campaign on each, and defends against every other team's.",
        required=True,
        min=1,
        max=MAX_MAPS,
    )
    qualify_top = typed_field("number", "Only its top", f"A duel takes {MIN_TEAMS} to {MAX_TEAMS} teams.")

    def __init__(self, request: HttpRequest, name: str, subject: None = None) -> None:
        super().__init__(request, name)
        if self.source is None:
            self.initial = {**self.initial, "episodes_per_task": DEFAULT_MAPS}

    def _starting_values(self) -> dict[str, Any]:
        starting = super()._starting_values()
        if self.source and starting["closes"] and self.source.closes != starting["closes"]:
            starting["defence_closes"] = self.source.closes
        return starting

    def apply(self) -> str:
        data = self.cleaned_data
        slug = self._name("slug", values.slug, 50, _SLUG_SUFFIX)
        title = self._name("title", values.title, values.MAX_TITLE_CHARS, TITLE_SUFFIX)
        shared = {name: data[name] for name in (*_SHARED, "episodes_per_task") if data[name]}
        shared.update(kind="final", opens=self._instant("opens"), closes=self._instant("closes"))
        first = {
            **shared,
            "slug": slug + _SLUG_SUFFIX,
            "title": title + TITLE_SUFFIX,
            "tasks": [CAMPAIGN_TASK],
            "cases": "fixed",
        }
        if self.source:
            # The form shows only the defence round's values, so the copy keeps the campaign round's own.
            original = values_of(self.source.linked_rounds[0])
            untouched = [name for name in _MAY_DIFFER if data[name] == str(self.initial[name])]
            first.update({name: original[name] for name in ("packs", "rules", *untouched)})
        second = {
            **shared,
            "slug": slug,
            "title": title,
            "rules": data["rules"],
            "tasks": [DEFENCE_TASK],
            "campaigns_from": first["slug"],
            "closes": self._defence_closes(shared["closes"]),
        }
        with editing():
            campaign_round = save_round(read_definition(first), self.user, must_be_new=True).round
            # Saving the second would refuse these too, but in the name of a key that this form lacks.
            check_campaign_round(campaign_round)
            check_qualifier_size(campaign_round, blamed="qualify_top")
            self.copy_people_to(save_round(read_definition(second), self.user, must_be_new=True).round)
        self.next_page = reverse("organize-round", args=[slug])
        return f"Created the duel {slug}, with its campaign round {first['slug']}."

    def _name(self, field: str, read: Callable[[str], str], limit: int, suffix: str) -> str:
        """Read the slug or the title, which must leave room for what the campaign round adds to it."""
        with blame(field):
            name = read(self.cleaned_data[field])
        if len(name + suffix) > limit:
            raise FieldError(field, f"a duel's is at most {limit - len(suffix)} characters")
        return name

    def _defence_closes(self, closes: datetime) -> datetime:
        instant = self._instant("defence_closes") or closes
        if instant < closes:
            raise FieldError("defence_closes", "must not be before the close, when the campaigns are made")
        return instant


@organizer_required
def new_duel(request: HttpRequest) -> HttpResponse:
    def show(page_forms: dict[str, Act]) -> HttpResponse:
        return render(request, "formats/duel/new.html", {"form": page_forms["save"]})

    return run_acts(request, {"save": CreateDuel}, show)
