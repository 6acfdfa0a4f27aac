import csv
import io
import json
import secrets
import zipfile

from django.utils import timezone

from accounts.models import Token
from rounds.models import LogEntry
from submissions.agents.registration import register_agent
from submissions.models import PlayedEpisode
from tests.factories import api_client, make_pack, make_round, make_team
from tests.leaderboard.playing import finish, play, start


def export(organizer):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(organizer.get("/organize/export").streaming_content)))
    return {name: archive.read(name).decode("utf-8-sig") for name in archive.namelist()}


def rows(text):
    return [json.loads(line) for line in text.split("\n") if line]


def test_the_export_holds_the_results_and_is_logged(organizer):
    round, team = make_round("spring"), make_team("東京")
    run = play(round, team, "rules")
    files = export(organizer)
    assert rows(files["manifest.json"])[0]["format_version"] == 1
    [submission] = rows(files["submissions.jsonl"])
    assert (submission["round"], submission["team"], submission["score"]) == ("spring", team.slug, run.score)
    assert [row["actions"] for row in rows(files["episodes.jsonl"])] == [
        episode.action_list for episode in run.episodes.order_by("pk")
    ]
    assert rows(files["standings.jsonl"])[0]["team_name"] == "東京"
    assert rows(files["log.jsonl"])[-1]["action"] == LogEntry.objects.last().action == "export"


def test_the_export_holds_no_secret(organizer):
    make_pack("private")
    team, hidden, published = make_team(), make_round(), make_round(published_at=timezone.now())
    url = "http://127.0.0.1:9/path-key?key=query-key"
    agent, secret = register_agent(team, "agent", url, auth_token="bearer-key")
    run = finish(hidden, team, 0.5, url=url)
    planted = [
        secret,
        agent.sealed_secret,
        agent.sealed_token,
        "path-key",
        "query-key",
        "bearer-key",
        "Lorry",
    ]
    planted += [hidden.key, run.salt, team.captain.password, api_client(team.captain).token]
    text = "".join(export(organizer).values())
    assert [each for each in [*planted, Token.objects.get().digest] if each in text] == []
    assert published.key in text and "http://127.0.0.1:9" in text


def test_names_stay_text_in_a_spreadsheet_and_exact_in_json(organizer):
    name = '=HYPERLINK("x"), 1'
    make_team(name)
    files = export(organizer)
    assert next(csv.DictReader(io.StringIO(files["csv/teams.csv"])))["name"] == f"'{name}"
    assert rows(files["teams.jsonl"])[0]["name"] == name


def test_the_export_is_sent_in_small_pieces(organizer):
    run = start(make_round(), make_team())
    PlayedEpisode.objects.bulk_create(
        PlayedEpisode(
            submission=run, task="triage/1", index=n, score=0, actions=f'["{secrets.token_hex(1000)}"]'
        )
        for n in range(1000)
    )
    sizes = [len(piece) for piece in organizer.get("/organize/export").streaming_content]
    assert sum(sizes) > 1_000_000 and max(sizes) < 150_000
