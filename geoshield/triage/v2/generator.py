"""Generating a case: draw version 1's facts, state them in shuffled sentences, and mark the evidence."""

from dataclasses import dataclass
from typing import NamedTuple

from geoshield.engine import Case
from geoshield.triage import doctrine
from geoshield.triage.dice import Dice
from geoshield.triage.doctrine import Check, Site
from geoshield.triage.facts import Scenario, draw_scenario_at
from geoshield.triage.figures import CheckOptions
from geoshield.triage.generator import describe_sectors
from geoshield.triage.renderer import Writer
from geoshield.triage.tasks import SECTORS
from geoshield.triage.v2 import answers
from geoshield.triage.v2.complications import complicated_statements, plain_statements
from geoshield.triage.v2.renderer import SiteWriter, extended_wording
from geoshield.triage.v2.sentences import IDS, Sentence, in_order, intel_source
from geoshield.triage.v2.statements import FILED_ROLES, CitedSite, Statement, resolve
from geoshield.triage.v2.tasks import SPECS
from geoshield.wire import Json

# The irrelevant sentences of a site's report. A sighting has no figures, so few of easy's have any.
_NOISE = {
    "easy": ("remarks", "remarks", "appearances", "details"),
    "medium": ("details", "details", "weather", "remarks"),
    "hard": ("details", "details", "imagery", "red_herrings"),
    "ultra": ("details", "details", "imagery", "red_herrings"),
    "expert": ("details", "details", "remarks", "red_herrings"),
}


class Generated(NamedTuple):
    content: Json
    """The case in the pack format."""
    sentences: list[Sentence]
    """What `sentences_of(content)` would return."""
    scenario: Scenario
    """The facts as drawn, for the audit. Complications change a check's figures, but not its outcome."""


@dataclass(slots=True)
class _WrittenSite:
    business: str
    name: str
    report: list[Statement | str]
    """The report's sentences, with the introduction first. An irrelevant one is a plain string."""
    intel: list[Statement | str]
    statements: list[Statement]


def generate(case: Case) -> Generated:
    dice, words, spec = Dice(case.stream("triage-v2")), extended_wording(case.split), SPECS[case.task_id]
    difficulty = dice.weighted(spec.mix)
    scenario = draw_scenario_at(dice, words, case.task_id, "ultra" if difficulty == "expert" else difficulty)
    scenario, decisive_site = _judge_gap(case.task_id, scenario._replace(difficulty=difficulty))
    writer = Writer(dice, words, scenario)
    written = [_write_site(writer, case.task_id, index) for index in range(len(scenario.sites))]
    sentences = _number(case.task_id, written)
    cited = [site for each in written if (site := resolve(each.statements))]
    content = {
        "id": case.id,
        "task": case.task_id,
        "difficulty": difficulty,
        "context": writer.context(),
        **_text_and_decision(writer, case.task_id, written),
        **_evidence(case.task_id, scenario, written, cited, decisive_site),
    }
    return Generated(content, sentences, scenario)


def _judge_gap(task_id: int, scenario: Scenario) -> tuple[Scenario, int | None]:
    """Return the scenario, and the index of the site whose missing record decides the case, if one does."""
    sites, withheld = scenario.sites, scenario.withheld
    if withheld is None:
        return scenario, None
    index = next(index for index, site in enumerate(sites) if any(each is withheld for each in site.checks))
    if answers.outcome_matters(task_id, sites, index, withheld):
        return scenario, index
    # A sector that wins either way could not be justified without its only failed check, so that is shown.
    if task_id == 3 and index == doctrine.ranking(sites)[0]:
        return scenario._replace(withheld=None), None
    return scenario, None


def _write_site(writer: Writer, task_id: int, index: int) -> _WrittenSite:
    dice, scenario, site_writer = writer.dice, writer.scenario, SiteWriter(writer)
    site = scenario.sites[index]
    stated = [site_writer.distance(site.distance)]
    report: list[Statement | str] = [*stated]
    intel: list[Statement | str] = []
    records = []
    for check, statements in _state_checks(writer, task_id, index):
        if check is scenario.withheld:
            statements.append(Statement("gap", check.situation))
        for each in site_writer.write(statements):
            (intel if check is scenario.withheld and each.role in FILED_ROLES else report).append(each)
        stated += statements
        records += [each for each in statements if each.role == "record"][:1]
    if not intel:
        # Needless intel restates a record, so that it looks like useful intel.
        if records:
            record = dice.pick(records)
            stated += site_writer.write([Statement("record", record.situation, record.facts, record.number)])
        intel.append(stated[-1] if records else site_writer.noise("second_looks"))
    report += _decoys(writer, site_writer, task_id, site)
    intel += map(site_writer.noise, ("details", "intel_notes"))
    for parts in (report, intel):
        parts.sort(key=lambda _: dice.roll())
    stated.insert(0, site_writer.introduction())
    return _WrittenSite(site_writer.business, site_writer.name, [stated[0], *report], intel, stated)


def _state_checks(writer: Writer, task_id: int, index: int) -> list[tuple[Check, list[Statement]]]:
    """At the expert level, complicate two checks of a lone site, or one in each sector."""
    scenario = writer.scenario
    site, stated = scenario.sites[index], []
    left = 0 if scenario.difficulty != "expert" else 1 if task_id == 3 else 2
    for check in site.checks:
        if left and check.relation != "tip":
            left -= 1
            options = CheckOptions(doctrine.fails(check, site), site.distance, scenario.day)
            stated.append((check, complicated_statements(writer, check, options, serial=index + left)))
        else:
            stated.append((check, plain_statements(check)))
    return stated


def _decoys(writer: Writer, site_writer: SiteWriter, task_id: int, site: Site) -> list[str]:
    """Write a report's irrelevant sentences.

    Some take each form that real evidence has at this difficulty, so that form gives nothing away.
    """
    difficulty = writer.scenario.difficulty
    # Task 1's evidence is the smallest, so it takes less to hide.
    roles = _NOISE[difficulty][1:] if task_id == 1 else _NOISE[difficulty]
    decoys = [*_about_a_neighbour(writer, site_writer, site), *map(site_writer.noise, roles)]
    if difficulty not in ("easy", "medium"):
        decoys.append(site_writer.corrected_noise())
    if task_id in (2, 3):
        decoys.append(site_writer.neighbours_distance(site.distance))
    if task_id == 4:
        decoys.append(writer.neighbour())
    return decoys


def _about_a_neighbour(writer: Writer, site_writer: SiteWriter, site: Site) -> list[str]:
    """Write another site's sightings, or its check on one of this site's topics, worded as evidence is."""
    dice, scenario = writer.dice, writer.scenario
    if scenario.difficulty == "easy":
        return [site_writer.neighbours_sighting(each) for each in dice.sample(writer.words.sightings, 2)]
    options = CheckOptions(dice.chance(0.5), site.distance, scenario.day)
    situation = dice.pick(writer.words.by_topic[dice.pick(site.checks).topic])
    return site_writer.neighbours_check(situation, options)


def _number(task_id: int, written: list[_WrittenSite]) -> list[Sentence]:
    sources = [*(SECTORS if task_id == 3 else ["report"]), *map(intel_source, SPECS[task_id].intel_actions)]
    sections = [each.report for each in written] + [each.intel for each in written]
    sentences, ids = [], iter(IDS)
    for source, parts in zip(sources, sections, strict=True):
        for part, id in zip(parts, ids, strict=False):
            if isinstance(part, Statement):
                part.id, part = id, part.text
            sentences.append(Sentence(id, part, source))
    return sentences


def _text_and_decision(writer: Writer, task_id: int, written: list[_WrittenSite]) -> Json:
    sites = writer.scenario.sites
    texts = [(_join(each.report), _join(each.intel)) for each in written]
    decision = answers.decide(task_id, sites)
    if task_id == 3:
        return {
            "gold_action": decision["action"],
            "second_best_sector": f"deploy_to_{SECTORS[doctrine.ranking(sites)[1]]}",
            "sectors": describe_sectors(writer.dice, writer.scenario, texts),
            "available_assets": "1 surveillance drone",
        }
    fields = {"gold_action": decision["action"], "report": texts[0][0], "additional_context": texts[0][1]}
    if task_id == 2:
        fields["gold_threat_level"] = decision["threat_level"]
    if task_id == 4:
        kind = decision.get("deception_type", "")
        fields |= {
            "gold_deception_type": kind,
            "gold_cover_story": written[0].business if kind else "",
            "true_business": "" if kind else written[0].business,
            "site_name": written[0].name,
            "deception_indicators": [],
        }
    return fields


def _evidence(
    task_id: int,
    scenario: Scenario,
    written: list[_WrittenSite],
    cited: list[CitedSite],
    decisive: int | None,
) -> Json:
    sufficient, relevant, explanation, deciding = answers.grounds_for(task_id, cited)
    relevant.update([each.statements[0].id for each in written])
    if decisive is not None and scenario.withheld:
        name = scenario.withheld.situation
        relevant.update(*[each.relevant for each in cited[decisive].checks if each.check.situation == name])
    return {
        "evidence": [in_order(ids) for ids in sufficient],
        "relevant": in_order(relevant),
        "needed_intel": [] if decisive is None else [SPECS[task_id].intel_actions[decisive]],
        "explanation": explanation,
        "key_details": [_subject(check) for check in deciding],
    }


def _subject(check: Check) -> str:
    """Return the ways to name what a check is about, for the mark on reasoning."""
    situation = extended_wording("eval").situations.get(check.situation)
    return situation.phrases["terms"][0] if situation else check.topic


def _join(parts: list[Statement | str]) -> str:
    return " ".join([each if isinstance(each, str) else each.text for each in parts])
