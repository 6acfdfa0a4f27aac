"""Compares what the site stored and published under faults with a quiet run."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import mean

from psycopg.rows import namedtuple_row

from tests.chaos import contests
from tests.harness.servers import connect

_QUOTA_LEFT = """
    import json
    from accounts.models import Team
    from rounds.models import Round
    from submissions.intake.quota import allowance
    round = Round.objects.get(slug="chaos")
    print(json.dumps({team.slug: allowance(team, round).total for team in Team.objects.all()}))
"""
_RUNS = """
SELECT s.id, s.team_id, t.slug AS team, r.slug AS round, s.kind, attempt, status, score, error, starts,
    episodes_done, episodes_total, code_sha256
FROM submissions_submission s JOIN accounts_team t ON t.id = s.team_id
LEFT JOIN rounds_round r ON r.id = s.round_id ORDER BY s.id
"""
_EPISODES = "SELECT submission_id, task, index, restart, score, failure FROM submissions_playedepisode"


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    figures: dict = field(default_factory=dict)
    problems: list = field(default_factory=list)

    def require(self, holds, problem):
        if not holds:
            self.problems.append(problem)


def stored_runs(url):
    """Return each submission with its episodes."""
    episodes = defaultdict(list)
    with connect(url) as database, database.cursor(row_factory=namedtuple_row) as cursor:
        for episode in cursor.execute(_EPISODES):
            episodes[episode.submission_id].append(episode)
        return [(run, episodes[run.id]) for run in cursor.execute(_RUNS)]


def check_endings(runs, report):
    """Every run, with the uploads' checks, has finished and lost no episode."""
    for run, episodes in runs:
        whole = len(episodes) == run.episodes_done == run.episodes_total
        report.require((run.status, run.error, whole) == ("finished", "", True), f"{run} did not end well")
        lost = Counter(episode.failure for episode in episodes if episode.failure)
        report.require(not lost, f"submission {run.id} ({run.kind}) lost episodes: {dict(lost)}")
    for kind, number in Counter(run.kind for run, _ in runs).items():
        report.figures[f"runs of the kind {kind}"] = number
        resumed = sum(run.kind == kind and run.starts > 1 for run, _ in runs)
        report.figures[f"runs of the kind {kind} that were resumed"] = resumed
    report.figures["episodes"] = sum(len(episodes) for _, episodes in runs)


def check_open_round(runs, plan, teams, report):
    """Returns, by team, the visible and the held-out score of its best run."""
    runs = [(run, episodes) for run, episodes in runs if run.round == "chaos"]
    for team in teams:
        stored = {run.id: run.code_sha256 for run, _ in runs if run.team == team.slug}
        report.require(stored and stored == team.accepted, f"{team.slug} has other runs than were accepted")
    best = {}
    for run, episodes in runs:
        own, restarts = plan.of_run(run.team_id, run.attempt), _by_slot(episodes, "restart")
        quiet = {
            slot: contests.quiet_score(slot[0], own.case(*slot, restarts.get(slot, 0)))
            for slot in plan.slots()
        }
        _check_episodes(run, episodes, quiet, report)
        # Each task has as many episodes, and weighs the same.
        visible = mean(score for (_, index), score in quiet.items() if index < contests.VISIBLE)
        held_out = mean(score for (_, index), score in quiet.items() if index >= contests.VISIBLE)
        report.require(_near(run.score, visible), f"submission {run.id} shows {run.score}, not {visible}")
        if visible > best.get(run.team, (-1,))[0] + 1e-9:
            best[run.team] = visible, held_out
    return best


def check_quotas(site, teams, report):
    left = json.loads(site.python(_QUOTA_LEFT))
    for team in teams:
        report.require(
            left[team.slug] == contests.QUOTA - len(team.accepted), f"{team.slug}'s quota is wrong"
        )


def check_duel(runs, number, duelists, report):
    for slug, stages in zip(duelists, contests.quiet_duel(number, len(duelists)), strict=True):
        for round, quiet in zip((f"red-{number}", f"duel-{number}"), stages, strict=True):
            own = [(run, episodes) for run, episodes in runs if (run.team, run.round) == (slug, round)]
            report.require(quiet and len(own) == 1, f"{slug} has {len(own)} runs in {round}")
            for run, episodes in own:
                _check_episodes(run, episodes, quiet, report)


def check_board(client, slug, scores, report):
    """The board has these teams in order. A score of None is left to the bundle's verification."""
    rows = client.request("GET", f"/api/v1/rounds/{slug}/leaderboard").json()["results"]
    shown = {row["team_slug"]: row["score"] for row in rows}
    report.require(
        sorted(row["team_slug"] for row in rows) == sorted(scores)
        and all(score is None or _near(shown[team], score) for team, score in scores.items())
        and list(shown.values()) == sorted(shown.values(), reverse=True),
        f"the board of {slug} is {shown}, not {scores}",
    )


def publish_and_verify(site, client, slug, report):
    done = site.run("geoshield", "manage", "publishround", slug)
    if not done.returncode:
        bundle = site.folder / f"{slug}.jsonl"
        bundle.write_bytes(client.request("GET", f"/api/v1/rounds/{slug}/bundle").content)
        done = site.run("geoshield", "verify", "--jobs", 1, bundle)
    report.require(not done.returncode, f"publishing and verifying {slug}: {done.stdout}{done.stderr}")


def _check_episodes(run, episodes, quiet, report):
    stored = _by_slot(episodes, "score")
    wrong = sorted(slot for slot in {*stored, *quiet} if not _near(stored.get(slot), quiet.get(slot)))
    report.require(not wrong, f"submission {run.id} in {run.round} differs from a quiet run in {wrong}")


def _by_slot(episodes, column):
    return {(episode.task, episode.index): getattr(episode, column) for episode in episodes}


def _near(first, second):
    return None not in (first, second) and abs(first - second) < 1e-9
