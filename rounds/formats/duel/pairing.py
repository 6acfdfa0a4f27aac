"""What makes two rounds a duel: a campaign round, and a defence round whose `campaigns_from` names it."""

from dataclasses import replace
from typing import Any

from accounts.models import User
from geoshield.errors import FieldError
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DEFENCE_TASK, MAX_MAPS, MAX_TEAMS, MIN_TEAMS
from geoshield.parsing import shown
from geoshield.wire import Json
from rounds import sandbox_terms, values
from rounds.definition import Definition
from rounds.editing import save_round, values_of
from rounds.formats.duel import running
from rounds.models import Disqualification, Entrant, Round
from rounds.rules import must_accept
from submissions.intake import accepting

TITLE_SUFFIX = ": campaigns"
# One nomination enters both rounds, so these keys of the defence round follow the campaign round's.
SHARED_DEFAULTS: dict[str, Any] = {
    **sandbox_terms.DEFAULTS,
    "needs_approval": Definition.needs_approval,
    "lock_teams": Definition.lock_teams,
}


def with_inherited(definition: Definition) -> Definition:
    """Give a defence round its campaign round's maps and entry. Raises `FieldError` where they disagree."""
    first = Round.objects.select_for_update(no_key=True).filter(slug=definition.campaigns_from).first()
    if first is None:
        raise FieldError(
            "campaigns_from", f"there is no round {shown(definition.campaigns_from)}; create it first"
        )
    shared: dict[str, Any] = {
        "qualify_from": first.qualify_from.slug if first.qualify_from else None,
        "qualify_top": first.qualify_top,
    }
    if not Round.objects.filter(slug=definition.slug, campaigns_from=first).exists():
        _check_available(first)
        shared["visibility"] = first.visibility
    for name, value in shared.items():
        if getattr(definition, name) not in (None, value):
            raise FieldError(
                name,
                f"a duel's rounds have the same teams, so leave this out or set it in {first.slug} first",
            )
    for name, default in SHARED_DEFAULTS.items():
        shared[name] = getattr(first, name)
        if getattr(definition, name) not in (default, shared[name]):
            raise FieldError(
                name, f"one nomination enters both rounds, so leave this out or set it in {first.slug} first"
            )
    return replace(definition, episodes_per_task=first.episodes_per_task, **shared)


def fix_maps(first: Round, actor: User | None) -> None:
    """Give all teams the same maps in a final that is to be a campaign round, if it left `cases` open."""
    if first.cases or not first.scoring.fresh:
        return
    try:
        check_campaign_round(first)
        save_round(replace(Definition(**values_of(first)), cases=Round.Cases.FIXED.value), actor)
    except FieldError as error:
        raise FieldError("campaigns_from", f"in {first.slug}, {error}") from None


def _check_available(first: Round) -> None:
    if other := Round.objects.filter(campaigns_from=first).first():
        raise FieldError("campaigns_from", f"the campaigns of {first.slug} already go to {other.slug}")
    if first.published_at:
        raise FieldError(
            "campaigns_from", f"{first.slug} is published, so its campaigns are no longer secret"
        )
    if first.withdrawn_at:
        raise FieldError("campaigns_from", f"{first.slug} is withdrawn")
    check_qualifier_size(first, blamed="campaigns_from")
    # A team that has no place cannot nominate, however many were admitted.
    admitted = first.admissions.count() if first.is_private and not first.qualify_from else 0
    if (count := max(admitted, running.count_teams(first))) > MAX_TEAMS:
        raise FieldError(
            "campaigns_from", f"a duel takes at most {MAX_TEAMS} teams, and {first.slug} has {count}"
        )


def check_pair(round: Round) -> None:
    """Refuse a round, not yet saved, that would leave its duel invalid. The error names its own key."""
    second = Round.objects.filter(campaigns_from=round.pk).first() if round.pk else None
    if first := round.campaigns_from:
        _check_final(round, "defence", DEFENCE_TASK)
        try:
            check_campaign_round(first)
        except FieldError as error:
            raise FieldError("campaigns_from", f"in {first.slug}, {error}") from None
        _check_order(first, round)
    if second:
        check_campaign_round(round)
        _check_order(round, second)
        if round.state == Round.State.UPCOMING:
            check_qualifier_size(round, blamed="qualify_top")


def carry_over(round: Round) -> None:
    """Give a new defence round the places, rulings and nominations that its campaign round already has."""
    for ruling in Disqualification.objects.filter(round=round.campaigns_from):
        fields = {"reason": ruling.reason, "by_ban": ruling.by_ban, "by_disbanding": ruling.by_disbanding}
        round.disqualifications.get_or_create(team=ruling.team, defaults=fields)
    placed = Entrant.objects.filter(round=round.campaigns_from).values_list("team", flat=True)
    Entrant.objects.bulk_create(
        [Entrant(round=round, team_id=team) for team in placed], ignore_conflicts=True
    )
    earlier = running.entries(round).filter(round=round.campaigns_from, rerun_of=None, agent__retired_at=None)
    for nomination in {each.team_id: each for each in earlier.order_by("pk")}.values():
        if not must_accept(nomination.team, round):
            accepting.nominate_alike(nomination, round)


def texts_that_follow(round: Round, before: Json, other: Round) -> dict[str, str]:
    """Return the other round's new title and description, where they were in step with this round's."""
    is_defence = round.campaigns_from_id is not None

    def other_title(title: str) -> str:
        if is_defence:
            return title[: values.MAX_TITLE_CHARS - len(TITLE_SUFFIX)] + TITLE_SUFFIX
        return title.removesuffix(TITLE_SUFFIX) or title

    # A campaign round that was itself retitled has no suffix.
    titles_match = other.title in (other_title(before["title"]), before["title"])
    texts = {"title": other_title(round.title)} if titles_match and round.title != before["title"] else {}
    if before["description"] and other.description == before["description"]:
        texts["description"] = round.description
    return {name: text for name, text in texts.items() if text != getattr(other, name)}


def check_campaign_round(round: Round) -> None:
    _check_final(round, "campaign", CAMPAIGN_TASK)
    if round.episodes_per_task > MAX_MAPS:
        raise FieldError("episodes_per_task", f"a duel has at most {MAX_MAPS} maps")
    if round.qualify_top and not MIN_TEAMS <= round.qualify_top <= MAX_TEAMS:
        raise FieldError(
            "qualify_top", f"a duel takes {MIN_TEAMS} to {MAX_TEAMS} teams, not {round.qualify_top}"
        )


def check_kind(kind: str, role: str) -> None:
    if kind != Round.Kind.FINAL:
        raise FieldError("kind", f'a duel\'s {role} round must be a "final", not "{kind}"')


def _check_final(round: Round, role: str, task: str) -> None:
    check_kind(round.kind, role)
    if round.cases == Round.Cases.FRESH:
        raise FieldError(
            "cases", f'a duel\'s {role} round gives all teams the same cases, so it must be "fixed"'
        )
    if round.reveal == Round.Reveal.NONE:
        raise FieldError("reveal", "a duel is verified from its maps and campaigns, so it must reveal them")
    if round.late_submissions:
        raise FieldError("late_submissions", "a duel's scores depend on all its teams, so it can take none")
    if round.holdout:
        raise FieldError("holdout", f"a duel's {role} round runs once, and holds nothing out")
    if round.tasks != [task]:
        raise FieldError("tasks", f"a duel's {role} round plays only {task}, not {', '.join(round.tasks)}")


def _check_order(first: Round, second: Round) -> None:
    for name, verb in (("closes", "close"), ("opens", "open")):
        if getattr(second, name) < getattr(first, name):
            raise FieldError(
                name,
                f"the defence round {second.slug} would {verb} before its campaign round {first.slug} does "
                f"({getattr(second, name):%F %H:%M:%S} and {getattr(first, name):%F %H:%M:%S} UTC)",
            )


def check_qualifier_size(first: Round, blamed: str) -> None:
    qualifier = first.qualify_from
    if qualifier and not first.qualify_top and (count := running.count_teams(qualifier)) > MAX_TEAMS:
        raise FieldError(
            blamed,
            f"a duel takes at most {MAX_TEAMS} teams, and {qualifier.slug} has {count}; "
            f"set qualify_top in {first.slug}",
        )
