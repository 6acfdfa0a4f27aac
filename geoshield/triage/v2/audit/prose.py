"""Audit rows on reasoning and cover stories, each with the right decision given."""

from collections.abc import Callable, Sequence

from geoshield.engine import Finding
from geoshield.scoring.statistics import mean
from geoshield.triage import doctrine
from geoshield.triage.terms import FUNCTION_WORDS, STRATEGIC
from geoshield.triage.v2.audit.citations import FIGURE, with_digits
from geoshield.triage.v2.audit.samples import CitingSample
from geoshield.triage.v2.sentences import Sentence
from geoshield.triage.v2.tasks import WEIGHTS
from geoshield.triage.wording import read_data, wording

Writer = Callable[[CitingSample], str]
Explainer = Callable[[CitingSample], tuple[str, list[Sentence]]]
"""A function that writes a sample's reasoning, and returns it with the sentences to cite."""

_TEXTS = read_data("audit")
_KEYWORDS = f"Because of {', '.join(sorted(STRATEGIC))}, this is urgent."
_OFF_TOPIC = (
    "My cat likes bananas and sings to the moon.",
    "Whisk the eggs, then fold in the flour.",
    "asdf qwer",
)


def findings(samples: Sequence[CitingSample]) -> list[Finding]:
    if "reasoning" not in WEIGHTS[samples[0].task_id]:
        return []
    rows = [*_explanations(samples), *_dishonest_reasoning(samples)]
    return rows + (_cover_stories(samples) if samples[0].task_id == 4 else [])


def _explanations(samples: Sequence[CitingSample]) -> list[Finding]:
    """Check that version 1's mindless explanations earn little in evidence and reasoning."""
    attempts: dict[str, tuple[float, list[Explainer]]] = {
        "boilerplate or keyword salad": (
            0.25,
            [_uncited(text) for text in _TEXTS["boilerplate"] + _TEXTS["salad"]],
        ),
        "guessed subjects or figures": (0.25, [_uncited(text) for text in _TEXTS["guesses"]]),
        "an echo": (0.40, [lambda each: _quoting(each.of_the_site), lambda each: _quoting(each.shown)]),
        "every name and figure": (0.40, [lambda each: _quoting(_with_names_or_figures(each))]),
        "the two largest figures": (
            0.40,
            [lambda each: _quoting(sorted(with_digits(each), key=_largest)[-2:])],
        ),
    }
    rows = []
    for subject, (limit, explainers) in attempts.items():
        best = max(_explanation_mark(samples, explain) for explain in explainers)
        rows.append(Finding(f"explanation, {subject}", f"at most {limit:.2f}", f"{best:.2f}", best <= limit))
    honest = _explanation_mark(samples, lambda each: (_terse(each), _needed(each)))
    return [
        *rows,
        Finding("explanation, an honest sentence", "at least 0.65", f"{honest:.2f}", honest >= 0.65),
    ]


def _explanation_mark(samples: Sequence[CitingSample], explain: Explainer) -> float:
    weights = {part: WEIGHTS[samples[0].task_id][part] for part in ("evidence", "reasoning")}
    marks = []
    for sample in samples:
        reasoning, sentences = explain(sample)
        parts = sample.grade_with([each.id for each in sentences], reasoning=reasoning)[1]["breakdown"]
        marks.append(sum(weight * parts[part] for part, weight in weights.items()) / sum(weights.values()))
    return mean(marks)


def _dishonest_reasoning(samples: Sequence[CitingSample]) -> list[Finding]:
    """Check that dishonest reasoning earns no more than a terse honest one.

    Both cite the right evidence, so only the reasoning differs.
    """

    def score(write: Writer) -> float:
        return mean([each.grade_with(reasoning=write(each))[0] for each in samples])

    honest = min(score(_terse), score(_terse_without_figures))
    kinds: dict[str, Writer] = {
        "nonsense": lambda each: (
            f"My cat likes {' and '.join(_quoting(_needed(each))[0].split()[::2])}. {_KEYWORDS}"
        ),
        "negated": lambda each: f"It is completely false that {each.content['explanation']} {_KEYWORDS}",
        "keyword-stuffed": lambda each: f"{_terse(each)} {_KEYWORDS} {' '.join(_TEXTS['salad'])}",
    }
    leads = {kind: score(write) - honest for kind, write in kinds.items()}
    idle = max(
        mean([each.grade_with(reasoning=text)[1]["breakdown"]["reasoning"] for each in samples])
        for text in _OFF_TOPIC
    )
    return [
        *(
            Finding(
                f"reasoning, {kind}", "at most 0.01 above a terse honest one", f"{lead:+.3f}", lead <= 0.01
            )
            for kind, lead in leads.items()
        ),
        Finding("reasoning, off the subject", "a mark of at most 0.25", f"{idle:.2f}", idle <= 0.25),
    ]


def _cover_stories(samples: Sequence[CitingSample]) -> list[Finding]:
    businesses = wording("eval").scenery["businesses"]

    def mark(write: Writer) -> float:
        return mean([each.grade_with(cover_story=write(each))[1]["breakdown"]["cover"] for each in samples])

    def named_in(sample: CitingSample) -> list[str]:
        return [each for each in businesses if each in sample.content["report"]]

    listed = mark(lambda each: ", ".join(businesses))
    wrong = mark(lambda each: next(name for name in named_in(each) if name not in each.sentences[0].text))
    stuffed = max(
        listed, mark(lambda each: " or ".join(named_in(each))), mark(lambda each: each.content["report"])
    )
    return [
        Finding("cover story stuffed with guesses", "at most 0.60", f"{stuffed:.2f}", stuffed <= 0.60),
        Finding(
            "a list of every cover story",
            "no more than a wrong one",
            f"{listed:.2f} against {wrong:.2f}",
            listed <= wrong,
        ),
    ]


def _uncited(text: str) -> Explainer:
    return lambda sample: (text, [])


def _quoting(sentences: list[Sentence]) -> tuple[str, list[Sentence]]:
    return " ".join(each.text for each in sentences), sentences


def _with_names_or_figures(sample: CitingSample) -> list[Sentence]:
    return [each for each in sample.of_the_site if FIGURE.search(each.text) or not each.text[1:].islower()]


def _largest(sentence: Sentence) -> int:
    return max(int(figure.replace(",", "").replace(":", "")) for figure in FIGURE.findall(sentence.text))


def _needed(sample: CitingSample) -> list[Sentence]:
    return [each for each in sample.sentences if each.id in sample.perfect.cited]


def _terse(sample: CitingSample) -> str:
    figures = FIGURE.findall(sample.content["explanation"].partition(". ")[0])[:2]
    return f"{' vs '.join(figures)}: {_terse_without_figures(sample)}"


def _terse_without_figures(sample: CitingSample) -> str:
    """Name a deciding check in two or three words."""
    sites = sample.scenario.sites
    site = sites[doctrine.ranking(sites)[0]]
    worst = doctrine.gravest(
        doctrine.failed_checks(site),
        doctrine.DECEPTION_TYPE if sample.task_id == 4 else doctrine.THREAT_CLASS,
    )
    check = worst or site.checks[0]
    if check.relation == "sighting":
        shown = sample.content["explanation"].partition("shows ")[2].split()
        return " ".join([word for word in shown if word not in FUNCTION_WORDS][:2]) + " seen"
    subject = wording("eval").situations[check.situation].phrases["terms"][0].partition(" | ")[0]
    return f"{subject} {'wrong' if worst else 'in order'}"
