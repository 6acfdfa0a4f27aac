"""What isolation costs: a built-in engine as a worker calls it, and the same engine in a child process.

python -m benchmarks.plugins
"""

import argparse
import asyncio
import time

from geoshield import __version__, runner
from geoshield.engine import Case
from geoshield.isolation.calls import start_episode, step_episode
from geoshield.isolation.proxies import IsolatedEngine
from geoshield.plugins import Source
from geoshield.registry import get_engine

REPEATS = 9


async def directly(engine, episodes):
    for case, actions in episodes:
        episode = engine.start(case)
        for action in actions:
            episode.step(action)


async def as_a_worker(engine, episodes):
    for case, actions in episodes:
        episode = await start_episode(engine, case)
        for action in actions:
            await step_episode(engine, episode, action)


async def seconds(clock, play, engine, episodes):
    began = clock()
    await play(engine, episodes)
    return clock() - began


async def measure(name, seeds):
    engine = get_engine(name)
    cases = [Case(1, seed) for seed in range(seeds)]
    episodes = [(case, runner.play(engine, case, engine.agents()["rules"]).actions) for case in cases]
    calls = sum(1 + len(actions) for _, actions in episodes)
    pairs = [
        [await seconds(time.process_time, play, engine, episodes) for play in (directly, as_a_worker)]
        for _ in range(REPEATS)
    ]
    direct, through = map(min, zip(*pairs, strict=True))
    isolated = IsolatedEngine(Source(engine.id, f"geoshield.{name}:ENGINE", "geoshield", __version__), 30)
    child = min([await seconds(time.perf_counter, as_a_worker, isolated, episodes) for _ in range(3)])
    isolated.pool.close()
    print(
        f"{name}/1: {direct / calls * 1e6:.0f} µs a call; "
        f"as a worker calls it {through / direct:.3f} times that; "
        f"in a child process {(child - direct) / calls * 1e6:.0f} µs more"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    for env in ("triage", "crisis"):
        asyncio.run(measure(env, parser.parse_args().seeds))
