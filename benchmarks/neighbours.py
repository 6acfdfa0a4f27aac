"""What one caller's worst legal loads cost another: `python -m benchmarks.neighbours [LOAD…]`.

One web process serves both. For each load, a second caller times a step, a page and `/health` at random
moments, first on the quiet site and then beside the load. A cell has the median beside the load, its ratio to
the quiet median, and the same ratio for the 90th percentiles. The load comes from a process of its own, and
waits out no refusal. The site runs on loopback, with default limits and a team's token for the second caller.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import statistics
import time
from contextlib import suppress

import aiohttp
import httpx
import uvloop

from geoshield import runner, wire
from geoshield.engine import Case
from geoshield.registry import get_engine
from tests.harness.site import Site

TARGET = 3
ROW = "{:<36}{:<28}{:<28}{:<28}{}"


def actions_of(env, task_id):
    engine = get_engine(env)
    return runner.play(engine, Case(task_id, 1), engine.agents()["rules"]).actions


async def post(http, path, body):
    async with http.post(path, data=body if isinstance(body, bytes) else wire.dumps(body)) as response:
        return await response.read()


async def on_sockets(http, env, task_id):
    actions = actions_of(env, task_id)
    messages = [("reset", {"task_id": task_id, "seed": 1}), *(("step", action) for action in actions)]
    frames = [wire.dumps({"type": kind, "data": data}) for kind, data in messages]

    async def play():
        async with http.ws_connect(f"/envs/{env}/ws") as socket:
            while True:
                for frame in frames:
                    await socket.send_str(frame)
                    await socket.receive()

    return play


async def in_batches(http, env, task_id):
    actions, starts = actions_of(env, task_id), [{"task_id": task_id, "seed": 1}] * wire.MAX_BATCH_ITEMS

    async def play():
        started = wire.loads(await post(http, f"/envs/{env}/batch/reset", {"episodes": starts}))
        for action in actions:
            steps = [{"session_id": each.get("session_id"), **action} for each in started.get("results", [])]
            await post(http, f"/envs/{env}/batch/step", {"steps": steps})

    return play


async def replaying(http, path):
    """Reads an episode of watch with 60 steps."""
    await post(http, "/envs/watch/sessions/long/reset", {"task_id": 3, "seed": 1})
    for action in actions_of("watch", 3):
        await post(http, "/envs/watch/sessions/long/step", action)

    async def read():
        async with http.get(path) as response:
            await response.read()

    return read


async def posting(http, path, body):
    return lambda: post(http, path, body)


EMPTY_LISTS = b'{"steps":[[%s[]]]}' % (b"[]," * (wire.MAX_BATCH_BYTES // 3 - 10))
LOADS = {
    # Name: how many at once, and what makes the call that each repeats.
    "campaigns-on-sockets": (256, on_sockets, "watch", 4),
    "campaigns-in-batches": (8, in_batches, "watch", 4),
    "steps-on-sockets": (256, on_sockets, "watch", 3),
    "steps-in-batches": (8, in_batches, "watch", 3),
    "single-resets": (256, posting, "/envs/watch/reset", {"task_id": 3}),
    "trajectories": (40, replaying, "/envs/watch/sessions/long/trajectory"),
    "replay-pages": (40, replaying, "/replays/long"),
    "largest-bodies": (8, posting, "/batch/step", EMPTY_LISTS),
}


def make_load(url, name, started):
    count, prepare, *arguments = LOADS[name]

    async def repeat(call):
        while True:
            with suppress(aiohttp.ClientError):
                await call()

    async def main():
        async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as http:
            call = await prepare(http, *arguments)
            started.set()
            await asyncio.gather(*(repeat(call) for _ in range(count)))

    # A real caller's own work takes none of the site's cores.
    os.nice(10)
    uvloop.run(main())


def probe(url, token, seconds):
    """Return the seconds that each step, page and health check took."""
    times, [action, *_] = {"A step": [], "A page": [], "/health": []}, actions_of("crisis", 1)
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        team, until = {"Authorization": f"Bearer {token}"}, time.monotonic() + seconds
        while time.monotonic() < until or len(times["A step"]) < 2:
            http.post("/envs/crisis/sessions/mine/reset", json={"seed": 1}, headers=team).raise_for_status()
            requests = [
                http.build_request("POST", "/envs/crisis/sessions/mine/step", json=action, headers=team),
                http.build_request("GET", "/leaderboard"),
                http.build_request("GET", "/health"),
            ]
            for request, taken in zip(requests, times.values(), strict=True):
                time.sleep(random.uniform(0.005, 0.025))
                taken.append(http.send(request).raise_for_status().elapsed.total_seconds())
    return times


def measure(site, token, name, seconds):
    # A new server, since the last one may still be working off the last load.
    web = site.start_web()
    probe(site.url, token, 0)
    quiet = probe(site.url, token, seconds / 2)
    started = multiprocessing.Event()
    load = multiprocessing.Process(target=make_load, args=[site.url, name, started])
    load.start()
    try:
        assert started.wait(60), "the load did not start"
        time.sleep(1)
        loaded = probe(site.url, token, seconds)
        assert load.is_alive(), "the load ended early"
    finally:
        load.kill()
        web.kill()
    return [(quiet[kind], loaded[kind]) for kind in quiet]


def cell(quiet, loaded):
    median, ratio = statistics.median(loaded), statistics.median(loaded) / statistics.median(quiet)
    slow_quiet, slow = (statistics.quantiles(each, n=10, method="inclusive")[-1] for each in (quiet, loaded))
    return f"{1000 * median:.1f} ms, {ratio:.1f} × ({slow / slow_quiet:.1f} ×)", ratio <= TARGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", default=list(LOADS), help=", ".join(LOADS))
    parser.add_argument("--seconds", type=float, default=8, help="beside each load")
    parser.add_argument("--servers", action="store_true", help="on PostgreSQL, and not SQLite")
    options = parser.parse_args()
    if unknown := set(options.loads) - set(LOADS):
        parser.error(f"unknown load {unknown.pop()}; choose from {', '.join(LOADS)}")
    print(ROW.format("Load", "A step", "A page", "/health", f"At most {TARGET} ×"))
    with Site(servers=options.servers, GEOSHIELD_RATE_LIMIT="") as site:
        site.manage("prepare")
        token = site.add_team("Neighbour").token
        for name in options.loads:
            cells, met = zip(
                *(cell(*each) for each in measure(site, token, name, options.seconds)), strict=True
            )
            load = f"{name}, {LOADS[name][0]} at once"
            print(ROW.format(load, *cells, "yes" if all(met) else "NO"), flush=True)


if __name__ == "__main__":
    main()
