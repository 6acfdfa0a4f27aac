"""Playing the episodes of a benchmark that have not been played yet, many at once."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence

from geoshield import runner
from geoshield.agents.chat_client import ModelError
from geoshield.benchmark.players import Player
from geoshield.benchmark.tally import Tally
from geoshield.engine import Case
from geoshield.errors import GeoShieldError
from geoshield.registry import get_task
from geoshield.wire import Json

Job = tuple[str, Player, int]
"""One episode to play: its task, player and seed."""


def play_missing(
    tally: Tally, players: Sequence[Player], concurrency: int, on_step: Callable[[Json], None]
) -> None:
    """Add each step to `tally` and pass it to `on_step`, which is never called by two threads at once.

    A model whose server fails drops out, and its error is raised once the other models have finished.
    """
    run = _Run(tally, players, concurrency, on_step)
    try:
        if concurrency == 1:
            # A team's own agent may rely on the main thread.
            run.play_jobs()
        else:
            # Daemon threads, so that Ctrl-C does not wait for replies that may take minutes.
            threads = [threading.Thread(target=run.play_jobs, daemon=True) for _ in range(concurrency)]
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(0.5)  # On Windows, Ctrl-C cannot interrupt a wait with no limit.
    finally:
        run.close()
    run.raise_failures()


class _Run:
    def __init__(
        self, tally: Tally, players: Sequence[Player], concurrency: int, on_step: Callable[[Json], None]
    ) -> None:
        self._tally, self._players, self._on_step = tally, players, on_step
        self._jobs = self._missing(longest_first=concurrency > 1)
        self._lock = threading.Lock()
        self._failures: dict[str, BaseException] = {}
        self._stopping = self._closed = False

    def play_jobs(self) -> None:
        while job := self._next_job():
            try:
                self._play(*job)
            except (Exception, SystemExit) as error:  # noqa: BLE001 - It is raised again in the main thread.
                self._fail(job[1], error)

    def close(self) -> None:
        with self._lock:
            self._stopping = self._closed = True

    def raise_failures(self) -> None:
        errors = list(self._failures.values())
        for error in errors:
            if not isinstance(error, GeoShieldError):
                raise error
        if errors:
            raise GeoShieldError("\n".join(map(str, errors)))

    def _missing(self, longest_first: bool) -> Iterator[Job]:
        tasks = self._tally.tasks
        if longest_first:
            # Short episodes then fill the gaps at the end, where long ones would leave most threads idle.
            tasks = sorted(tasks, key=lambda task: -get_task(task)[1].max_steps)
        seeds = range(self._tally.seeds)
        for task in tasks:
            if longest_first:
                yield from ((task, player, seed) for seed in seeds for player in self._players)
            else:
                yield from ((task, player, seed) for player in self._players for seed in seeds)

    def _next_job(self) -> Job | None:
        with self._lock:
            for task, player, seed in self._jobs:
                if self._may_play(player) and not self._tally.cells[task, player.name].has_finished(seed):
                    return task, player, seed
        return None

    def _may_play(self, player: Player) -> bool:
        return not self._stopping and player.name not in self._failures

    def _fail(self, player: Player, error: BaseException) -> None:
        with self._lock:
            self._failures.setdefault(player.name, error)
            models_left = any(other.model and other.name not in self._failures for other in self._players)
            self._stopping |= not (isinstance(error, ModelError) and models_left)

    def _play(self, task_name: str, player: Player, seed: int) -> None:
        engine, task = get_task(task_name)
        actions = self._tally.cells[task_name, player.name].actions(seed)
        episode = runner.replay(engine, Case(task.task_id, seed, self._tally.split), actions)
        episode_id, observation = runner.local_episode_id(episode.case_id), episode.observe()
        while not episode.done and self._may_play(player):
            request = runner.act_request(engine, task.task_id, episode_id, observation, actions)
            started = time.perf_counter()
            try:
                action, calls = player.act(request)
            except ModelError:
                raise
            except GeoShieldError as error:
                raise GeoShieldError(f"on {self._tally.split} seed {seed}, {error}") from error
            seconds = time.perf_counter() - started
            actions.append(action)
            result = episode.step(action)
            observation = result.observation
            record = {
                "agent": player.name,
                "task": task_name,
                "seed": seed,
                "step": len(actions),
                "action": action,
                "reward": result.reward,
                "error": result.info.get("error") or None,
                "score": episode.score,
                "seconds": round(seconds, 6),
                "calls": calls,
            }
            with self._lock:
                if not self._closed:
                    self._tally.add(record)
                    self._on_step(record)
