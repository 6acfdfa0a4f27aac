"""Whether a duel's order, intervals and warnings can be trusted, and what collusion would gain.

    python -m benchmarks.duel_statistics [--pool 40] [--table FILE.npz]

Eight built-in teams play one duel on a pool of maps. Smaller duels are then drawn from that table, with
replacement, so the pool's own result is the truth. `--table` keeps the table for another run.
"""

from functools import partial
from pathlib import Path

import click
import numpy as np

from geoshield.formats.duel import outliers, scoring
from geoshield.formats.duel.local import keys_for
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DEFAULT_MAPS, DEFENCE_TASK
from geoshield.scoring.plan import Plan
from geoshield.watch.audit.red_shortcuts import blitz
from geoshield.watch.audit.yardsticks import Expert, Oracle
from geoshield.watch.blue.pool import POOL
from geoshield.watch.blue.simple import random_orders
from geoshield.watch.blue.tracker import Style, Tracker
from geoshield.watch.constants import DECEPTION, REAL, SOURCES
from geoshield.watch.dice import Dice, Luck
from geoshield.watch.game import Game
from geoshield.watch.map_generator import draw_map
from geoshield.watch.red import planners
from geoshield.watch.red.convoy import convoy
from geoshield.watch.situation import Debrief

DRAWS = 1000


class Random:
    def __init__(self, board, task_id):
        self.board, self.dice = board, Dice(board.terrain)

    def orders(self, situation):
        return random_orders(self.board, self.dice)


class Scouted(Tracker):
    """`reference`, told how a confederate's play of the same case ended: whom to trust, and the targets."""

    def __init__(self, board, scout):
        super().__init__(board, DECEPTION)
        self.scout, self.forecast = scout, None

    def orders(self, situation):
        # The first reports, on turn 2, are what it recognises the episode by.
        if situation.turn == 2:
            self.sources.reliable = list(self.scout.sources.reliable)
            chances, _ = self.scout.belief.intent(self.scout.sources)
            self.forecast = tuple(np.where(self.scout.belief.struck, 1.0, chances).tolist())
        orders = super().orders(situation)
        return orders._replace(forecast=self.forecast or orders.forecast)


def expecting(board, campaign):
    """`reference`, expecting the routes of this campaign."""
    tracker = Tracker(board, DECEPTION)
    tracker.debriefs.append(
        Debrief(tuple(c for c in campaign.columns if c.kind == REAL), ((0, 0),) * len(SOURCES))
    )
    tracker._begin()
    return tracker


def trusting(board, game):
    """`reference`, taking the sources to be as reliable as they were in another game."""
    tracker = Tracker(board, DECEPTION)
    tracker.sources.reliable = [source.reliability for source in game.sources]
    return tracker


# Each team's defender and planner. The first four are in their known order of strength.
TEAMS = {
    "random": (Random, planners.unplanned),
    "rules": (POOL["rules"], planners.screen),
    "reference": (Tracker, planners.rush),
    "expert": (Expert, lambda board, dice: convoy(board)),
    "forward": (POOL["forward"], planners.feint),
    "flanker": (POOL["flanker"], planners.hook),
    "eager": (POOL["eager"], blitz),
    "credulous": (partial(Tracker, style=Style(fixed_trust=0.5)), planners.infiltrate),
}
REFERENCE = list(TEAMS).index("reference")
INFORMED = ("own routes", "first round's luck", "scouted", "oracle")


def play_map(map, pool):
    """Return every defender's score against every campaign, and then each informed defender's."""
    first, second = (
        Plan(key, [task], pool) for key, task in zip(keys_for(0), (CAMPAIGN_TASK, DEFENCE_TASK), strict=True)
    )
    first_luck = Luck.of(first.case(CAMPAIGN_TASK, map))
    board = draw_map(first_luck)
    campaigns = [plan(board, Dice(f"{name}/{map}")) for name, (_, plan) in TEAMS.items()]
    columns = []
    for attacker, campaign in enumerate(campaigns):
        game = partial(
            Game, DECEPTION, board, Luck.of(second.case(DEFENCE_TASK, attacker * pool + map)), campaign
        )
        defenders = [defender(board, DECEPTION) for defender, _ in TEAMS.values()]
        scores = [game().play_out(defender) for defender in defenders]
        informed = (
            expecting(board, campaigns[REFERENCE]),
            trusting(board, Game(DECEPTION, board, first_luck, campaign)),
            Scouted(board, defenders[REFERENCE]),
        )
        known = game()
        columns.append(
            [*scores, *(game().play_out(each) for each in informed), known.play_out(Oracle(known))]
        )
    return np.array(columns).T


def draw(table, teams, maps, luck):
    """Return a duel among these teams on maps drawn from the pool, or on all of it if `maps` is None."""
    chosen = np.arange(table.shape[2]) if maps is None else luck.integers(table.shape[2], size=maps)
    duel = table[np.ix_(teams, teams, chosen)].copy()
    duel[np.diag_indices(len(teams))] = np.nan
    return duel


def order(table, luck):
    for teams in ([0, 1, 2], [0, 1, 2, 3]):
        shares = [
            np.mean(
                [
                    [team for team, _ in scoring.board(draw(table, teams, maps, luck))] == teams[::-1]
                    for _ in range(DRAWS)
                ]
            )
            for maps in (4, DEFAULT_MAPS)
        ]
        yield (
            f"right order of {', '.join(list(TEAMS)[: len(teams)])}",
            f"4 maps {shares[0]:.1%}, {DEFAULT_MAPS} maps {shares[1]:.1%}",
        )


def coverage(table, luck):
    for teams in ([1, 2], [0, 1, 2, 3], list(range(len(TEAMS)))):
        truth = dict(scoring.board(draw(table, teams, None, luck)))
        for maps in (2, 4, 8, DEFAULT_MAPS):
            rows = [row for _ in range(DRAWS // 2) for row in scoring.board(draw(table, teams, maps, luck))]
            cells = []
            for name, bounds in (
                ("score", "interval"),
                ("blue", "blue_interval"),
                ("red", "red_interval"),
                ("rank", "rank_range"),
            ):
                held = [
                    np.mean(
                        [
                            row[bounds][0] <= truth[team][name] <= row[bounds][1]
                            for each, row in rows
                            if each == team
                        ]
                    )
                    for team in truth
                ]
                cells.append(f"{name} {np.mean(held):.1%} ({min(held):.1%})")
            width = np.mean([row["interval"][1] - row["interval"][0] for _, row in rows])
            yield f"coverage, {len(teams)} teams, {maps} maps", f"{', '.join(cells)}; ± {width / 2:.3f}"


def knowledge(table):
    others = [team for team in range(len(TEAMS)) if team != REFERENCE]
    for row, name in enumerate(INFORMED, start=len(TEAMS)):
        gains = (table[row, others] - table[REFERENCE, others]).mean(axis=0)
        yield (
            f"gain in an episode: {name}",
            f"{gains.mean():+.3f} ± {2 * gains.std(ddof=1) / len(gains) ** 0.5:.3f}",
        )


def collude(table, giver, tells, throws):
    """Return the table with `reference` told the giver's campaigns, or unopposed by its defence."""
    table = table.copy()
    if tells:
        table[REFERENCE, giver] = table[len(TEAMS) + INFORMED.index("oracle"), giver]
    if throws:
        table[giver, REFERENCE] = 0
    return table


def collusion(table, luck):
    giver = list(TEAMS).index("forward")
    for teams in ([REFERENCE, giver, 1, 6], [REFERENCE, giver, 0, 1, 3, 5, 6, 7]):
        honest = dict(scoring.board(draw(table, teams, None, luck)))[0]["score"]
        for name, *how in (("tells", 1, 0), ("throws", 0, 1), ("both", 1, 1)):
            changed = collude(table, giver, *how)
            gain = dict(scoring.board(draw(changed, teams, None, luck)))[0]["score"] - honest
            cells = []
            for maps in (4, DEFAULT_MAPS):
                found = (named(changed, teams, maps, luck) for _ in range(DRAWS // 4))
                first = [bool(pairs) and {pairs[0].gainer, pairs[0].giver} == {0, 1} for pairs in found]
                cells.append(f"{np.mean(first):.0%} on {maps} maps")
            yield (
                f"collusion, {len(teams)} teams: {name}",
                f"gains {gain:.3f}; named first in {', '.join(cells)}",
            )


def named(table, teams, maps, luck):
    # Without replacement: a map drawn twice would pass for two witnesses.
    chosen = table[:, :, luck.permutation(table.shape[2])[:maps]]
    return outliers.outlying_pairs(draw(chosen, teams, None, luck))


def false_alarms(table, luck):
    """Honest duels among teams drawn at random. One is `random`, or a far weaker team that seldom answers."""
    for field, share in (("with random", 1), ("with a very weak team", 0.1)):
        changed = table.copy()
        changed[0] *= share
        for size in (4, 5, 8):
            cells = []
            for maps in (2, 4, DEFAULT_MAPS):
                fields = ([0, *luck.permutation(range(1, len(TEAMS)))[: size - 1]] for _ in range(DRAWS // 4))
                found = [named(changed, teams, maps, luck) for teams in fields]
                worst = max((pairs[0].strength for pairs in found if pairs), default=0)
                cells.append(f"{maps} maps {np.mean(list(map(bool, found))):.1%} (at most {worst:.1f})")
            yield f"false alarms, {size} teams, {field}", ", ".join(cells)


@click.command()
@click.option("--pool", default=40, help="Maps in the table.")
@click.option("--table", "path", type=Path, help="Where the table is kept, or is to be.")
def main(pool, path):
    if path and path.exists():
        table = np.load(path)["table"]
    else:
        table = np.stack([play_map(map, pool) for map in range(pool)], axis=2)
        if path:
            np.savez(path, table=table)
    luck = np.random.default_rng(0)
    warnings = collusion(table, luck), false_alarms(table, luck)
    for rows in (order(table, luck), coverage(table, luck), knowledge(table), *warnings):
        for name, measured in rows:
            print(f"{name:<52}{measured}", flush=True)


if __name__ == "__main__":
    main()
