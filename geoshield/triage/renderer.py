"""Writing a site's facts as a report.

Except in a sighting, the wording never depends on whether a check fails, so it gives nothing away.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from geoshield.triage.dice import Dice
from geoshield.triage.doctrine import Check, Site
from geoshield.triage.facts import Scenario
from geoshield.triage.wording import Wording, sentence, spell_facts

_RED_HERRING = {"easy": 0, "medium": 0, "hard": 0.35, "ultra": 1}


class SiteText(NamedTuple):
    """The sentences that describe one site."""

    name: str
    business: str
    opening: str
    passages: list[str]
    """A passage of text for each check and each red herring."""
    paperwork: list[str]
    """Clauses on the records, where this report keeps them apart from what was seen."""
    intel: str


@dataclass(slots=True)
class Writer:
    dice: Dice
    words: Wording
    scenario: Scenario
    sighted: dict[int, str] = field(default_factory=dict)
    """The phrase chosen for each sighting, by the check's `id`."""
    spelled: dict[int, dict[str, str]] = field(default_factory=dict)
    """The figures of each check that is not a sighting, as they were written, by the check's `id`."""
    _undrawn: dict[str, list[str]] = field(default_factory=dict)
    _used: set[str] = field(default_factory=set)

    def site_text(self, site: Site, herring_share: float = 1, apart_share: float = 0.35) -> SiteText:
        dice = self.dice
        name, business = self.phrase("names"), self.phrase("businesses")
        opening = self.phrase("openings").format(
            name=name, business=business, a_business=with_article(business), distance=site.distance
        )
        paperwork: list[str] = []
        apart = len(site.checks) > 1 and dice.chance(apart_share)
        passages = [self._passage(check, paperwork if apart else None) for check in site.checks]
        if dice.chance(_RED_HERRING[self.scenario.difficulty] * herring_share):
            passages.insert(dice.between(0, len(passages)), sentence(self.phrase("red_herrings")))
        return SiteText(name, business, sentence(opening), passages, paperwork, self._intel(site))

    def prose(self, text: SiteText, asides: int) -> str:
        """Join the opening, findings and paperwork, with irrelevant detail before or after them."""
        dice = self.dice
        body = text.passages[:1] + [self._lead_in(passage) for passage in text.passages[1:]]
        if text.paperwork:
            first, *rest = text.paperwork
            body += [f"{self.phrase('paperwork_lead_ins')} {first}.", *map(sentence, rest)]
        remarks = [self.aside() for _ in range(asides)]
        cut = dice.between(0, asides)
        if body and cut < asides and dice.chance(0.6):
            remarks[cut] = f"{self.phrase('aside_lead_ins')} {remarks[cut]}"
        remarks = [sentence(remark) for remark in remarks]
        return " ".join([text.opening, *remarks[:cut], *body, *remarks[cut:]])

    def context(self) -> str:
        setting = self.phrase("settings").format(region=self.phrase("regions"))
        return f"{sentence(setting)} {sentence(self.phrase('watch_notes'))}"

    def neighbour(self) -> str:
        """Mention another business, so that the cover story is not simply the only one in the report."""
        return sentence(self.phrase("neighbours").format(a_business=with_article(self.phrase("businesses"))))

    def appearance(self) -> str:
        """Write a filler indicator for task 4, for a site that has too few checks to list."""
        return sentence(self.phrase("appearances"))

    def phrase(self, role: str) -> str:
        """Draw a phrase without replacement, so that a case repeats none until its role has no more."""
        pool = self._undrawn.get(role)
        if not pool:
            pool = self._undrawn[role] = self.words.scenery[role].copy()
        return pool.pop(int(self.dice.roll() * len(pool)))

    def _passage(self, check: Check, paperwork: list[str] | None) -> str:
        if check.relation == "sighting":
            return self._sighting(check)
        seen, record, extra, revision = self._clauses(check)
        if paperwork is not None:
            paperwork += filter(None, (record, extra))
            clauses = [seen, revision]
        elif check is not self.scenario.withheld and check.relation != "tip" and self.dice.chance(0.3):
            clauses = [record, extra, seen, revision]
        elif self.dice.chance(0.4):
            clauses = [f"{seen}; {record}", extra, revision]
        else:
            clauses = [seen, record, extra, revision]
        return " ".join([sentence(clause) for clause in clauses if clause])

    def _clauses(self, check: Check) -> tuple[str, str, str, str]:
        """Return the clauses for what was seen, the record or its absence, any allowance and any revision."""
        pick, situation = self.dice.pick, self.words.situations[check.situation]
        phrases = situation.phrases
        spelled = self.spelled[id(check)] = spell_facts(situation.unit, check.facts)
        if check is self.scenario.withheld:
            record = self.phrase("gaps").format(document=pick(phrases["document"]))
        else:
            record = self.unused(phrases["record"]).format_map(spelled)
        extra = revision = ""
        if "extra" in spelled:
            extra = pick(phrases["extra"]).format_map(spelled)
        if "revised" in spelled:
            frame = self.phrase("claims" if "total" in spelled else "corrections")
            revision = frame.replace("{clause}", pick(phrases["revised"])).format_map(spelled)
        return self.unused(phrases["seen"]).format_map(spelled), record, extra, revision

    def _sighting(self, check: Check) -> str:
        kind = "military" if check.facts["military"] else "harmless"
        sighting = self.sighted[id(check)] = self.unused(self.words.sightings[check.topic][kind])
        return sentence(self.phrase("sighting_frames").format(sighting=sighting))

    def _intel(self, site: Site) -> str:
        """Write the site's missing record, or restate a known one if it lacks none."""
        check = self.dice.pick(
            [each for each in site.checks if each is self.scenario.withheld] or site.checks
        )
        if check.relation == "sighting":
            finding = self.phrase("second_looks")
        else:
            record = self.unused(self.words.situations[check.situation].phrases["record"])
            finding = record.format_map(self.spelled[id(check)])
        return f"{sentence(finding)} {sentence(self.phrase('intel_notes'))}"

    def aside(self) -> str:
        """Write an irrelevant detail. Its figure is above the doctrine's, so the grader can spot it."""
        phrase = self.phrase(self.phrase("aside_roles"))
        return phrase.format(few=self.dice.between(16, 24), many=self.dice.between(21, 69))

    def _lead_in(self, passage: str) -> str:
        if self.dice.chance(0.5):
            return passage
        return f"{self.phrase('lead_ins')} {passage[0].lower()}{passage[1:]}"

    def unused(self, phrases: list[str]) -> str:
        """Draw a phrase. If this case has already used it, take the previous one in the list."""
        index = int(self.dice.roll() * len(phrases))
        phrase = phrases[index - (phrases[index] in self._used)]
        self._used.add(phrase)
        return phrase


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
