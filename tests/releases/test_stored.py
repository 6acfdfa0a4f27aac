"""What users stored with a release opens, whole, in this one. `tests/releases/make.py` made each fixture."""

import csv
import io
import json
import re
import shutil
import tarfile

import pytest
from click.testing import CliRunner
from django.core.management import call_command

from geoshield_site.cli import main
from tests.harness.site import Site, ended
from tests.releases import visit
from tests.releases.make import LATER_ROUNDS, ROUNDS

# The clock would otherwise expire the episodes and the queued run, and the agent now has another port.
RESUME = """
import time
from django.utils import timezone
from environment.models import PracticeEpisode
from submissions.models import Submission
PracticeEpisode.objects.update(touched=int(time.time()))
Submission.objects.filter(pk={queued}).update(queued_at=timezone.now(), url="{url}")
"""
# A password link expires, so it is opened on the day that the release stored it.
OPEN_LINK = """
import time_machine
from datetime import datetime
from django.test import Client
with time_machine.travel(datetime.fromisoformat("{day}")):
    print(Client(SERVER_NAME="127.0.0.1").get("{link}").text)
"""
# A corrected result: 1.0.0 left this sentence out of crisis's feedback.
NEW_INCIDENT = re.compile(r" \w+ now reports \w+ \w+, a new incident\.")


def shaped_like(old, new):
    """Return `new` without the keys that `old` lacks, since a later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: shaped_like(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(shaped_like, old, new))
    if isinstance(new, str) and NEW_INCIDENT.sub("", new) == old:
        return old
    return new


def assert_kept(old, new):
    assert shaped_like(old, new) == old


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module", params=visit.RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture
def later(release):
    """A release that had duels, courses, connected agents and logs."""
    if not (release / "duel-bundle.jsonl").exists():
        pytest.skip(f"{release.name} stored none of these")
    return release


def open_data_directory(site, release):
    with tarfile.open(release / "data.tar.gz") as archive:
        archive.extractall(site.folder, filter="data")
    embedded = {"DATABASE_URL": "", "REDIS_URL": "", "SECRET_KEY": ""}
    commands = [("prepare",), ("backup", "moved")] if site.postgres else [("prepare",)]
    for command in commands:
        done = site.run("geoshield", "manage", *command, **embedded)
        assert done.returncode == 0, done.stderr
    if site.postgres:
        site.manage("restore", "moved")


def restore_backup(site, release):
    site.manage("restore", release / "backup.jsonl.gz")


@pytest.fixture(scope="module", params=[open_data_directory, restore_backup])
def upgraded(request, release, expected, on_servers):
    """The release's site on today's code. Only its web server runs, so that nothing moves on by itself."""
    with (
        Site(on_servers, migrate=False, SECRET_KEY=expected["secret_key"]) as site,
        visit.guarded_agent(**expected["agent"]) as site.agent,
    ):
        request.param(site, release)
        site.python(RESUME.format(queued=expected["queued"]["id"], url=site.agent.url))
        site.start_web()
        site.replies = visit.read(site, expected["token"], expected["replies"])
        site.export = visit.download_export(site, **expected["organizer"])
        yield site


def without_moved_url(rows, expected):
    return [
        {**row, "url": None} if row["id"] == expected["queued"]["id"] and "url" in row else row
        for row in rows
    ]


def test_boards_commitments_runs_and_episodes_read_the_same(upgraded, expected):
    for path, old in expected["replies"].items():
        new = upgraded.replies[path]
        if path.endswith(".csv"):
            old, new = csv_rows(old), csv_rows(new)
        elif path.endswith(f"/submissions/{expected['queued']['id']}"):
            [old], [new] = without_moved_url([old], expected), without_moved_url([new], expected)
        assert_kept({path: old}, {path: new})


def test_a_correction_would_keep_an_open_rounds_cases_and_every_run_has_its_attempt(upgraded):
    said = upgraded.python("""
        from rounds.models import Round
        from submissions.models import Submission
        unpublished = Round.objects.filter(published_at=None, slug="frozen")
        print([each.current_terms()["format_version"] for each in unpublished])
        print(Submission.objects.exclude(round=None).filter(attempt=0).count())
    """)
    assert said.split() == ["[1]", "0"]


def test_the_pages_open(upgraded):
    pages = ("/leaderboard", "/rounds/frozen", "/rounds/final", "/rounds/final/teams/red-kites")
    assert all("Red Kites" in page for page in visit.read(upgraded, None, pages).values())


def test_the_site_serves_the_same_bundle(upgraded, release):
    assert upgraded.api().get("/rounds/final/bundle").content == (release / "bundle.jsonl").read_bytes()


def test_the_site_serves_the_same_duel(upgraded, later):
    for route in ("bundle", "campaigns"):
        served = upgraded.api().get(f"/rounds/duel/{route}").content
        assert served == (later / f"duel-{route}.jsonl").read_bytes()


def test_the_course_stays_private_and_keeps_its_grades_and_links(upgraded, later, expected):
    assert upgraded.api().get("/rounds/course").status_code == 404
    assert_kept(csv_rows((later / "grades.csv").read_text()), csv_rows(upgraded.manage("grades", "course")))
    old = json.loads((later / "personal-data.json").read_text())
    page = upgraded.python(OPEN_LINK.format(day=old["exported_at"], link=expected["password_link"]))
    assert "late@example.org" in page
    with visit.signed_in(upgraded, **expected["student"]) as browser:
        new = browser.get("/accounts/data/download").json()
    del old["exported_at"], old["account"]["last_login"]
    assert_kept(old, new)


def test_a_new_export_holds_all_of_the_old_one(upgraded, release, expected):
    old, new = map(visit.export_tables, [(release / "export.zip").read_bytes(), upgraded.export])
    for tables in (old, new):
        tables["submissions.jsonl"] = without_moved_url(tables["submissions.jsonl"], expected)
    for round in old["rounds.jsonl"]:
        if round["state"] == "upcoming":
            # A round commits to its terms when it opens. Until then they follow the release's defaults.
            del round["commitment"]
    for name, rows in old.items():
        # `prepare` may add the round `practice`, and so a line to the log.
        assert_kept({name: rows}, {name: new[name][: len(rows)] if name.endswith(".jsonl") else new[name]})


def test_half_played_episodes_go_on_as_they_would_have(upgraded, expected):
    for base, steps in expected["next_steps"].items():
        assert upgraded.api().get(f"{upgraded.url}{base}/state").status_code == 403
        for step in steps:
            assert_kept(step["reply"], visit.step(upgraded, expected["token"], base, step["action"]))


def test_the_websocket_answers_the_same(upgraded, expected):
    for env, old in expected["sockets"].items():
        assert_kept(old["replies"], visit.converse(upgraded, env, old["action"]))


def test_the_queued_run_finishes_with_its_agents_secrets_and_the_board_stays_frozen(upgraded, expected):
    upgraded.start_worker()
    upgraded.start_sweeper()

    assert_kept(expected["queued"], ended(upgraded.api(expected["token"]), expected["queued"]["id"]))
    assert upgraded.agent.fields >= set(expected["request_fields"])
    board = "/api/v1/rounds/frozen/leaderboard"
    assert_kept(expected["replies"][board], visit.read(upgraded, None, [board])[board])


def test_the_connected_agent_plays_the_same_cases_of_a_round_that_is_still_open(upgraded, later, expected):
    upgraded.start_worker()
    token = expected["token"]

    done = upgraded.run("geoshield", *visit.CONNECTED, GEOSHIELD_URL=upgraded.url, GEOSHIELD_TOKEN=token)

    assert done.returncode == 0, done.stdout + done.stderr
    assert_kept(expected["connected"], upgraded.api(token).get("/submissions").json()["results"][0])
    assert len(upgraded.api(token).get("/agents").json()["results"]) == 2


def geoshield(*arguments):
    done = CliRunner().invoke(main, [str(each) for each in arguments])
    assert done.exit_code == 0, done.output
    return done.output


def test_the_bundle_verifies(release, expected):
    commitment = expected["replies"]["/api/v1/rounds/final"]["commitment"]
    assert "Verified" in geoshield("verify", release / "bundle.jsonl", "--commitment", commitment)


def test_the_duels_bundle_verifies(later, expected):
    commitment = expected["replies"]["/api/v1/rounds/duel"]["commitment"]
    assert "Verified" in geoshield("verify", later / "duel-bundle.jsonl", "--commitment", commitment)


def test_a_log_needs_nothing_played_again_and_gives_the_same_trajectories(later, tmp_path):
    log = shutil.copytree(later / "log", tmp_path / "log")

    geoshield(*visit.LOGGED, log)
    geoshield("trajectories", "--log", log, "--output", tmp_path / "new.jsonl")

    assert (log / "steps.jsonl").read_bytes() == (later / "log/steps.jsonl").read_bytes()
    old, new = (
        path.read_text().splitlines() for path in (later / "trajectories.jsonl", tmp_path / "new.jsonl")
    )
    assert_kept(list(map(json.loads, old)), list(map(json.loads, new)))


def test_the_same_duel_at_home_writes_the_same_results(later, tmp_path):
    geoshield(*visit.DUEL, tmp_path / "new.json")
    assert_kept(*(json.loads(path.read_text()) for path in (later / "duel.json", tmp_path / "new.json")))


@pytest.mark.django_db
def test_the_pack_and_round_files_make_the_same_rounds(release, expected, admin_client, tmp_path):
    call_command("loadpack", "private", str(release / "pack.jsonl"))
    for slug in [slug for slug in ROUNDS | LATER_ROUNDS if (release / f"round-{slug}.toml").exists()]:
        # A new round gets fresh cases, a holdout and sealed cases by default. These lines do without.
        text = 'cases = "fixed"\nholdout = 0\nreveal = "all"\n' + (release / f"round-{slug}.toml").read_text()
        (tmp_path / "round.toml").write_text(text)
        call_command("loadround", str(tmp_path / "round.toml"))
        path = f"/api/v1/rounds/{slug}"
        old, new = expected["replies"][path], admin_client.get(path).json()
        assert_kept({key: old[key] for key in ("commitment", "tasks", "opens", "closes")}, new)


def test_the_same_benchmark_writes_the_same_results(release, tmp_path):
    geoshield(*visit.BENCHMARK, tmp_path / "new.json")
    old, new = (json.loads(path.read_text()) for path in (release / "benchmark.json", tmp_path / "new.json"))
    old.pop("geoshield", None)
    for figures in [*old["results"], *old.get("overall", ())]:
        figures.pop("seconds", None)
    # Built-in agents also play the environments that came later.
    tasks = {result["task"] for result in old["results"]}
    assert_kept(old, new | {"results": [result for result in new["results"] if result["task"] in tasks]})
