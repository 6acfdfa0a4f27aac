"""An episode of tasks 1 to 3: a game, with JSON on both sides."""

from typing import Any

from geoshield.engine import SUCCESS_SCORE, Case, Episode, Outcome
from geoshield.errors import FieldError
from geoshield.watch import constants as c
from geoshield.watch.actions import read_action
from geoshield.watch.dice import Luck
from geoshield.watch.game import Game
from geoshield.watch.grid import NAMES
from geoshield.watch.observation import write_observation
from geoshield.watch.pack_format import setting_of
from geoshield.watch.reveal import reveal
from geoshield.watch.situation import DECOY_MET, STOPPED, STRIKE
from geoshield.watch.tasks import TASKS
from geoshield.wire import Json

_EVENTS = {
    STOPPED: "A patrol stopped a real column at {}.",
    DECOY_MET: "A patrol stopped a decoy at {}.",
    STRIKE: "A column struck {}.",
}


class WatchEpisode(Episode):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.difficulty = TASKS[case.task_id].difficulty
        luck = Luck.of(case)
        board, campaign = setting_of(case, luck)
        self.game = Game(case.task_id, board, luck, campaign)
        self.memory = ""
        self.feedback = "The watch begins."
        self._earned = self.game.earned()

    def observe(self) -> Json:
        return write_observation(self.game, self.feedback, self.memory)

    def advance(self, action: Any) -> Outcome:
        game = self.game
        info: Json = {}
        operation, number, before = game.operation, len(game.operations), self._earned
        try:
            orders, memory = read_action(action, game.board)
        except FieldError as error:
            orders, memory, info["error"] = None, None, str(error)
        self.memory = self.memory if memory is None else memory
        game.play(orders)

        sentences = [f"Invalid action, so every unit held: {info['error']}."] if info else []
        for cell, event in operation.events():
            sentences.append(_EVENTS[event].format(NAMES[cell]))
        if operation.turn == c.TURNS:
            saved, stake = operation.values()
            sentences.append(f"Operation {number} is over: you saved {saved} of {stake} in value.")
            info["reveal"] = reveal(operation, number)
        self.feedback = " ".join(sentences) or "No column was met."
        self._earned = game.earned()
        reward = round(self._earned - before, c.DIGITS)
        if not game.over:
            return Outcome(reward, info)
        return Outcome(reward, info | self._summary(), self._earned)

    def save(self) -> Json:
        return {"game": self.game.save(), "memory": self.memory, "feedback": self.feedback}

    def load(self, saved: Json) -> None:
        self.game.load(saved["game"])
        self.memory, self.feedback = saved["memory"], saved["feedback"]
        self._earned = self.game.earned()

    def _summary(self) -> Json:
        game = self.game
        stopped, decoys = (sum(each.stopped(kind) for each in game.operations) for kind in (c.REAL, c.DECOY))
        columns = c.REAL_COLUMNS * game.length
        return {
            "breakdown": {
                "defence": round(game.defence(), c.DIGITS),
                "forecast_skill": round(game.forecast_skill(), c.DIGITS),
                "columns": columns,
                "columns_stopped": stopped,
                "decoys_stopped": decoys,
                "invalid_actions": game.invalid_actions,
            },
            "feedback": (
                f"You stopped {stopped} of {columns} real columns and saved "
                f"{game.defence():.0%} of the value "
                f"at stake. Your forecasts had a skill of {game.forecast_skill():.2f}."
            ),
            "success": game.earned() >= SUCCESS_SCORE,
            "sources": {
                name: {"reliability": source.reliability, "turned": source.turned}
                for name, source in zip(c.SOURCES, game.sources, strict=False)
            },
        }
