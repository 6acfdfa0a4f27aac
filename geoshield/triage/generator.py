"""Generating a case in the pack format: draw the facts, derive the answer, then write the text."""

from collections.abc import Iterable

from geoshield.engine import Case
from geoshield.triage import doctrine
from geoshield.triage.dice import Dice
from geoshield.triage.doctrine import Check, Site
from geoshield.triage.facts import Scenario, draw_scenario
from geoshield.triage.renderer import SiteText, Writer
from geoshield.triage.tasks import SECTORS
from geoshield.triage.wording import DAYS, wording
from geoshield.wire import Json

_ANOMALY_TYPES = {
    "goods": "freight_activity",
    "laboratory": "plant_activity",
    "people": "personnel_activity",
    "vehicles": "vehicle_activity",
    "air": "air_activity",
    "works": "ground_works",
}


def generate(case: Case) -> Json:
    dice, words = Dice(case.stream("triage")), wording(case.split)
    scenario = draw_scenario(dice, words, case.task_id)
    writer = Writer(dice, words, scenario)
    return {
        "id": case.id,
        "task": case.task_id,
        "difficulty": scenario.difficulty,
        "context": writer.context(),
        **_WRITE[case.task_id](writer),
    }


def _false_alarm(writer: Writer) -> Json:
    site = writer.scenario.sites[0]
    text = writer.site_text(site)
    failed = doctrine.failed_checks(site)
    return {
        "category": (failed or site.checks)[0].situation,
        "report": writer.prose(text, asides=writer.dice.between(1, 2)),
        "additional_context": text.intel,
        "gold_action": "flag_for_review" if failed else "ignore",
    }


def _classification(writer: Writer) -> Json:
    site = writer.scenario.sites[0]
    text = writer.site_text(site)
    name, level = doctrine.threat(site)
    return {
        "category": _deciding(site, doctrine.THREAT_CLASS)[0].situation,
        "report": writer.prose(text, asides=writer.dice.between(1, 2)),
        "analysis_detail": text.intel,
        "gold_action": name,
        "gold_threat_level": level,
    }


def _allocation(writer: Writer) -> Json:
    sites = writer.scenario.sites
    texts = [writer.site_text(site, herring_share=0.4) for site in sites]
    best, second, _ = doctrine.ranking(sites)
    deciding = _deciding(sites[best], doctrine.THREAT_CLASS)
    return {
        "category": deciding[0].situation,
        "sectors": _sectors(writer, texts),
        "available_assets": "1 surveillance drone",
        "gold_action": f"deploy_to_{SECTORS[best]}",
        "second_best_sector": f"deploy_to_{SECTORS[second]}",
        "key_details": _details(writer, sites[best], deciding),
        "supporting_details": _supporting(writer),
    }


def _covert_operation(writer: Writer) -> Json:
    site = writer.scenario.sites[0]
    # The last passages become the indicators, so each must bring its own record.
    text = writer.site_text(site, apart_share=0)
    kind = doctrine.deception(site)
    deciding = _deciding(site, doctrine.DECEPTION_TYPE)
    signs = text.passages if len(text.passages) > 1 else [*text.passages, writer.appearance()]
    in_report = text._replace(opening=f"{text.opening} {writer.neighbour()}", passages=signs[:-2])
    return {
        "category": deciding[0].situation,
        "report": writer.prose(in_report, asides=2),
        "deception_indicators": [*signs[-2:], text.intel],
        "gold_action": "covert_operation" if kind else "legitimate_activity",
        "gold_cover_story": text.business if kind else "",
        "gold_deception_type": kind,
        "true_business": "" if kind else text.business,
        "site_name": text.name,
        "key_details": _details(writer, site, deciding),
        "supporting_details": _supporting(writer),
    }


def _sectors(writer: Writer, texts: list[SiteText]) -> list[Json]:
    # A generator, since each summary's draws come just before those of its sector's other fields.
    written = ((writer.prose(text, asides=1), text.intel) for text in texts)
    return describe_sectors(writer.dice, writer.scenario, written)


def describe_sectors(dice: Dice, scenario: Scenario, texts: Iterable[tuple[str, str]]) -> list[Json]:
    """Build task 3's sectors from each site's summary and intel, adding fields that decide nothing."""
    north, east = dice.between(30, 48), dice.between(20, 70)
    # Later than any date on which a report can say that something was seen.
    day = DAYS[scenario.day + 17].isoformat()
    return [
        {
            "sector_id": sector_id,
            "summary": summary,
            "anomaly_type": _ANOMALY_TYPES[site.checks[0].topic],
            "confidence": dice.between(55, 97) / 100,
            "coordinates": f"{north + dice.roll() * 0.4:.2f}N {east + dice.roll() * 0.4:.2f}E",
            "timestamp": f"{day}T{dice.between(20, 23)}:{dice.between(0, 59):02}:00Z",
            "investigation": intel,
        }
        for sector_id, site, (summary, intel) in zip(SECTORS, scenario.sites, texts, strict=True)
    ]


def _deciding(site: Site, order: dict[str, str]) -> list[Check]:
    """Return the checks that justify the answer: the gravest failed one, or all if none fails."""
    worst = doctrine.gravest(doctrine.failed_checks(site), order)
    return [worst] if worst else site.checks


def _details(writer: Writer, site: Site, checks: list[Check]) -> list[str]:
    details = []
    for check in checks:
        if check.relation == "sighting":
            details.append(writer.sighted[id(check)])
            continue
        spelled = writer.spelled[id(check)]
        details += writer.words.situations[check.situation].phrases["terms"]
        if "seen" in spelled:
            details.append(spelled[doctrine.believed_reading(check.facts)])
        details += [spelled[name] for name in doctrine.RECORD_FACTS[check.relation]]
        if check.relation == "approach":
            details.append(f"{site.distance} km")
        if doctrine.fails(check, site):
            details += writer.words.scenery.get(f"failed_{check.relation}", ())
    return list(dict.fromkeys(details))


def _supporting(writer: Writer) -> list[str]:
    """Return every figure that the doctrine uses. An explanation may cite these without penalty."""
    figures = [f"{site.distance} km" for site in writer.scenario.sites]
    for spelled in writer.spelled.values():
        figures += spelled.values()
    return figures


def scenario_of(case: Case) -> Scenario:
    """Return the facts behind `generate(case)`, for the audit."""
    return draw_scenario(Dice(case.stream("triage")), wording(case.split), case.task_id)


_WRITE = {1: _false_alarm, 2: _classification, 3: _allocation, 4: _covert_operation}
