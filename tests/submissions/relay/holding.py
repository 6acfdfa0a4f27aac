"""A connected agent's run that has come to a stand at a known point."""

AGENT = """
    import itertools, os, time
    from geoshield.agents.loading import load_agent

    rules, numbers = load_agent("rules"), itertools.count(1)

    def act(request):
        number = next(numbers)
        with open("calls", "a") as calls:
            print(request["episode_id"], request["step"], file=calls)
        while number > 5 and os.path.exists("hold"):
            time.sleep(0.02)
        return rules(request)
"""


def hold_every_lane(laptop, slug, concurrency):
    """Start `submit`, and return once the worker has five replies and each lane waits for `release`."""
    laptop.write("mine.py", AGENT)
    (laptop.folder / "calls").write_text("")
    (laptop.folder / "hold").touch()
    kit = laptop.start("submit", "--agent", "mine:act", "--round", slug, "--concurrency", concurrency)
    kit.wait_for(lambda: len(laptop.calls()) >= 5 + concurrency, "a call was held in each lane")
    return kit
