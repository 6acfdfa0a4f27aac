"""What makes two rounds a duel: a campaign round, and a defence round whose `campaigns_from` names it."""

from dataclasses import replace
from typing import Any

from geoshield.errors import FieldError
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DEFENCE_TASK, MAX_MAPS, MAX_TEAMS, MIN_TEAMS
from geoshield.parsing import shown
from rounds.definition import Definition
from rounds.models import Disqualification, Entrant, Round
from rounds.signals import duel_formed, teams_requested

INHERITED = ("episodes_per_task", "qualify_from", "qualify_top")


def with_inherited(definition: Definition, existing: Round | None) -> Definition:
    """Give a defence round its campaign round's maps and entry. Raises `FieldError` where they disagree."""
    if definition.campaigns_from is None:
        return definition
    first = Round.objects.select_for_update(no_key=True).filter(slug=definition.campaigns_from).first()
    if first is None:
        raise FieldError(
            "campaigns_from", f"there is no round {shown(definition.campaigns_from)}; create it first"
        )
    shared: dict[str, Any] = {
        "qualify_from": first.qualify_from.slug if first.qualify_from else None,
        "qualify_top": first.qualify_top,
    }
    if not (existing and existing.campaigns_from_id == first.pk):
        _check_available(first)
        shared["visibility"] = first.visibility
    for name, value in shared.items():
        if getattr(definition, name) not in (None, value):
            raise FieldError(
                name,
                f"a duel's rounds have the same teams, so leave this out or set it in {first.slug} first",
            )
    return replace(definition, episodes_per_task=first.episodes_per_task, **shared)


def _check_available(first: Round) -> None:
    if other := Round.objects.filter(campaigns_from=first).first():
        raise FieldError("campaigns_from", f"the campaigns of {first.slug} already go to {other.slug}")
    if first.published_at:
        raise FieldError(
            "campaigns_from", f"{first.slug} is published, so its campaigns are no longer secret"
        )
    check_qualifier_size(first, blamed="campaigns_from")
    # A team that has no place cannot nominate, however many were admitted.
    admitted = first.admissions.count() if first.is_private and not first.qualify_from else 0
    if (count := max(admitted, _teams_in(first))) > MAX_TEAMS:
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


def pass_on(round: Round) -> None:
    """Copy what a duel's rounds share from the one just saved to the other."""
    if round.campaigns_from:
        Round.objects.filter(pk=round.campaigns_from.pk).update(visibility=round.visibility)
    elif round.runs_at_close:
        shared = {name: getattr(round, name) for name in (*INHERITED, "visibility")}
        Round.objects.filter(campaigns_from=round).update(**shared)


def carry_over(round: Round) -> None:
    """Give a new defence round the places, rulings and nominations that its campaign round already has."""
    for ruling in Disqualification.objects.filter(round=round.campaigns_from):
        fields = {"reason": ruling.reason, "by_ban": ruling.by_ban}
        round.disqualifications.get_or_create(team=ruling.team, defaults=fields)
    placed = Entrant.objects.filter(round=round.campaigns_from).values_list("team", flat=True)
    Entrant.objects.bulk_create(
        [Entrant(round=round, team_id=team) for team in placed], ignore_conflicts=True
    )
    duel_formed.send(Round, round=round)


def check_campaign_round(round: Round) -> None:
    _check_final(round, "campaign", CAMPAIGN_TASK)
    if round.episodes_per_task > MAX_MAPS:
        raise FieldError("episodes_per_task", f"a duel has at most {MAX_MAPS} maps")
    if round.qualify_top and not MIN_TEAMS <= round.qualify_top <= MAX_TEAMS:
        raise FieldError(
            "qualify_top", f"a duel takes {MIN_TEAMS} to {MAX_TEAMS} teams, not {round.qualify_top}"
        )


def _check_final(round: Round, role: str, task: str) -> None:
    if not round.runs_at_close:
        raise FieldError("kind", f'a duel\'s {role} round must be a "final", not "{round.kind}"')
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
    if qualifier and not first.qualify_top and (count := _teams_in(qualifier)) > MAX_TEAMS:
        raise FieldError(
            blamed,
            f"a duel takes at most {MAX_TEAMS} teams, and {qualifier.slug} has {count}; "
            f"set qualify_top in {first.slug}",
        )


def _teams_in(round: Round) -> int:
    answers: list[tuple[Any, Any]] = teams_requested.send(Round, round=round)
    return int(sum(count for _, count in answers))
