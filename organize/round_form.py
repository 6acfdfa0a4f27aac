"""The round's form. It only gathers the keys of a round file; `rounds` has every rule."""

import hashlib
import itertools
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from geoshield.errors import FieldError, RequestError
from geoshield.registry import all_task_names
from geoshield.scoring.boards import MAX_HOLDOUT
from organize.forms import RuledAct
from organize.site_views import asked
from organize.task_advice import advice_for
from rounds import sandbox_terms, values
from rounds.advice import CHALLENGE, CHALLENGE_EPISODES, UPLOADS_ONLY, solved_tasks, task_sets
from rounds.definition import Definition, blame, read_definition
from rounds.editing import copy_people, editing, save_round, values_of
from rounds.locks import locked_fields
from rounds.models import PackPart, Round
from rounds.task_facts import describe_tasks

_BY_TASK = ("tasks", "weights", "packs")
_SECTIONS = {
    "about": "title slug kind visibility",
    "agents": "accepts cpus memory_mb model tokens_per_run",
    "cases": "episodes_per_task cases holdout reveal reply_seconds",
    "entry": "qualify_from qualify_top needs_approval lock_teams rank_by submissions_per_day "
    "submissions_total late_submissions",
}


def typed_field(
    kind: str, label: str, help_text: str = "", *, required: bool = False, **attrs: Any
) -> forms.Field:
    widget = forms.TextInput({"type": kind, **attrs})
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


class SaveRound(RuledAct):
    """Creates or edits a round. `subject` is the round, or None for a new one.

    With `?from=SLUG` a new round starts as a duplicate of that one, and gets its roster and admissions.
    With `?task=NAME` it starts with those tasks.
    """

    instants: tuple[str, ...] = ("opens", "closes", "freezes")
    title = typed_field("text", "Title", required=True)
    slug = typed_field("text", "Slug", "Part of the round's address, like spring-2027.", required=True)
    kind = forms.ChoiceField(
        choices=[("open", "Open: ranked as teams submit"), ("final", "Final: all are evaluated at the close")]
    )
    description = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 6, "data-markdown": ""}), help_text="Markdown."
    )
    rules = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 4, "data-markdown": ""}),
        help_text="Markdown. A team must accept them before it submits, and again if you change them.",
    )
    visibility = forms.ChoiceField(
        required=False, choices=[("public", "Public"), ("private", "Private: only for teams that you admit")]
    )
    opens = typed_field(
        "datetime-local", "Opens", "What affects scores locks once a team is sent a case.", required=True
    )
    closes = typed_field(
        "datetime-local", "Closes", "A final needs one. It can be moved while the round is open."
    )
    freezes = typed_field(
        "datetime-local", "Board freezes", "The public sees no later results until you publish."
    )
    episodes_per_task = typed_field(
        "number", "Episodes a task", "More give narrower intervals.", required=True
    )
    cases = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Fresh where memory pays"),
            ("fresh", "Fresh for each run"),
            ("fixed", "Fixed for all runs"),
        ],
        help_text="An agent sees every case that it plays, and can keep it. A pack is always fixed.",
    )
    holdout = typed_field(
        "number",
        "Holdout",
        "The share of episodes hidden until you publish. Empty is 0.5 in an open round that closes, else 0.",
        step="any",
        min=0,
        max=MAX_HOLDOUT,
    )
    reveal = forms.ChoiceField(
        label="Publishing reveals",
        required=False,
        choices=[
            ("", "The cases that were played"),
            ("all", "All cases"),
            ("none", "No case, and no replay"),
        ],
        help_text="Of a pack or question set, with answers. With none, scores can only be added up.",
    )
    accepts = forms.ChoiceField(label="Agents that may enter", required=False)
    cpus = typed_field("number", "Cores for an upload", min=1)
    memory_mb = typed_field("number", "Its memory, in MB", min=128)
    model = typed_field(
        "text", "Its model", "A model of the site's GEOSHIELD_MODEL_URL that uploads may call."
    )
    tokens_per_run = typed_field("number", "Tokens a run", "A model needs this budget.", min=1)
    reply_seconds = typed_field("number", "Seconds for a reply", required=True, step="any")
    start_window_minutes = typed_field(
        "number", "Minutes to start", "How long after a final's close an agent may take to answer."
    )
    submissions_per_day = typed_field(
        "number", "Submissions a day", "For each team, by UTC days.", required=True
    )
    submissions_total = typed_field("number", "Submissions in all")
    rank_by = forms.ChoiceField(
        label="Rows of the board",
        required=False,
        choices=[("team", "One for each team"), ("agent", "One for each agent")],
    )
    qualify_from = forms.ChoiceField(label="Who may enter", required=False)
    qualify_top = typed_field("number", "Only its top", "Empty takes every team that ranked there.")
    needs_approval = forms.ChoiceField(
        label="Approval",
        required=False,
        choices=[("false", "Not needed"), ("true", "Each team must ask")],
    )
    lock_teams = forms.ChoiceField(
        label="Teams' rosters",
        required=False,
        choices=[("true", "Locked by a submission"), ("false", "Open until the close")],
        help_text="Changing teams never gives more quota or a second entry.",
    )
    late_submissions = forms.ChoiceField(
        label="After publication",
        required=False,
        choices=[("false", "No submissions"), ("true", "Late, unranked submissions")],
        help_text="They use the round's model, and may be sent private cases that publication kept secret.",
    )
    # The page's script puts the reader's zone here, and shows the times in it.
    zone = forms.CharField(required=False, widget=forms.HiddenInput)
    # It also sends each time as UTC, which serves where the server does not know the zone.
    in_utc = forms.JSONField(required=False, widget=forms.HiddenInput)
    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, name: str, subject: Round | None = None) -> None:
        super().__init__(request, name, subject)
        slug = "" if subject else asked(request, "from")
        self.source = get_object_or_404(Round, slug=slug).linked_rounds[-1] if slug else None
        self.stored = values_of(subject) if subject else self._starting_values()
        self.locked = {"slug": "", **locked_fields(subject)} if subject else {}
        if subject and (inherited := subject.format.inherited_keys):
            self.locked.update(dict.fromkeys(inherited, f"it follows {subject.linked_rounds[0].title}"))
        # A round's own tasks stay on its form when their environment is no longer installed.
        self.task_names = list(dict.fromkeys([*all_task_names(), *self.stored["tasks"]]))
        self._add_task_fields()
        others = Round.objects.exclude(slug=self.stored.get("slug", "")).order_by("-opens")
        choices = [("", "Every team"), *((each.slug, f"Teams ranked in {each.title}") for each in others)]
        self.fields["qualify_from"].choices = choices  # type: ignore[attr-defined]
        self.fields["accepts"].choices = _kind_choices(self.stored["accepts"])  # type: ignore[attr-defined]
        self.initial = self._as_shown()
        self._disable_locked()

    @property
    def verb(self) -> str:  # type: ignore[override]
        return "Save" if self.subject else "Create the round"

    def apply(self) -> str:
        with editing():
            if self.subject and self.cleaned_data["seen"] not in ("", _fingerprint(self._current())):
                raise RequestError("someone else changed the round meanwhile; open its form again to see how")
            try:
                emptied = [
                    name for name in self.fields if self.data.get(name) == "" and name not in self.locked
                ]
                saved = save_round(
                    self._definition(), self.user, must_be_new=self.subject is None, emptied=emptied
                )
            except FieldError as error:
                raise self._on_its_input(error) from None
            self.copy_people_to(saved.round)
        self.next_page = reverse("organize-round", args=[saved.round.slug])
        return saved.summary

    def copy_people_to(self, round: Round) -> None:
        if self.source:
            copy_people(self.source, round, self.user)

    def _starting_values(self) -> dict[str, Any]:
        """Return a new round's values. A duplicate opens no sooner than now, and has no past dates."""
        if self.source is None:
            wanted = [task for task in all_task_names() if task in self.request.GET.getlist("task")]
            return _defaults() | ({"tasks": wanted} if wanted else {})
        now, first = timezone.now().replace(second=0, microsecond=0), self.source.linked_rounds[0]
        dates = {
            name: at if (at := getattr(first, name)) and at > now else None
            for name in ("opens", "closes", "freezes")
        }
        slugs = (f"{self.source.slug[:36]}-{number}" for number in itertools.count(2))
        return {
            **values_of(self.source),
            **dates,
            "opens": dates["opens"] or now,
            "title": f"{self.source.title[:100]} (copy)",
            "slug": next(slug for slug in slugs if not Round.objects.filter(slug=slug).exists()),
        }

    def sections(self) -> dict[str, list[forms.BoundField]]:
        """Return the fields of each of the page's sections."""
        names = {section: text.split() for section, text in _SECTIONS.items()}
        names["dates"] = [*self.instants, "start_window_minutes"]
        return {
            section: [self[name] for name in own if name in self.fields] for section, own in names.items()
        }

    def advice(self) -> list[str]:
        return advice_for(self.data if self.is_bound else self.initial)

    def recommendation(self) -> str:
        """Return the advice on uploads for a form that has no tasks to advise on."""
        return UPLOADS_ONLY if "upload" in sandbox_terms.site_kinds() else ""

    def task_sets(self) -> list[tuple[str, Sequence[str], int]]:
        return [] if "tasks" in self.locked else task_sets()

    def task_rows(self) -> list[dict[str, Any]]:
        solved = solved_tasks()
        facts = describe_tasks(self.task_names, self.subject.task_facts if self.subject else {})
        return [
            {
                "name": task,
                "title": facts[task]["title"],
                "solved": task in solved,
                **{key: self[f"{key}:{task}"] for key in _BY_TASK},
            }
            for task in self.task_names
        ]

    def _on_its_input(self, error: FieldError) -> FieldError:
        """Move an error about the tasks, weights or packs to the row of the task that it names."""
        if error.field not in _BY_TASK:
            return error
        named = [
            task for task in self.task_names if re.search(rf"(?<![\w-]){re.escape(task)}\b", error.problem)
        ]
        if not named and error.field != "tasks":
            return error
        task = [*named, *self.task_names][0]
        return FieldError(f"{error.field}:{task}", error.problem)

    def _definition(self) -> Definition:
        data = self.cleaned_data
        given = {name: data[name] for name in self.base_fields if name not in ("zone", "in_utc", "seen")}
        given.update({name: self._instant(name) for name in self.instants})
        if self.subject:
            # The keys that have no field stay as they are.
            given = {**self.stored, **given, "slug": self.subject.slug}
            if data["reveal"] == "" and (self.stored["reveal"] or self.subject.revealed != "played"):
                given["reveal"] = "played"
        # A round file may list the tasks in any order, which is part of the commitment.
        ordered = dict.fromkeys([*self.stored["tasks"], *self.task_names])
        given["tasks"] = tasks = [task for task in ordered if data[f"tasks:{task}"]]
        for key in ("weights", "packs"):
            given[key] = {task: data[f"{key}:{task}"] for task in tasks if data[f"{key}:{task}"]}
        filled = {name: value for name, value in given.items() if value not in ("", None)}
        return read_definition(filled, self.stored["tasks"] if self.subject else ())

    def _instant(self, name: str) -> datetime | None:
        if not self.cleaned_data[name]:
            return None
        try:
            typed = datetime.fromisoformat(self.cleaned_data[name])
        except ValueError:
            raise FieldError(name, "must be a date and time, like 2027-03-01 09:00") from None
        stored: datetime | None = self.stored.get(name)
        if not self.knows_zone:
            return self._from_utc(name, stored)
        # The form shows neither fractions of a second, nor which of a repeated hour's two turns is meant.
        if stored and typed == self._on_the_clock(stored):
            return stored
        instant = typed if typed.tzinfo else typed.replace(tzinfo=self.time_zone)
        if instant.utcoffset() != instant.replace(fold=1).utcoffset():
            raise FieldError(name, f"the clocks change then in {self.time_zone}; choose another time")
        return instant

    @property
    def time_zone(self) -> ZoneInfo:
        return _zone(self.data.get("zone") or "UTC") or ZoneInfo("UTC")

    @property
    def knows_zone(self) -> bool:
        return _zone(self.data.get("zone") or "UTC") is not None

    def clean(self) -> None:
        sent = self.cleaned_data.get("in_utc")
        if not (self.knows_zone or isinstance(sent, dict)):
            # Read as UTC, the typed times would move by the zone's offset, so the stored ones come back.
            self.data = {
                **self.data,
                **{name: self.initial.get(name) for name in self.instants},
                "zone": "UTC",
            }
            self.add_error(
                None, "The site does not know your time zone. The times are now in UTC; check them."
            )

    def _from_utc(self, name: str, stored: datetime | None) -> datetime:
        if (name in self.locked or name in self.unsent) and stored:
            return stored
        with blame(name):
            instant = values.instant(self.cleaned_data["in_utc"].get(name))
        return stored if stored and instant == stored.replace(microsecond=0) else instant

    def _on_the_clock(self, instant: datetime) -> datetime:
        return instant.astimezone(self.time_zone).replace(tzinfo=None, microsecond=0)

    def _current(self) -> dict[str, Any]:
        round = Round.objects.filter(pk=self.subject.pk).first()
        return values_of(round) if round else {}

    def _add_task_fields(self) -> None:
        parts = list(PackPart.objects.order_by("pack"))
        for task in self.task_names:
            own = [part for part in parts if part.task == task]
            packs = [("", "Generated"), *((part.pack, f"{part.pack} ({part.size:,} cases)") for part in own)]
            if own and own[0].benchmark_id:
                packs = [("", f"Its {own[0].size:,} questions")]
            self.fields[f"tasks:{task}"] = forms.BooleanField(required=False)
            self.fields[f"weights:{task}"] = typed_field(
                "number", f"Weight of {task}", step="any", placeholder="1"
            )
            self.fields[f"packs:{task}"] = forms.ChoiceField(
                label=f"Cases of {task}", required=False, choices=packs
            )
            for key in ("weights", "packs"):
                field = self.fields[f"{key}:{task}"]
                field.widget.attrs["aria-label"] = field.label

    def _as_shown(self) -> dict[str, Any]:
        shown = {
            **self.stored,
            "accepts": ",".join(self.stored["accepts"]),
            "seen": _fingerprint(self.stored),
        }
        if "holdout" in self.locked:
            # What the round opened with, which today's defaults may not give.
            played = self.subject.cases_played
            shown.update(
                holdout=self.subject.scoring.holdout, cases=shown["cases"] if played == "mixed" else played
            )
        reveal = self.subject.revealed if self.subject else self.stored.get("reveal", "")
        shown["reveal"] = "" if reveal == "played" else reveal
        for name in self.instants:
            if instant := self.stored.get(name):
                shown[name] = self._on_the_clock(instant).isoformat()
                self.fields[name].widget.attrs["step"] = 1 if instant.second else 60
        for task in self.stored["tasks"]:
            shown[f"tasks:{task}"] = True
            shown.update({f"{key}:{task}": self.stored[key].get(task) for key in ("weights", "packs")})
        return {name: _plain(value) for name, value in shown.items()}

    def _disable_locked(self) -> None:
        """Disable the locked fields, and fill in their stored values, since browsers do not send them.

        In an opened round every field that was not sent keeps its value, since it may have been locked when
        the page was drawn.
        """
        self.data = dict(self.data.items())
        sent = {name.partition(":")[0] for name in self.data}
        has_opened = self.subject and self.subject.state != Round.State.UPCOMING
        self.unsent = {*(self.stored if has_opened else ()), *self.locked} - sent
        for name, field in self.fields.items():
            key = name.partition(":")[0]
            if key in self.locked:
                field.widget.attrs["disabled"] = True
                field.help_text = f"Locked: {self.locked[key]}." if self.locked[key] else ""
            if self.is_bound and key in self.unsent:
                self.data[name] = self.initial.get(name)


def _defaults() -> dict[str, Any]:
    tomorrow = timezone.now().astimezone(UTC).replace(minute=0, second=0, microsecond=0) + timedelta(days=1)
    return {
        "opens": tomorrow,
        **sandbox_terms.DEFAULTS,
        "tasks": list(CHALLENGE),
        "weights": {},
        "packs": {},
        "episodes_per_task": CHALLENGE_EPISODES,
        "submissions_per_day": Definition.submissions_per_day,
        "reply_seconds": Definition.reply_seconds,
        "start_window_minutes": 30,
    }


def _kind_choices(stored: list[str]) -> list[tuple[str, str]]:
    """Return the usual values of `accepts`, and whichever a round file has given."""
    choices = {"": "Every kind that the site can run", "url,connected": "Only those on teams' own machines"}
    if "upload" in sandbox_terms.site_kinds():
        choices["upload"] = "Only uploads, which the site runs"
    choices.setdefault(",".join(stored), f"Only {' and '.join(stored)}")
    return list(choices.items())


def _zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _fingerprint(stored: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True, default=str).encode()).hexdigest()[:16]
