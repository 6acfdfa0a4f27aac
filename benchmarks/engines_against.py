"""The engines' speed against another checkout's, such as a release's, in CPU time on one core.

    python benchmarks/engines_against.py CHECKOUT

A process for each checkout plays the same recorded episodes, in short turns so that a change in the machine's
load meets both. A ratio is the median of the turns. The episodes are those of triage.py, crisis.py and
watch.py.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import geoshield
from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine

ROOT = Path(__file__).resolve().parent.parent
# Environment: the agent, and the episodes in a turn.
PLAYS = {"triage": ("reference", 100), "crisis": ("rules", 10), "watch": ("rules", 4)}


def serve():
    """For each line of recorded episodes, print the seconds that they take."""
    for line in sys.stdin:
        name, task_id, episodes = json.loads(line)
        env, began = geoshield.make(name), time.process_time()
        for seed, actions in episodes:
            env.reset(task_id, seed)
            for action in actions:
                env.step(action)
        print(time.process_time() - began, flush=True)


def player(checkout):
    environment = {**os.environ, "PYTHONPATH": str(checkout.resolve()), "PYTHONDONTWRITEBYTECODE": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, __file__, "--serve"], env=environment, text=True, **pipes)


def speeds(players, name, task_id, turn):
    """Each player's episodes a second in triage, or steps a second in the others."""
    (agent, count), engine = PLAYS[name], get_engine(name)
    seeds = range(turn * count, (turn + 1) * count)
    episodes = {
        seed: runner.play(engine, Case(task_id, seed), engine.agents()[agent]).actions for seed in seeds
    }
    work = count if name == "triage" else sum(map(len, episodes.values()))
    seconds = {}
    for each in reversed(players) if turn % 2 else players:
        print(json.dumps([name, task_id, list(episodes.items())]), file=each.stdin, flush=True)
        seconds[each] = float(each.stdout.readline())
    return [work / seconds[each] for each in players]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--turns", type=int, default=31)
    parser.add_argument("--env", action="append", choices=PLAYS)
    options = parser.parse_args()
    if not (options.checkout / "geoshield/engine.py").exists():
        parser.error(f"{options.checkout} is not a checkout of GeoShield")
    print(f"{'task':<10}{'here':>10}{'there':>10}{'ratio':>8}")
    with ExitStack() as stack:
        players = [stack.enter_context(player(checkout)) for checkout in (ROOT, options.checkout)]
        for name in options.env or PLAYS:
            for task in get_engine(name).tasks:
                turns = [speeds(players, name, task.task_id, turn) for turn in range(options.turns)]
                here, there = map(median, zip(*turns, strict=True))
                ratio = median(ours / theirs for ours, theirs in turns)
                print(f"{f'{name}/{task.task_id}':<10}{here:>10,.0f}{there:>10,.0f}{ratio:>8.2f}")


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
