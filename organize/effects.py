"""Works out what an act would do to rounds and teams, by trying it and comparing before with after.

So the sentences come from the rules themselves, and cannot fall behind them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Team
from accounts.review import dry_run
from leaderboard import standings
from leaderboard.models import Board, Standing
from rounds import rules
from rounds.formats import RUNS_AT_CLOSE
from rounds.locks import locked_fields
from rounds.models import Entrant, Round
from submissions.intake import eligibility

_NAMES_SHOWN = 20
_A_MONTH, _A_YEAR = timedelta(days=30), timedelta(days=366)
# What is said of the teams that leave each set, and of those that join it.
_SENTENCES = {
    "ranked": ("Off the live board of {round}: {teams}.", "Back on the live board of {round}: {teams}."),
    "places": ("A place in {round} is taken from: {teams}.", "A place in {round} goes to: {teams}."),
    "nominations": (
        "No case of {round} goes to: {teams}. The nomination is withdrawn, and returns if you undo this.",
        "The nomination in {round} returns for: {teams}.",
    ),
    "runs": ("Queued and running submissions to {round} are cancelled and refunded for: {teams}.", ""),
}


class _Facts(NamedTuple):
    """What an organizer is told of when it changes in a round."""

    state: str
    is_frozen: bool
    deadline_is_locked: bool
    freezes: datetime | None
    is_private: bool
    rules: str
    is_first_stage: bool
    opens: datetime
    closes: datetime | None
    commitment: str
    """Empty until it opens."""


@dataclass(frozen=True)
class _State:
    rounds: dict[int, Round]
    facts: dict[int, _Facts]
    teams: dict[str, set[tuple[int, str]]]
    """For each key of `_SENTENCES`, pairs of a round and a team's name."""


def effects_of(act: Callable[[], object]) -> list[str]:
    """Return what `act` would change, in sentences. It is rolled back, and its refusals are raised.

    Workers, other people and the clock change the site meanwhile. A change is the act's own only if it was
    not there before the act, and is gone again after the rollback.
    """
    before = _read()
    with dry_run():
        act()
        after = _read()
    undone = _read()
    return [*_round_changes(before, after, undone), *_team_changes(before, after, undone)]


def _read() -> _State:
    rounds = Round.objects.order_by("pk").in_bulk()
    live = Standing.objects.filter(board__kind=Board.Kind.LIVE, board__round__published_at=None)
    nominations = RUNS_AT_CLOSE & Q(rerun_of=None)
    to_run = eligibility.to_run().exclude(round=None)
    return _State(
        rounds,
        {pk: _facts(round) for pk, round in rounds.items()},
        {
            "ranked": set(live.values_list("board__round", "team__name")),
            "places": _pairs(Entrant.objects.all()),
            "nominations": _pairs(to_run.filter(nominations)),
            "runs": _pairs(to_run.exclude(nominations)),
        },
    )


def _pairs(rows: QuerySet) -> set[tuple[int, str]]:  # type: ignore[type-arg]
    return set(rows.values_list("round", "team__name"))


def _facts(round: Round) -> _Facts:
    return _Facts(
        state=round.state,
        is_frozen=not round.format.seals_scores and standings.is_frozen(round),
        deadline_is_locked="closes" in locked_fields(round),
        freezes=round.freezes,
        is_private=round.is_private,
        rules=round.rules,
        is_first_stage=not round.format.earlier_stages,
        opens=round.opens,
        closes=round.closes,
        commitment="" if round.state == Round.State.UPCOMING else round.commitment,
    )


def _round_changes(before: _State, after: _State, undone: _State) -> Iterator[str]:
    for pk, round in after.rounds.items():
        new = after.facts[pk]
        old = _without_act(new, [state.facts[pk] for state in (before, undone) if pk in state.facts])
        if new.is_frozen and not (old and old.is_frozen):
            yield _freezing(round)
        if new.is_first_stage:
            yield from _doubtful_dates(round, old)
        if new.state == Round.State.WITHDRAWN:
            continue
        if old:
            if new.state != old.state:
                yield from _state_change(round, old.state, after)
            yield from _edits(round, old, new)
            if new.deadline_is_locked and not old.deadline_is_locked:
                yield f"The deadline of {round.title} locks, and it cannot be reopened."


def _without_act(new: _Facts, readings: list[_Facts]) -> _Facts | None:
    """Return a round's facts as they would be without the act, or None if the act made the round.

    The `readings` are from before the act and after its rollback. A value that either has is not the act's.
    """
    if not readings:
        return None
    return _Facts._make(
        value if value in others else others[-1] for value, *others in zip(new, *readings, strict=True)
    )


def _doubtful_dates(round: Round, old: _Facts | None) -> Iterator[str]:
    """Ask about a date that has just been typed, and looks as if its year were wrong."""
    now = timezone.now()
    # Setting the close to a moment ago is a way to end a round that exists.
    past = now - timedelta(days=1) if old else now
    if round.closes and round.closes < past and not (old and old.closes == round.closes):
        yield (
            f"The close, {round.closes:%F %H:%M} UTC, is in the past, so {round.title} is closed at once "
            "and no team can submit. Is the date right, with its year?"
        )
    # An opening that lies further back is a usual way to say that a round is open already.
    elif _A_MONTH < now - round.opens < _A_YEAR and not (old and old.opens == round.opens):
        yield (
            f"The opening, {round.opens:%F %H:%M} UTC, is months ago, so {round.title} is open at once. "
            "Is the date right, with its year?"
        )


def _freezing(round: Round) -> str:
    shown = len(standings.from_scratch(round, round.freezes))
    return (
        "The freeze is in the past, so it happens at once and cannot be moved or removed. "
        "Until you publish, "
        f"the public board of {round.title} shows only what had finished by then: {_count(shown, 'row')} "
        f"of {len(standings.from_scratch(round)):,}."
    )


def _state_change(round: Round, old_state: str, after: _State) -> Iterator[str]:
    new = after.facts[round.pk]
    if old_state == Round.State.UPCOMING:
        yield f"{round.title} opens at once. Its tasks, weights, episodes and key lock with the first case."
    elif new.state == Round.State.UPCOMING:
        yield f"{round.title} is upcoming again, and no team can submit until it opens."
    elif new.state == Round.State.OPEN:
        yield f"{round.title} opens again, and teams can submit."
    if new.state != Round.State.CLOSED:
        return
    yield f"{round.title} closes at once. Submissions that it has accepted still count."
    if earlier := round.format.earlier_stages:
        stage = earlier[-1].format.stage_name
        yield f"Its runs start when the {stage} runs have ended. None of those can be run again after that."
    elif round.format.runs_at_close:
        yield from _closing_of_final(round, after)
    elif not (new.deadline_is_locked or round.hides_episodes):
        for later in (each for each in after.rounds.values() if each.qualify_from_id == round.pk):
            yield (
                f"Its deadline locks as soon as it gives places in {later.title}, "
                "and it cannot then be reopened."
            )


def _closing_of_final(round: Round, after: _State) -> Iterator[str]:
    nominated = {team for pk, team in after.teams["nominations"] if pk == round.pk}
    yield f"Its secret cases go out now, to {_count(len(nominated), 'nominated agent')}."
    if nominated:
        yield f"The deadline of {round.title} locks with the first case, and it cannot then be reopened."
    missing = {team for pk, team in after.teams["places"] if pk == round.pk} - nominated
    banned = Team.objects.exclude(ban_reason="").filter(name__in=missing).values_list("name", flat=True)
    if out := {*round.disqualifications.values_list("team__name", flat=True), *banned}:
        yield f"These teams are disqualified, and are sent no case: {_names(out)}."
    if missing - out:
        yield f"These finalists have not nominated, and miss the final: {_names(missing - out)}."


def _edits(round: Round, old: _Facts, new: _Facts) -> Iterator[str]:
    if old.commitment and new.commitment not in ("", old.commitment):
        yield (
            f"No team has been sent a case of {round.title}, so it is corrected and gets a new commitment. "
            "An announcement tells the teams, and waiting submissions play the corrected round."
        )
    if old.freezes and not new.freezes:
        yield (
            f"The freeze planned for {old.freezes:%F %H:%M} UTC is dropped, so the public sees every result."
        )
    if old.is_private and not new.is_private:
        yield f"{round.title} becomes public: anyone can see it, with its teams and their results."
    if new.is_private and not old.is_private:
        yield f"{round.title} disappears for all but the teams that have submitted and those that you admit."
    if (
        new.rules
        and new.rules != old.rules
        and (count := rules.acceptances(round).filter(version__text=old.rules).count())
    ):
        yield f"{_count(count, 'team')} accepted the old rules, and must accept the new ones to submit again."


def _team_changes(before: _State, after: _State, undone: _State) -> Iterator[str]:
    for key, (leaving, joining) in _SENTENCES.items():
        first, new, last = before.teams[key], after.teams[key], undone.teams[key]
        for sentence, pairs in ((leaving, (first & last) - new), (joining, new - first - last)):
            by_round = defaultdict(set)
            for round_id, team in sorted(pairs):
                by_round[round_id].add(team)
            for round_id, teams in by_round.items():
                if sentence and (round := after.rounds.get(round_id)):
                    # In a withdrawn round no nomination can return.
                    said = _SENTENCES["runs"][0] if round.withdrawn_at and key == "nominations" else sentence
                    yield said.format(round=round.title, teams=_names(teams))


def _names(teams: set[str]) -> str:
    more = f" and {len(teams) - _NAMES_SHOWN:,} more" if len(teams) > _NAMES_SHOWN else ""
    return ", ".join(sorted(teams)[:_NAMES_SHOWN]) + more


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
