"""Record a release: `python -m tests.releases.make CHECKOUT`, where CHECKOUT has the release in its `.venv`.

It drives that release as its users would, and keeps what it stored and answered in a folder named for its
version. It uses only public commands and routes, so that it runs against any release.
"""

import json
import os
import re
import shutil
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path

from tests.harness.processes import ROOT, wait_for
from tests.harness.site import Site, ended
from tests.releases import visit

HERE = Path(__file__).parent
# No round may change its state while the fixture is kept, so each date is past or centuries away.
ROUNDS = {
    "frozen": """\
format_version = 1
slug = "frozen"
title = "Qualifier"
description = "Its board is **frozen**."
kind = "open"
opens = 2020-01-01T00:00:00Z
closes = 2900-01-01T00:00:00+02:00
freezes = {moment}
tasks = ["triage/2", "triage/3", "crisis/1"]
episodes_per_task = 3
weights = {{ "crisis/1" = 2 }}
reply_seconds = 45
submissions_per_day = 7
submissions_total = 20
key = "00112233445566778899aabbccddeeff"
""",
    "final": """\
slug = "final"
title = "Final on a pack"
kind = "final"
opens = 2020-01-01T00:00:00Z
closes = {moment}
tasks = ["triage/1", "triage/4", "crisis/2"]
episodes_per_task = 2
packs = {{ "triage/4" = "private" }}
key = "ffeeddccbbaa99887766554433221100"
""",
    "upcoming": """\
slug = "upcoming"
title = "Final for the qualified"
kind = "final"
opens = 2901-01-01T00:00:00Z
closes = 2902-01-01T00:00:00Z
tasks = ["crisis/3"]
episodes_per_task = 2
qualify_from = "frozen"
qualify_top = 1
""",
}
LATER_ROUNDS = {
    "maps": """\
slug = "maps"
title = "Maps and citations"
kind = "open"
opens = 2020-01-01T00:00:00Z
closes = 2900-01-01T00:00:00Z
tasks = ["watch/1", "triage-v2/2", "crisis/3"]
episodes_per_task = 2
rank_by = "agent"
key = "0123456789abcdef0123456789abcdef"
""",
    "course": """\
slug = "course"
title = "Agents 101"
rules = "Appeals by 3 May."
visibility = "private"
kind = "open"
opens = 2020-01-01T00:00:00Z
closes = {moment}
tasks = ["triage-v2/1"]
episodes_per_task = 4
key = "fedcba9876543210fedcba9876543210"
""",
    "duel-campaigns": """\
slug = "duel-campaigns"
title = "Duel: campaigns"
kind = "final"
opens = 2020-01-01T00:00:00Z
closes = {moment}
tasks = ["watch/4"]
episodes_per_task = 2
key = "aaaabbbbccccddddeeeeffff00001111"
""",
    "duel": """\
slug = "duel"
title = "Duel"
kind = "final"
opens = 2020-01-01T00:00:00Z
closes = {moment}
tasks = ["watch/3"]
campaigns_from = "duel-campaigns"
key = "11110000ffffeeeeddddccccbbbbaaaa"
""",
}
ROSTER = """\
email,name,team,id
kite@example.org,Ada Example,Red Kites,00731
late@example.org,Bo Sample,Latecomers,00732
"""
FAR_AWAY = "2899-01-01T00:00:00Z"
AUTH_TOKEN = "the-agents-bearer-token"


def run(site, *command, **variables):
    done = site.run(*command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def load_round(site, folder, slug, moment=None):
    """Load a round whose freeze or close is at `moment`, or now."""
    path = folder / f"round-{slug}.toml"
    path.write_text((ROUNDS | LATER_ROUNDS)[slug].format(moment=moment or datetime.now(UTC).isoformat()))
    site.manage("loadround", path)


def submit(team, slug):
    [agent] = [each for each in team.get("/agents").json()["results"] if each["url"]]
    return (
        team.post(f"/rounds/{slug}/submissions", json={"agent": agent["id"]}).raise_for_status().json()["id"]
    )


def finish(team, submission_id):
    submission = ended(team, submission_id)
    assert submission["status"] == "finished", submission
    return submission


def hold_rounds(site, folder, teams):
    """Leave a published final on a pack, and a frozen round with a run that its public board lacks."""
    shutil.copy(ROOT / "tests/geoshield/triage/pack.jsonl", folder)
    site.manage("loadpack", "private", folder / "pack.jsonl")
    for slug in ROUNDS:
        load_round(site, folder, slug, FAR_AWAY)
    for team in teams:
        finish(team, submit(team, "frozen"))
    board = "/rounds/frozen/leaderboard"
    wait_for(lambda: len(site.api().get(board).json()["baselines"]) == 3, "the baselines")
    load_round(site, folder, "frozen")
    finish(teams[1], submit(teams[1], "frozen"))
    nominations = [submit(team, "final") for team in teams]
    load_round(site, folder, "final")
    for team, nomination in zip(teams, nominations, strict=True):
        finish(team, nomination)
    site.manage("publishround", "final")
    (folder / "bundle.jsonl").write_bytes(site.api().get("/rounds/final/bundle").raise_for_status().content)


def hold_course(site, folder, team, password):
    """Leave a private round that is published, and return the link of a student who has yet to get in."""
    load_round(site, folder, "course", FAR_AWAY)
    (folder / "roster.csv").write_text(ROSTER)
    links = site.manage("loadroster", folder / "roster.csv", "--round", "course")
    with visit.signed_in(site, "kite@example.org", password) as browser:
        page = browser.get("/rounds/course/rules").text
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
        browser.post("/rounds/course/rules", data=hidden | {"act": "accept"})
    finish(team, submit(team, "course"))
    load_round(site, folder, "course")
    site.manage("publishround", "course")
    (folder / "grades.csv").write_text(site.manage("grades", "course"))
    return re.search(r"/accounts/welcome/[^\s,]+", links)[0]


def hold_duel(site, folder, teams):
    """Leave a published duel."""
    halves = ("duel-campaigns", "duel")
    for slug in halves:
        load_round(site, folder, slug, FAR_AWAY)
    nominations = [submit(team, "duel") for team in teams]
    moment = datetime.now(UTC).isoformat()
    for slug in halves:
        load_round(site, folder, slug, moment)
    for team, nomination in zip(teams, nominations, strict=True):
        finish(team, nomination)
    site.manage("publishround", "duel")
    for route in ("bundle", "campaigns"):
        reply = site.api().get(f"/rounds/duel/{route}").raise_for_status()
        (folder / f"duel-{route}.jsonl").write_bytes(reply.content)


def connect_agent(site, folder, team):
    """Leave a connected agent with a run on the board of a round that is still open."""
    load_round(site, folder, "maps")
    run(site, "geoshield", *visit.CONNECTED, GEOSHIELD_URL=site.url, GEOSHIELD_TOKEN=team.token)
    board = "/rounds/maps/leaderboard"
    wait_for(lambda: len(site.api().get(board).json()["baselines"]) >= 3, "the baselines")
    return {key: team.get("/submissions").json()["results"][0][key] for key in ("status", "score", "tasks")}


def play_at_home(site, folder):
    """Leave the files that the kit's commands write with no site."""
    run(site, "geoshield", *visit.BENCHMARK, folder / "benchmark.json")
    run(site, "geoshield", *visit.LOGGED, folder / "log")
    run(site, "geoshield", "trajectories", "--log", folder / "log", "--output", folder / "trajectories.jsonl")
    run(site, "geoshield", *visit.DUEL, folder / "duel.json")


def suggestion(site, token, base):
    return site.api(token).post(f"{site.url}{base}/suggest", json={}).raise_for_status().json()["action"]


def start_episodes(site, token):
    """Leave a half-played episode of each environment, and return each one's base URL."""
    bases = []
    for env in site.api().get(f"{site.url}/envs").json()["environments"]:
        task = max(env["tasks"], key=lambda task: task["max_steps"])
        base = f"/envs/{env['id']}/sessions/half-{env['id']}"
        site.api(token).post(f"{site.url}{base}/reset", json={"task_id": task["task_id"], "seed": 2**70})
        for _ in range(min(task["max_steps"] // 2, 6)):
            # Any other action would end a triage episode.
            asks = {"action": "request_verification"} if env["id"].startswith("triage") else None
            assert not visit.step(site, token, base, asks or suggestion(site, token, base))["done"]
        bases.append(base)
    return bases


def play_on(site, token, base):
    steps = []
    while len(steps) < 6 and not (steps and steps[-1]["reply"]["done"]):
        action = suggestion(site, token, base)
        steps.append({"action": action, "reply": visit.step(site, token, base, action)})
    return steps


def paths_to_read(team, bases):
    rounds = [f"/rounds/{slug}" for slug in ROUNDS | LATER_ROUNDS]
    opened = [path for path in rounds if path != "/rounds/upcoming"]
    boards = [f"{path}/leaderboard{suffix}" for path in opened for suffix in ("", ".csv")]
    runs = [f"/submissions/{each['id']}" for each in team.get("/submissions").json()["results"]]
    platform = ["/team", "/agents", *rounds, *boards, *runs, *(f"{path}/episodes" for path in runs)]
    episodes = [f"{base}/{route}" for base in bases for route in ("state", "trajectory")]
    return [f"/api/v1{path}" for path in platform] + episodes


def store(site, folder):
    site.manage("backup", folder / "backup.jsonl.gz")
    (folder / "backup.jsonl.gz").chmod(0o644)
    with tarfile.open(folder / "data.tar.gz", "w:gz") as archive:
        archive.add(site.folder / "data", "data")


def record(site, folder, agent):
    """Fill the site, store it, and then note how the release itself goes on from there."""
    email = "organizer@example.org"
    organizer = {"email": email, "password": site.manage("addorganizer", email).split()[-1]}
    site.start()
    added = site.manage("addteam", "Red Kites", "--email", "kite@example.org")
    student = {"email": "kite@example.org", "password": re.search(r"Password: +(\S+)", added)[1]}
    kites, owls = site.api(added.split()[-1]), site.add_team("Nächtliche Eulen")
    registered = kites.post("/agents", json={"name": "guarded", "url": agent.url, "auth_token": AUTH_TOKEN})
    agent.signing_secret = registered.json()["signing_secret"]
    owls.post(
        "/agents", json={"name": "dice", "url": site.start_agent("random", owls.get("/team").json()["slug"])}
    )
    password_link = hold_course(site, folder, kites, student["password"])
    hold_rounds(site, folder, [kites, owls])
    hold_duel(site, folder, [kites, owls])
    connected = connect_agent(site, folder, kites)
    bases = start_episodes(site, kites.token)
    site.sweeper.stop()
    site.worker.stop()
    queued = submit(kites, "frozen")
    wait_for(lambda: any((site.folder / "data/broker").glob("*.msg")), "the message for a worker")
    replies = visit.read(site, kites.token, paths_to_read(kites, bases))
    (folder / "export.zip").write_bytes(visit.download_export(site, **organizer))
    with visit.signed_in(site, **student) as browser:
        (folder / "personal-data.json").write_bytes(browser.get("/accounts/data/download").content)
    site.web.stop()
    store(site, folder)

    site.start()
    steps = {base: play_on(site, kites.token, base) for base in bases}
    actions = {base.split("/")[2]: each[0]["action"] for base, each in steps.items()}
    outcome = finish(kites, queued)
    return {
        "secret_key": (site.folder / "data/secret_key").read_text(),
        "organizer": organizer,
        "student": student,
        "password_link": password_link,
        "connected": connected,
        "token": kites.token,
        "agent": {"team": agent.team, "auth_token": AUTH_TOKEN, "signing_secret": agent.signing_secret},
        "request_fields": sorted(agent.fields),
        "queued": {key: outcome[key] for key in ("id", "status", "score", "tasks", "episodes_done")},
        "replies": replies,
        "next_steps": steps,
        "sockets": {
            env: {"action": action, "replies": visit.converse(site, env, action)}
            for env, action in actions.items()
        },
    }


def main(checkout):
    programs = Path(checkout).resolve() / ".venv/bin"
    assert (programs / "geoshield").exists(), f"no GeoShield is installed in {programs.parent}"
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    with Site(PATH=path) as site, visit.guarded_agent("red-kites", AUTH_TOKEN) as agent:
        version = re.search(r"\d\S+", run(site, "geoshield", "--version"))[0]
        assert not (HERE / version).exists(), f"{version} is recorded already, and a record never changes"
        folder = site.folder / "record"
        folder.mkdir()
        surface = run(
            site, "python", "-P", HERE / "surface.py", DJANGO_SETTINGS_MODULE="geoshield_site.settings"
        )
        (folder / "surface.txt").write_text(surface)
        play_at_home(site, folder)
        (folder / "expected.json").write_text(json.dumps(record(site, folder, agent), indent=1) + "\n")
        shutil.copytree(folder, HERE / version)
    print(f"Recorded {HERE / version}")


if __name__ == "__main__":
    main(*sys.argv[1:])
