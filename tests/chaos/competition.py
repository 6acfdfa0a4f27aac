"""Runs the competition under the faults, and compares what it stored with a quiet run."""

import json
import shutil
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from geoshield import runner
from geoshield.registry import get_task
from geoshield.scoring.plan import Plan
from tests.chaos import faults
from tests.chaos.cluster import Cluster
from tests.chaos.observer import Observer
from tests.chaos.teams import Client, Team, Trainer
from tests.harness.servers import connect
from tests.submissions.rows import undisturbed_score
from tests.submissions.stub import rules

LONGEST_STALL_SECONDS = 30
TEAMS, QUOTA = 8, 1000
PLAN = Plan(bytes.fromhex("ab" * 32), ["triage/1", "triage/4", "crisis/1"], 4)

_SET_UP = f"""
    import json
    from django.conf import settings
    from django.utils import timezone
    from accounts.organizers import add_team
    from accounts.tokens import issue_token
    from rounds.models import Round
    # A reply limit shorter than many freezes shows whether an agent is blamed for a worker's lost time.
    Round.objects.create(
        slug="chaos", title="Chaos", opens=timezone.now(), tasks={list(PLAN.tasks)}, key="{"ab" * 32}",
        episodes_per_task={PLAN.episodes_per_task}, reply_seconds=10, holdout=0,
        submissions_per_day={QUOTA}, submissions_total={QUOTA},
    )
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    captains = [add_team(f"t{{n}}", f"t{{n}}@example.org")[1] for n in range({TEAMS})]
    print(json.dumps([issue_token(captain, "chaos") for captain in captains]))
"""
_QUOTA_LEFT = """
    import json
    from accounts.models import Team
    from rounds.models import Round
    from submissions.intake.quota import allowance
    round = Round.objects.get(slug="chaos")
    print(json.dumps({team.slug: allowance(team, round).total for team in Team.objects.all()}))
"""


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    figures: dict = field(default_factory=dict)
    problems: list = field(default_factory=list)

    def require(self, holds, problem):
        if not holds:
            self.problems.append(problem)


def run(count, seed, logs=None):
    """Inject `count` faults. If anything went wrong, every process's log is copied to the folder `logs`."""
    report = Report()
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster()))
        tokens = json.loads(cluster.site.python(_SET_UP))
        cluster.start()
        urls = [node.url for node in cluster.of_kind("web")]
        teams = [Team(f"t{number}", urls, token) for number, token in enumerate(tokens)]
        trainer, observer = Trainer(Client(urls)), Observer(cluster.database_url)
        for team in teams:
            stack.callback(team.stub.close)
            team.client.longest_wait = 0.0
        for thread in (*teams, trainer, observer):
            thread.start()
            stack.callback(thread.leaving.set)

        def stalled():
            return observer.standing_still() or any(user.client.waiting() > 10 for user in (*teams, trainer))

        _inject(cluster, count, seed, stalled, report)
        cluster.site.python("from rounds.editing import close_now; close_now('chaos', None)")
        give_up = time.monotonic() + 4 * LONGEST_STALL_SECONDS
        for team in teams:
            team.join(max(0, give_up - time.monotonic()))
        for thread in (trainer, observer):
            thread.leaving.set()
            thread.join()

        _check_users(teams, trainer, observer, report)
        _check_stored(cluster, teams, report)
        _check_published(cluster, Client(urls), report)
        report.problems += cluster.crashes
        if report.problems and logs:
            shutil.copytree(cluster.site.folder, logs, dirs_exist_ok=True)
    return report


def _inject(cluster, count, seed, stalled, report):
    """A fault may miss, as when the statement that it waits for does not come. Another takes its place.

    The plan pauses while the site is `stalled`. Else a stall would measure how long the faults kept coming,
    and not how long the site takes to recover.
    """
    began, paused, started = time.monotonic(), 0.0, []
    # Two faults of one server would each restart it.
    turns = defaultdict(threading.Lock)
    with ThreadPoolExecutor(64) as pool, (cluster.site.folder / "faults.log").open("w", buffering=1) as log:

        def inject(fault):
            turn, at = turns[fault.kind.server or id(fault)], time.strftime("%X", time.gmtime())
            if not turn.acquire(blocking=False):
                return False
            try:
                if struck := fault.inject(cluster):
                    print(at, fault, file=log)
                return struck
            finally:
                turn.release()

        for fault in faults.plan(seed):
            while sum(not future.done() or future.result() for _, future in started) >= count:
                if all(future.done() for _, future in started):
                    report.faults.update(each.kind.inject.__name__ for each, it in started if it.result())
                    report.figures["seconds in all"] = round(time.monotonic() - began)
                    report.figures["seconds of them paused"] = round(paused)
                    return
                time.sleep(0.2)
            time.sleep(max(0, began + paused + fault.at - time.monotonic()))
            since = time.monotonic()
            while stalled() and time.monotonic() - since < 2 * LONGEST_STALL_SECONDS:
                time.sleep(0.2)
            paused += time.monotonic() - since
            if time.monotonic() - since >= 2 * LONGEST_STALL_SECONDS:
                report.problems.append(f"the site did not recover, so the faults end before {fault}")
                return
            started.append((fault, pool.submit(inject, fault)))


def _check_users(teams, trainer, observer, report):
    report.problems += [user.error for user in (*teams, trainer) if user.error]
    for team in teams:
        report.require("has closed" in str(team.refusal), f"{team.slug} ended with {team.refusal}")
    report.figures["practice steps"] = trainer.steps
    stalls = {
        "with no episode stored": observer.site_stall,
        "that a submission stood still": observer.submission_stall[0],
        "until a request was answered": max(user.client.longest_wait for user in (*teams, trainer)),
    }
    for name, seconds in stalls.items():
        report.figures[f"most seconds {name}"] = round(seconds, 1)
        report.require(seconds <= LONGEST_STALL_SECONDS, f"{seconds:.0f} s {name}")
    if observer.submission_stall[0] > LONGEST_STALL_SECONDS:
        report.problems.append(
            f"its id, status, fence, episodes and lapses were {observer.submission_stall[1]}"
        )


def _check_stored(cluster, teams, report):
    quiet = sorted(
        (task, index, runner.play(get_task(task)[0], PLAN.case(task, index), rules).score, "")
        for task, index in PLAN.slots()
    )
    ending, episodes = ("finished", undisturbed_score(PLAN), len(PLAN), ""), defaultdict(list)
    with connect(cluster.database_url) as database:
        rows = database.execute("SELECT id, status, score, episodes_done, error FROM submissions_submission")
        submissions = {number: tuple(rest) for number, *rest in rows}
        for number, *episode in database.execute(
            "SELECT submission_id, task, index, score, failure FROM submissions_playedepisode"
        ):
            episodes[number].append(tuple(episode))
    report.figures.update(submissions=len(submissions), episodes=sum(map(len, episodes.values())))
    accepted = sorted(number for team in teams for number in team.accepted)
    report.require(accepted and accepted == sorted(submissions), "the submissions are not those accepted")
    for number, stored in submissions.items():
        report.require(stored == ending, f"submission {number} is {stored}")
        report.require(sorted(episodes[number]) == quiet, f"submission {number} has other episodes")
    left = json.loads(cluster.site.python(_QUOTA_LEFT))
    for team in teams:
        report.require(left[team.slug] == QUOTA - len(team.accepted), f"{team.slug} has the wrong quota left")


def _check_published(cluster, client, report):
    """The live board has every team, and the published round replays."""
    board = client.request("GET", "/api/v1/rounds/chaos/leaderboard").json()["results"]
    ranked = [(row["rank"], row["score"]) for row in board]
    report.require(
        ranked == [(n + 1, undisturbed_score(PLAN)) for n in range(TEAMS)], f"the board is {ranked}"
    )
    done = cluster.site.run("geoshield", "manage", "publishround", "chaos")
    if not done.returncode:
        bundle = cluster.site.folder / "chaos.jsonl"
        bundle.write_bytes(client.request("GET", "/api/v1/rounds/chaos/bundle").content)
        done = cluster.site.run("geoshield", "verify", bundle)
    report.require(not done.returncode, f"publishing and verifying: {done.stdout}{done.stderr}")
