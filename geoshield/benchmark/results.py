"""Building the JSON document that `benchmark --output` writes, and that every report is made from."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from geoshield import __version__
from geoshield.benchmark.players import YARDSTICK, Player
from geoshield.benchmark.tally import Tally, TaskTally
from geoshield.registry import get_task
from geoshield.scoring.statistics import cohens_d, mean, summarize, t_critical
from geoshield.wire import Json

FORMAT, FORMAT_VERSION = "geoshield-benchmark", 1
ALL_TASKS = "all"
PROBLEMS = ("invalid", "cut_off", "refused")


def results_document(tally: Tally, players: Sequence[Player]) -> Json:
    """Return the benchmark's results as JSON.

    A task is scored only if every seed was played, since the episodes that end first are no fair sample.
    """
    scores = {key: list(cell.scores) for key, cell in tally.cells.items() if cell.complete}
    results = [
        {
            "env": get_task(task)[0].id,
            "task": task,
            "agent": agent,
            **_figures(scores[task, agent], scores.get((task, YARDSTICK)), agent),
            "scores": scores[task, agent],
            **_usage([tally.cells[task, agent]]),
        }
        for task, agent in scores
    ]
    for agent in tally.agents:
        if all((task, agent) in scores for task in tally.tasks):
            by_seed = zip(*(scores[task, agent] for task in tally.tasks), strict=True)
            scores[ALL_TASKS, agent] = [mean(seed) for seed in by_seed]
    overall = [
        {
            "agent": agent,
            **_figures(scores.get((ALL_TASKS, agent)), scores.get((ALL_TASKS, YARDSTICK)), agent),
            **_usage(tally.cells[task, agent] for task in tally.tasks),
        }
        for agent in tally.agents
    ]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "geoshield": __version__,
        "seeds": tally.seeds,
        "split": tally.split,
        "complete": len(results) == len(tally.cells),
        "models": {player.name: player.model for player in players if player.model},
        "results": results,
        "overall": overall,
        "differences": [
            {
                "task": task,
                "agent": agent,
                "against": other,
                **_paired(scores[task, agent], scores[task, other]),
            }
            for task in [*tally.tasks, ALL_TASKS]
            for other, agent in combinations(tally.agents, 2)
            if (task, agent) in scores and (task, other) in scores
        ],
    }


def _figures(scores: list[float] | None, yardstick: list[float] | None, agent: str) -> Json:
    if scores is None:
        return dict.fromkeys(["mean", "deviation", "interval", "cohens_d"])
    summary = summarize(scores)
    effect = cohens_d(summary, summarize(yardstick)) if yardstick and agent != YARDSTICK else math.nan
    return {
        "mean": summary.mean,
        "deviation": summary.deviation,
        "interval": list(summary.interval),
        "cohens_d": effect if math.isfinite(effect) else None,
    }


def _usage(cells: Iterable[TaskTally]) -> Json:
    counts: Counter[str] = Counter()
    adaptations: Counter[str] = Counter()
    seconds = 0.0
    for cell in cells:
        counts.update(cell.counts)
        adaptations.update(cell.adaptations)
        seconds += cell.seconds
    unreported = counts["calls"] and not counts["calls_with_tokens"]
    return {
        "tokens": {kind: None if unreported else counts[kind] for kind in ("input", "output")},
        "seconds": round(seconds, 3),
        **{name: counts[name] for name in ("replies", *PROBLEMS)},
        "adaptations": dict(sorted(adaptations.items())),
    }


def _paired(scores: list[float], others: list[float]) -> Json:
    """The mean difference seed by seed, with Student's 95% interval."""
    gaps = [ours - theirs for ours, theirs in zip(scores, others, strict=True)]
    summary = summarize(gaps)
    margin = t_critical(len(gaps) - 1) * summary.deviation / math.sqrt(len(gaps)) if len(gaps) > 1 else 2.0
    return {
        "mean": summary.mean,
        "interval": [max(-1.0, summary.mean - margin), min(1.0, summary.mean + margin)],
        "won": sum(gap > 0 for gap in gaps),
        "tied": gaps.count(0),
        "lost": sum(gap < 0 for gap in gaps),
    }
