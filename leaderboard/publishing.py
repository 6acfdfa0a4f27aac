"""Publishing a round: its last board, its key and its bundle appear together or not at all."""

import tempfile
import uuid
from collections.abc import Callable
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from geoshield import RequestError
from geoshield.bundle.verification import verify
from geoshield.errors import ReplayError
from geoshield.parallel import usable_cores
from geoshield.registry import engine_id_of, plugin_id
from leaderboard import analysis, baselines, bundling, runs, standings
from leaderboard.boards import baseline_rows, row_of
from leaderboard.models import Board, Bundle, BundlePart, Standing
from leaderboard.unranked import troubles
from rounds.log import record
from rounds.models import Round
from rounds.pack_choice import sharing_secret_packs

_DIFFERENCES_SHOWN = 3
_SHOWN_OF_PACKS = {
    "all": ", its packs' cases with their answers, the replays",
    "played": ", the private cases that were played with their answers, the replays",
    "none": "",
}


def obstacles(round: Round) -> list[str]:
    """Return the reasons why the round cannot be published now."""
    found = unsettled(round)
    if round.state == Round.State.CLOSED and (left := sum(map(baselines.episodes_left, round.linked_rounds))):
        found.append(
            f"a worker has yet to play {left:,} episodes of the baselines "
            f"(`geoshield manage publishround {round.slug}` plays them itself)"
        )
    return found


def unsettled(round: Round) -> list[str]:
    """Return why the round cannot be published yet, leaving out baselines that are still running."""
    if round.published_at:
        return ["it is already published"]
    if round.withdrawn_at:
        return ["it is withdrawn"]
    return round.format.obstacles_to_publication() or [
        reason for stage in round.linked_rounds for reason in _unsettled_stage(stage)
    ]


def _unsettled_stage(round: Round) -> list[str]:
    if round.closes is None:
        return ["it has no end; give it a closing time"]
    if round.state != Round.State.CLOSED:
        return [f"it does not close until {round.closes:%F %H:%M} UTC"]
    found = [
        f"its bundle would give away the answers of a pack that the round {other.slug} still plays, "
        "so that round must end first"
        for other in sharing_secret_packs(round)
        if other.state != Round.State.CLOSED or runs.pending(other).exists()
    ]
    if waiting := runs.pending(round).count():
        found.append(f"{waiting:,} of its submissions are still queued or running")
    return found


def consequences(round: Round) -> list[str]:
    """Return what an organizer should know before publishing, in sentences."""
    audience = "the round's teams" if round.is_private else "everyone"
    packs = _SHOWN_OF_PACKS[round.revealed] if round.pack_parts.exists() else ", the replays"
    others = [each for each in round.linked_rounds if each != round]
    episodes = sum(map(bundling.episode_count, round.linked_rounds))
    return [
        f"Publishing {round.title} cannot be undone. Its board is then fixed, and nothing can be re-run.",
        *(f"{other.title}, the {round.format.name}'s other round, is published with it." for other in others),
        *(
            ["The held-out episodes then give the places, so ranks may change."]
            if round.hides_episodes
            else []
        ),
        f"All {episodes:,} episodes are checked first, and nothing is published unless they verify.",
        f"It shows {audience} the board, the round's key{packs} and the bundle.",
        *(str(trouble) for each in round.linked_rounds for trouble in troubles(each)),
    ]


def refuse_for(round: Round, reasons: list[str]) -> None:
    if reasons:
        raise RequestError(f"{round.slug} cannot be published: {'; '.join(reasons)}")


def publish(round: Round, actor: User | None, advance: Callable[[], None] = lambda: None) -> Bundle:
    """Publish the round's board, key and bundle. Raises `RequestError` if there is an obstacle.

    The bundle is written and verified before anything becomes public. A large one takes minutes, so no lock
    is held meanwhile: call this outside a transaction. A contest's stages are published together, with one
    bundle. `advance` is called for each episode that is verified.
    """
    round.refresh_from_db()
    refuse_for(round, obstacles(round))
    # The reveal starts from the frozen board, which nobody may have asked for yet.
    standings.freeze_due_rounds()
    rounds = [Round.objects.get(pk=each.pk) for each in round.linked_rounds]
    facts, draft = list(map(_facts, rounds)), uuid.uuid4()
    try:
        boards = list(map(_last_board, rounds))
        content = bundling.records([each.stage() for each in boards])
        bundle = bundling.write(rounds[-1], draft, content)
        refuse_for(round, verification_failures(bundle, advance))
        _commit(round, boards, bundle, facts, actor)
    finally:
        _discard_drafts(rounds[-1], draft)
    round.refresh_from_db()
    return Bundle.objects.get(round=round)


def verification_failures(bundle: Bundle, advance: Callable[[], None]) -> list[str]:
    """Check a draft as `geoshield verify` will, and return why it may not be published, if it fails."""
    tasks = [task for stage in bundle.round.linked_rounds for task in stage.tasks]
    # Only this process keeps a plug-in to its time limits. Other replays must not hold its interpreter.
    jobs = 1 if any(plugin_id(engine_id_of(task)) for task in tasks) else max(2, usable_cores())
    with tempfile.TemporaryFile() as file:
        file.writelines(bundling.read(bundle))
        file.seek(0)
        try:
            found = verify(file, jobs, advance).differences
        except ReplayError as error:
            return [str(error)]
    return found and ["its bundle does not verify", *found[:_DIFFERENCES_SHOWN]]


class _LastBoard(NamedTuple):
    board: Board
    rows: list[Standing]

    def stage(self) -> bundling.Stage:
        round = self.board.round
        rows = [row_of(self.board, standing, len(self.rows)) for standing in self.rows]
        return bundling.Stage(round, rows, baseline_rows(round, round.baselines.all(), published=True))


def _last_board(round: Round) -> _LastBoard:
    board, rows = Board(round=round, kind=Board.Kind.PUBLISHED), standings.to_publish(round)
    analysis.fill_in(board, rows)
    return _LastBoard(board, rows)


@transaction.atomic
def _commit(
    asked: Round, boards: list[_LastBoard], bundle: Bundle, facts: object, actor: User | None
) -> None:
    locking = Round.objects.select_for_update(no_key=True)
    rounds = [locking.get(pk=each.board.round_id) for each in boards]
    for round in rounds:
        standings.lock(round)
    refuse_for(asked, obstacles(Round.objects.get(pk=asked.pk)))
    if list(map(_facts, rounds)) != facts:
        refuse_for(asked, ["its results changed while the bundle was being written; publish it again"])
    now = timezone.now()
    for round, (board, rows) in zip(rounds, boards, strict=True):
        board.as_of = round.published_at = now
        standings.save_snapshot(board, rows)
        Bundle.objects.create(round=round, draft=bundle.draft, digest=bundle.digest, size=bundle.size)
        round.save(update_fields=["published_at"])
        record(actor, "publish_round", round, digest=bundle.digest, teams=len(rows))


def _facts(round: Round) -> object:
    """Return a fingerprint that changes whenever the bundle's content would."""
    live = round.boards.filter(kind=Board.Kind.LIVE).values_list("revision", flat=True).first() or 0
    rulings = set(round.disqualifications.values_list("pk", flat=True))
    return live, runs.finished(round).count(), rulings, round.reinstatements.count()


def _discard_drafts(round: Round, own: uuid.UUID) -> None:
    """Delete unused bundle parts. Once the round is published, that includes those of killed processes."""
    parts = BundlePart.objects.filter(round=round)
    published = Bundle.objects.filter(round=round).first()
    (parts.exclude(draft=published.draft) if published else parts.filter(draft=own)).delete()
