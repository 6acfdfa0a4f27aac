"""Pictures for the README and the landing page, taken on a real site: `python -m benchmarks.screenshots`.

Name `board`, `dashboard` or `watch` to take only those.

The teams are invented. Their scores are real: each serves a blend of the built-in agents over HTTP.
"""

import zlib
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import click

from geoshield import runner
from geoshield.agents.loading import load_agent
from geoshield.engine import Case
from geoshield.registry import get_engine
from tests.browser.chromium import chromium, new_page
from tests.browser.playing import (
    enter_crisis,
    enter_watch,
    expect_step,
    fill_in_crisis,
    fill_in_watch,
    open_task,
)
from tests.harness.processes import wait_for
from tests.harness.site import Site, ended

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
LANDING_MAP = IMAGES.parents[1] / "static" / "geoshield" / "watch-map.jpg"
MAX_BYTES = 300_000
WATCH_SEED, WATCH_TURNS = 1, 8
LAPTOP, LARGE = {"width": 1280, "height": 800}, {"width": 1440, "height": 1000}


def blend(better, worse, percent, request):
    """`better` on about `percent` of the steps, and `worse` on the others."""
    roll = zlib.crc32(f"{request['episode_id']}/{request['step']}".encode()) % 100
    return load_agent(better if roll < percent else worse)(request)


coin_toss = partial(blend, "rules", "random", 50)
tripwire = partial(blend, "rules", "random", 85)
slow_lane = partial(blend, "reference", "random", 65)
watchtower = partial(blend, "reference", "rules", 50)
cold_front = partial(blend, "reference", "rules", 80)
night_shift = partial(blend, "reference", "rules", 88)
TEAMS = ("Coin Toss", "Tripwire", "Slow Lane", "Watchtower", "Night Shift", "Cold Front")


def run_round(site):
    """Returns the last team, which has yet to submit its blend."""
    now = datetime.now(UTC).replace(microsecond=0)
    site.load_round(f"""
        slug = "qualifier"
        title = "Qualifier"
        kind = "open"
        opens = {now.isoformat()}
        closes = {(now + timedelta(days=12)).isoformat()}
        tasks = ["triage/1", "triage/2", "triage/3", "triage/4", "crisis/1", "crisis/2"]
        episodes_per_task = 20
    """)
    teams = {name: site.add_team(name) for name in TEAMS}
    for name, api in teams.items():
        submit(site, api, "rules" if name == TEAMS[-1] else blend_of(name))
    wait_for(lambda: len(api.get("/rounds/qualifier/leaderboard").json()["baselines"]) == 3, "the baselines")
    return api


def blend_of(team):
    return f"benchmarks.screenshots:{team.lower().replace(' ', '_')}"


def submit(site, api, program):
    url = site.start_agent(program, api.get("/team").json()["slug"])
    agent = api.post("/agents", json={"name": program.rpartition(":")[2], "url": url}).json()
    submission = api.post("/rounds/qualifier/submissions", json={"agent": agent["id"]}).json()
    assert ended(api, submission["id"])["status"] == "finished"


def save(page, name):
    page.mouse.move(0, 0)
    size = len(page.screenshot(path=IMAGES / name))
    print(f"{name}: {size:,} bytes")
    if size > MAX_BYTES:
        raise SystemExit(f"{name} is over {MAX_BYTES:,} bytes")


def photograph(page):
    actions = runner.play(get_engine("crisis"), Case(4, 1), load_agent("rules")).actions
    open_task(page, "crisis", 4, 1)
    for number, action in enumerate(actions[:6], start=1):
        enter_crisis(page, action)
        expect_step(page, number)
    fill_in_crisis(page, actions[6])
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
    save(page, "dashboard.png")


def photograph_board(page, site):
    """The board is open while a team overtakes others."""
    last = run_round(site)
    page.goto("/leaderboard")
    submit(site, last, blend_of(TEAMS[-1]))
    page.wait_for_selector("[data-move^='▲']")
    save(page, "leaderboard.png")


def photograph_watch(page):
    actions = runner.play(get_engine("watch"), Case(3, WATCH_SEED), load_agent("reference")).actions
    # The agent's own memory is packed numbers, which would tell a reader nothing.
    orders = [{**action, "memory": "Weigh each source against the drones."} for action in actions]
    page.set_viewport_size(LAPTOP)
    open_task(page, "watch", 3, WATCH_SEED)
    for number, action in enumerate(orders, start=1):
        if number == WATCH_TURNS + 1:
            fill_in_watch(page, action)
            page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
            save(page, "watch.png")
        enter_watch(page, action)
        expect_step(page, number)
    page.set_viewport_size(LARGE)
    page.get_by_label("Earlier reports").uncheck()
    page.locator(".theatre .ground").screenshot(path=LANDING_MAP, quality=72)


@click.command()
@click.argument("pictures", nargs=-1, type=click.Choice(["board", "dashboard", "watch"]))
def main(pictures):
    with Site(PYTHONPATH=str(IMAGES.parents[1])) as site, chromium() as browser:
        site.start()
        takes = {
            "board": partial(photograph_board, site=site),
            "dashboard": photograph,
            "watch": photograph_watch,
        }
        for name in pictures or takes:
            takes[name](new_page(browser, site.url, viewport=LARGE))


if __name__ == "__main__":
    main()
