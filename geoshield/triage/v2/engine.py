"""The engine `triage-v2`. Its modules load when it is first played, since every site lists it at start."""

from collections.abc import Mapping, Sequence

from geoshield.engine import Agent, Case, Engine, Episode, Finding
from geoshield.errors import RequestError
from geoshield.triage.engine import needing_scikit_learn
from geoshield.triage.schemas import legal_action_schema
from geoshield.triage.v2 import pack_format, schemas
from geoshield.triage.v2.tasks import SPECS, describe
from geoshield.triage.wording import read_data
from geoshield.wire import Json


class TriageV2Engine(Engine):
    name = "triage"
    version = 2
    title = "Satellite intelligence triage, with evidence"
    description = (
        "Read numbered reports on a fictional border zone, pay for intel only when you need it, "
        "and cite the sentences that decide each case."
    )
    tasks = tuple(map(describe, SPECS.values()))
    # Grading a reasoning loads word vectors, and compares every pair of words.
    slow_tasks = tuple(task_id for task_id, spec in SPECS.items() if "reasoning" in spec.fields)

    def start(self, case: Case) -> Episode:
        from geoshield.triage.v2.episode import new_episode

        if case.content is not None and case.content["task"] != case.task_id:
            raise RequestError(f"the pack's case is for task {case.content['task']}, not {case.task_id}")
        return new_episode(case)

    def rules(self) -> Json:
        inherited, own = read_data("rules")["doctrine"], read_data("v2/rules")
        replaced = tuple(own["replaced"])
        doctrine = {
            heading: [rule for rule in inherited.get(heading, ()) if not rule.startswith(replaced)] + rules
            for heading, rules in own["doctrine"].items()
        }
        return {"doctrine": doctrine, "scoring": own["scoring"]}

    def schemas(self) -> Json:
        return {"action": schemas.action_schema(), "observation": schemas.observation_schema()}

    def prompt_observation(self, observation: Json) -> Json:
        """Show a model the numbered sentences, in place of the texts that they repeat."""
        sentences: dict[str, Json] = {}
        for each in observation["sentences"]:
            sentences.setdefault(each["source"], {})[each["id"]] = each["text"]
        sectors = observation["sectors"] and [
            {name: value for name, value in sector.items() if name != "summary"}
            for sector in observation["sectors"]
        ]
        return observation | {
            "report": None,
            "investigation_results": None,
            "sectors": sectors,
            "sentences": sentences,
        }

    def legal_action_schema(self, task_id: int, observation: Json) -> Json:
        schema = legal_action_schema(schemas.action_schema(), self.task(task_id), observation)
        ids = [sentence["id"] for sentence in observation["sentences"]]
        schema["properties"]["evidence"] |= {"type": "array", "items": {"type": "string", "enum": ids}}
        return schema

    def agents(self) -> Mapping[str, Agent]:
        from geoshield.triage.v2.agents import random_agent, reference_agent, rules_agent

        return {"random": random_agent, "rules": rules_agent, "reference": reference_agent}

    def check_case(self, raw: Json) -> Json:
        return pack_format.check_case(raw)

    def audit(self, seeds: int | None) -> Sequence[Finding]:
        with needing_scikit_learn():
            from geoshield.triage.v2.audit import run_audit
        return run_audit(self, seeds)
