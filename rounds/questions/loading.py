"""Divides a file's questions into tasks and into practice and ranked questions, and stores them."""

import hashlib
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from accounts.models import User
from geoshield import wire
from geoshield.errors import FieldError
from geoshield.questions.engine import KIND, Settings, Subject
from geoshield.questions.graders import DEFAULT_TOLERANCE, LETTERS, normalized, words
from geoshield.wire import Json
from rounds.benchmarks import Saved, check_name, opened_with, save_benchmark
from rounds.models import Benchmark, PackPart, PackUse
from rounds.questions.reading import Sheet

DEFAULT_PRACTICE = 0.2
MAX_TASKS = 100
_MAX_SUBJECT_CHARS = 80


@dataclass(frozen=True)
class Draft:
    """A question set that is ready to be stored. Its two lists have the questions of each task."""

    name: str
    settings: Settings
    practice: list[list[Json]]
    ranked: list[list[Json]]
    notes: list[str]
    """Sentences for the organizer on what was found."""

    def save(self, actor: User | None) -> Saved:
        settings, cases = self.settings.model_dump(), dict(enumerate(self.ranked, start=1))
        saved = save_benchmark(self.name, KIND, settings, {"practice": self.practice}, actor, cases)
        return saved._replace(summary=" ".join([saved.summary, *self.notes]))


def draft_set(name: str, sheet: Sheet, grader: str, tolerance: float | None, share: float) -> Draft:
    """Raises `FieldError`. `share` is the part of each task that is for practice."""
    name, tolerance = check_name(name), _tolerance(grader, tolerance)
    if not 0 <= share <= 1:
        raise FieldError("practice", "must be a share from 0 to 1, like 0.2")
    tasks = _by_subject(sheet)
    prints = [list(map(fingerprint, questions)) for questions in tasks.values()]
    served = _served_before()
    for_practice = _choose_practice(prints, share, served, _kept_for_rounds(name))
    practice: list[list[Json]] = [[] for _ in tasks]
    ranked: list[list[Json]] = [[] for _ in tasks]
    for place, questions in enumerate(tasks.values()):
        for number, (question, mark) in enumerate(zip(questions, prints[place], strict=True), start=1):
            side = practice if mark in for_practice else ranked
            side[place].append({"id": str(number), "task": place + 1, **question})
    subjects = [
        Subject(name=subject or "Questions", ranked=len(ranked[place]), practice=len(practice[place]))
        for place, subject in enumerate(tasks)
    ]
    counts = f"{sum(map(len, ranked)):,} for rounds and {sum(map(len, practice)):,} for practice"
    notes = [f"It has {len(sheet.rows):,} question{'s' * (len(sheet.rows) != 1)}: {counts}."]
    if several := [row for row in sheet.rows if len(row.question["answers"]) > 1]:
        first = f"{sheet.unit} {several[0].number}"
        notes.append(f"Questions with several right answers: {len(several):,}, the first in {first}.")
    distinct = {mark for own in prints for mark in own}
    if repeats := len(sheet.rows) - len(distinct):
        notes.append(f"Repeats of a question stay on its side; the file has {repeats:,}.")
    if known := len(distinct & served - for_practice):
        notes.append(f"Of those for rounds, {known:,} can be or could be practised on this site.")
    elif (kept := len(distinct & served)) > round(share * len(sheet.rows)):
        notes.append(f"The {kept:,} that this site has served for practice stay out of rounds.")
    settings = Settings.model_validate({"grader": grader, "tolerance": tolerance, "subjects": subjects})
    return Draft(name, settings, practice, ranked, notes)


def fingerprint(question: Json) -> bytes:
    """Return what two questions share if the answer to one gives away the other's.

    That ignores case, punctuation and the wrong choices. The right choice counts, since many questions ask
    only "Which of these is true?".
    """
    parts = [question["question"], question.get("context", "")]
    if choices := question.get("choices"):
        parts += sorted(choices[LETTERS.index(letter)] for letter in question["answers"])
    return hashlib.sha256("\n".join(" ".join(words(part)) or part for part in parts).encode()).digest()[:16]


def _tolerance(grader: str, given: float | None) -> float:
    if given is None:
        return DEFAULT_TOLERANCE.get(grader, 0)
    if grader not in DEFAULT_TOLERANCE:
        raise FieldError("tolerance", f"is only for the graders {' and '.join(DEFAULT_TOLERANCE)}")
    if not 0 <= given < (1 if grader == "fuzzy" else math.inf):
        raise FieldError("tolerance", "must be at least 0, and for fuzzy under 1")
    return given


def _by_subject(sheet: Sheet) -> dict[str, list[Json]]:
    """Return the questions of each subject, in the order of the file and under its first spelling."""
    spellings: dict[str, str] = {}
    tasks = defaultdict(list)
    for row in sheet.rows:
        tasks[spellings.setdefault(normalized(row.subject), row.subject)].append(row.question)
        if len(tasks) > MAX_TASKS or len(row.subject) > _MAX_SUBJECT_CHARS or not row.subject.isprintable():
            limits = f"at most {MAX_TASKS} tasks, each named in a line of {_MAX_SUBJECT_CHARS} characters"
            raise FieldError("task", f"{sheet.unit} {row.number}: a set has {limits}")
    return tasks


def _choose_practice(
    tasks: list[list[bytes]], share: float, served: set[bytes], kept: set[bytes]
) -> set[bytes]:
    """Return the fingerprints for practice. Their own order decides, so the order of the file does not.

    Practice tells whether an answer is right, so a question must never be on both sides: not as a repeat,
    in another task, or in another set or version.
    """
    chosen = {mark for marks in tasks for mark in marks if mark in served} if share else set()
    for marks in tasks:
        counts = Counter(marks)
        room = round(share * len(marks)) - sum(counts[mark] for mark in counts.keys() & chosen)
        for mark in sorted(counts.keys() - chosen - kept):
            if counts[mark] <= room:
                chosen.add(mark)
                room -= counts[mark]
    return chosen


def _served_before() -> set[bytes]:
    stored = Benchmark.objects.filter(kind=KIND).values_list("private", flat=True).iterator(chunk_size=1)
    return {fingerprint(each) for text in stored for task in wire.loads(text)["practice"] for each in task}


def _kept_for_rounds(name: str) -> set[bytes]:
    """Return the questions of unpublished rounds, other than those of the version that is being replaced."""
    uses = PackUse.objects.filter(part__benchmark__kind=KIND, round__published_at=None)
    if (last := Benchmark.objects.filter(name=name).last()) and not opened_with(last):
        uses = uses.exclude(part__benchmark=last)
    parts = PackPart.objects.filter(pk__in=uses.values("part")).values_list("cases", flat=True)
    return {fingerprint(each) for text in parts.iterator(chunk_size=1) for each in wire.loads(text)}
