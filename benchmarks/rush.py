"""The deadline rush on a real site: a final of many teams, its viewers, and its publication.

    python -m benchmarks.rush [--case CASE] [--setup embedded|servers] [--scale 0.1]

`--setup servers --case board --case watched` measures the board's two targets alone.

A final is timed from its close to its last `finished_at`, and its episodes and board are then checked. Its
ideal is the agents' delay spread over one worker's 64 slots. Agents are those of `benchmarks.hosted`.
CPU time is that of the processes and their children, and tells more than the clock on a busy machine.
"""

import asyncio
import json
import multiprocessing
import re
import resource
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import count, cycle
from pathlib import Path

import aiohttp
import click
import httpx
import numpy as np
import psutil

from benchmarks.hosted import TRIAGE, agents
from geoshield.agents.listen import allow_many_sockets
from geoshield.parallel import usable_cores
from geoshield.registry import default_task_names
from geoshield.scoring.paired_statistics import rank_ranges
from tests.harness.processes import wait_for
from tests.harness.site import Site

SLOTS, AT_ONCE, EPISODES, VIEWERS = 64, 4, 8, 200
WEB_PROCESSES = 2
# A queued run's page refreshes itself every 1 to 15 s, by its place.
VIEWER_PAUSE = 5
OPEN_BOARDS, POLL_SECONDS = 2000, 3
# Of ten open boards, six are as the page comes.
POLLED = [*["live"] * 6, "live?page=2", "live?sort=triage%2F1", "live?team=t1", "embed"]


def cpu_seconds(*processes):
    total = 0.0
    for parent in (psutil.Process(process.pid) for process in processes):
        for each in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(each.cpu_times()[:4])
    return total


class Bench:
    def __init__(self, site, agents_url, scale):
        self.site, self.agents_url, self.scale = site, agents_url, scale
        self.slugs = (f"final-{number}" for number in count())
        self.cookies = self.call("make_teams", self.scaled(1000), self.scaled(VIEWERS))
        self.web, self.workers, self.sweeper = site.start_web(WEB_PROCESSES), [], None

    def scaled(self, number):
        return max(2, round(number * self.scale))

    def call(self, function, *arguments):
        code = (
            f"import json, benchmarks.rush_data as data; print(json.dumps(data.{function}(*{arguments!r})))"
        )
        return json.loads(self.site.python(code))

    def set_workers(self, number):
        """New ones first play a small final, to load their engines. With none, the sweeper stops too."""
        while len(self.workers) > number:
            self.workers.pop().stop()
        new = [self.site.start_worker() for _ in range(number - len(self.workers))]
        self.workers += new
        if number:
            self.sweeper = self.sweeper or self.site.start_sweeper()
        elif self.sweeper:
            self.sweeper.stop()
            self.sweeper = None
        wait_for(lambda: all("is ready" in worker.output() for worker in self.workers), "the workers")
        if new:
            self.call("play_final", *self.final_of(self.scaled(SLOTS * number), 100))

    def final_of(self, teams, ms):
        """The arguments of `make_final`."""
        return next(self.slugs), teams, EPISODES, f"{self.agents_url}/{{}}/{ms}"

    def final(self, teams, ms, workers=1, cases="fixed"):
        """The seconds taken, the ideal, and the milliseconds of CPU time for each run."""
        self.set_workers(workers)
        teams = self.scaled(teams)
        slug, _ = self.call("make_final", *self.final_of(teams, ms), cases)
        database = [self.site.postgres.process] if self.site.postgres else []
        parts = {"workers": self.workers, "database": database, "sweeper": [self.sweeper]}
        parts["agents"] = multiprocessing.active_children()
        before = {name: cpu_seconds(*processes) for name, processes in parts.items() if processes}
        seconds = self.call("close_final", slug, 0)
        cpu = {name: (cpu_seconds(*parts[name]) - spent) * 1000 / teams for name, spent in before.items()}
        return seconds, teams * EPISODES * ms / 1000 / AT_ONCE / SLOTS, cpu

    def timed(self, *command):
        """The seconds that a command takes by the clock, and of CPU time."""
        started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = self.site.run(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def publish(self, slug, *shape):
        self.set_workers(0)
        self.call("make_played", slug, *shape)
        return self.timed("geoshield", "manage", "publishround", slug)

    @cached_property
    def wide(self):
        """Publishes the round `wide`, of 1,000 teams, and is the time that this took."""
        return self.publish("wide", self.scaled(1000), 5)

    def get(self, path):
        return httpx.get(self.site.url + path, trust_env=False, timeout=60).raise_for_status().content

    def view(self, viewers, over, pause=0):
        """Each viewer, a cookie and its paths, asks in turn until `over()`. Returns the replies' seconds."""
        return asyncio.run(browse(self.site.url, viewers, over, pause))


async def browse(url, viewers, over, pause):
    seconds = []

    async def viewer(session, number, cookie, paths):
        await asyncio.sleep(pause * number / len(viewers))
        headers = {"Cookie": f"sessionid={cookie}"} if cookie else {}
        for path in cycle(paths[number % len(paths) :] + paths[: number % len(paths)]):
            if over():
                return
            started = time.monotonic()
            async with session.get(path, headers=headers, allow_redirects=False) as reply:
                await reply.read()
                assert reply.status == 200, (path, reply.status)
            seconds.append(time.monotonic() - started)
            await asyncio.sleep(started + pause - time.monotonic())

    connector, jar = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(url, connector=connector, cookie_jar=jar) as session:
        await asyncio.gather(*(viewer(session, number, *each) for number, each in enumerate(viewers)))
    return seconds


async def keep_open(port, slug, boards, over):
    """Poll as open boards do, until `over()`. Returns the status and the seconds of each reply.

    It writes to sockets itself, since an HTTP client would take more of the machine than the site does.
    """
    replies = []

    async def board(number):
        await asyncio.sleep(POLL_SECONDS * number / boards)
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        ask = f"GET /rounds/{slug}/{POLLED[number % len(POLLED)]} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        etag = ""
        while not over():
            started = time.monotonic()
            writer.write(f"{ask}Accept-Encoding: gzip\r\nIf-None-Match: {etag}\r\n\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            status, etag = int(head[9:12]), re.search(r"etag: (\S+)", head)[1]
            assert status in (200, 304), head
            if status == 200:
                await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
            replies.append((status, time.monotonic() - started))
            await asyncio.sleep(started + POLL_SECONDS - time.monotonic())
        writer.close()

    await asyncio.gather(*map(board, range(boards)))
    return replies


def after(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def against_ideal(seconds, ideal, cpu):
    costs = ", ".join(f"{name} {ms:.1f}" for name, ms in cpu.items())
    return f"{seconds / ideal:.2f} × ideal ({seconds:.1f} s); CPU ms a run: {costs}"


def final(bench):
    yield "640 teams, agents of 1 s", against_ideal(*bench.final(640, 1000)), "≤ 1.2"


def crowd(bench):
    small, large = bench.final(100, 500), bench.final(1000, 500)
    yield "1,000 teams, agents of 0.5 s", against_ideal(*large), "≤ 2"
    yield "  100 teams", against_ideal(*small), ""
    growth = sum(large[2].values()) / sum(small[2].values())
    yield "  CPU time a run, 1,000 against 100", f"{growth:.2f} ×", "flat"
    yield "  1,000 teams, three workers", against_ideal(*bench.final(1000, 500, workers=3)), "no worse"


def viewers(bench):
    """Signed in, and each asking every 5 s: for its own run, the final's page and a board of 1,000 teams."""
    assert bench.wide
    bench.set_workers(1)
    slug, runs = bench.call("make_final", *bench.final_of(bench.scaled(1000), 500))
    people = [
        (cookie, [f"/portal/submissions/{run}", f"/rounds/{slug}", "/rounds/wide"])
        for cookie, run in zip(bench.cookies, runs, strict=False)
    ]
    bench.view(people[:20], after(1))
    spent = cpu_seconds(bench.web)
    quiet = bench.view(people, after(2 * VIEWER_PAUSE), VIEWER_PAUSE)
    spent = cpu_seconds(bench.web) - spent
    with ThreadPoolExecutor(1) as pool:
        closing = pool.submit(bench.call, "close_final", slug, time.time() + 3)
        time.sleep(3)
        busy = bench.view(people, closing.done, VIEWER_PAUSE)
    for name, cut in {"median": 49, "99th percentile": 98}.items():
        before, during = (statistics.quantiles(each, n=100)[cut] * 1000 for each in (quiet, busy))
        measured = f"{during / before:.1f} × quiet ({during:.0f} ms, {before:.0f} ms)"
        yield f"200 viewers in the rush, {name}", measured, "≤ 3"
    yield "  that final; CPU time a page", f"{closing.result():.1f} s; {spent / len(quiet) * 1000:.1f} ms", ""


def board(bench):
    """Viewers ask without a pause and send no ETag. The static file is served by the same site."""
    bench.set_workers(0)
    bench.call("make_field", "field", bench.scaled(1000), default_task_names(), 2, 1)
    nobody = [None] * len(bench.cookies)
    paths = {"page": "/rounds/field", "json": "/api/v1/rounds/field/leaderboard"}
    contents = {kind: bench.get(path) for kind, path in paths.items()}
    for kind, content in contents.items():
        (bench.site.folder / "static" / kind).write_bytes(content)
    # It lists its static files as it starts.
    bench.web.stop()
    bench.web = bench.site.start_web(WEB_PROCESSES)
    bench.view([(None, list(paths.values()))] * 20, after(2))
    for name, kind, cookies in [
        ("page", "page", nobody),
        ("JSON", "json", nobody),
        ("page, signed in", "page", bench.cookies),
    ]:
        assert bench.get(f"/static/{kind}") == contents[kind]
        (static, static_cpu), (ours, our_cpu) = (
            _hammer(bench, path, cookies) for path in (f"/static/{kind}", paths[kind])
        )
        measured = (
            f"{ours / static:.2f} × static ({ours:.0f} ms, {static:.0f} ms, {len(contents[kind]) // 1000} kB)"
            f"; CPU ms a reply: {our_cpu:.2f}, {static_cpu:.2f}"
        )
        yield f"board of 1,000 teams, {name}", measured, "≤ 3"


def _hammer(bench, path, cookies):
    """The median milliseconds of a reply, and the web processes' milliseconds of CPU time for each."""
    spent = cpu_seconds(bench.web)
    seconds = bench.view([(cookie, [path]) for cookie in cookies], after(3))
    return statistics.median(seconds) * 1000, (cpu_seconds(bench.web) - spent) * 1000 / len(seconds)


def watched(bench):
    """All teams of an open round submit at once, with and without open boards. The quiet rush comes twice."""
    allow_many_sockets()
    slugs = [next(bench.slugs) for _ in range(3)]
    for slug in slugs:
        bench.call("make_field", slug, bench.scaled(1000), TRIAGE, EPISODES // len(TRIAGE), 0.2)
    bench.view([(None, [f"/rounds/{slugs[1]}"])] * 20, after(1))
    bench.set_workers(1)
    url = f"{bench.agents_url}/{{}}/500"
    before = bench.call("rush_field", slugs[0], url)
    with ThreadPoolExecutor(1) as pool:
        spent, started = cpu_seconds(bench.web), time.monotonic()
        rush = pool.submit(bench.call, "rush_field", slugs[1], url)
        replies = asyncio.run(keep_open(bench.site.port, slugs[1], bench.scaled(OPEN_BOARDS), rush.done))
        load = (cpu_seconds(bench.web) - spent) / (time.monotonic() - started)
    busy, later = rush.result(), bench.call("rush_field", slugs[2], url)
    measured = f"{2 * busy / (before + later):.2f} × quiet ({busy:.1f} s; {before:.1f} and {later:.1f} s)"
    yield "a rush beside 2,000 open boards", measured, "< 1.1"
    slowest = statistics.quantiles((seconds for _, seconds in replies), n=100)[98] * 1000
    news = sum(status == 200 for status, _ in replies)
    yield "  their polls", f"{len(replies):,}, {news:,} with news; 99% within {slowest:.0f} ms", ""
    yield "  the web processes meanwhile", f"{load:.2f} of a core", ""


def bundle(bench):
    """40,000 episodes: two teams' runs, and the three baselines', which publishing has to play."""
    publishing = bench.publish("deep", 2, bench.scaled(1000), ["rules"])
    path = bench.site.folder / "deep.jsonl"
    path.write_bytes(bench.get("/api/v1/rounds/deep/bundle"))
    verifying = bench.timed("geoshield", "verify", path)
    for name, (seconds, cpu) in {"publishing": publishing, "verifying": verifying}.items():
        measured = f"{seconds / cpu:.2f} × its CPU time ({seconds:.1f} s, {cpu:.1f} s)"
        yield f"{name} 40,000 episodes", measured, "0.5"
    yield "  publishing 1,000 teams' 40,000", f"{bench.wide[0]:.1f} s", ""


def growth(bench):
    """A final of 10,000 teams, whose scores differ since each has its own cases. All share these cores."""
    workers, teams = 2, bench.scaled(10_000)
    bench.call("make_teams", teams - bench.scaled(1000), 0, bench.scaled(1000))
    small = bench.final(1000, 500, workers, "fresh")
    yield f"{bench.scaled(1000):,} teams, agents of 0.5 s", against_ideal(*small), ""
    seconds, ideal, cpu = bench.final(10_000, 500, workers, "fresh")
    yield f"{teams:,} teams", against_ideal(seconds, ideal, cpu), ""
    delay, work = ideal / workers, sum(cpu.values()) * teams / 1000 / usable_cores()
    measured = f"{seconds / max(delay, work):.2f} × (delay {delay:.0f} s, CPU {work:.0f} s a core)"
    yield "  against the larger of delay and CPU", measured, "≤ 1.25"
    yield (
        "  CPU time a run, against a tenth of them",
        f"{sum(cpu.values()) / sum(small[2].values()):.2f} ×",
        "flat",
    )


def ranges(bench):
    """A level field with 8 tasks of 100 episodes."""
    scores = list(np.random.default_rng(0).random((bench.scaled(10_000), 8, 100)))
    for name, paired in {"fixed": True, "fresh": False}.items():
        started, before = time.monotonic(), time.process_time()
        rank_ranges(scores, [1 / 8] * 8, [paired] * 8)
        measured = f"{time.monotonic() - started:.2f} s; {time.process_time() - before:.2f} s of CPU time"
        yield f"rank ranges of {len(scores):,} teams, {name} cases", measured, "≤ 2 s"


CASES = {case.__name__: case for case in (final, crowd, viewers, board, watched, bundle, growth, ranges)}
DEFAULTS = {"embedded": ["final"], "servers": ["final", "crowd", "viewers", "board", "watched", "bundle"]}
SETTINGS = """
from geoshield_site.settings import *
STATICFILES_DIRS = [*STATICFILES_DIRS, "static"]
"""


@click.command()
@click.option("--setup", "setups", type=click.Choice(DEFAULTS), multiple=True, default=list(DEFAULTS))
@click.option("--case", "cases", type=click.Choice(CASES), multiple=True)
@click.option("--scale", type=click.FloatRange(0.01), default=1.0, help="Multiplies every size.")
def main(setups, cases, scale):
    print(f"{'set-up':<10}{'':<42}{'target':<10}measured")
    with agents() as agents_url:
        for setup in setups:
            with Site(servers=setup == "servers") as site:
                (site.folder / "static").mkdir()
                (site.folder / "rush_settings.py").write_text(SETTINGS)
                paths = f"{site.folder}:{Path(__file__).parents[1]}"
                site.env.update(PYTHONPATH=paths, DJANGO_SETTINGS_MODULE="rush_settings")
                bench = Bench(site, agents_url, scale)
                for case in cases or DEFAULTS[setup]:
                    for name, measured, target in CASES[case](bench):
                        print(f"{setup:<10}{name:<42}{target:<10}{measured}", flush=True)


if __name__ == "__main__":
    main()
