"""The settings of the four tasks, which share one simulation."""

from dataclasses import dataclass

from geoshield.engine import Task

Levels = tuple[int, int, int]
"""A level of each hazard: fire, patient, traffic."""
Choices = tuple[Levels, ...]
"""The levels that a zone may get; the seed picks one entry."""

QUIET: Choices = ((0, 0, 0),)
ZONE_NAMES = (
    *("Downtown", "Suburbs", "Industrial", "Harbor", "Residential"),
    *("Airport", "University", "Riverside", "Hillcrest"),
)


@dataclass(frozen=True)
class Setup:
    task: Task
    weather: tuple[str, ...]
    """The kinds of weather. With more than one, it changes during the episode."""
    start: tuple[Choices, ...]
    """The possible first incidents of each zone of the largest map."""
    pools: dict[int, Levels]
    """Fire units, ambulances and police, for each number of zones that the map may have."""
    incidents: Choices
    """The possible levels of a follow-up call or a random arrival."""
    calls: tuple[tuple[int, ...], ...] = ()
    """For each follow-up call, the steps at which it may first be seen."""
    crises: Choices = ()
    """The possible levels of a curriculum crisis, each with a fire. Empty turns the curriculum off."""
    cascading: bool = False
    """Whether fires spread and new incidents arrive. If so, an episode runs its full length."""
    depleting: bool = False
    shifting: bool = False
    """Whether the map is drawn from the seed, and reports come late."""


_SINGLE_ZONE = Setup(
    Task(
        1,
        "Single-Zone Emergency",
        "easy",
        "A fire Downtown in clear weather, then follow-up calls, each from one zone.",
        max_steps=12,
        lowest_score=0.0,
        paired_deviation=0.0,
        unpaired_deviation=0.01,
        solved=True,
        safe_to_repeat=True,
        memory_gain=0.0,
    ),
    weather=("clear",),
    start=(((2, 0, 0),), QUIET, QUIET),
    pools={3: (5, 5, 3)},
    incidents=((2, 0, 0), (3, 0, 0), (0, 2, 0), (1, 2, 0), (0, 2, 2)),
    calls=((2, 3), (5, 6), (8, 9), (11,)),
)

_WEATHER_CHAOS = Setup(
    Task(
        2,
        "Multi-Zone Weather Chaos",
        "medium",
        "A storm, a fire in Suburbs and casualties Downtown, then follow-up calls. Good play costs units.",
        max_steps=15,
        lowest_score=0.0,
        paired_deviation=0.02,
        unpaired_deviation=0.05,
        solved=True,
        safe_to_repeat=True,
        memory_gain=0.0,
    ),
    weather=("storm",),
    start=(((0, 1, 1), (0, 2, 1)), ((2, 0, 0), (3, 0, 0)), QUIET),
    pools={3: (5, 3, 2)},
    incidents=((1, 0, 0), (2, 0, 0), (0, 2, 0), (1, 1, 0)),
    # The last call leaves time to save critical casualties with the one ambulance that may be left.
    calls=((2, 3), (4, 5), (6, 7), (8, 9), (10,)),
    crises=((2, 0, 0), (1, 1, 0)),
)

_META_TRIAGE = Setup(
    Task(
        3,
        "City-Wide Meta Triage",
        "hard",
        "A hurricane over five zones in a ring. Fires spread, incidents arrive and fire units wear out.",
        max_steps=25,
        lowest_score=0.0,
        paired_deviation=0.05,
        unpaired_deviation=0.07,
        memory_gain=0.03,
    ),
    weather=("hurricane",),
    start=(
        ((2, 0, 1), (2, 1, 2), (3, 0, 1)),
        ((1, 1, 0), (1, 2, 0), (2, 1, 2)),
        ((4, 0, 0), (4, 0, 1), (3, 1, 0)),
        ((1, 0, 1), (1, 1, 0), (2, 0, 0)),
        ((0, 2, 1), (1, 1, 2), (1, 2, 0)),
    ),
    pools={5: (6, 3, 2)},
    incidents=((1, 0, 0), (0, 1, 0), (0, 1, 1), (0, 2, 0)),
    crises=((1, 1, 0), (1, 1, 1)),
    cascading=True,
    depleting=True,
)

_BLAZE: Choices = ((4, 0, 0), (4, 0, 1), (3, 1, 0))
_CASUALTIES: Choices = ((0, 2, 1), (1, 2, 2), (1, 2, 0))
_LESSER: Choices = ((1, 0, 0), (1, 1, 0), (2, 0, 0), (1, 0, 1), (1, 1, 2))

_SHIFTING_CITY = Setup(
    Task(
        4,
        "Shifting City",
        "expert",
        "Six to nine zones on a new map each time, in changing weather, seen through reports that lag.",
        max_steps=40,
        lowest_score=0.0,
        paired_deviation=0.05,
        unpaired_deviation=0.07,
        memory_gain=0.04,
    ),
    weather=("clear", "storm", "hurricane"),
    start=(_BLAZE, _BLAZE, _CASUALTIES, _LESSER, _LESSER, _BLAZE, _LESSER, _LESSER, QUIET),
    pools={6: (6, 4, 2), 7: (6, 5, 2), 8: (7, 5, 3), 9: (7, 6, 3)},
    incidents=((1, 0, 0), (2, 0, 0), (1, 0, 1), (1, 1, 0), (0, 1, 1), (0, 2, 0), (3, 0, 0)),
    crises=((2, 1, 0), (1, 2, 1)),
    cascading=True,
    shifting=True,
)

SETUPS = {setup.task.task_id: setup for setup in (_SINGLE_ZONE, _WEATHER_CHAOS, _META_TRIAGE, _SHIFTING_CITY)}
