import hashlib
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from geoshield import RequestError
from geoshield.bundle.verification import verify
from leaderboard import baselines, bundling, publishing
from leaderboard.models import BundlePart
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify, reinstate
from rounds.models import LogEntry, PackPart
from tests.factories import api_client, make_pack, make_round, make_team, make_user
from tests.leaderboard.playing import ago, board, change, finish, play, start

pytestmark = pytest.mark.django_db


@pytest.fixture
def teams():
    return [make_team(name) for name in ("Alder", "Birch", "Cedar")]


@pytest.fixture
def round(teams):
    """Closed, with its baselines played."""
    round = make_round(tasks=["triage/2", "triage/1"], episodes_per_task=6, weights={"triage/1": 2})
    for team, agent in zip(teams, ("reference", "rules", "random"), strict=True):
        play(round, team, agent)
    baselines.play_all(round)
    return change(round, closes=ago(seconds=0))


def download(client, round):
    reply = client.get(f"/api/v1/rounds/{round.slug}/bundle")
    content = b"".join(reply.streaming_content)
    assert int(reply["Content-Length"]) == len(content)
    return content


def test_the_bundle_rebuilds_the_published_board(client, round, teams, monkeypatch):
    monkeypatch.setattr(bundling, "_PART_BYTES", 2000)
    monkeypatch.setattr(bundling, "_ROWS_A_QUERY", 3)
    lucky = play(round, teams[2], "reference")
    play(round, teams[2], "rules", lost=[("triage/1", 3)], replacing=lucky)
    disqualify(round, teams[1], None, "shared an endpoint")
    organizer = make_user(is_staff=True)
    bundle = publish(round, organizer)

    content, shown = download(client, round), board(client, round)
    report = verify(io.BytesIO(content))
    assert report.differences == []
    assert report.digest == hashlib.sha256(content).hexdigest() == shown["bundle_digest"] == bundle.digest
    assert report.header.commitment == round.commitment
    assert [report.counts[name] for name in ("run", "baseline", "episode", "lost", "superseded")] == [
        5,
        3,
        96,
        1,
        1,
    ]
    stated = [line for line in map(json.loads, content.splitlines()) if line["type"] == "row"]
    # A round with fixed cases and no holdout has the first version of the bundle, which does not count runs.
    assert [row.pop("submissions") for row in shown["results"]] == [1, 2]
    assert [row.pop("same_actions_as", None) for row in shown["results"]][:1] == ["reference"]
    assert [{name: line[name] for name in shown["results"][0]} for line in stated] == shown["results"]
    assert [row["team"] for row in report.rows] == ["Alder", "Cedar"]
    entry = LogEntry.objects.get(action="publish_round")
    assert (entry.actor.label, entry.details["digest"]) == (organizer.email, bundle.digest)


def test_nothing_changes_what_is_published(client, round, teams, time_machine):
    # A chart ends at the present minute, until that is past the close.
    time_machine.move_to(ago(minutes=-1))
    disqualify(round, teams[2], None, "late")
    publish(round, None)
    paths = [f"/rounds/{round.slug}/teams/alder", f"/api/v1/rounds/{round.slug}/leaderboard.csv"]
    before = download(client, round), board(client, round), [client.get(path).text for path in paths]
    teams[0].name = "Renamed"
    teams[0].save()
    disqualify(round, teams[0], None, "found out later")
    reinstate(round, teams[2], None, "was not late")
    finish(round, teams[1], 1.0)
    assert (
        download(client, round),
        board(client, round),
        [client.get(path).text for path in paths],
    ) == before
    assert board(api_client(make_user(is_staff=True)), round) == before[1]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda round, team: change(round, closes=None), "no end"),
        (lambda round, team: change(round, closes=ago(hours=-1)), "does not close until"),
        (lambda round, team: start(round, team), "1 of its submissions are still queued or running"),
        (lambda round, team: start(round, team, status="running"), "still queued or running"),
        (lambda round, team: round.baselines.filter(agent="rules").delete(), "12 episodes of the baselines"),
    ],
)
def test_a_round_that_is_not_ready_is_refused(client, round, teams, spoil, cause):
    spoil(round, teams[0])
    with pytest.raises(RequestError, match=cause):
        publish(round, None)
    reply = client.get(f"/api/v1/rounds/{round.slug}/bundle")
    assert (reply.status_code, "not published" in reply.json()["detail"]) == (404, True)


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        (lambda round, team: disqualify(round, team, None, "just in time"), "results changed"),
        (lambda round, team: finish(round, team, 0.0), "results changed"),
        (lambda round, team: start(round, team), "still queued"),
    ],
)
def test_a_change_while_the_bundle_is_written_publishes_nothing(round, teams, monkeypatch, meanwhile, cause):
    write = bundling.write

    def interrupted(*arguments):
        bundle = write(*arguments)
        meanwhile(round, teams[0])
        return bundle

    monkeypatch.setattr(bundling, "write", interrupted)
    with pytest.raises(RequestError, match=cause):
        publish(round, None)
    round.refresh_from_db()
    assert (round.published_at, BundlePart.objects.count()) == (None, 0)


def test_a_failure_in_the_last_step_publishes_nothing(round, monkeypatch):
    monkeypatch.setattr(publishing, "record", lambda *arguments, **details: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        publish(round, None)
    round.refresh_from_db()
    assert (round.published_at, round.boards.filter(kind="published").count()) == (None, 0)


def test_the_command_plays_the_baselines_and_publishes_once(client):
    final = make_round("spring", kind="final", closes=ago(minutes=1))
    output = io.StringIO()
    call_command("publishround", "spring", stdout=output)
    shown = board(client, final)
    assert shown["bundle_digest"] in output.getvalue()
    assert (shown["view"], shown["provisional"], len(shown["baselines"])) == ("published", False, 3)
    assert verify(io.BytesIO(download(client, final))).differences == []
    with pytest.raises(CommandError, match="already published"):
        call_command("publishround", "spring")
    with pytest.raises(CommandError, match="no round 'sprung'; the rounds are spring"):
        call_command("publishround", "sprung")


def with_pack(name, **fields):
    make_pack(name, prefix="same")
    round = make_round(**fields)
    round.pack_parts.set(PackPart.objects.filter(pack=name))
    return round


@pytest.mark.parametrize(("name", "reveal"), [("first", "all"), ("copy", "all"), ("first", "played")])
def test_a_bundle_waits_for_other_rounds_that_play_its_pack(name, reveal, teams):
    round, other = with_pack("first", closes=ago(seconds=0), reveal=reveal), with_pack(name, slug="other")
    baselines.play_all(round)
    with pytest.raises(RequestError, match="answers of a pack that the round other still plays"):
        publish(round, None)
    last = start(change(other, closes=ago(seconds=0)), teams[0])
    with pytest.raises(RequestError, match="the round other still plays"):
        publish(round, None)
    last.delete()
    publish(round, None)

    with_pack(name)
    assert (publishing.unsettled(other) == []) == (reveal == "all"), (
        "only then are all answers public already"
    )


@pytest.mark.django_db(transaction=True)
def test_a_download_holds_no_connection_while_it_waits_for_its_reader(round):
    parts = bundling.read(publish(round, None))
    assert next(parts).startswith(b'{"line":1,')
    assert connection.connection is None
