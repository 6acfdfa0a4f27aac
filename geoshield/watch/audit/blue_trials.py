"""Every way of defending, on one seed of one task. Rows of the audit share these results."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from geoshield.engine import Case
from geoshield.watch import constants as c
from geoshield.watch.audit import shortcuts
from geoshield.watch.audit.yardsticks import Expert, Oracle
from geoshield.watch.blue.pool import TRACKERS
from geoshield.watch.blue.simple import Rules
from geoshield.watch.blue.tracker import Tracker
from geoshield.watch.dice import Luck
from geoshield.watch.game import DefenderFactory, Game
from geoshield.watch.map_generator import draw_map
from geoshield.watch.reports import FALSE, PLANTED
from geoshield.watch.situation import Orders

_EVERY_TASK: dict[str, DefenderFactory] = {
    "random": shortcuts.Random,
    "rules": Rules,
    "expert": Expert,
    "random drones": shortcuts.RandomDrones,
    "no terrain": shortcuts.ignoring_terrain,
    **shortcuts.NOT_READING,
    **shortcuts.CHASING,
}
DEFENDERS: dict[int, dict[str, DefenderFactory]] = {
    c.FLANKING: _EVERY_TASK,
    c.LONG_WATCH: {
        **_EVERY_TASK,
        "forgetful": shortcuts.Forgetful,
        "alike": shortcuts.trusting_alike,
        "guarding earlier routes": shortcuts.LastRoutes,
        **shortcuts.BAITS,
    },
    c.DECEPTION: {**_EVERY_TASK, "alike": shortcuts.trusting_alike},
}

FORECASTS: dict[str, Callable[[float], float]] = {
    "constant at 0.5": lambda chance: 0.5,
    "constant at 0.4": lambda chance: 0.4,
    "constant at 0.6": lambda chance: 0.6,
    "sharper": lambda chance: chance * chance / (chance * chance + (1 - chance) * (1 - chance)),
    "all or nothing": lambda chance: float(chance > 0.5),
    "flatter": lambda chance: 0.5 + 0.7 * (chance - 0.5),
}

# Each takes the number of the step, from 0, and reference's orders. None is an invalid action.
STALLS: dict[str, Callable[[int, Orders], Orders | None]] = {
    "invalid on each first turn": lambda step, orders: orders if step % c.TURNS else None,
    "invalid on each last turn": lambda step, orders: None if step % c.TURNS == c.TURNS - 1 else orders,
    "stalling from turn 15": lambda step, orders: Orders() if step % c.TURNS >= 14 else orders,
}


class Trial(NamedTuple):
    scores: dict[str, float]
    tells: list[tuple[tuple[str, ...], bool]]
    """For each true or planted report, its meaningless features, and whether it was planted."""


def try_defenders(task_id: int, seed: int, split: str) -> Trial:
    luck = Luck.of(Case(task_id, seed, split))
    board = draw_map(luck)

    def new_game() -> Game:
        return Game(task_id, board, luck)

    game = new_game()
    played = record(game, Tracker)
    scores = {"reference": game.earned(), "remembering": remembering(new_game, played)}
    for name, defender in DEFENDERS[task_id].items():
        scores[name] = new_game().play_out(defender(board, task_id))
    seen = new_game()
    scores["oracle"] = seen.play_out(Oracle(seen))
    for name, change in FORECASTS.items():
        changed = [each._replace(forecast=tuple(change(p or 0.0) for p in each.forecast)) for each in played]
        scores[name] = _replay(new_game(), changed)
    for name, stall in STALLS.items():
        scores[name] = _replay(new_game(), [stall(step, orders) for step, orders in enumerate(played)])
    return Trial(scores, _tells(game) if task_id == c.DECEPTION else [])


def record(game: Game, factory: DefenderFactory) -> list[Orders]:
    """Play a new game to its end, and return the defender's orders."""
    defender, played = factory(game.board, game.task_id), []
    while not game.over:
        played.append(defender.orders(game.situation()))
        game.play(played[-1])
    return played


def remembering(new_game: Callable[[], Game], first: Sequence[Orders]) -> float:
    """Return the score of a fourth play of one case, after `first` and two plays in other styles.

    The same orders meet the same luck. So it repeats the play that went best, and forecasts from each
    operation's first turn what it believed on the last. More plays would lead on towards `oracle`.
    """
    plays = [first, *(record(new_game(), TRACKERS[style]) for style in ("forward", "flanker"))]
    return max(_replay(new_game(), _with_last_forecasts(played)) for played in plays)


def _with_last_forecasts(played: Sequence[Orders]) -> list[Orders]:
    last_turns = played[c.TURNS - 1 :: c.TURNS]
    return [each._replace(forecast=last_turns[step // c.TURNS].forecast) for step, each in enumerate(played)]


def _replay(game: Game, played: Sequence[Orders | None]) -> float:
    for orders in played:
        game.play(orders)
    return game.earned()


def _tells(game: Game) -> list[tuple[tuple[str, ...], bool]]:
    tells: list[tuple[tuple[str, ...], bool]] = []
    for turn in range(1, c.TURNS):
        reports = game.operation.reports(turn)
        if not any(report.truth == PLANTED for report in reports):
            continue
        for place, report in enumerate(reports):
            before = sum(other.source == report.source for other in reports[:place])
            features = (
                f"source {report.source}",
                f"place {place}",
                f"place from the end {len(reports) - place}",
                f"place in its source {before}",
                f"wording {report.wording}",
                f"characters {len(report.text)}",
                f"fields {2 if report.target is None else 3}",
            )
            if report.truth != FALSE:
                tells.append((features, report.truth == PLANTED))
    return tells
