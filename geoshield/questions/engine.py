"""The engine of a question set. An episode is one question and one answer.

The engine holds only the practice questions, which seeds choose among. A round's questions come to it one by
one as a pack's cases, so no seed, split or source can reach them. No result ever tells a right answer.
"""

import random
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from geoshield.engine import Agent, Case, Episode, Outcome, Task
from geoshield.errors import RequestError
from geoshield.parsing import label
from geoshield.questions.graders import GRADERS, LETTERS, grade
from geoshield.stored import StoredEngine
from geoshield.wire import Json

KIND = "questions"

_SHOWN_FIELDS = ("context", "question", "choices")
# Checks and trials play seeds, and must work on a task that has no practice questions.
_SAMPLE = {"question": "This task has no practice questions. What is 1 + 1?", "answers": ["2"]}
_HOW_TO_ANSWER = [
    "Read the question, and the context if there is one. You answer once.",
    "If there are choices, answer with the letter of one: A for the first, B for the second, and so on.",
    "Otherwise give only the answer itself, such as a number or a few words, with no explanation.",
]


class Subject(BaseModel):
    """One task of the set, with how many questions it has of each kind."""

    name: str
    ranked: int
    practice: int


class Settings(BaseModel):
    format_version: Literal[1] = 1
    grader: Literal["exact", "choice", "number", "fuzzy", "tokens"]
    tolerance: float = Field(ge=0, allow_inf_nan=False)
    subjects: list[Subject]


class _Question(BaseModel):
    id: str
    task: int
    question: str
    context: str | None = None
    choices: list[str] | None = Field(default=None, max_length=len(LETTERS))
    answers: list[str] = Field(min_length=1)
    """The letters of the right choices, if it has choices."""


class QuestionSet(StoredEngine):
    """`private` has `practice`, a list of questions for each task."""

    kind = KIND

    def __init__(self, name: str, version: int, settings: Json, private: Json) -> None:
        super().__init__(name, version, settings, private)
        self.settings = Settings.model_validate(settings)
        self.practice: list[list[Json]] = private.get("practice") or [[] for _ in self.settings.subjects]
        self.title = name if version == 1 else self.id
        self.description = f"A set of questions. {GRADERS[self.settings.grader]}"
        self.tasks = [
            Task(
                task_id=number,
                name=subject.name,
                difficulty="standard",
                description=f"{subject.name}: {subject.ranked:,} ranked, {subject.practice:,} for practice.",
                max_steps=1,
                lowest_score=0.0,
            )
            for number, subject in enumerate(self.settings.subjects, start=1)
        ]

    def start(self, case: Case) -> Episode:
        practice = self.practice[case.task_id - 1] or [_SAMPLE]
        return _Answering(case, case.content or practice[case.seed % len(practice)], self.settings)

    def check_case(self, raw: Json) -> Json:
        try:
            return _Question.model_validate(raw).model_dump(exclude_none=True)
        except ValidationError as error:
            first = error.errors()[0]
            raise RequestError(f"a question's {first['loc'][0]}: {first['msg']}") from None

    @property
    def takes_packs(self) -> bool:
        return False

    def rules(self) -> Json:
        tolerance = {"tolerance": self.settings.tolerance} if self.settings.tolerance else {}
        return {"answering": list(_HOW_TO_ANSWER), "scoring": GRADERS[self.settings.grader], **tolerance}

    def schemas(self) -> Json:
        text = {"type": "string"}
        return {
            "action": {
                "type": "object",
                "properties": {"answer": text},
                "required": ["answer"],
                "examples": [{"answer": "A"}],
            },
            "observation": {
                "type": "object",
                "properties": {
                    "context": text,
                    "question": text,
                    "choices": {"type": "array", "items": text},
                },
                "required": ["question"],
            },
        }

    def agents(self) -> Mapping[str, Agent]:
        return {"random": _guess}


class _Answering(Episode):
    def __init__(self, case: Case, question: Json, settings: Settings) -> None:
        super().__init__(case)
        self._question, self._settings = question, settings

    def observe(self) -> Json:
        shown = {name: self._question[name] for name in _SHOWN_FIELDS if name in self._question}
        return {name: list(value) if name == "choices" else value for name, value in shown.items()}

    def advance(self, action: Any) -> Outcome:
        fields = {label(name): value for name, value in action.items()} if isinstance(action, dict) else {}
        answer = fields.get("answer")
        if not isinstance(answer, str | int | float):
            problem = 'the action must be like {"answer": "TEXT"}'
            return Outcome(
                0.0, {"error": problem, "feedback": "No answer.", "breakdown": {"answer": 0.0}}, 0.0
            )
        score = grade(self._settings.grader, self._settings.tolerance, self._question, str(answer))
        return Outcome(score, {"feedback": verdict(score), "breakdown": {"answer": score}}, score)


def verdict(score: float) -> str:
    return "Right." if score == 1 else "Partly right." if score else "Wrong."


def _guess(request: Json) -> Json:
    luck, choices = random.Random(request["episode_id"]), request["observation"].get("choices")
    return {"answer": luck.choice(LETTERS[: len(choices)]) if choices else str(luck.randrange(10))}
