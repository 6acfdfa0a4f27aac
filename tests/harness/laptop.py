"""A team's own machine: a folder with an agent, in which the kit's commands run against a site."""

import itertools
import json
import textwrap
import uuid

from tests.harness.processes import Process, wait_for
from tests.harness.site import clean_environment, ended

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


def new_round(site, tasks=("triage/1",), episodes=12, **keys):
    """Load a round that is open, and return its slug."""
    slug = f"r{uuid.uuid4().hex[:8]}"
    values = {"slug": slug, "title": slug, "kind": "open", "opens": "2020-01-01T00:00:00Z", **keys}
    values.update(tasks=list(tasks), episodes_per_task=episodes, submissions_per_day=99)
    site.load_round("\n".join(f"{key} = {json.dumps(value)}" for key, value in values.items()))
    return slug


class Laptop:
    def __init__(self, site, folder, api=None):
        self.site, self.folder = site, folder
        self.api = api or site.add_team(f"Team {uuid.uuid4().hex[:8]}")
        self.processes = []
        self._numbers = itertools.count()
        self.write("mine.py", AGENT)

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def start(self, *arguments, program="geoshield", **variables):
        given = {"GEOSHIELD_URL": self.site.url, "GEOSHIELD_TOKEN": self.api.token, **variables}
        env = {name: value for name, value in clean_environment(**given).items() if value is not None}
        log = self.folder / f"kit-{next(self._numbers)}.log"
        self.processes.append(Process([program, *arguments], log, env=env, cwd=self.folder))
        return self.processes[-1]

    def run(self, *arguments, **options):
        """Return the exit status and the output."""
        process = self.start(*arguments, **options)
        return process.popen.wait(180), process.output()

    def connect(self, *options, **variables):
        kit = self.start("agent", "mine:act", "--connect", *options, **variables)
        kit.wait_for(lambda: "Waiting for runs" in kit.output(), "it connected")
        return kit

    def start_held_run(self, slug, concurrency=4, **variables):
        """Start `submit`, and return once the agent has answered five calls and holds one in every lane."""
        (self.folder / "calls").write_text("")
        (self.folder / "hold").touch()
        options = "--agent", "mine:act", "--round", slug, "--concurrency", concurrency
        kit = self.start("submit", *options, **variables)
        kit.wait_for(lambda: len(self.calls()) >= 5 + concurrency, "a call was held in each lane")
        return kit

    def release(self):
        (self.folder / "hold").unlink()

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def latest(self):
        return wait_for(lambda: self.api.get("/submissions").json()["results"], "a submission")[0]

    def result(self):
        return ended(self.api, self.latest()["id"])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
