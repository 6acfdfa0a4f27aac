"""Decides which private packs a round may play."""

from django.db.models import QuerySet

from geoshield.errors import RequestError
from geoshield.parsing import shown
from rounds.definition import Definition
from rounds.locks import has_sent_cases
from rounds.models import PackPart, Round


def choose_parts(definition: Definition) -> list[PackPart]:
    return [*_named_parts(definition), *own_parts(definition.tasks)]


def own_parts(tasks: list[str]) -> list[PackPart]:
    """Return the cases that come with those of these tasks that are a question set's."""
    return list(PackPart.objects.filter(task__in=tasks).exclude(benchmark=None).order_by("pk"))


def _named_parts(definition: Definition) -> list[PackPart]:
    if isinstance(definition.packs, dict):
        return [_parts_of(name, [task])[0] for task, name in definition.packs.items()]
    chosen: dict[str, PackPart] = {}
    for part in (part for name in definition.packs for part in _parts_of(name, definition.tasks)):
        if rival := chosen.get(part.task):
            raise RequestError(
                f"both {rival.pack} and {part.pack} have cases for {part.task}; "
                f'choose with a table, like {{ "{part.task}" = "{part.pack}" }}'
            )
        chosen[part.task] = part
    return list(chosen.values())


def check_parts(round: Round, parts: list[PackPart], sets_terms: bool = True) -> None:
    for part in parts:
        if part.size < round.episodes_per_task:
            raise RequestError(
                f"the {part.noun} {part.pack} is too small: it has {part.size:,} cases for {part.task}, "
                f"and the round {round.slug} plays {round.episodes_per_task:,}"
            )
        if not (round.published_at or round.withdrawn_at):
            _check_unshared(round, part)
        if sets_terms:
            _check_places_can_be_dealt(round, part)


def check_later_rounds(qualifier: Round) -> None:
    """Refuse a change to a qualifier after which a round that shares its pack could get no teams."""
    for later in Round.objects.filter(qualify_from=qualifier, published_at=None, withdrawn_at=None):
        if later.state != Round.State.CLOSED:
            for part in later.pack_parts.all():
                _check_places_can_be_dealt(later, part)


def sharing_secret_packs(round: Round) -> list[Round]:
    """Return the unpublished rounds that play cases which this one's bundle would be the first to reveal."""
    secret = [part for part in round.pack_parts.all() if _would_reveal(round, part)]
    return list(rounds_sharing(secret, round).filter(published_at=None, withdrawn_at=None).order_by("slug"))


def rounds_sharing(parts: list[PackPart], round: Round) -> QuerySet[Round]:
    """Return the rounds, other than this one, that play the cases of any of these parts."""
    return (
        Round.objects.filter(pack_parts__in=PackPart.objects.sharing_cases(parts))
        .exclude(pk=round.pk)
        .distinct()
    )


def _would_reveal(round: Round, part: PackPart) -> bool:
    """Whether publishing the round may show cases of this part that no published round has shown."""
    published = Round.objects.filter(pack_parts__digest=part.digest).exclude(published_at=None)
    return round.revealed != "none" and not any(
        each.revealed == "all" or (each.revealed == "played" and each.episodes_per_task == part.size)
        for each in published
    )


def _check_unshared(round: Round, part: PackPart) -> None:
    """Refuse a pack that a final shares with another round, under whatever name it was loaded."""
    sharing = PackPart.objects.filter(pack=part.pack) | PackPart.objects.sharing_cases([part])
    for other in Round.objects.filter(pack_parts__in=sharing).exclude(slug=round.slug):
        if other.withdrawn_at and not has_sent_cases(other):
            continue
        if round.format.sends_cases_once:
            raise RequestError(
                f"the round {other.slug} already uses the cases of the {part.noun} {part.pack}; "
                f"a final needs a {part.noun} of its own"
            )
        if other.format.sends_cases_once and not (other.published_at or other.withdrawn_at):
            raise RequestError(
                f"the cases of the {part.noun} {part.pack} are kept for the final {other.slug}"
            )


def _check_places_can_be_dealt(round: Round, part: PackPart) -> None:
    """Refuse the secret cases of a qualifier with a holdout or a freeze: each would wait for the other."""
    qualifier = round.qualify_from
    if qualifier is None or qualifier.published_at or not (qualifier.hides_episodes or qualifier.freezes):
        return
    if any(
        _would_reveal(qualifier, same)
        for same in PackPart.objects.sharing_cases([part]).filter(rounds=qualifier)
    ):
        raise RequestError(
            f"{qualifier.slug} must be published before any team has a place in {round.slug}, which would "
            f"reveal the cases of the pack {part.pack}; give {round.slug} a pack of its own"
        )


def _parts_of(name: str, tasks: list[str]) -> list[PackPart]:
    parts = list(PackPart.objects.filter(pack=name, benchmark=None).order_by("task"))
    if not parts:
        raise RequestError(f"there is no pack {shown(name)}; load it first")
    if not (usable := [part for part in parts if part.task in tasks]):
        has = ", ".join(part.task for part in parts)
        raise RequestError(f"the pack {name} has no cases for {', '.join(tasks)}, only for {has}")
    return usable
