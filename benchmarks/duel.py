"""A duel on a real site, against what its agents' delay demands.

    python -m benchmarks.duel [--teams 32] [--maps 4] [--ms 200] [--setup embedded|servers] [--verify]

The agents are one process that answers after a set delay, four calls at once for each team: with a valid
campaign as red, and with a fixed order as blue. The duel is timed from its close to the end of its last
defence. The ideal is the calls of one team, at four at once. See duel_statistics.py for the order.
"""

import asyncio
import json
import math
import multiprocessing
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import click
import psutil
from aiohttp import web

from geoshield.agents.loading import load_agent
from geoshield.formats.duel.plan import DEFENCE_TASK
from geoshield.registry import get_task
from tests.harness.processes import free_port, listening, wait_for
from tests.harness.site import Site, ended

CONCURRENCY = 4
SET_UP = """
    import json
    from datetime import timedelta
    from django.conf import settings
    from django.utils import timezone
    from accounts.organizers import add_team
    from accounts.tokens import issue_token
    from leaderboard import baselines
    from rounds.definition import read_definition
    from rounds.editing import save_round
    from submissions.agents import registration
    from submissions.intake import accepting
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    now = timezone.now()
    both = dict(title="Duel", kind="final", opens=now, closes=now + timedelta(1), episodes_per_task={maps})
    first = save_round(read_definition(dict(both, slug="red", tasks=["watch/4"])), None).round
    defence = dict(both, slug="blue", tasks=["watch/3"], campaigns_from="red")
    second = save_round(read_definition(defence), None).round
    baselines.play_all(first)
    tokens = []
    for n in range({teams}):
        captain = add_team(f"t{{n}}", f"t{{n}}@example.org")[1]
        agent, _ = registration.register_agent(captain.team, "a", f"{url}/t{{n}}", {concurrency}, "")
        tokens.append((issue_token(captain, "benchmark"), accepting.submit(captain, second, agent).pk))
    print(json.dumps(tokens))
"""
CLOSE = """
    from rounds.editing import close_now
    close_now("blue", None)
"""


def serve_agents(port, ms):
    planner = load_agent("random")
    order = json.dumps({"drones": ["C3", "G3"], "patrols": ["C5", "G5"]})

    async def answer(request):
        due = time.monotonic() + ms / 1000
        message = await request.json()
        if message["type"] == "hello":
            return web.json_response({"team": request.match_info["team"]})
        reply = order if message["task_id"] == 3 else json.dumps(planner(message))
        await asyncio.sleep(due - time.monotonic())
        return web.json_response(text=reply)

    app = web.Application()
    app.add_routes([web.post("/{team}", answer)])
    web.run_app(app, host="127.0.0.1", port=port, print=None, access_log=None, backlog=2048)


@contextmanager
def agents(ms):
    port = free_port()
    process = multiprocessing.Process(target=serve_agents, args=[port, ms])
    process.start()
    try:
        wait_for(lambda: listening(port), "the agents to listen")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.join()


def moment(text):
    return datetime.fromisoformat(text).astimezone(UTC).timestamp()


def play(site, entries):
    """Close the duel. Returns its ended defences, and the worker's megabytes once a second while they ran."""
    site.python(CLOSE)
    worker, megabytes = psutil.Process(site.worker.pid), []
    api, last = site.api(entries[-1][0]), entries[-1][1]
    while (run := api.get(f"/submissions/{last}").json())["status"] in ("queued", "running"):
        if run["status"] == "running":
            megabytes.append(worker.memory_info().rss / 1e6)
        time.sleep(1)
    return [ended(site.api(token), pk) for token, pk in entries], megabytes


def publish_and_verify(site):
    started = time.monotonic()
    site.manage("publishround", "blue")
    bundle = site.api().get("/rounds/blue/bundle").raise_for_status().content
    print(f"published in {time.monotonic() - started:.1f} s: {len(bundle) / 1e6:.1f} MB")
    (site.folder / "duel.jsonl").write_bytes(bundle)
    started, done = time.monotonic(), site.run("geoshield", "verify", "duel.jsonl")
    assert done.returncode == 0, done.stdout + done.stderr
    print(f"verified in {time.monotonic() - started:.1f} s")


@click.command()
@click.option("--teams", default=32)
@click.option("--maps", default=4)
@click.option("--ms", default=200, help="The agents' delay.")
@click.option("--setup", type=click.Choice(["embedded", "servers"]), default="embedded")
@click.option("--verify", is_flag=True, help="Then publish the duel and verify its bundle.")
def main(teams, maps, ms, setup, verify):
    episodes, steps = (teams - 1) * maps, get_task(DEFENCE_TASK)[1].max_steps
    ideal = (math.ceil(maps / CONCURRENCY) + math.ceil(episodes / CONCURRENCY) * steps) * ms / 1000
    with agents(ms) as url, Site(servers=setup == "servers") as site:
        entries = json.loads(
            site.python(SET_UP.format(teams=teams, maps=maps, url=url, concurrency=CONCURRENCY))
        )
        site.start()
        wait_for(lambda: "is ready" in site.worker.output(), "the worker")
        worker = psutil.Process(site.worker.pid)
        idle = sum(worker.cpu_times()[:2])
        runs, megabytes = play(site, entries)
        for run in runs:
            assert (run["status"], run["episodes_done"], run["episodes_failed"]) == (
                "finished",
                episodes,
                0,
            ), run
        closed = moment(site.api().get("/rounds/red").json()["closes"])
        seconds = max(moment(run["finished_at"]) for run in runs) - closed
        first_round = min(moment(run["started_at"]) for run in runs) - closed
        print(f"{setup}: {teams} teams, {maps} maps, {teams * episodes:,} defence episodes, {ms} ms a reply")
        print(
            f"{seconds / ideal:.2f} × the ideal ({seconds:.1f} s against {ideal:.1f} s); the target is 1.25"
        )
        print(f"  until the first defence began: {first_round:.1f} s")
        print(f"  the worker's CPU time: {sum(worker.cpu_times()[:2]) - idle:.1f} s")
        quarters = [megabytes[(len(megabytes) - 1) * part // 4] for part in range(1, 5)]
        print(f"  the worker's memory after each quarter: {', '.join(f'{each:.0f}' for each in quarters)} MB")
        if verify:
            publish_and_verify(site)


if __name__ == "__main__":
    main()
