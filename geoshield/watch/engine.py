"""Version 1 of watch, as the registry sees it."""

from collections.abc import Mapping, Sequence

from geoshield.engine import Agent, Case, Engine, Episode, Finding
from geoshield.watch.constants import RED_CELL
from geoshield.watch.episode import WatchEpisode
from geoshield.watch.observation import debrief_in_words
from geoshield.watch.pack_format import check_case
from geoshield.watch.red_cell import RedCellEpisode
from geoshield.watch.rulebook import rulebook, task_rules
from geoshield.watch.schemas import (
    action_schema,
    info_schema,
    legal_action_schema,
    observation_schema,
    task_action_schema,
)
from geoshield.watch.tasks import TASKS
from geoshield.wire import Json


class WatchEngine(Engine):
    name = "watch"
    version = 1
    title = "Border watch"
    description = "Stop hidden columns before they reach their sites."
    tasks = tuple(TASKS.values())
    slow_tasks = (RED_CELL,)
    part_labels = {"defence": "Value saved"}
    repeated_fields = ("drones", "patrols", "forecast", "columns", "jam")

    def start(self, case: Case) -> Episode:
        return RedCellEpisode(case) if case.task_id == RED_CELL else WatchEpisode(case)

    def rules(self) -> Json:
        return rulebook()

    def task_rules(self, task_id: int) -> Json:
        return task_rules(task_id)

    def schemas(self) -> Json:
        return {"action": action_schema(), "observation": observation_schema(), "info": info_schema()}

    def task_action_schema(self, task_id: int) -> Json:
        return task_action_schema(task_id)

    def prompt_observation(self, observation: Json) -> Json:
        """Reports as their sentences alone, which say all that their fields do, and a debrief in words."""
        if "reports" not in observation:
            return observation
        reports, debrief = [report["text"] for report in observation["reports"]], observation["debrief"]
        return {**observation, "reports": reports, "debrief": debrief and debrief_in_words(debrief)}

    def legal_action_schema(self, task_id: int, observation: Json) -> Json:
        return legal_action_schema(task_id, observation)

    def check_case(self, raw: Json) -> Json:
        return check_case(raw)

    # Agents and the audit are imported on demand: a server that only plays tasks 1 to 3 never needs them.

    def agents(self) -> Mapping[str, Agent]:
        from geoshield.watch.agents import convoy_agent, random_agent, reference_agent, rules_agent

        return {
            "random": random_agent,
            "rules": rules_agent,
            "reference": reference_agent,
            "convoy": convoy_agent,
        }

    def audit(self, seeds: int | None) -> Sequence[Finding]:
        from geoshield.watch.audit import run_audit

        return run_audit(seeds)
