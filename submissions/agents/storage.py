"""Stores uploaded code once by its digest, and keeps each team within its budget.

A new upload that does not fit pushes out the team's oldest ones, but never one that is still needed. Whoever
changes a team's uploads holds the team's lock, and then the archive's, which other teams may share.
"""

import hashlib
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.http import StreamingHttpResponse
from django.utils import timezone

from accounts.models import Team, User
from accounts.rosters import hold_team
from geoshield.agents.archive import MIB, Code
from rounds.models import Round
from submissions.models import Agent, Archive, ArchiveChunk, Submission, Upload
from submissions.refusals import RefusalError

LISTED_FILES = 200
# A backup reads 500 rows at a time, and a write should not keep SQLite's one lock for long.
_CHUNK_BYTES = 64 * 1024
_CHUNKS_AT_ONCE = 32
_LONGEST_STORING = timedelta(minutes=10)
_KEPT_FOR_GOOD = "it is behind a published result"


def store(team: Team, user: User, code: Code, replaces: Agent | None = None) -> Upload:
    """Store the code for the team. The present code of the agent that it `replaces` counts as gone.

    That code stays until the agent has the new one, so call `evict` then.
    Call it outside any transaction, since it writes in many short ones.
    """
    with tempfile.TemporaryFile() as file:
        code.write(file)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        upload = _reserve(team, user, code, Archive(digest, file.tell()), replaces)
        file.seek(0)
        # Also where another team has stored the same, or the time taken would tell that it has.
        _write_chunks(digest, file)
    Archive.objects.filter(pk=digest).update(complete=True)
    return upload


@transaction.atomic
def _reserve(team: Team, user: User, code: Code, archive: Archive, replaces: Agent | None) -> Upload:
    hold_team(team.pk)
    if not team.uploads.filter(archive=archive).exists():
        _make_room(team, archive.size, replaces)
    Archive.objects.select_for_update().get_or_create(pk=archive.pk, defaults={"size": archive.size})
    details = {
        "uploaded_by": user,
        "uploaded_at": timezone.now(),
        "file_count": len(code.sizes),
        "files": list(code.sizes.items())[:LISTED_FILES],
        "left_out": list(islice(code.left_out.items(), LISTED_FILES)),
    }
    return Upload.objects.update_or_create(team=team, archive=archive, defaults=details)[0]


def _write_chunks(digest: str, file: IO[bytes]) -> None:
    pieces = enumerate(iter(partial(file.read, _CHUNK_BYTES), b""))
    chunks = (
        ArchiveChunk(archive_id=digest, index=index, data=zlib.compress(data, 1)) for index, data in pieces
    )
    while batch := list(islice(chunks, _CHUNKS_AT_ONCE)):
        ArchiveChunk.objects.bulk_create(batch, ignore_conflicts=True)


def _make_room(team: Team, size: int, replaces: Agent | None) -> None:
    replaced = reasons_to_keep(team).keys() - reasons_to_keep(team, replaces).keys()
    leaving = _total(team.uploads.filter(archive__in=replaced))
    budget, used = settings.GEOSHIELD_UPLOAD_TEAM_MB * MIB, evict(team, room=size - leaving) - leaving
    if used + size > budget:
        raise RefusalError(
            f"this upload takes {size / MIB:,.1f} MiB of your team's budget of {budget // MIB:,} MiB, "
            f"and your agents and runs still need {used / MIB:,.1f} MiB; retire an agent, or send less"
        )
    if _total(Upload.objects.all()) + size > settings.GEOSHIELD_UPLOAD_SITE_MB * MIB:
        raise RefusalError(
            "this site has no room left for uploads; delete some of yours, or ask its operator to raise "
            "GEOSHIELD_UPLOAD_SITE_MB"
        )


def evict(team: Team, room: int = 0) -> int:
    """Delete the oldest uploads that nothing needs until there is this room. Return the bytes used."""
    used, spare = bytes_used(team), team.uploads.exclude(archive__in=reasons_to_keep(team))
    for upload in spare.select_related("archive").order_by("uploaded_at"):
        if used + room > settings.GEOSHIELD_UPLOAD_TEAM_MB * MIB:
            used -= upload.archive.size
            _delete(upload)
    return used


def bytes_used(team: Team) -> int:
    """Return what counts against the budget. What the team can never delete does not."""
    for_good = [digest for digest, why in reasons_to_keep(team).items() if why == _KEPT_FOR_GOOD]
    return _total(team.uploads.exclude(archive__in=for_good))


def _total(uploads: QuerySet[Upload]) -> int:
    return int(uploads.aggregate(size=Sum("archive__size", default=0))["size"])


def reasons_to_keep(team: Team, replaces: Agent | None = None) -> dict[str, str]:
    """Return why each of the team's uploads that cannot be deleted is needed, by its digest."""
    storing = team.uploads.filter(archive__complete=False, uploaded_at__gt=timezone.now() - _LONGEST_STORING)
    reasons = dict.fromkeys(storing.values_list("archive", flat=True), "it is still being stored")
    for agent in team.agents.filter(retired_at=None).exclude(code_sha256="").order_by("pk"):
        if agent != replaces:
            reasons[agent.code_sha256] = f"it is the code of the agent {agent.name}"
    runs = team.submissions.exclude(code_sha256="").select_related("round").defer("log").order_by("pk")
    may_return = Q(suspended=True, round__published_at=None)
    for run in runs.filter(
        Q(status__in=Submission.UNFINISHED) | may_return | Q(lease_expires_at__isnull=False)
    ):
        reasons[run.code_sha256] = f"{run} has not ended"
    for run, round in _runs_that_count(runs):
        if round.published_at:
            reasons[run.code_sha256] = _KEPT_FOR_GOOD
        else:
            reasons.setdefault(run.code_sha256, f"the organizers may need to run {run} again")
    return reasons


def _runs_that_count(runs: QuerySet[Submission]) -> list[tuple[Submission, Round]]:
    """Return the last nomination in each final, and the best run in each other round that has an end."""
    chosen: dict[tuple[int, int], tuple[Submission, Round]] = {}
    ending = runs.filter(round__closes__isnull=False, round__withdrawn_at=None, superseded=False)
    for run in ending.order_by("submitted_at", "pk"):
        assert run.round
        row = (run.round.pk, run.agent_id if run.round.rank_by == Round.RankBy.AGENT else 0)
        best = chosen[row][0].score if row in chosen else None
        if run.in_final or (run.score is not None and (best is None or run.score > best)):
            chosen[row] = run, run.round
    return list(chosen.values())


def stored(team: Team) -> QuerySet[Upload]:
    return (
        team.uploads.filter(archive__complete=True).select_related("archive").order_by("-uploaded_at", "-pk")
    )


def require_stored(team: Team, digest: str) -> None:
    """Call it under the team's lock, before anything comes to need the code."""
    if not stored(team).filter(archive=digest).exists():
        raise RefusalError(f"the code {digest[:12]} is no longer stored, so it must be uploaded again")


@transaction.atomic
def delete(upload: Upload) -> None:
    if why := reasons_to_keep(hold_team(upload.team_id)).get(upload.archive_id):
        raise RefusalError(f"{upload} cannot be deleted, because {why}")
    _delete(upload)


def delete_all(team: Team) -> None:
    """Delete a team's code, needed or not. The caller holds the team's lock."""
    for upload in team.uploads.order_by("archive"):
        _delete(upload)


def _delete(upload: Upload) -> None:
    archive = Archive.objects.select_for_update().filter(pk=upload.archive_id).first()
    Upload.objects.filter(pk=upload.pk).delete()
    if archive and not archive.uploads.exists():
        archive.delete()


def content(digest: str) -> Iterator[bytes]:
    """Yield the zip file in pieces. No query stays open between them, so a reader may be slow."""
    chunks, done = ArchiveChunk.objects.filter(archive=digest).order_by("index"), 0
    while batch := list(chunks.filter(index__gte=done).values_list("data", flat=True)[:_CHUNKS_AT_ONCE]):
        done += len(batch)
        yield from map(zlib.decompress, batch)


def as_download(upload: Upload) -> StreamingHttpResponse:
    headers = {
        "Content-Type": "application/zip",
        "Content-Length": upload.archive.size,
        "Content-Disposition": f'attachment; filename="{upload.archive_id[:12]}.zip"',
        "Cache-Control": "private, no-store",
    }
    return StreamingHttpResponse(content(upload.archive_id), headers=headers)


def unpack(code_sha256: str, folder: Path) -> None:
    """Put the code in an empty folder. It blocks, and makes queries."""
    with tempfile.TemporaryFile(dir=folder) as file:
        digest = hashlib.sha256()
        for piece in content(code_sha256):
            digest.update(piece)
            file.write(piece)
        if digest.hexdigest() != code_sha256:
            raise RuntimeError(f"the stored code {code_sha256} is missing or damaged")
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                Path(archive.extract(member, folder)).chmod(0o755)
