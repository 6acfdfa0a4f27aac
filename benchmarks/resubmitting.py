"""What a team gains by submitting one agent many times: `python -m benchmarks.resubmitting`.

Two teams have the same agent, which varies: it plays an episode as `reference` does, or now and then as
`rules` does. One team submits it once. The other has 70 submissions, and uses them in one of `STRATEGIES`.
Scores are drawn from a pool of played cases, whose mean is the truth. All is seeded.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import default_task_names, get_task
from geoshield.scoring import power, ranking
from geoshield.scoring.boards import Entry, Scoring
from geoshield.wire import Json

POOL, TRIALS, SUBMISSIONS = 100, 2000, 70
EPISODES, HOLDOUT = 100, 0.5
LAPSES = 0.2
CHALLENGE = ("watch/1", "watch/2", "watch/3", "crisis/3", "crisis/4")
ROUNDS = {
    "Challenge (fresh)": CHALLENGE,
    "Triage and crisis (mixed)": default_task_names(),
    "Triage (fixed)": ("triage/1", "triage/2", "triage/3", "triage/4"),
}
_NOW = datetime.now(UTC)


class Attempts(NamedTuple):
    """The mean scores of the runs that a team could make, in order."""

    visible: np.ndarray
    held_out: np.ndarray


def finishing_all(attempts: Attempts) -> Sequence[int]:
    return range(len(attempts.visible))


def cancelling(attempts: Attempts) -> Sequence[int]:
    """Know each run's score exactly by its last step, and cancel it unless no later run is likely to beat it.

    The team cannot tell held-out episodes from others, so it goes by the whole run.
    """
    whole = (1 - HOLDOUT) * attempts.visible + HOLDOUT * attempts.held_out
    luck = (whole - whole.mean()) / whole.std()
    return [next(run for run, bar in enumerate(_bars(len(whole))) if luck[run] > bar)]


def foreseeing(attempts: Attempts) -> Sequence[int]:
    """Finish only the run with the best held-out score. No team can, so this bounds every strategy."""
    return [int(attempts.held_out.argmax())]


def _bars(runs: int) -> list[float]:
    """For each run, the luck that going on would bring on average, in deviations (optimal stopping)."""
    normal, bars = NormalDist(), [0.0]
    while len(bars) < runs - 1:
        bars.append(bars[-1] * normal.cdf(bars[-1]) + normal.pdf(bars[-1]))
    return [*reversed(bars), -np.inf]


STRATEGIES = {"submits 70 times": finishing_all, "cancels unlucky runs": cancelling, "foresees": foreseeing}


class Result(NamedTuple):
    """Of the team with many submissions, on one board."""

    first: float
    surely_first: float
    covered: float
    gain: float


def play_pool(task: str) -> np.ndarray:
    """Return the scores of `reference` and of `rules`, by case."""
    engine, described = get_task(task)
    cases = [Case(described.task_id, seed, "eval") for seed in range(POOL)]
    agents = [engine.agents()[name] for name in ("reference", "rules")]
    return np.array([[runner.play(engine, case, agent).score for case in cases] for agent in agents])


def scoring_of(tasks: Sequence[str]) -> Scoring:
    """Return how a round on these tasks is scored under the form's defaults."""
    fresh = [task for task in tasks if not get_task(task)[1].safe_to_repeat]
    return Scoring(tasks, {}, EPISODES, fresh, HOLDOUT, counts_submissions=True)


def simulate(
    tasks: Sequence[str],
    pools: np.ndarray,
    strategy: Callable[[Attempts], Sequence[int]],
    trials: int = TRIALS,
) -> tuple[Result, Result]:
    """Return the mean results on the live and on the published board. `pools` has each task's pool."""
    random, scoring = np.random.default_rng(1), scoring_of(tasks)
    truth = np.average(pools.mean(axis=(0, 2)), weights=(1 - LAPSES, LAPSES))
    results = []
    for _ in range(trials):
        cases = random.integers(pools.shape[2], size=(SUBMISSIONS + 1, len(tasks), EPISODES))
        cases[:, scoring.paired] = cases[0, scoring.paired]
        lapses = (random.random(cases.shape) < LAPSES).astype(int)
        scores = pools[np.arange(len(tasks))[:, None], lapses, cases]
        # With the runs on the last axis, one call takes the counted part of them all.
        visible, held_out = (
            scoring.counted(np.moveaxis(scores, 0, -1), published).mean(axis=(0, 1))
            for published in (False, True)
        )
        # The last run is the other team's.
        teams = dict.fromkeys(strategy(Attempts(visible[:-1], held_out[:-1])), "many") | {SUBMISSIONS: "one"}
        best = ranking.best_runs(ranking.Run(run, team, visible[run], _NOW) for run, team in teams.items())
        entries = [
            Entry(run, scores[run.submission], SUBMISSIONS if run.team == "many" else 1) for run in best
        ]
        results.append([_judged(row, truth) for row in _rows_of_many(scoring, entries)])
    live, published = np.mean(results, axis=0)
    return Result(*live), Result(*published)


def _rows_of_many(scoring: Scoring, entries: Sequence[Entry]) -> tuple[Json, Json]:
    """Return the live and the published row of the team with many submissions."""
    at = [entry.run.team for entry in entries].index("many")
    _, runs, submissions = zip(*entries, strict=True)
    live = {
        "rank": at + 1,
        "rank_range": scoring.rank_ranges(runs, submissions, published=False)[at],
        **scoring.figures(runs[at], published=False, submissions=submissions[at]),
    }
    return live, dict(scoring.published_board(entries))[at]


def _judged(row: Json, truth: float) -> Result:
    low, high = row["interval"]
    return Result(row["rank"] == 1, row["rank_range"][1] == 1, low <= truth <= high, row["score"] - truth)


def claimed_lead(tasks: Sequence[str]) -> float | None:
    """Return the lead that the round's form says it can detect."""
    scoring = scoring_of(tasks)
    pairs = zip(tasks, scoring.paired, strict=True)
    deviations = {task: power.assumed_deviation(get_task(task)[1], paired) for task, paired in pairs}
    return power.detectable_lead(deviations, {}, scoring.held_out)


def main() -> None:
    pools = {task: play_pool(task) for task in sorted({task for tasks in ROUNDS.values() for task in tasks})}
    table = Table("Round", "The team", "Board", "First", "Surely first", "Covered", "Gain", "Claimed lead")
    for name, tasks in ROUNDS.items():
        for strategy, choose in STRATEGIES.items():
            results = simulate(tasks, np.array([pools[task] for task in tasks]), choose)
            for board, result in zip(("live", "published"), results, strict=True):
                shares = (f"{share:.1%}" for share in result[:3])
                table.add_row(name, strategy, board, *shares, f"{result.gain:+.4f}", str(claimed_lead(tasks)))
    Console(width=130).print(table)


if __name__ == "__main__":
    main()
