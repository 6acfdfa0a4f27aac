"""Where the landing page's radar shows each task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from geoshield.wire import Json

BEARINGS = 8
"""How many directions the radar is divided into. landing.css times an echo for each."""
HUES = 4
MAX_CONTACTS = 60
"""The most tasks that the radar shows, since more marks would touch."""
SCOPE_RADIUS = 186

_REACH = 152
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MARK = 8
_CHARACTER_WIDTH, _ASCENT, _DESCENT = 6, 10, 4
_BELOW, _ABOVE = 20, -13


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        beside = self.right <= other.left or other.right <= self.left
        return not (beside or self.bottom <= other.top or other.bottom <= self.top)

    @property
    def is_on_screen(self) -> bool:
        return math.hypot(max(-self.left, self.right), max(-self.top, self.bottom)) <= SCOPE_RADIUS


@dataclass(frozen=True)
class Contact:
    label: str
    """The text beside the mark, or empty where there is no room for it."""
    hue: int
    x: int
    y: int
    label_y: int = _BELOW

    @property
    def bearing(self) -> int:
        return int(_angle((self.x, self.y)) / math.tau * BEARINGS) + 1

    @property
    def mark_box(self) -> Box:
        return Box(self.x - _MARK, self.y - _MARK, self.x + _MARK, self.y + _MARK)

    @property
    def label_box(self) -> Box:
        half = len(self.label) * _CHARACTER_WIDTH / 2 + 2
        baseline = self.y + self.label_y
        return Box(self.x - half, baseline - _ASCENT, self.x + half, baseline + _DESCENT)


def contacts(environments: Sequence[Json]) -> list[Contact]:
    """Place one mark for each task, with each environment in a wedge of its own."""
    tasks = [
        (f"{environment['name']}/{task['task_id']}", index % HUES + 1)
        for index, environment in enumerate(environments)
        for task in environment["tasks"]
    ][:MAX_CONTACTS]
    points = sorted(_even_points(len(tasks)), key=_angle)
    return _fit_labels([Contact(*task, *point) for task, point in zip(tasks, points, strict=True)])


def _even_points(count: int) -> list[tuple[int, int]]:
    """Points on a golden-angle spiral, which fills a disc evenly for any count."""
    polar = [(_REACH * math.sqrt((index + 1) / count), index * _GOLDEN_ANGLE) for index in range(count)]
    return [(round(reach * math.sin(angle)), round(-reach * math.cos(angle))) for reach, angle in polar]


def _angle(point: tuple[int, int]) -> float:
    """Return the point's angle, measured clockwise from north."""
    return math.atan2(point[0], -point[1]) % math.tau


def _fit_labels(placed: Sequence[Contact]) -> list[Contact]:
    """Put each label below its mark, or else above it, or else leave it out."""
    taken = [contact.mark_box for contact in placed]
    fitted = []
    for contact in placed:
        for option in (contact, replace(contact, label_y=_ABOVE)):
            if option.label_box.is_on_screen and not any(map(option.label_box.overlaps, taken)):
                taken.append(option.label_box)
                fitted.append(option)
                break
        else:
            fitted.append(replace(contact, label=""))
    return fitted
