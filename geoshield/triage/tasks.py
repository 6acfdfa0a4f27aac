"""The four tasks and the names that they use."""

from dataclasses import dataclass

from geoshield.engine import Task

LOWEST, HIGHEST = 0.02, 0.98
CEILINGS = {"easy": 0.95, "medium": 0.85, "hard": 0.80, "ultra": 0.75}
LEVELS = range(1, 11)
SECTORS = ("sector_a", "sector_b", "sector_c")
DECEPTION_TYPES = (
    "civilian_military",
    "commercial_weapons",
    "construction_fortification",
    "logistics_supply",
    "research_weapons",
)

_PAIRED_DEVIATIONS = {1: 0.32, 2: 0.28, 3: 0.18, 4: 0.23}
_UNPAIRED_DEVIATIONS = {1: 0.36, 2: 0.29, 3: 0.18, 4: 0.23}


@dataclass(frozen=True)
class Spec:
    task_id: int
    name: str
    tier: str
    description: str
    max_steps: int
    decisions: tuple[str, ...]
    intel_actions: tuple[str, ...]
    fields: tuple[str, ...]
    mix: dict[str, float]
    """The share of generated cases at each difficulty."""

    @property
    def actions(self) -> tuple[str, ...]:
        return self.decisions + self.intel_actions

    def describe(self) -> Task:
        details = {
            "decisions": list(self.decisions),
            "intel_actions": list(self.intel_actions),
            "fields": list(self.fields),
            "ceiling": CEILINGS[self.tier],
            "difficulty_mix": dict(self.mix),
        }
        if "deception_type" in self.fields:
            details["deception_types"] = list(DECEPTION_TYPES)
        return Task(
            self.task_id,
            self.name,
            self.tier,
            self.description,
            self.max_steps,
            LOWEST,
            details,
            paired_deviation=_PAIRED_DEVIATIONS[self.task_id],
            unpaired_deviation=_UNPAIRED_DEVIATIONS[self.task_id],
            solved=True,
            safe_to_repeat=True,
            memory_gain=0.0,
        )


SPECS = {
    1: Spec(
        task_id=1,
        name="False Alarm Detection",
        tier="easy",
        description="Read one report and decide whether it is a false alarm or needs review.",
        max_steps=2,
        decisions=("ignore", "flag_for_review"),
        intel_actions=("request_context",),
        fields=(),
        mix={"easy": 0.40, "medium": 0.30, "hard": 0.20, "ultra": 0.10},
    ),
    2: Spec(
        task_id=2,
        name="Threat Classification",
        tier="medium",
        description="Name the kind of activity at a site and rate its threat from 1 to 10.",
        max_steps=3,
        decisions=(
            "troop_movement",
            "illegal_construction",
            "unauthorized_aircraft",
            "weapons_cache",
            "civilian_activity",
        ),
        intel_actions=("request_analysis",),
        fields=("threat_level",),
        mix={"easy": 0.25, "medium": 0.35, "hard": 0.25, "ultra": 0.15},
    ),
    3: Spec(
        task_id=3,
        name="Multi-Zone Drone Allocation",
        tier="hard",
        description="Send the one surveillance drone to the sector that needs it most, and say why.",
        max_steps=6,
        decisions=tuple(f"deploy_to_{sector}" for sector in SECTORS),
        intel_actions=tuple(f"investigate_{sector}" for sector in SECTORS),
        fields=("target_sector", "reasoning"),
        mix={"easy": 0.20, "medium": 0.20, "hard": 0.40, "ultra": 0.20},
    ),
    4: Spec(
        task_id=4,
        name="Covert Operation Detection",
        tier="ultra",
        description="Decide whether a business is a front; if it is, name its cover and the deception.",
        max_steps=4,
        decisions=("covert_operation", "legitimate_activity"),
        intel_actions=("request_verification",),
        fields=("cover_story_identified", "deception_type", "reasoning"),
        mix={"easy": 0.15, "medium": 0.20, "hard": 0.30, "ultra": 0.35},
    ),
}


def sector_of(action: str) -> str:
    """Return `sector_a` for `deploy_to_sector_a` and `investigate_sector_a`."""
    return f"sector_{action[-1]}"
