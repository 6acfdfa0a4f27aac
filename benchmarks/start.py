"""What `make run` costs: `python -m benchmarks.start [--against COMMIT]`.

It runs `geoshield up --demo` in an empty folder. Memory is the sum of the processes' resident sets, which
counts shared pages once for each.

With a commit, it instead times `make run` in fresh clones of that and of HEAD, up to the standings. Both
download every package.
"""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import click

from tests.harness.processes import ROOT, Process, free_port
from tests.harness.site import clean_environment
from tests.harness.up import Up

STARTS = 3
SETTLE_SECONDS = 10


def first_start():
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        with Up(Path(folder), clean_environment(), "--demo") as up:
            up.printed("Leaderboard:")
            seconds = time.monotonic() - started
            time.sleep(SETTLE_SECONDS)
            sizes = [process.memory_info().rss / 1e6 for process in up.family()]
    return f"standings after {seconds:.1f} s; {len(sizes)} processes idle in {sum(sizes):.0f} MB"


def fresh_clone(commit):
    """The seconds from `make run` to the standings by the clock, and of CPU time until it has stopped."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clone = folder / "clone"
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "-C", clone, "checkout", "--quiet", commit], check=True)
        env = {**clean_environment(), "PIP_CACHE_DIR": f"{name}/pip", "UV_CACHE_DIR": f"{name}/uv"}
        for variable in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
            env.pop(variable, None)
        started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        make = Process(["make", "run", f"ARGS=--port {free_port()}"], folder / "log", env=env, cwd=clone)
        try:
            make.wait_for(lambda: "Leaderboard:" in make.output(), "the standings", seconds=900)
            seconds = time.monotonic() - started
        finally:
            make.stop()
        return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@click.command()
@click.option("--against", metavar="COMMIT")
def main(against):
    if against:
        times = {commit: fresh_clone(commit) for commit in ("HEAD", against)}
        for commit, (seconds, cpu) in times.items():
            print(f"{commit}: standings after {seconds:.1f} s, and {cpu:.1f} s of CPU time")
        print(f"{times['HEAD'][0] / times[against][0]:.2f} × the time of {against}")
        return
    print("targets: standings within 30 s; idle under 600 MB")
    for _ in range(STARTS):
        print(first_start(), flush=True)


if __name__ == "__main__":
    main()
