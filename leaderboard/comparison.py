"""Two entries of a board, compared on the episodes that the board counts."""

import math
from dataclasses import dataclass
from functools import partial

from geoshield import RequestError
from geoshield.parsing import shown
from geoshield.scoring.paired_statistics import Scores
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
    submissions: int = 1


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
        figures = next(row for row in leaderboard.baselines if row["agent"] == baseline.agent)
        return Entry(f"{baseline.agent} (baseline)", figures, score_arrays.of_baseline(round, baseline))
    slug, _, agent = key.partition("/")
    standing = leaderboard.standings().get(team_slug=slug, agent=int(agent) if agent else None)
    [scores] = score_arrays.of_submissions(round, [standing.submission_id])
    return Entry(
        _name(standing.team_name, standing.agent_name), standing.figures, scores, standing.submissions
    )


def entry_key(team_slug: str, agent_id: int | None) -> str:
    return f"{team_slug}/{agent_id}" if agent_id else team_slug


def _name(team: str, agent: str) -> str:
    return f"{agent} ({team})" if agent else team


def compare(leaderboard: Leaderboard, first: Entry, second: Entry) -> list[Json]:
    """Return the overall difference, then each task's.

    A team can shape its own scores so that a paired figure tells of a rival's score on one case. So until
    publication there is a single such figure, the overall interval, and it is coarser.
    """
    round, published = leaderboard.round, leaderboard.is_published
    scoring = round.scoring
    difference = partial(
        scoring.difference, [first.scores, second.scores], [first.submissions, second.submissions], published
    )
    low, high = difference()
    overall = _line("Overall", first.figures["score"], second.figures["score"])
    tasks = [_line(task, first.figures["tasks"][task], second.figures["tasks"][task]) for task in round.tasks]
    if not published:
        return [
            {**overall, "interval": (math.floor(low * 1000) / 1000, math.ceil(high * 1000) / 1000)},
            *tasks,
        ]
    ours, theirs = (scoring.counted(entry.scores, published) for entry in (first, second))
    # Only a case that both played can be won or lost.
    paired = scoring.paired
    overall.update(interval=(low, high), **(_tally(ours[paired], theirs[paired]) if any(paired) else {}))
    for task, line in enumerate(tasks):
        line.update(interval=difference(task), **(_tally(ours[task], theirs[task]) if paired[task] else {}))
    return [overall, *tasks]


def _line(name: str, first: float, second: float) -> Json:
    return {"name": name, "first": first, "second": second, "difference": first - second}


def _tally(first: Scores, second: Scores) -> dict[str, int]:
    won, lost = int((first > second).sum()), int((first < second).sum())
    return {"won": won, "tied": first.size - won - lost, "lost": lost}
