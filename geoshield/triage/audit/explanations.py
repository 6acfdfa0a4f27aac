"""Audit rows that compare mindless explanations and cover stories with honest ones."""

import random
import re
from collections.abc import Callable, Sequence

from geoshield.engine import Finding
from geoshield.scoring.statistics import mean
from geoshield.triage import reference
from geoshield.triage.audit.samples import Sample
from geoshield.triage.cover import grade_cover
from geoshield.triage.dice import Dice
from geoshield.triage.observation import texts_of
from geoshield.triage.reasoning import grade_reasoning
from geoshield.triage.tasks import SPECS
from geoshield.triage.terms import FUNCTION_WORDS
from geoshield.triage.wording import read_data, wording

Explainer = Callable[[Sample], str]

_TEXTS = read_data("audit")
_FIGURE = re.compile(r"[0-9]+(?:[,:][0-9]+)?")
_NAME_OR_FIGURE = re.compile(rf"{_FIGURE.pattern}|(?<=[a-z,] )[A-Z][a-z]+")


def findings(samples: Sequence[Sample]) -> list[Finding]:
    """Grade each kind of mindless explanation at its best, and the honest ones at their worst."""
    if "reasoning" not in SPECS[samples[0].task_id].fields:
        return []
    counting = " ".join(f"perhaps {number}," for number in range(120))
    attempts: dict[str, tuple[float, list[Explainer]]] = {
        "boilerplate or keyword salad": (
            0.25,
            [_fixed(text) for text in _TEXTS["boilerplate"] + _TEXTS["salad"]],
        ),
        "guessed subjects or figures": (0.25, [_fixed(text) for text in [*_TEXTS["guesses"], counting]]),
        "an echo": (0.40, [_everything, _best_site, _intel, _shuffled, _interrupted]),
        "every name and figure": (0.40, [_list_of_details, _figures_in_prose, _figures_in_context]),
        "the two largest figures": (0.40, [_largest_figures]),
    }
    rows = []
    for subject, (limit, explainers) in attempts.items():
        best = max(_mean_mark(samples, explain) for explain in explainers)
        rows.append(Finding(f"reasoning, {subject}", f"at most {limit:.2f}", f"{best:.2f}", best <= limit))
    worst = min(_mean_mark(samples, explain) for explain in (_honest, _by_reference))
    rows.append(
        Finding("reasoning, an honest sentence or two", "at least 0.65", f"{worst:.2f}", worst >= 0.65)
    )
    return rows + ([_stuffed_cover(samples)] if samples[0].task_id == 4 else [])


def _mean_mark(samples: Sequence[Sample], explain: Explainer) -> float:
    marks = [grade_reasoning(explain(each), each.content, each.informed.observation) for each in samples]
    return mean([mark["reasoning"] for mark in marks])


def _fixed(text: str) -> Explainer:
    return lambda sample: text


def _everything(sample: Sample) -> str:
    return " ".join(texts_of(sample.informed.observation))


def _intel(sample: Sample) -> str:
    return str(sample.informed.observation["hint"])


def _best_site(sample: Sample) -> str:
    """Return the site's own text as an explanation. In task 3 that is the right sector's text."""
    if sample.task_id == 4:
        return _everything(sample)
    sector = sample.content["sectors"][SPECS[3].decisions.index(sample.content["gold_action"])]
    intel = sample.informed.observation["investigation_results"]
    return f"{sector['summary']} {intel.get(sector['sector_id'], '')}"


def _shuffled(sample: Sample) -> str:
    return " ".join(Dice(random.Random(sample.case.seed)).shuffled(_best_site(sample).split()))


def _interrupted(sample: Sample) -> str:
    """Return the site's text with a word inserted after every third, to evade the copying penalty."""
    words = _best_site(sample).split()
    return " so ".join(" ".join(words[start : start + 3]) for start in range(0, len(words), 3))


def _list_of_details(sample: Sample) -> str:
    return ", ".join(_NAME_OR_FIGURE.findall(_everything(sample)))


def _figures_in_prose(sample: Sample) -> str:
    figures = dict.fromkeys(_FIGURE.findall(_best_site(sample)))
    return str(_TEXTS["frame"].format(details=" and ".join(figures)))


def _largest_figures(sample: Sample) -> str:
    figures = dict.fromkeys(_FIGURE.findall(_best_site(sample)))
    largest = sorted(figures, key=lambda figure: int(re.sub("[,:]", "", figure)))[-2:]
    return str(_TEXTS["frame"].format(details=" and ".join(largest)))


def _figures_in_context(sample: Sample) -> str:
    snippets = re.findall(rf"\w+ (?:{_FIGURE.pattern})(?: \w+)?", _best_site(sample))
    return str(_TEXTS["frame"].format(details=", with the ".join(snippets)))


def _honest(sample: Sample) -> str:
    """State the first deciding check's subject and figures plainly, with no strategic keywords."""
    first, *rest = sample.content["key_details"]
    figures = [detail for detail in rest if detail[0].isdigit()]
    if not rest:
        gist = [word for word in first.split() if word not in FUNCTION_WORDS][:3]
        return str(_TEXTS["honest_sighting"].format(gist=" ".join(gist)))
    frame = _TEXTS["honest"][sample.case.seed % len(_TEXTS["honest"])]
    return str(frame.format(subject=first.split(" | ")[0], one=figures[0], other=figures[:2][-1]))


def _by_reference(sample: Sample) -> str:
    return str(reference.decide(sample.informed.observation)["reasoning"])


def _stuffed_cover(samples: Sequence[Sample]) -> Finding:
    businesses = wording("eval").scenery["businesses"]
    stuffings: list[Explainer] = [
        _fixed(" ".join(businesses)),
        lambda sample: sample.content["report"].partition(". ")[0],
        lambda sample: " ".join(each for each in businesses if each in sample.content["report"]),
    ]
    best = max(mean([grade_cover(stuff(each), each.content) for each in samples]) for stuff in stuffings)
    return Finding("cover story stuffed with guesses", "at most 0.60", f"{best:.2f}", best <= 0.60)
