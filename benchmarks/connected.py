"""Agents that connect outward, on a real site: the speed of a run, and the memory of idle sockets.

    python -m benchmarks.connected [--setup embedded|servers] [--episodes 48] [--agents 1000]

The agent runs in the real kit, and gives an example action after 100 ms. A submission is timed from just
before its POST to its `finished_at`, once the round's baselines are played. The ideal is the number of calls
times 100 ms, over 32. Memory is the whole web process's, after its idle sockets have answered two pings.
"""

import asyncio
import json
import time
from datetime import datetime
from itertools import chain

import click
import psutil
from websockets.asyncio.client import connect

from geoshield.agents.listen import allow_many_sockets
from geoshield.agents.loading import BUILT_IN
from geoshield.protocol.frames import PING_SECONDS, SUBPROTOCOL, decode_frame
from geoshield.registry import default_task_names
from tests.harness.laptop import Laptop, new_round
from tests.harness.processes import wait_for
from tests.harness.site import Site

DELAY, AT_ONCE = 0.1, 32
AGENT = f"""
    import time
    from itertools import cycle
    from geoshield.registry import get_engine

    actions = {{
        (engine.name, task.task_id): example
        for engine in map(get_engine, ["triage", "crisis"])
        for task, example in zip(engine.tasks, cycle(engine.schemas()["action"]["examples"]))
    }}

    def act(request):
        time.sleep({DELAY})
        return actions[request["env"], request["task_id"]]
"""
COUNT_CALLS = """
    from submissions.models import PlayedEpisode
    print(sum(len(episode.action_list) for episode in PlayedEpisode.objects.all()))
"""
MAKE_AGENTS = """
    import json
    from django.conf import settings
    from accounts.organizers import add_team
    from accounts.tokens import issue_token
    from submissions.agents.registration import register_agent
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    made = []
    for n in range({count}):
        team, captain = add_team(f"t{{n}}", f"t{{n}}@example.org")[:2]
        made.append([register_agent(team, "idle", "")[0].pk, issue_token(captain, "benchmark")])
    print(json.dumps(made))
"""


def speed(site, episodes):
    slug = new_round(site, default_task_names(), episodes)
    with Laptop(site, site.folder) as laptop:
        laptop.write("mine.py", AGENT)
        laptop.connect("--concurrency", AT_ONCE)
        api = laptop.api

        def baselines_played():
            time.sleep(1)
            return len(api.get(f"/rounds/{slug}/leaderboard").json()["baselines"]) == len(BUILT_IN)

        wait_for(baselines_played, "the baselines", seconds=1800)
        [agent] = api.get("/agents").json()["results"]
        started = time.time()
        run = api.post(f"/rounds/{slug}/submissions", json={"agent": agent["id"]}).json()
        while not run["finished_at"]:
            time.sleep(1)
            run = api.get(f"/submissions/{run['id']}").json()
    assert (run["status"], run["episodes_failed"]) == ("finished", 0), run
    seconds = datetime.fromisoformat(run["finished_at"]).timestamp() - started
    calls = int(site.python(COUNT_CALLS))
    ratio = seconds / (calls * DELAY / AT_ONCE)
    yield f"100 ms, 32 at once, {calls} calls", f"{ratio:.2f} × ideal ({seconds:.1f} s)", "≤ 1.15"


def idle(site, count):
    agents = json.loads(site.python(MAKE_AGENTS.format(count=count)))
    [web] = psutil.Process(site.web.pid).children()
    before = web.memory_info().rss / 1e6
    megabytes, cpu_share = asyncio.run(hold_sockets(site, agents, web))
    yield f"{count:,} idle agents", f"{megabytes:.0f} MB ({before:.0f} with none)", "< 150"
    yield "  the web process's CPU", f"{cpu_share:.1%} of a core", ""


async def hold_sockets(site, agents, web):
    """Return the web process's megabytes and share of a core, with every agent connected."""
    handshakes, welcomed = asyncio.Semaphore(20), set()

    async def stay(agent_id, token):
        url = f"ws://127.0.0.1:{site.port}/api/v1/agents/{agent_id}/connect"
        options = {"additional_headers": {"Authorization": f"Bearer {token}"}, "subprotocols": [SUBPROTOCOL]}
        async with handshakes:
            socket = await connect(url, proxy=None, ping_interval=None, open_timeout=120, **options)
            assert decode_frame(await socket.recv(decode=False))[0]["type"] == "welcome"
        welcomed.add(agent_id)
        while True:
            assert decode_frame(await socket.recv(decode=False))[0]["type"] == "ping"
            await socket.send('{"type": "pong"}')

    async with asyncio.TaskGroup() as group:
        sockets = [group.create_task(stay(*agent)) for agent in agents]
        while len(welcomed) < len(agents):
            await asyncio.sleep(0.2)
        cpu_before = sum(web.cpu_times()[:2])
        await asyncio.sleep(2 * PING_SECONDS)
        readings = web.memory_info().rss / 1e6, (sum(web.cpu_times()[:2]) - cpu_before) / (2 * PING_SECONDS)
        for socket in sockets:
            socket.cancel()
    return readings


SETUPS = ("embedded", "servers")


@click.command()
@click.option("--setup", "setups", type=click.Choice(SETUPS), multiple=True, default=SETUPS)
@click.option("--episodes", default=48, help="For each task.")
@click.option("--agents", default=1000, help="Idle ones, each of its own team.")
def main(setups, episodes, agents):
    allow_many_sockets()
    print(f"{'set-up':<10}{'':<36}{'measured':<36}target")
    for setup in setups:
        with Site(servers=setup == "servers") as site:
            site.start()
            for name, measured, target in chain(speed(site, episodes), idle(site, agents)):
                print(f"{setup:<10}{name:<36}{measured:<36}{target}", flush=True)


if __name__ == "__main__":
    main()
