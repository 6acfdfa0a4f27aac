"""The `llm` agent: any environment, played by a model behind an OpenAI-compatible server."""

import logging
import time
from dataclasses import dataclass
from typing import Any, Literal

from geoshield.agents.adaptations import MEANINGS
from geoshield.agents.chat_client import Call, ChatClient
from geoshield.agents.chat_responses import Reply
from geoshield.agents.model_settings import ModelSettings, read_model_settings
from geoshield.agents.prompt import ASK_AGAIN, prompt_messages, reply_format, reply_schema
from geoshield.agents.reply_format import answer_in
from geoshield.parsing import shown
from geoshield.registry import carrying_benchmark
from geoshield.wire import Json

logger = logging.getLogger(__name__)

Problem = Literal["invalid", "cut_off", "refused"]

# The rest of the time is for the network, and for answering before the platform gives up.
_SHARE_OF_DEADLINE = 0.95
_PLAYED_CHARS = 200
_REPEATED_CHARS = 1000
_WARNINGS = {
    "invalid": "%s gave no JSON action: %s",
    "cut_off": "%s was cut off by the token limit; raise MODEL_MAX_TOKENS, or the server's context: %s",
    "refused": "%s was refused by its provider: %s",
}


@dataclass(frozen=True)
class Move:
    """The action read from a model's reply.

    If there is a `problem`, the action is plain text, which the environment penalises as invalid.
    """

    action: Any
    problem: Problem | None = None


class LanguageModelAgent:
    """An agent that asks a language model for each action.

    With `hosted`, it gives up in time for the request's `deadline_ms`. Local play has no deadline.
    """

    def __init__(self, settings: ModelSettings, hosted: bool = True) -> None:
        self.settings = settings
        self.model = settings.name
        self._client = ChatClient(settings)
        self._hosted = hosted
        self._reported: set[str] = set()

    def __call__(self, request: Json) -> Any:
        return self.attempts(request)[-1][1].action

    def attempts(self, request: Json) -> list[tuple[Call, Move]]:
        """Ask the model for this step, and return each call with its move. The last move is played."""
        with carrying_benchmark(request["env"], request):
            return self._attempts(request)

    def _attempts(self, request: Json) -> list[tuple[Call, Move]]:
        env, deadline = request["env"], None
        if self._hosted and "deadline_ms" in request:
            deadline = time.monotonic() + _SHARE_OF_DEADLINE * request["deadline_ms"] / 1000
        schema = reply_schema(request)

        def attempt(messages: list[Json]) -> tuple[Call, Move]:
            call = self._client.ask(messages, schema, deadline)
            return call, read_move(env, call.reply)

        messages = prompt_messages(request)
        call, move = attempt(messages)
        attempts = [(call, move)]
        if move.problem == "invalid" and (deadline is None or time.monotonic() + call.seconds < deadline):
            attempts.append(attempt(messages_asking_again(messages, call.reply.text)))
        self._report(*attempts[-1])
        return attempts

    def _report(self, call: Call, move: Move) -> None:
        """Warn of each kind of problem or adaptation once: a weak model has one at every step."""
        if move.problem and move.problem not in self._reported:
            self._reported.add(move.problem)
            logger.warning(_WARNINGS[move.problem], self.model, shown(call.reply.text))
        for name in call.adaptations:
            if name not in self._reported:
                self._reported.add(name)
                logger.warning("A request to %s was adapted. %s", self.model, MEANINGS[name])


def from_settings(hosted: bool = True) -> LanguageModelAgent:
    """Return the `llm` agent that the environment variables, or else ./.env, describe."""
    return LanguageModelAgent(read_model_settings(), hosted)


def read_move(env: str, reply: Reply) -> Move:
    """Read the action from a model's reply, ignoring any that appears in its thinking."""
    if reply.ending == "refused":
        return Move("(no action: the reply was refused)", "refused")
    form, answer = reply_format(env), answer_in(reply.text)
    cut_off = reply.ending == "cut_off"
    if answer is not None and (found := (form.find_leading if cut_off else form.find)(answer)) is not None:
        return Move(form.action(found))
    if cut_off or answer is None:
        return Move("(no action: the reply was cut off)", "cut_off")
    return Move(answer.strip()[:_PLAYED_CHARS], "invalid")


def messages_asking_again(messages: list[Json], reply: str) -> list[Json]:
    """Return the messages that ask the model again after a reply with no action.

    After an empty reply the last user message is extended instead, because providers refuse an empty
    turn, and also two user turns in a row.
    """
    if answer := (answer_in(reply) or "").strip()[:_REPEATED_CHARS]:
        return [*messages, {"role": "assistant", "content": answer}, {"role": "user", "content": ASK_AGAIN}]
    *earlier, last = messages
    return [*earlier, {"role": "user", "content": f"{last['content']} Reply with one JSON object."}]
