"""Two entries of a board, compared case by case."""

import math
from dataclasses import dataclass

from geoshield import RequestError
from geoshield.parsing import shown
from geoshield.scoring.paired_statistics import Scores, difference_interval
from geoshield.wire import Json
from leaderboard import score_arrays
from leaderboard.boards import Leaderboard

# No team's slug has a colon.
BASELINE_PREFIX = "baseline:"


@dataclass(frozen=True)
class Entry:
    name: str
    figures: Json
    scores: Scores


def choices(leaderboard: Leaderboard) -> list[tuple[str, str]]:
    """Return the key and label of each entry."""
    rows = leaderboard.standings().values_list("team_slug", "agent", "rank", "team_name", "agent_name")
    return [
        *((entry_key(slug, pk), f"{rank}. {_name(team, agent)}") for slug, pk, rank, team, agent in rows),
        *((BASELINE_PREFIX + row["agent"], f"{row['agent']} (baseline)") for row in leaderboard.baselines),
    ]


def between(leaderboard: Leaderboard, first: str, second: str) -> tuple[list[str], list[Json]]:
    """Return the names of the two entries with these keys, and the lines that compare them."""
    known = dict(choices(leaderboard))
    for key in (first, second):
        if key not in known:
            raise RequestError(f"{shown(key)} is not on this board; choose an entry from the list")
    if (format := leaderboard.round.format).ranks_jointly:
        places = [list(known).index(key) for key in (first, second)]
        names = [leaderboard.standings()[place].team_name for place in places]
        return names, format.compare(leaderboard, *places)
    entries = [find(leaderboard, key) for key in (first, second)]
    return [entry.name for entry in entries], compare(leaderboard, *entries)


def find(leaderboard: Leaderboard, key: str) -> Entry:
    """Find an entry: a row by its `entry_key`, or a baseline by its agent after `BASELINE_PREFIX`."""
    round = leaderboard.round
    if key.startswith(BASELINE_PREFIX):
        baseline = leaderboard.finished_baselines().get(agent=key.removeprefix(BASELINE_PREFIX))
        scores = score_arrays.arrange(round, baseline.episodes.values_list("task", "index", "score"))
        return Entry(f"{baseline.agent} (baseline)", baseline.figures or {}, scores)
    slug, _, agent = key.partition("/")
    standing = leaderboard.standings().get(team_slug=slug, agent=int(agent) if agent else None)
    [scores] = score_arrays.of_submissions(round, [standing.submission_id])
    return Entry(_name(standing.team_name, standing.agent_name), standing.figures, scores)


def entry_key(team_slug: str, agent_id: int | None) -> str:
    return f"{team_slug}/{agent_id}" if agent_id else team_slug


def _name(team: str, agent: str) -> str:
    return f"{agent} ({team})" if agent else team


def compare(leaderboard: Leaderboard, first: Entry, second: Entry) -> list[Json]:
    """Return the overall difference, then each task's.

    A team can shape its own scores so that a paired figure tells of a rival's score on one case. So until
    publication there is a single such figure, the overall interval, and it is coarser.
    """
    round = leaderboard.round
    low, high = difference_interval(first.scores, second.scores, score_arrays.shares(round))
    overall = _line("Overall", first.figures["score"], second.figures["score"])
    tasks = [_line(task, first.figures["tasks"][task], second.figures["tasks"][task]) for task in round.tasks]
    if not round.published_at:
        return [
            {**overall, "interval": (math.floor(low * 1000) / 1000, math.ceil(high * 1000) / 1000)},
            *tasks,
        ]
    overall.update(interval=(low, high), **_tally(first.scores, second.scores))
    for line, ours, theirs in zip(tasks, first.scores, second.scores, strict=True):
        line.update(interval=difference_interval(ours[None], theirs[None], [1]), **_tally(ours, theirs))
    return [overall, *tasks]


def _line(name: str, first: float, second: float) -> Json:
    return {"name": name, "first": first, "second": second, "difference": first - second}


def _tally(first: Scores, second: Scores) -> dict[str, int]:
    won, lost = int((first > second).sum()), int((first < second).sum())
    return {"won": won, "tied": first.size - won - lost, "lost": lost}
