"""Writing a round's bundle into the database, and reading it back. Both take flat memory."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, Sum

from geoshield.bundle import lines
from geoshield.bundle.records import FORMAT
from geoshield.wire import Json
from leaderboard import runs
from leaderboard.models import BaselineEpisode, Bundle, BundlePart
from rounds.models import Round
from submissions.models import PlayedEpisode

_PART_BYTES = 256 * 1024
_ROWS_A_QUERY = 250
_UNVERIFIABLE = ("method", "link")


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


def header(round: Round) -> Json:
    return {
        "type": "round",
        "format": FORMAT,
        "format_version": 1,
        "title": round.title,
        "commitment": round.commitment,
        "key": bytes.fromhex(round.key).hex(),
        "terms": round.terms(),
    }


def records(round: Round, rows: list[Json], baselines: list[Json]) -> Iterator[Json]:
    yield header(round)
    for task, cases in sorted(round.plan().packs.items()):
        yield from ({"type": "case", "task": task, "case": case} for case in cases)
    for ruling in round.disqualifications.select_related("team").order_by("pk"):
        yield {"type": "disqualified", "team": ruling.team.name, "team_slug": ruling.team.slug}
    for baseline in baselines:
        yield {"type": "baseline", **baseline}
        played = BaselineEpisode.objects.filter(baseline__round=round, baseline__agent=baseline["agent"])
        yield from _episodes(played.values("task", "index", "score", "actions"))
    yield from run_records(round)
    yield from board_records(rows)


def board_records(rows: list[Json]) -> Iterator[Json]:
    for row in rows:
        ranked = {name: value for name, value in row.items() if name not in _UNVERIFIABLE}
        yield {"type": "row", **ranked, "submitted_at": instant(row["submitted_at"])}
    yield {"type": "end"}


def run_records(round: Round) -> Iterator[Json]:
    fields = ("pk", "team__name", "team__slug", "submitted_at", "score", "superseded", "agent", "agent_name")
    finished = runs.finished(round).order_by("pk").values_list(*fields)
    for run in _paged(finished, lambda run: Q(pk__gt=run[0])):
        pk, name, slug, submitted_at, score, superseded, agent_id, agent = run
        yield {
            "type": "run",
            "submission": pk,
            "team": name,
            "team_slug": slug,
            "submitted_at": instant(submitted_at),
            "score": score,
            "superseded": superseded,
            **({"agent": agent, "agent_id": agent_id} if round.ranks_agents else {}),
        }
        played = PlayedEpisode.objects.filter(submission=pk)
        yield from _episodes(played.values("task", "index", "score", "failure", "actions"))


def _episodes(played: QuerySet[Any, Any]) -> Iterator[Json]:
    def after(last: Json) -> Q:
        return Q(task__gte=last["task"]) & ~Q(task=last["task"], index__lte=last["index"])

    for episode in _paged(played.order_by("task", "index"), after):
        yield {
            "type": "episode",
            "task": episode["task"],
            "index": episode["index"],
            "score": episode["score"],
            "failure": episode.get("failure") or None,
            "actions": json.loads(episode["actions"]),
        }


def _paged(rows: QuerySet[Any, Any], after: Callable[[Any], Q]) -> Iterator[Any]:
    """Yield rows a page at a time. With `iterator`, SQLite would refuse writes while its cursor is open."""
    page = list(rows[:_ROWS_A_QUERY])
    yield from page
    while len(page) == _ROWS_A_QUERY:
        page = list(rows.filter(after(page[-1]))[:_ROWS_A_QUERY])
        yield from page


def instant(at: datetime) -> str:
    return at.isoformat().replace("+00:00", "Z")
