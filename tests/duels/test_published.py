"""One duel of four teams, as its pages, API, bundle and pack show it before and after publication."""

import copy
import csv
import hashlib
import io
import json
import re
import zipfile
from collections import defaultdict
from datetime import UTC, datetime

import pytest
import time_machine
from django.core.management import call_command
from django.db import transaction
from django.test import Client

from geoshield import RequestError, runner, wire
from geoshield.agents.loading import load_agent
from geoshield.bundle import lines
from geoshield.bundle.verification import verify
from geoshield.registry import get_engine
from leaderboard.rulings import disqualify
from organize.erasure import erase
from rounds import formats
from rounds.editing import close_now
from rounds.formats.duel.running import duel_plan
from rounds.models import PackPart
from submissions.models import PlayedEpisode
from submissions.runs import endings, queue
from submissions.runs.worker.schedule import Schedule
from tests import route_walk
from tests.duels.staging import Duel, lines_of, nominate
from tests.factories import api_client, signed_in
from tests.leaderboard.playing import board

ENGINE = get_engine("watch")
NAMES = ("Alder", "Birch", "Cedar", "Hazel")
SECRET_NOTE = "a planted memory"
# Slow routes that read no round. tests/test_secrecy.py walks them too.
_WITHOUT_ROUNDS = re.compile("/(kit|manual|docs|api/v1/(schema|docs)|accounts|admin/(?!rounds))")


def play_due(agents):
    """What a worker does, without one: a module's database cannot be shared with a worker's threads."""
    for run in queue.due():
        for each in Schedule(run):
            played = runner.play(ENGINE, each.case, agents[run.team.name])
            PlayedEpisode.objects.create(
                submission=run,
                task=each.task,
                index=each.index,
                actions=wire.dumps(played.actions),
                score=played.score,
            )
        endings.finish(run)
    formats.sweep()


def noting(request):
    action = load_agent("random")(request)
    return action if request["task_id"] == 4 else {**action, "memory": SECRET_NOTE}


@pytest.fixture(scope="module")
def sealed(django_db_setup, django_db_blocker):
    """Played out. Hazel has forfeited, and Cedar has no defence."""
    # On a whole second, so that no timestamp looks like a score.
    stopped = time_machine.travel(datetime.now(UTC).replace(microsecond=0), tick=False)
    with django_db_blocker.unblock(), transaction.atomic(), stopped as clock:
        # With fixed keys, since a score like 1.0 would be found on any page.
        first, second = (hashlib.sha256(slug).hexdigest() for slug in (b"red", b"blue"))
        duel = Duel(NAMES, lambda *_, **__: None, None, second={"key": second}, key=first)
        for team in duel.teams.values():
            nominate(team, duel.first)
        endings.cancel(duel.run_of("Cedar", duel.second))
        clock.shift(1)
        close_now("blue", None)
        agents = {"Alder": load_agent("reference"), "Birch": noting, "Cedar": load_agent("rules")}
        for _ in ("campaigns", "defences"):
            play_due({**agents, "Hazel": lambda request: {}})
        yield duel
        transaction.set_rollback(True)


@pytest.fixture
def duel(sealed, db):
    return sealed


@pytest.fixture(scope="module")
def bundle(sealed):
    with transaction.atomic():
        content = sealed.publish()
        transaction.set_rollback(True)
    return content


def secrets_of(duel):
    [campaign] = duel_plan(duel.second).campaigns[0]
    row = duel.rows()["Alder"]
    # Quotes may be escaped, and JSON spaced.
    column = r"\W+".join(
        map(str, [word for pair in campaign["campaign"]["columns"][0].items() for word in pair])
    )
    return {
        "a map": r"\W+".join(map(re.escape, campaign["map"]["rows"][3:6])),
        "a campaign": column,
        "a defence's action": SECRET_NOTE,
        "a side's score": "|".join(map(re.escape, (f"{row['red']:.3f}", str(row["red"])[:6]))),
        "who met whom": r"/replays/alder/birch/0\"",
        "the campaign round's key": duel.first.key[:16],
        "the defence round's key": duel.second.key[:16],
    }


def audiences(duel, *viewers):
    """Who finds each secret on any route."""
    secrets, found = secrets_of(duel), defaultdict(set)
    values = {
        int: [duel.run_of("Alder", duel.first).pk, duel.run_of("Birch", duel.second).pk],
        str: ["none"],
        **{"slug": ["red", "blue"], "team": ["alder"], "blue": ["birch"], "red": ["alder"], "map": [0]},
        **{"env": ["watch"], "task_id": [3, 4], "index": [0], "app_label": ["rounds"]},
    }
    paths = [
        each
        for each in route_walk.requests(values)
        if not _WITHOUT_ROUNDS.match(each[1]) and not route_walk.is_episode_api(each[1])
    ]
    users = {"organizer": duel.organizer, **{name: team.captain for name, team in duel.teams.items()}}
    for viewer in viewers:
        user = users.get(viewer)
        client = api_client(user)
        if user:
            client.force_login(user)
        for method, path in paths:
            text = route_walk.ask(client, method, path, {})
            for secret, pattern in secrets.items():
                found[secret] |= {viewer} if re.search(pattern, text) else set()
    return found


@pytest.mark.slow
def test_no_route_gives_a_campaign_or_a_result_to_any_team_before_publication(duel):
    # The export has every action, and the live board every mean.
    for_organizers = {"a campaign", "a defence's action", "a side's score"}
    found = audiences(duel, "visitor", "Alder", "Birch", "organizer")
    assert found == {secret: {"organizer"} if secret in for_organizers else set() for secret in found}
    duel.publish()
    assert audiences(duel, "visitor") == {secret: {"visitor"} for secret in found}


def test_a_team_sees_no_more_of_its_defence_than_its_size(duel):
    api, run = api_client(duel.teams["Birch"].captain), duel.run_of("Birch", duel.second)
    assert api.get(f"/api/v1/submissions/{run.pk}").json()["score"] is None
    assert (
        api.get(f"/api/v1/submissions/{run.pk}/episodes").json()["results"]
        == [{"task": "watch/3", "failure": None}] * 2
    )
    assert board(api, duel.second)["head_to_head"] == {
        "teams": [],
        "scores": [],
        "forfeits": [],
        "defended": [],
    }
    for path in (
        "/rounds/blue/replays/birch/alder/0",
        "/api/v1/rounds/blue/campaigns",
        "/rounds/blue/teams/birch",
    ):
        assert signed_in(duel.teams["Birch"].captain).get(path).status_code == 404


def test_the_order_of_attackers_is_each_runs_own(duel):
    run = duel.run_of("Hazel", duel.second)
    run.episodes.all().delete()
    orders = set()
    for salt in range(60):
        run.salt = str(salt)
        orders.add(tuple(each.index for each in Schedule(run)))
    assert len(orders) == 6


def test_the_json_the_csv_and_the_pages_give_one_board(duel, client):
    duel.publish()
    shown = board(client, duel.second)
    rows, matrix = shown["results"], shown["head_to_head"]
    assert matrix["teams"] == [row["team_slug"] for row in rows] and shown["baselines"] == []
    for place, row in enumerate(rows):
        ours, theirs = matrix["scores"][place], [line[place] for line in matrix["scores"]]
        assert ours[place] is None
        assert row["blue"] == pytest.approx(sum(filter(None, ours)) / 3)
        assert row["red"] == pytest.approx(1 - sum(filter(None, theirs)) / 3)
        assert (matrix["forfeits"][place], matrix["defended"][place]) == (
            row["team"] == "Hazel",
            row["team"] != "Cedar",
        )
    reds = [row["red"] for row in board(client, duel.second, sort="-red")["results"]]
    assert reds == sorted(row["red"] for row in rows)
    table = csv.DictReader(io.StringIO(client.get("/api/v1/rounds/blue/leaderboard.csv").text))
    assert [(float(line["blue"]), float(line["red"])) for line in table] == [
        (row["blue"], row["red"]) for row in rows
    ]

    page = client.get("/rounds/blue?sort=red").text
    assert all(f"{row[side]:.3f}" in page for row in rows for side in ("score", "blue", "red"))
    cells = {path: client.get(path).text for path in set(re.findall(r'"(/rounds/blue/replays/[^"]+)"', page))}
    assert len(cells) == 12
    assert SECRET_NOTE in cells["/rounds/blue/replays/birch/alder/0"]
    assert "Forfeited" in cells["/rounds/blue/replays/alder/hazel/0"]
    assert "Not defended" in cells["/rounds/blue/replays/cedar/alder/0"]
    for missing in ("alder/alder/0", "alder/birch/1", "alder/nobody/0"):
        assert client.get(f"/rounds/blue/replays/{missing}").status_code == 404
    assert "no defence" in client.get("/rounds/blue/teams/cedar").text
    lead = rows[0]["score"] - rows[1]["score"]
    assert f"{lead:+.3f}" in client.get("/rounds/blue/compare").text


def test_nothing_changes_a_published_duel(duel, client):
    duel.publish()
    before = board(client, duel.second)
    disqualify(duel.second, duel.teams["Alder"], None, "too late")
    erase(duel.teams["Birch"].captain, None)
    assert board(Client(), duel.second, page=1) == before


def test_the_campaigns_load_as_a_pack_without_those_of_disqualified_teams(duel, client, tmp_path):
    disqualify(duel.second, duel.teams["Birch"], None, "cheating")
    duel.publish()
    (path := tmp_path / "pack.jsonl").write_bytes(client.get("/api/v1/rounds/blue/campaigns").content)
    call_command("loadpack", "season-1", str(path), "--env", "watch")
    part, plan = PackPart.objects.get(), duel_plan(duel.second)
    assert part.task == "watch/3"
    assert json.loads(part.cases) == [{**plan.campaigns[seat][0], "id": f"blue-{seat}-0"} for seat in (0, 2)]


def test_the_export_has_the_duel_without_its_maps(duel):
    reply = signed_in(duel.organizer).get("/organize/export")
    with zipfile.ZipFile(io.BytesIO(b"".join(reply.streaming_content))) as files:
        duelists, rounds = (lines_of(files.read(f"{name}.jsonl")) for name in ("duelists", "rounds"))
        assert "red_high" in files.read("boards/blue.live.csv").decode()
    run = duel.run_of("Alder", duel.first).pk
    assert duelists[0] == {"round": "blue", "team": "alder", "seat": 0, "campaign_run": run}
    assert [each["campaigns_from"] for each in rounds] == [None, "red"]


def first(records, type, **fields):
    return next(each for each in records if {"type": type, **fields}.items() <= each.items())


def move_a_column(campaign):
    taken = {column["turn"] for column in campaign["columns"]}
    campaign["columns"][0]["turn"] = min(set(range(1, 13)) - taken)


def alders_campaign_episode(records):
    return records[records.index(first(records, "run", team="Alder")) + 1]


def add_own_episode(records):
    first(records, "episode", task="watch/3", index=1)["index"] = 0


FORGERIES = {
    "is not the one that it made": lambda records: move_a_column(
        first(records, "campaign")["case"]["campaign"]
    ),
    "'Alder' on map 0 is not the one": lambda records: move_a_column(
        alders_campaign_episode(records)["actions"][0]
    ),
    "on map 0 is not the one that": lambda records: first(records, "campaign").update(case=None),
    "is not a forfeit": lambda records: first(records, "campaign", case=None).update(case={}),
    "but its actions earn": lambda records: first(records, "episode", task="watch/3").update(score=0.999),
    "no such episode for this run": add_own_episode,
    "1 of its episodes missing": lambda records: records.remove(first(records, "episode", task="watch/3")),
    "red is 0.999": lambda records: records[-2].update(red=0.999),
    "the runs give only 3 rows": lambda records: first(records, "duelist").update(disqualified=True),
    "numbered in order": lambda records: first(records, "duelist").update(seat=1),
    "not the commitment": lambda records: records[0].update(key="ab" * 32),
    "the file stops here": lambda records: records.pop(),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("difference", FORGERIES)
def test_verify_finds_a_forgery_whose_checksums_were_mended(bundle, difference):
    records = [{k: v for k, v in line.items() if k not in ("line", "checksum")} for line in lines_of(bundle)]
    # The baselines prove nothing here, and take most of the time.
    del records[records.index(first(records, "baseline")) : records.index(first(records, "run"))]
    untouched = copy.deepcopy(records)
    FORGERIES[difference](records)
    assert records != untouched
    found = verify(io.BytesIO(b"".join(lines.encode(records)))).differences
    assert any(difference in each for each in found), found


def test_a_later_format_of_duels_asks_for_an_upgrade(bundle):
    with pytest.raises(RequestError, match="upgrade"):
        verify(io.BytesIO(bundle.replace(b'"format_version":2', b'"format_version":99', 1)))
