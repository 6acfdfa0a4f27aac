"""The agents and models of a benchmark, each under the name that the table shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from geoshield import runner
from geoshield.agents.chat_client import Call
from geoshield.agents.lineup import Lineup
from geoshield.agents.llm import LanguageModelAgent, Move
from geoshield.agents.loading import load_local_agent
from geoshield.agents.model_settings import read_model_settings
from geoshield.engine import Agent
from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.wire import Json

YARDSTICK = "random"


@dataclass(frozen=True)
class Player:
    name: str
    agent: Agent

    @property
    def model(self) -> Json | None:
        """The model's name and settings, without its key, if this player is a model."""
        if not isinstance(self.agent, LanguageModelAgent):
            return None
        settings = self.agent.settings
        return {"name": settings.name, "server": settings.server, "parameters": settings.parameters}

    def act(self, request: Json) -> tuple[Any, list[Json]]:
        """Return the player's action, and a record of each call to a model that led to it."""
        if not isinstance(self.agent, LanguageModelAgent):
            return runner.ask(self.agent, request), []
        attempts = self.agent.attempts(request)
        return attempts[-1][1].action, [_call_record(call, move) for call, move in attempts]


def load_players(
    specs: Sequence[str], models: Sequence[str], parameters: Json, lineup: Lineup
) -> list[Player]:
    """Return the players in the table's order: `random`, each `--model`, then each `--agent`."""
    if parameters and not models and "llm" not in specs:
        raise RequestError("--param is for a model's requests; name one with --model")
    settings = [read_model_settings(model, parameters) for model in dict.fromkeys(models)]
    uses = Counter(each.name for each in settings)
    players = [Player(YARDSTICK, load_local_agent(YARDSTICK))]
    for each in settings:
        name = each.name if uses[each.name] == 1 else f"{each.name}@{each.server}"
        players.append(Player(name, LanguageModelAgent(each, hosted=False)))
    for spec in dict.fromkeys(specs):
        if spec == "llm":
            players.append(
                Player(spec, LanguageModelAgent(read_model_settings(None, parameters), hosted=False))
            )
        elif spec != YARDSTICK:
            players.append(Player(spec, lineup.local(spec)))
    for name, count in Counter(player.name for player in players).items():
        if count > 1:
            raise RequestError(f"two agents would be named {shown(name)}; run them apart")
    return players


def _call_record(call: Call, move: Move) -> Json:
    return {
        "messages": call.messages,
        "parameters": call.parameters,
        "adaptations": call.adaptations,
        "reply": call.reply.text,
        "reasoning": call.reply.reasoning,
        "problem": move.problem,
        "tokens": {"input": call.reply.input_tokens, "output": call.reply.output_tokens},
        "seconds": round(call.seconds, 3),
    }
