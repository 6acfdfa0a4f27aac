"""A duel's results between each two teams of a board. Pages and the API read them from here."""

from functools import cached_property

import numpy as np

from geoshield.formats.duel import intervals, outliers, scoring
from geoshield.scoring.paired_statistics import Scores
from geoshield.scoring.statistics import mean, rounded_outwards
from geoshield.wire import Json
from leaderboard.boards import Leaderboard
from leaderboard.models import Standing
from rounds.formats.duel import results
from rounds.formats.duel.running import duel_plan


class HeadToHead:
    """Teams are in the order of the board. A published board gives the same results for good."""

    def __init__(self, leaderboard: Leaderboard) -> None:
        self.round = leaderboard.round
        self.rows: list[Standing] = list(leaderboard.standings().select_related("submission"))
        seated = {each.team_id: each for each in self.round.duelists.defer("campaigns")} if self.rows else {}
        self.entries = [results.Entry(seated[row.team_id], row.submission) for row in self.rows]
        # Held, so that all that follows shares one reading of the campaigns.
        self.plan = duel_plan(self.round)

    @cached_property
    def table(self) -> Scores:
        return results.table_of(self.round, self.entries)

    def position(self, team_slug: str) -> int | None:
        return next((place for place, row in enumerate(self.rows) if row.team_slug == team_slug), None)

    def defence(self, defender: int, attacker: int) -> float | None:
        """Return one team's mean score against another's campaigns, or None against its own."""
        return None if defender == attacker else mean(self.table[defender, attacker].tolist())

    def forfeited(self, attacker: int) -> list[bool]:
        """Return, for each map, whether the team has no campaign on it."""
        return [case is None for case in self.plan.campaigns[self.entries[attacker].duelist.seat]]

    def as_json(self) -> Json:
        places = range(len(self.rows))
        return {
            "teams": [row.team_slug for row in self.rows],
            "scores": [[self.defence(defender, attacker) for attacker in places] for defender in places],
            "forfeits": [sum(self.forfeited(place)) for place in places],
            "defended": [entry.defended for entry in self.entries],
        }

    def compare(self, first: int, second: int) -> list[Json]:
        """Return the difference in the score, in blue and in red. What is won, tied or lost is a map."""
        ours, theirs = (scoring.sides_of(self.table, team) for team in (first, second))
        return [
            _difference("Score", (ours[0] + ours[1]) / 2, (theirs[0] + theirs[1]) / 2),
            _difference("Blue", ours[0], theirs[0]),
            _difference("Red", ours[1], theirs[1]),
        ]

    def outlying_pairs(self) -> list[Json]:
        """Return the pairs that an organizer should look at. Credits for missing sides are no evidence."""
        played = self.table.copy()
        for place, entry in enumerate(self.entries):
            played[:, place, self.forfeited(place)] = np.nan
            if not entry.defended:
                played[place] = np.nan
        return [
            {**pair._asdict(), "gainer": self.rows[pair.gainer], "giver": self.rows[pair.giver]}
            for pair in outliers.outlying_pairs(played)
        ]


def _difference(name: str, first: Scores, second: Scores) -> Json:
    leads = (first.mean(axis=0) - second.mean(axis=0)).round(12)
    lead = float(leads.mean())
    reach = intervals.margin(leads, intervals.episode_noise(first) + intervals.episode_noise(second))
    return {
        "name": name,
        "first": float(first.mean()),
        "second": float(second.mean()),
        "difference": lead,
        "interval": rounded_outwards(max(-1.0, lead - reach), min(1.0, lead + reach)),
        "won": int((leads > 0).sum()),
        "tied": int((leads == 0).sum()),
        "lost": int((leads < 0).sum()),
    }
