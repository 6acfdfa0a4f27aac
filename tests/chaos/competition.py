"""Runs the competition under the faults, and then checks it."""

import shutil
import threading
import time
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from tests.chaos import checks, contests, faults
from tests.chaos.agents import KINDS
from tests.chaos.cluster import Cluster
from tests.chaos.observer import Observer
from tests.chaos.practice import RudeCaller, Trainer
from tests.chaos.teams import Client, Duels, Team

LONGEST_STALL_SECONDS = 30
ENTRANTS = ["url-1", "url-2", "url-3", "url-4", "connected-1", "connected-2", "upload-1", "upload-2"]
DUELISTS = [f"{kind}-duelist" for kind in KINDS]


def run(count, seed, logs):
    """Inject `count` faults. If anything went wrong, every process's log is copied to the folder `logs`."""
    report = checks.Report()
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster()))
        try:
            _compete(stack, cluster, count, seed, report)
        except Exception:  # noqa: BLE001  (what was found before it belongs in the report too)
            report.problems.append(traceback.format_exc())
        report.problems += cluster.crashes
        if report.problems:
            logs.mkdir()
            for log in cluster.site.folder.glob("*.log"):
                shutil.copy(log, logs)
    return report


def _compete(stack, cluster, count, seed, report):
    cluster.start_openenv()
    tokens, plan = contests.set_up(cluster, [*ENTRANTS, *DUELISTS, "rude"])
    cluster.start()
    urls = [node.url for node in cluster.of_kind("web")]

    def enter(slug):
        team = Team(cluster, slug, Client(urls, tokens[slug]))
        stack.callback(team.agent.close)
        team.client.longest_wait = 0.0
        return team

    teams, duels = list(map(enter, ENTRANTS)), Duels(cluster.site, list(map(enter, DUELISTS)))
    trainer, rude = Trainer(Client(urls)), RudeCaller(Client(urls, tokens["rude"]), plan.packs["quiz/1"])
    users, observer = [*teams, duels, trainer, rude], Observer(cluster)
    clients = [user.client for user in (*teams, *duels.teams, trainer, rude)]
    for thread in (*users, observer):
        thread.start()
    for thread in (*users, *duels.teams, observer):
        stack.callback(thread.leaving.set)

    def stalled():
        return observer.standing_still() or any(client.waiting() > 10 for client in clients)

    _inject(cluster, count, seed, stalled, report)
    for user in (duels, trainer, rude):
        user.leaving.set()
    contests.close_open_round(cluster.site)
    give_up = time.monotonic() + 4 * LONGEST_STALL_SECONDS
    for user in users:
        user.join(max(0, give_up - time.monotonic()))
    # An upload that the round refused at its close has still started a check.
    left_at = time.monotonic()
    while observer.idle_at < left_at and time.monotonic() < give_up:
        time.sleep(0.2)
    observer.leaving.set()
    observer.join()

    report.problems += [user.error for user in users if user.error]
    _check_users(teams, duels, trainer, rude, report)
    _check_stalls(observer, clients, report)
    _check_results(cluster, Client(urls), plan, teams, duels, report)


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


def _check_users(teams, duels, trainer, rude, report):
    for team in teams:
        report.require("has closed" in str(team.refusal), f"{team.slug} ended with {team.refusal}")
    for habit in rude.habits:
        report.require(rude.answered[habit], f"the rude caller never got to {habit.__name__}")
    done = {"duels": duels.played, "practice steps": trainer.steps, "rude acts": rude.answered.total()}
    report.figures.update(done)
    report.problems += [f"there were no {name}" for name, number in done.items() if not number]


def _check_stalls(observer, clients, report):
    stalls = {
        "with no episode stored": (observer.site_stall, ""),
        "until a request was answered": (max(client.longest_wait for client in clients), ""),
        **{f"that a run of the kind {kind} stood still": each for kind, each in observer.run_stalls.items()},
    }
    for name, (seconds, detail) in stalls.items():
        report.figures[f"most seconds {name}"] = round(seconds, 1)
        report.require(seconds <= LONGEST_STALL_SECONDS, f"{seconds:.0f} s {name} {detail}")


def _check_results(cluster, client, plan, teams, duels, report):
    runs = checks.stored_runs(cluster.database_url)
    checks.check_endings(runs, report)
    best = checks.check_open_round(runs, plan, teams, report)
    checks.check_quotas(cluster.site, teams, report)
    checks.check_board(client, "chaos", {team: visible for team, (visible, _) in best.items()}, report)
    checks.publish_and_verify(cluster.site, client, "chaos", report)
    checks.check_board(client, "chaos", {team: held_out for team, (_, held_out) in best.items()}, report)
    for number in range(duels.played):
        checks.check_duel(runs, number, DUELISTS, report)
        checks.publish_and_verify(cluster.site, client, f"duel-{number}", report)
        checks.check_board(client, f"duel-{number}", dict.fromkeys(DUELISTS), report)
