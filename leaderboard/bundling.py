"""Writing a round's bundle into the database, and reading it back. Both take flat memory."""

import hashlib
import json
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, Sum

from geoshield.bundle import lines
from geoshield.bundle.records import FORMAT, instant
from geoshield.wire import Json
from leaderboard import runs, score_arrays
from leaderboard.models import BaselineEpisode, Bundle, BundlePart
from rounds.models import Round

_PART_BYTES = 256 * 1024
_ROWS_A_QUERY = 250
_UNVERIFIABLE = ("method", "link", "tokens")


def write(round: Round, draft: UUID, content: Iterable[Json]) -> Bundle:
    """Store a bundle's parts and return it unsaved. Each part is its own write, so no lock is held long."""
    digest, size = hashlib.sha256(), 0
    for number, part in enumerate(_parts(lines.encode(content))):
        BundlePart.objects.create(round=round, draft=draft, number=number, content=zlib.compress(part))
        digest.update(part)
        size += len(part)
    return Bundle(round=round, draft=draft, digest=digest.hexdigest(), size=size)


def episode_count(round: Round) -> int:
    """Return how many episodes a bundle holds of this round."""
    played: int = runs.finished(round).aggregate(count=Sum("episodes_total", default=0))["count"]
    return played + round.baselines.count() * len(round.tasks) * round.episodes_per_task


def read(bundle: Bundle) -> Iterator[bytes]:
    parts = BundlePart.objects.filter(draft=bundle.draft).values_list("content", flat=True)
    for number in range(parts.count()):
        content = parts.get(number=number)
        if not connection.in_atomic_block:
            # Back to the pool, which a few slow readers would otherwise empty.
            connection.close()
        yield zlib.decompress(content)


def _parts(encoded: Iterable[bytes]) -> Iterator[bytes]:
    part = bytearray()
    for line in encoded:
        if len(part) >= _PART_BYTES:
            yield bytes(part)
            part.clear()
        part += line
    yield bytes(part)


class Stage(NamedTuple):
    """A round with the rows and the baselines of the board that is to be published."""

    round: Round
    rows: list[Json]
    baselines: list[Json]


def records(stages: Sequence[Stage]) -> Iterator[Json]:
    """Yield the bundle of the last stage, which holds those of the others. See `geoshield.formats.base`."""
    *earlier, (round, rows, baselines) = stages
    yield _header(round)
    if earlier:
        yield from records(earlier)
    yield from round.format.set_up_records()
    for baseline in baselines:
        yield {"type": "baseline", **baseline}
        played = BaselineEpisode.objects.filter(baseline__round=round, baseline__agent=baseline["agent"])
        yield from _episodes(played.values("task", "index", "score", "actions", "record"), round)
    yield from _runs(round)
    left_out = _UNVERIFIABLE if round.scoring.counts_submissions else (*_UNVERIFIABLE, "submissions")
    for row in rows:
        ranked = {name: value for name, value in row.items() if name not in left_out}
        yield {"type": "row", **ranked, "submitted_at": instant(row["submitted_at"])}
    yield {"type": "end"}


def _header(round: Round) -> Json:
    kit, terms = round.format.kit, round.terms()
    return {
        "type": kit.header_type,
        "format": FORMAT,
        "format_version": kit.versions[terms["format_version"] - 1],
        "title": round.title,
        "commitment": round.commitment,
        "key": bytes.fromhex(round.key).hex(),
        "terms": terms,
    }


def _runs(round: Round) -> Iterator[Json]:
    scoring, finished = round.scoring, runs.finished(round).select_related("team").order_by("pk")
    for run in _paged(finished, lambda run: Q(pk__gt=run.pk)):
        scores = {"score": run.score}
        if scoring.held_out:
            own = score_arrays.arrange(round, run.episodes.values_list("task", "index", "score"))
            scores = {"score": scoring.figures(own, published=True)["score"], "live_score": run.score}
        yield {
            "type": "run",
            "submission": run.pk,
            "team": run.team.name,
            "team_slug": run.team.slug,
            "submitted_at": instant(run.submitted_at),
            **scores,
            **({"attempt": run.attempt} if scoring.fresh else {}),
            "superseded": run.superseded,
            **({"code_sha256": run.code_sha256} if run.code_sha256 else {}),
            **({"agent": run.agent_name, "agent_id": run.agent_id} if round.ranks_agents else {}),
        }
        played = run.episodes.values("task", "index", "restart", "score", "failure", "actions", "record")
        yield from _episodes(played, round, scoring.fresh)


def _episodes(played: QuerySet[Any, Any], round: Round, fresh: Collection[str] = ()) -> Iterator[Json]:
    def after(last: Json) -> Q:
        return Q(task__gte=last["task"]) & ~Q(task=last["task"], index__lte=last["index"])

    withheld = round.withheld_tasks
    for episode in _paged(played.order_by("task", "index"), after):
        if episode["task"] in withheld:
            # An action that scored well is the answer.
            episode.update(actions="[]", record="")
        yield {
            "type": "episode",
            "task": episode["task"],
            "index": episode["index"],
            **({"restart": episode["restart"]} if episode["task"] in fresh and episode["restart"] else {}),
            "score": episode["score"],
            "failure": episode.get("failure") or None,
            "actions": json.loads(episode["actions"]),
            **({"record": json.loads(episode["record"])} if episode["record"] else {}),
        }


def _paged(rows: QuerySet[Any, Any], after: Callable[[Any], Q]) -> Iterator[Any]:
    """Yield rows a page at a time. With `iterator`, SQLite would refuse writes while its cursor is open."""
    page = list(rows[:_ROWS_A_QUERY])
    yield from page
    while len(page) == _ROWS_A_QUERY:
        page = list(rows.filter(after(page[-1]))[:_ROWS_A_QUERY])
        yield from page
