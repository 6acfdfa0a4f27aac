"""Random draws built on `random()` alone, the one method whose sequence Python promises to keep."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import TypeVar

T = TypeVar("T")


class Dice:
    def __init__(self, stream: random.Random) -> None:
        self.roll: Callable[[], float] = stream.random

    def twins(self, rolls: int) -> tuple["Dice", "Dice"]:
        """Return two `Dice` that give the same random numbers as each other, for up to `rolls` draws."""
        drawn = [self.roll() for _ in range(rolls)]
        first, second = copy(self), copy(self)
        first.roll, second.roll = iter(drawn).__next__, iter(drawn).__next__
        return first, second

    def chance(self, probability: float) -> bool:
        return self.roll() < probability

    def between(self, low: int, high: int) -> int:
        """Draw an integer from `low` to `high`, both included."""
        return low + int(self.roll() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.roll() * len(items))]

    def weighted(self, shares: Mapping[T, float]) -> T:
        left = self.roll()
        for item, share in shares.items():
            left -= share
            if left < 0:
                return item
        return item

    def sample(self, items: Iterable[T], count: int) -> list[T]:
        pool, drawn = list(items), []
        for left in range(len(pool), len(pool) - count, -1):
            drawn.append(pool.pop(int(self.roll() * left)))
        return drawn

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))
