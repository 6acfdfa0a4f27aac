"""The built-in agents. Each sees only the observation."""

import random
import re

from geoshield.triage import baselines
from geoshield.triage.dice import Dice
from geoshield.triage.parser import business_in
from geoshield.triage.tasks import SECTORS, sector_of
from geoshield.triage.v2 import answers
from geoshield.triage.v2.parser import read_statements
from geoshield.triage.v2.sentences import in_order
from geoshield.triage.v2.statements import CitedSite, resolve
from geoshield.triage.v2.tasks import SPECS
from geoshield.wire import Json

_MISSING_RECORD = re.compile(
    r"not attached|yet to reach|nobody on|be requested|illegible|came without|retrieved"
)
_TOPICS = ("alarming", "harmless", "laboratory", "goods", "people", "vehicles", "air", "works")
_CITATIONS = 3


def random_agent(request: Json) -> Json:
    ids = [each["id"] for each in request["observation"]["sentences"]]
    dice = Dice(random.Random(f"evidence/{request['episode_id']}/{request['step']}"))
    return baselines.random_agent(request) | {"evidence": dice.sample(ids, min(_CITATIONS, len(ids)))}


def rules_agent(request: Json) -> Json:
    """Ask whenever a record seems to be missing, then decide and cite by keywords."""
    observation = request["observation"]
    gaps = [each["source"] for each in observation["sentences"] if _MISSING_RECORD.search(each["text"])]
    if gaps and _may_ask(observation):
        return _request(observation, SECTORS.index(gaps[0]) if gaps[0] in SECTORS else 0)
    return decide_by_keywords(observation)


def reference_agent(request: Json) -> Json:
    """Apply the doctrine to the parsed sentences, asking only for a record that could change the answer."""
    observation = request["observation"]
    cited = _read(observation)
    if not cited:
        return rules_agent(request)
    sites = [each.site for each in cited]
    for index, each in enumerate(cited):
        matters = (
            answers.outcome_matters(request["task_id"], sites, index, check) for check in each.unsettled
        )
        if _may_ask(observation) and any(matters):
            return _request(observation, index)
    return _decide(observation, cited)


def decide(observation: Json) -> Json:
    """Decide as `reference` does, without asking. A check that lacks its record is taken to pass."""
    cited = _read(observation)
    return _decide(observation, cited) if cited else decide_by_keywords(observation)


def decide_by_keywords(observation: Json) -> Json:
    action = baselines.decide_by_keywords(observation)
    sentences = observation["sentences"]
    if observation["task_id"] == 3:
        sentences = _of_sector(observation, sector_of(action["action"]))

    def keywords(sentence: Json) -> int:
        return sum(len(baselines.keywords_in(topic, sentence["text"])) for topic in _TOPICS)

    likeliest = sorted(sentences[1:] or sentences, key=keywords, reverse=True)[:_CITATIONS]
    return action | {"evidence": in_order(each["id"] for each in likeliest)}


def _decide(observation: Json, cited: list[CitedSite]) -> Json:
    task_id = observation["task_id"]
    grounds = answers.grounds_for(task_id, cited)
    action = answers.decide(task_id, [each.site for each in cited])
    if "deception_type" in action:
        action["cover_story_identified"] = business_in(observation["report"])
    if "reasoning" in SPECS[task_id].fields:
        action["reasoning"] = grounds.explanation.strip()
    return action | {"evidence": in_order(grounds.sufficient[0])}


def _read(observation: Json) -> list[CitedSite]:
    """Parse the observation's sites. Return none at all if any has wording that the parser lacks."""
    groups = [observation["sentences"]]
    if observation["task_id"] == 3:
        groups = [_of_sector(observation, sector) for sector in SECTORS]
    cited = [site for group in groups if (site := resolve(read_statements(group)))]
    return cited if len(cited) == len(groups) else []


def _of_sector(observation: Json, sector: str) -> list[Json]:
    return [each for each in observation["sentences"] if each["source"].endswith(sector)]


def _may_ask(observation: Json) -> bool:
    return not observation["investigation_results"] and observation["steps_remaining"] > 1


def _request(observation: Json, site: int) -> Json:
    return {"action": SPECS[observation["task_id"]].intel_actions[site]}
