"""Drawing the facts of a case: its sites, their checks, and the record that is missing.

Topics, distances, twists and the missing record are all drawn independently of which check fails.
So only comparing a reading with its record reveals the answer.
"""

from dataclasses import dataclass
from typing import NamedTuple

from geoshield.triage import doctrine
from geoshield.triage.dice import Dice
from geoshield.triage.doctrine import Check, Site
from geoshield.triage.figures import CheckOptions, draw_check
from geoshield.triage.tasks import SPECS
from geoshield.triage.wording import Wording

# By task.
_CHECKS_A_SITE = {
    1: {"easy": 1, "medium": 1, "hard": 2, "ultra": 3},
    2: {"easy": 1, "medium": 2, "hard": 3, "ultra": 3},
    3: {"easy": 1, "medium": 1, "hard": 1, "ultra": 2},
    4: {"easy": 1, "medium": 2, "hard": 3, "ultra": 3},
}
_ALL_CLEAR = {1: 0.5, 2: 0.2, 4: 0.4}
_GAP = {1: 0.75, 2: 0.55, 3: 0.9, 4: 0.6}
"""How often a case above easy lacks a record. Set so that the record decides about 42% of all cases."""

_DISPUTES = {"easy": 0, "medium": 0, "hard": 1, "ultra": 2}
_LESSER_FAILS = 0.35
_DISTANCES = (range(2, 5), range(6, 15), range(16, 39))
_TOPICS_OF_CLASS = [
    [topic for topic, its_class in doctrine.THREAT_CLASS.items() if its_class == name]
    for name in dict.fromkeys(doctrine.THREAT_CLASS.values())
]


class Scenario(NamedTuple):
    difficulty: str
    day: int
    sites: list[Site]
    withheld: Check | None
    """The check whose record is left out of the report, and comes only with a request for intel."""


def draw_scenario(dice: Dice, words: Wording, task_id: int) -> Scenario:
    return draw_scenario_at(dice, words, task_id, dice.weighted(SPECS[task_id].mix))


def draw_scenario_at(dice: Dice, words: Wording, task_id: int, difficulty: str) -> Scenario:
    drawer = _SiteDrawer(dice, words, task_id, difficulty, day=dice.between(60, 300))
    sites, candidates = drawer.sectors() if task_id == 3 else drawer.single_site()
    has_gap = difficulty != "easy" and dice.chance(_GAP[task_id])
    return Scenario(difficulty, drawer.day, sites, dice.pick(candidates) if has_gap else None)


@dataclass(slots=True)
class _SiteDrawer:
    dice: Dice
    words: Wording
    task_id: int
    difficulty: str
    day: int

    def single_site(self) -> tuple[list[Site], list[Check]]:
        dice = self.dice
        order = list(doctrine.DECEPTION_TYPE if self.task_id == 4 else doctrine.THREAT_CLASS)
        topics = sorted(self._topics(), key=order.index)
        disputed = dice.sample(topics, _DISPUTES[self.difficulty])
        distance = self._distance()
        decider = None if dice.chance(_ALL_CLEAR[self.task_id]) else dice.between(0, len(topics) - 1)
        lesser = _LESSER_FAILS if disputed and self.task_id != 1 else 0
        checks = [
            self._check(topic, self._fails(rank, decider, lesser), distance, topic in disputed)
            for rank, topic in enumerate(topics)
        ]
        return [Site(distance, dice.shuffled(checks))], checks

    def sectors(self) -> tuple[list[Site], list[Check]]:
        """Draw three sites, each equally likely to be the answer whatever its topic and distance."""
        dice = self.dice
        distances: list[int] = []
        while len(set(distances)) < 3:
            distances = [self._distance() for _ in range(3)]
        drafts = sorted(((self._topics(), distance) for distance in distances), key=_urgency_if_failed)
        disputed = dice.sample(range(3), 2 if _DISPUTES[self.difficulty] else 0)
        winner = dice.between(0, 2)
        lesser = 0 if self.difficulty == "easy" else 0.7
        sites, leads = [], []
        for rank, ((topic, *others), distance) in enumerate(drafts):
            leads.append(self._check(topic, self._fails(rank, winner, lesser), distance, rank in disputed))
            rest = [self._check(other, False, distance, False) for other in others]
            sites.append(Site(distance, dice.shuffled([leads[-1], *rest])))
        return dice.shuffled(sites), leads

    def _topics(self) -> list[str]:
        """Draw a site's topics, no two of which lead to the same class or deception type."""
        count = _CHECKS_A_SITE[self.task_id][self.difficulty]
        if self.task_id == 4:
            return self.dice.sample(doctrine.DECEPTION_TYPE, count)
        return [self.dice.pick(topics) for topics in self.dice.sample(_TOPICS_OF_CLASS, count)]

    def _distance(self) -> int:
        return self.dice.pick(self.dice.pick(_DISTANCES))

    def _fails(self, rank: int, decider: int | None, lesser: float) -> bool:
        """Decide whether a check fails.

        A check on a graver topic than the deciding one must pass, or it would change the answer.
        """
        return decider is not None and (rank == decider or (rank > decider and self.dice.chance(lesser)))

    def _check(self, topic: str, fails: bool, distance: int, disputed: bool) -> Check:
        if self.difficulty == "easy":
            return Check(f"{topic}_sighting", topic, "sighting", {"military": fails})
        situations = self.words.by_topic[topic]
        if disputed:
            situations = [each for each in situations if "revised" in each.phrases]
        situation = self.dice.pick(situations)
        explained = self.difficulty == "ultra" and "extra" in situation.phrases
        return draw_check(self.dice, situation, CheckOptions(fails, distance, self.day, disputed, explained))


def _urgency_if_failed(draft: tuple[list[str], int]) -> tuple[int, int]:
    topics, distance = draft
    return -doctrine.BASE_LEVEL[doctrine.THREAT_CLASS[topics[0]]] - doctrine.nearness(distance), distance
