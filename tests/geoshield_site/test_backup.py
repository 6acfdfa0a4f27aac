"""A site is backed up while it runs, and restored as a new one: on PostgreSQL, with servers."""

import errno
import gzip
import io
import json
import os

import pytest
from django.core.management import call_command

from geoshield import GeoShieldError
from tests.factories import make_team
from tests.harness.processes import wait_for
from tests.harness.site import Site, ended

ROUND = """
    slug = "{slug}"
    title = "Kept"
    kind = "open"
    opens = 2020-01-01T00:00:00Z
    tasks = ["triage/3", "crisis/1"]
    episodes_per_task = 4
    key = "{key}"
"""
PUBLIC = ("/rounds", "/rounds/live/leaderboard", "/rounds/done/leaderboard.csv", "/rounds/done/bundle")


def submit(api, slug):
    [agent] = api.get("/agents").json()["results"]
    return ended(api, api.post(f"/rounds/{slug}/submissions", json={"agent": agent["id"]}).json()["id"])


def fresh_cases_sent(site, token):
    run = submit(site.api(token), "fresh")
    printed = site.python(
        f"""
        from submissions.models import Submission
        from submissions.runs.cases import plan_of
        run = Submission.objects.get(pk={run["id"]})
        print(*(plan_of(run).case(each.task, each.index, each.restart).seed for each in run.episodes.all()))
        """
    )
    return set(printed.split())


def public(site):
    replies = [site.api().get(path) for path in PUBLIC]
    assert {reply.status_code for reply in replies} == {200}
    return [reply.json() if reply.url.path.endswith(PUBLIC[:2]) else reply.content for reply in replies]


@pytest.fixture(scope="module")
def old():
    with Site().start() as site:
        site.load_round(ROUND.format(slug="live", key="ab" * 16))
        site.load_round(ROUND.format(slug="done", key="cd" * 16))
        site.load_round(ROUND.format(slug="fresh", key="ef" * 16) + 'cases = "fresh"')
        site.team = site.add_team("Ünïcode kites")
        url = site.start_agent("rules", site.team.get("/team").json()["slug"])
        site.team.post("/agents", json={"name": "rules", "url": url, "auth_token": "kept-secret"})
        site.score = submit(site.team, "live")["score"]
        submit(site.team, "done")
        for slug in ("live", "done"):
            board = f"/rounds/{slug}/leaderboard"
            wait_for(lambda board=board: len(site.api().get(board).json()["baselines"]) == 3, "the baselines")
        site.python(
            """
            from django.utils import timezone
            from rounds.models import Round
            Round.objects.filter(slug="done").update(closes=timezone.now())
            """
        )
        site.manage("publishround", "done")
        site.backup = site.folder / "site.backup"
        site.manage("backup", site.backup)
        yield site


def test_a_restored_site_has_the_same_boards_and_scores_the_same(old, on_servers):
    key = (old.folder / "data" / "secret_key").read_text()
    with Site(on_servers, migrate=False, SECRET_KEY=key) as new:
        restored = new.run("geoshield", "manage", "restore", old.backup)
        assert (restored.returncode, restored.stderr) == (0, "")
        new.start()

        assert public(new) == public(old)
        again = submit(new.api(old.team.token), "live")
        assert (again["id"], again["score"]) == (3, old.score)

        # The backup knows nothing of the old site's run, so both are the team's first attempt.
        forgotten, repeated = [fresh_cases_sent(site, old.team.token) for site in (old, new)]
        assert (len(forgotten), len(repeated), forgotten & repeated) == (8, 8, set())


def test_a_bad_file_restores_nothing_and_can_be_tried_again(old):
    header, _, rest = gzip.decompress(old.backup.read_bytes()).partition(b"\n")
    later = json.dumps(json.loads(header) | {"migrations": [["rounds", "0099_later"]]}).encode()
    files = {
        "not a GeoShield backup": gzip.compress(b"{}"),
        "later GeoShield": gzip.compress(later + b"\n" + rest),
        "nothing was restored": old.backup.read_bytes()[:-20],
    }
    with Site() as new:
        for cause, content in files.items():
            (new.folder / "bad").write_bytes(content)
            done = new.run("geoshield", "manage", "restore", "bad")
            assert (done.returncode, cause in done.stderr, done.stderr.count("\n")) == (1, True, 1)

        done = new.run("geoshield", "manage", "restore", old.backup)
        assert (done.returncode, "SECRET_KEY_FALLBACKS" in done.stderr) == (0, True)


def test_a_site_in_use_is_not_overwritten(old):
    done = old.run("geoshield", "manage", "restore", old.backup)
    assert (done.returncode, "in use" in done.stderr) == (1, True)


@pytest.mark.django_db(transaction=True)
def test_no_backup_costs_an_earlier_one_or_any_other_file(tmp_path, monkeypatch):
    path, contents = tmp_path / "site.backup", set()
    for _ in range(3):
        make_team()
        call_command("backup", path, stdout=(output := io.StringIO()))
        contents.add(path.read_bytes())
        os.utime(path, (0, 0))
    assert f"is kept as {path}.19700101-000000-2." in output.getvalue()

    def disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(GeoShieldError, match="No space left"):
        patch.setattr(os, "fsync", disk_full)
        call_command("backup", path)
    assert path.exists() and sorted(file.read_bytes() for file in tmp_path.iterdir()) == sorted(contents)

    path.write_text("notes")
    with pytest.raises(GeoShieldError, match="not a GeoShield backup"):
        call_command("backup", path)
    assert path.read_text() == "notes"
