"""Hosted evaluation on a real site: how near it comes to the agents' own speed, and how soon it recovers.

    python -m benchmarks.hosted [--setup embedded|servers] [--row ROW]

The agent is a process of its own that gives an example action of the task after a set delay, so its CPU
time is next to none. A submission is timed from just before its POST to its `finished_at`. Timing starts
once the worker has played the new rounds' baselines, which would otherwise take a core.
"""

import asyncio
import json
import multiprocessing
import statistics
import time
import uuid
from contextlib import contextmanager
from datetime import datetime
from itertools import cycle

import aiohttp
import click
import httpx
import psutil
from aiohttp import web

from geoshield.agents.loading import BUILT_IN
from geoshield.engine import Case
from geoshield.registry import all_engines, default_task_names, get_task, short_name
from geoshield.runner import act_request
from tests.harness.processes import free_port, listening, wait_for
from tests.harness.servers import connect
from tests.harness.site import Site

TEAMS = 40
TRIAGE = [name for name in default_task_names() if name.startswith("triage/")]
ROUNDS = {
    "warm": (default_task_names(), 1),
    "slow": (default_task_names(), 48),
    "teams": (TRIAGE, 20),
    "small": (TRIAGE, 500),
    "instant": (TRIAGE, 1500),
    "large": (TRIAGE, 5000),
}
SET_UP = f"""
    import json
    from django.conf import settings
    from django.utils import timezone
    from accounts.organizers import add_team
    from accounts.tokens import issue_token
    from rounds.models import Round
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    for slug, (tasks, size) in {ROUNDS}.items():
        Round.objects.create(
            slug=slug, title=slug, opens=timezone.now(), tasks=tasks, episodes_per_task=size,
            submissions_per_day=99,
        )
    captains = [add_team(f"t{{n}}", f"t{{n}}@example.org")[1] for n in range({TEAMS})]
    print(json.dumps([issue_token(captain, "benchmark") for captain in captains]))
"""


def serve_agents(port):
    actions = {
        (short_name(engine), task.task_id): json.dumps(example)
        for engine in all_engines()
        for task, example in zip(engine.tasks, cycle(engine.schemas()["action"]["examples"]))
    }
    calls = 0

    async def answer(request):
        nonlocal calls
        message = await request.json()
        if message["type"] == "hello":
            return web.json_response({"team": request.match_info["team"]})
        calls += 1
        if delay := int(request.match_info["ms"]):
            await asyncio.sleep(delay / 1000)
        return web.json_response(text=actions[message["env"], message["task_id"]])

    async def count(request):
        return web.json_response(calls)

    app = web.Application()
    app.add_routes([web.post("/{team}/{ms}", answer), web.get("/calls", count)])
    web.run_app(app, host="127.0.0.1", port=port, print=None, access_log=None, backlog=2048)


@contextmanager
def agents():
    port = free_port()
    process = multiprocessing.Process(target=serve_agents, args=[port])
    process.start()
    try:
        wait_for(lambda: listening(port), "the agents to listen")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.join()


class Bench:
    def __init__(self, site, agents_url):
        self.site, self.agents_url = site, agents_url
        self.apis = [site.api(token) for token in json.loads(site.python(SET_UP))]
        site.start()
        wait_for(lambda: "is ready" in site.worker.output(), "the worker")
        self.run("warm", 0, 4)
        wait_for(self.baselines_played, "the baselines", seconds=1800)

    def baselines_played(self):
        time.sleep(2)
        boards = (self.apis[0].get(f"/rounds/{slug}/leaderboard").json() for slug in ROUNDS)
        return all(len(board["baselines"]) == len(BUILT_IN) for board in boards)

    def calls(self):
        return httpx.get(f"{self.agents_url}/calls", trust_env=False).json()

    def register(self, team, ms, concurrency):
        body = {
            "name": uuid.uuid4().hex,
            "url": f"{self.agents_url}/t{team}/{ms}",
            "concurrency": concurrency,
        }
        return self.apis[team].post("/agents", json=body).raise_for_status().json()["id"]

    def submit(self, team, round, agent):
        reply = self.apis[team].post(f"/rounds/{round}/submissions", json={"agent": agent})
        return reply.raise_for_status().json()["id"]

    def finished_at(self, team, submission):
        """Meanwhile it keeps the highest readings of the worker's memory and the site's connections."""
        while not (body := self.apis[team].get(f"/submissions/{submission}").json())["finished_at"]:
            self.megabytes = max(self.megabytes, psutil.Process(self.site.worker.pid).memory_info().rss / 1e6)
            self.connections = max(self.connections, self.count_connections())
            time.sleep(0.5)
        assert (body["status"], body["episodes_failed"]) == ("finished", 0), body
        return datetime.fromisoformat(body["finished_at"]).timestamp()

    def count_connections(self):
        if not self.site.postgres:
            return 0
        with connect(self.site.postgres.url()) as link:
            query = "SELECT count(*) FROM pg_stat_activity WHERE starts_with(datname, 'site_')"
            return link.execute(query).fetchone()[0]

    def run(self, round, ms, concurrency, teams=1):
        """The seconds until the last has finished, and the calls made."""
        ids = [self.register(team, ms, concurrency) for team in range(teams)]
        self.megabytes = self.connections = 0
        before, started = self.calls(), time.time()
        submissions = [self.submit(team, round, agent) for team, agent in enumerate(ids)]
        last = max(self.finished_at(team, submission) for team, submission in enumerate(submissions))
        return last - started, self.calls() - before


async def bare_loop(url, tasks, size, concurrency):
    """The same episodes with no signature, limit or storage."""
    slots = ((*get_task(name), seed) for name in tasks for seed in range(size))

    async def lane(session):
        for engine, task, seed in slots:
            episode, actions = engine.start(Case(task.task_id, 2**255 + seed, "eval")), []
            observation = episode.observe()
            while not episode.done:
                request = act_request(engine, task.task_id, str(seed), observation, actions)
                async with session.post(url, json=request) as reply:
                    actions.append(await reply.json())
                observation = episode.step(actions[-1]).observation

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(lane(session) for _ in range(concurrency)))


def slow(bench):
    seconds, calls = bench.run("slow", 100, 32)
    assert calls >= 3000, calls
    ideal = calls * 0.1 / 32
    yield f"100 ms, 32 at once, {calls} calls", f"{seconds / ideal:.2f} × ideal ({seconds:.1f} s)", "≤ 1.15"


def teams(bench):
    alone, calls = bench.run("teams", 500, 4)
    ratios = [bench.run("teams", 500, 4, TEAMS)[0] / alone for _ in range(3)]
    name = f"{TEAMS} teams, 500 ms, {calls} calls each"
    yield name, f"{', '.join(f'{ratio:.2f}' for ratio in ratios)} × one alone", "≤ 1.25"
    yield "  worker's memory", f"{bench.megabytes:.0f} MB", "< 300"
    if bench.site.postgres:
        yield "  connections of the whole site", str(bench.connections), "bounded"


def crowded(bench):
    """The same run alone, and beside a team that has queued many runs of an instant agent at 64 at once."""
    alone, _ = bench.run("teams", 200, 4)
    hog, agent = TEAMS - 1, bench.register(TEAMS - 1, 0, 64)
    queued = [bench.submit(hog, "large", agent) for _ in range(70)]
    beside, _ = bench.run("teams", 200, 4)
    for submission in reversed(queued):
        bench.apis[hog].post(f"/submissions/{submission}/cancel")
    yield "beside a team with 70 busy runs", f"{beside / alone:.2f} × alone ({beside:.1f} s)", "not starved"


def instant(bench):
    pairs = []
    for _ in range(3):
        before, started = bench.calls(), time.time()
        asyncio.run(bare_loop(f"{bench.agents_url}/bare/0", *ROUNDS["instant"], 32))
        bare = (bench.calls() - before) / (time.time() - started)
        seconds, calls = bench.run("instant", 0, 32)
        pairs.append((calls / seconds / bare, calls / seconds))
    ratio, rate = statistics.median_low(pairs)
    yield "instant agent, median of 3", f"{ratio:.2f} × bare loop ({rate:.0f} calls/s)", "≥ 0.6"


def scale(bench):
    small, _ = bench.run("small", 0, 32)
    megabytes = bench.megabytes
    large, _ = bench.run("large", 0, 32)
    yield "2,000 to 20,000 episodes", f"{large / small:.1f} × the time ({large:.1f} s)", "≤ 11"
    yield "  worker's memory", f"{megabytes:.0f} to {bench.megabytes:.0f} MB", "flat"


def recovery(bench):
    """With the default lease, and a new worker started at the kill, as a supervisor would."""
    submission = bench.submit(0, "teams", bench.register(0, 200, 4))
    path = f"/submissions/{submission}"
    wait_for(lambda: bench.apis[0].get(path).json()["episodes_done"], "the run to be under way")
    bench.site.worker.kill()
    killed, bench.site.worker = time.time(), bench.site.start_worker()
    wait_for(lambda: f"submission {submission} started" in bench.site.worker.output(), "the run to resume")
    seconds = time.time() - killed
    bench.finished_at(0, submission)
    yield "kill -9 to running again", f"{seconds:.1f} s", "≤ 30"


ROWS = {row.__name__: row for row in (slow, instant, scale, teams, crowded, recovery)}
SETUPS = ("embedded", "servers")


@click.command()
@click.option("--setup", "setups", type=click.Choice(SETUPS), multiple=True, default=SETUPS)
@click.option("--row", "rows", type=click.Choice(ROWS), multiple=True, default=list(ROWS))
def main(setups, rows):
    print(f"{'set-up':<10}{'':<36}{'measured':<36}target")
    with agents() as agents_url:
        for setup in setups:
            with Site(servers=setup == "servers") as site:
                bench = Bench(site, agents_url)
                for row in rows:
                    for name, measured, target in ROWS[row](bench):
                        print(f"{setup:<10}{name:<36}{measured:<36}{target}", flush=True)


if __name__ == "__main__":
    main()
