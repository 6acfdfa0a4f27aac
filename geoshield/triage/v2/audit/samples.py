"""Version 2's cases, prepared so that version 1's rows on guessed decisions can score them too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from geoshield.engine import Case
from geoshield.triage.actions import Action, parse_action
from geoshield.triage.audit.samples import Sample, site_with_gap
from geoshield.triage.tasks import sector_of
from geoshield.triage.v2.episode import TriageV2Episode
from geoshield.triage.v2.generator import generate
from geoshield.triage.v2.scoring import Decision, Grader
from geoshield.triage.v2.sentences import Sentence, shown_after
from geoshield.triage.v2.tasks import SPECS
from geoshield.wire import Json


@dataclass(frozen=True)
class CitingSample(Sample):
    sentences: list[Sentence]
    grader: Grader

    @cached_property
    def perfect(self) -> Decision:
        answer = self.grader.answer()
        action = parse_action(SPECS[self.task_id], answer)
        return Decision(action, frozenset(answer["evidence"]), self.content["needed_intel"])

    @property
    def shown(self) -> list[Sentence]:
        """The sentences that perfect play sees."""
        return shown_after(self.sentences, self.perfect.requests)

    @property
    def of_the_site(self) -> list[Sentence]:
        """The shown sentences that are about the site, or in task 3 about the right sector."""
        sector = sector_of(self.content["gold_action"]) if self.task_id == 3 else ""
        return [each for each in self.shown if each.source.endswith(sector)]

    def score(self, action: Action, asked: bool = True) -> float:
        """Score a decision as if its evidence, reasoning and requests were perfect."""
        explained = action._replace(reasoning=self.perfect.action.reasoning)
        return self.grader.grade(self.perfect._replace(action=explained))[0]

    def grade_with(
        self, cited: Iterable[str] | None = None, requests: Sequence[str] | None = None, **texts: str
    ) -> tuple[float, Json]:
        """Grade perfect play with its citations, requests, `reasoning` or `cover_story` replaced."""
        action, right_ids, right_requests = self.perfect
        return self.grader.grade(
            Decision(
                action._replace(**texts),  # type: ignore[arg-type]
                right_ids if cited is None else frozenset(cited),
                right_requests if requests is None else requests,
            )
        )

    @property
    def likeliest_request(self) -> str:
        return SPECS[self.task_id].intel_actions[site_with_gap(self.scenario) or 0]


def draw_samples(task_id: int, split: str, count: int) -> list[CitingSample]:
    return [_sample(Case(task_id, seed, split)) for seed in range(count)]


def _sample(case: Case) -> CitingSample:
    content, sentences, scenario = generate(case)
    episode = TriageV2Episode(case, content, sentences)
    opening = episode.observe()
    informed = episode.step({"action": SPECS[case.task_id].intel_actions[site_with_gap(scenario) or 0]})
    return CitingSample(case, content, scenario, opening, informed, sentences, Grader(content, sentences))
