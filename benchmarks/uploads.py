"""Uploaded agents on a real site: how near their runs come to the CPU time that they need.

    python -m benchmarks.uploads [--setup embedded|servers] [--row ROW] [--teams 100] [--calls 100]

The agent is a Python function that computes for 20 ms of CPU time a call. The ideal is that time, spread over
the cores. Runs are timed by the site's own `started_at` and `finished_at`, so they include unpacking and
loading, and they start once the rounds' baselines are played. The first call is timed by the agent's clock.
"""

import json
import statistics
import time
from typing import NamedTuple

import click
import psutil

from geoshield.agents.loading import BUILT_IN
from tests.harness.laptop import new_round
from tests.harness.processes import wait_for
from tests.harness.site import Site

CPU_SECONDS = 0.02
AGENT = f"""
import os
import time

called = False

def act(request):
    global called
    until = time.process_time() + {CPU_SECONDS}
    while time.process_time() < until:
        pass
    if not called:
        # In one write, since the run's other sandboxes share the log.
        os.write(2, b"%f\\n" % time.time())
        called = True
    return {{"action": "ignore"}}
"""
ENTER = """
    import io
    from django.conf import settings
    from accounts.organizers import add_team
    from rounds.models import Round
    from submissions.intake.uploading import receive
    from submissions.runs.endings import cancel
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    round = Round.objects.get(slug="{slug}")
    for n in range({teams}):
        team, captain = add_team(f"{slug} {{n}}", f"{slug}-{{n}}@example.org")[:2]
        code = io.BytesIO(f"# {{n}}".encode() + {agent!r})
        cancel(receive(captain, team, code, "mine:act", "mine.py", round=round, submit=True).check)
"""
RUNS = """
    import json
    from submissions.models import Submission
    runs = Submission.objects.filter(round__slug="{slug}").order_by("started_at")
    assert all((run.status, run.episodes_failed) == ("finished", 0) for run in runs)
    times = [(run.started_at.timestamp(), run.finished_at.timestamp(), run.log.split()) for run in runs]
    print(json.dumps([(start, min(map(float, log)), end) for start, end, log in times]))
"""


class Reading(NamedTuple):
    finished: int
    megabytes: float
    cpu_seconds: float


def play(site, teams, calls, cpus):
    """Return each run's claim, first answer and end, and readings of the worker after the first end."""
    slug = new_round(site, ["triage/1"], calls, cpus=cpus)
    api = site.api()

    def baselines_played():
        time.sleep(0.5)
        return len(api.get(f"/rounds/{slug}/leaderboard").json()["baselines"]) == len(BUILT_IN)

    worker = site.start_worker()
    wait_for(baselines_played, "the baselines")
    worker.kill()
    site.python(ENTER.format(slug=slug, teams=teams, agent=AGENT.encode()))
    worker, readings = site.start_worker(), []
    process, finished = psutil.Process(worker.pid), 0
    while finished < teams:
        time.sleep(0.5)
        assert " failed" not in worker.output(), worker.output()
        if finished := worker.output().count(" finished"):
            readings.append(Reading(finished, process.memory_info().rss / 1e6, sum(process.cpu_times()[:2])))
    worker.kill()
    return json.loads(site.python(RUNS.format(slug=slug))), readings


def one(site, cores, teams, calls):
    for cpus in sorted({1, cores}):
        count = 500 * cpus
        [(claim, answer, end)], _ = play(site, 1, count, cpus)
        ratio = (end - claim) / (count * CPU_SECONDS / cpus)
        yield (
            f"{count} calls, cpus = {cpus}",
            f"{ratio:.2f} × ideal; first answer after {answer - claim:.2f} s",
        )


def final(site, cores, teams, calls):
    runs, (first, *_, last) = play(site, teams, calls, 1)
    seconds = max(end for _, _, end in runs) - runs[0][0]
    ratio = seconds / (teams * calls * CPU_SECONDS / cores)
    waits = [answer - claim for claim, answer, _ in runs]
    yield f"{teams} teams of {calls} calls", f"{ratio:.2f} × ideal ({seconds:.0f} s on {cores} cores)"
    yield "  claim to first answer", f"{statistics.median(waits):.2f} s; at most {max(waits):.2f} s"
    yield "  worker's memory", f"{first.megabytes:.0f} MB at first, {last.megabytes:.0f} MB at last"
    each = (last.cpu_seconds - first.cpu_seconds) / (last.finished - first.finished)
    yield "  worker's CPU time", f"{each * 1000:.0f} ms a run"


ROWS = {"one": one, "final": final}


@click.command()
@click.option("--setup", type=click.Choice(["embedded", "servers"]), default="embedded")
@click.option("--row", "rows", type=click.Choice(list(ROWS)), multiple=True, default=list(ROWS))
@click.option("--cores", default=2, help="For sandboxes.")
@click.option("--teams", default=100)
@click.option("--calls", default=100, help="Of each team.")
def main(setup, rows, cores, teams, calls):
    with Site(servers=setup == "servers", GEOSHIELD_SANDBOX="on", GEOSHIELD_SANDBOX_CPUS=str(cores)) as site:
        site.start_web()
        site.start_sweeper()
        for row in rows:
            for name, measured in ROWS[row](site, cores, teams, calls):
                print(f"{name:<30}{measured}", flush=True)


if __name__ == "__main__":
    main()
