"""Computes the positions of bars and chart marks, in percent of their box."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils.safestring import mark_safe

from geoshield.wire import Json

Steps = Sequence[tuple[datetime, float]]
"""Scores, each with the time from which it held."""

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Scale:
    """An axis of scores between round numbers."""

    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Iterable[float]) -> "Scale":
        ordered = sorted(values) or [0, 1]
        step = next(step for step in _STEPS if ordered[-1] - ordered[0] <= 6 * step)
        first, last = math.floor(ordered[0] / step), math.ceil(ordered[-1] / step)
        if first == last:
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        return cls(first * step, last * step, step)

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def ticks(self) -> list[float]:
        return [
            self.low + count * self.step for count in range(round((self.high - self.low) / self.step) + 1)
        ]

    def bar(self, score: float, interval: Sequence[float], sign: str = "") -> dict[str, str]:
        """Return a `score` and its `interval` as text and as an `svg`, which marks zero if there is a `sign`.

        A page of a board has some 500 of these, on which a template would spend most of the page's time.
        """
        low, high = interval
        text, start, point = f"{low:{sign}.3f} to {high:{sign}.3f}", self.percent(low), self.percent(score)
        width = self.percent(high) - start
        zero = (
            sign
            and f'<line class="zero" x1="{self.percent(0)}%" x2="{self.percent(0)}%" y1="-50%" y2="150%"/>'
        )
        svg = (
            f'<svg class="interval" role="img"><title>95% interval: {text}</title>'
            f'<line class="track" x2="100%" y1="50%" y2="50%"/>{zero}'
            f'<rect class="range" x="{start}%" width="{width:.2f}%" y="20%" height="60%"/>'
            f'<line class="point" x1="{point}%" x2="{point}%" y2="100%"/></svg>'
        )
        return {"score": mark_safe(f"{score:{sign}.3f}"), "interval": text, "svg": mark_safe(svg)}


def table(rows: Sequence[Json], tasks: Sequence[str]) -> tuple[list[Json], Scale]:
    """Return the rows with their bars, and the scale of the overall score.

    Each column has a scale of its own.
    """
    overall = Scale.around(end for row in rows for end in row["interval"])
    scales = {
        task: Scale.around(end for row in rows for end in row["task_intervals"][task]) for task in tasks
    }
    drawn = [
        {
            **row,
            "move": _move(row),
            "bar": overall.bar(row["score"], row["interval"]),
            "task_bars": [
                scales[task].bar(row["tasks"][task], row["task_intervals"][task]) for task in tasks
            ],
        }
        for row in rows
    ]
    return drawn, overall


def _move(row: Json) -> str:
    """Return how many places a row has risen or fallen from the live board, like +2."""
    places = row.get("live_rank", 0) and row["live_rank"] - row["rank"]
    return f"{places:+}".replace("-", "−") if places else ""


def chart(series: Sequence[Json], best: Steps, levels: Sequence[Json], until: datetime) -> Json | None:
    """Return a chart of lines that step up.

    Each of the `series` has its `steps`. `best` is drawn as an area under them, and `levels` as level lines.
    """
    marks = [mark for steps in (best, *(each["steps"] for each in series)) for mark in steps]
    if not series:
        return None
    start, end = min(at for at, _ in marks), max(until, *(at for at, _ in marks))
    scale = Scale.around([*(score for _, score in marks), *(level["score"] for level in levels)])

    def height(score: float) -> float:
        return round(100 - scale.percent(score), 2)

    def draw(steps: Steps) -> Json:
        # The last step needs some room to its right, or it would show no level.
        lefts = [round(97 * ((at - start) / (end - start)), 2) if end > start else 0 for at, _ in steps]
        points = [
            {"x": x, "y": height(score), "score": score} for x, (_, score) in zip(lefts, steps, strict=True)
        ]
        rights = [*lefts[1:], 100]
        line = (f"{each['x']},{each['y']} {x},{each['y']}" for each, x in zip(points, rights, strict=True))
        return {"points": points, "line": " ".join(line)}

    return {
        "start": start,
        "end": end,
        "series": [{**each, **draw(each["steps"])} for each in series],
        "best": draw(best) if best else None,
        "ticks": [{"score": score, "y": height(score)} for score in scale.ticks()],
        "baselines": [{**level, "y": height(level["score"])} for level in levels],
    }
