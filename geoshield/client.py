"""The episode API's client, which plays an environment on a site just as `geoshield.make` does locally."""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from geoshield import wire
from geoshield.engine import Result
from geoshield.errors import GeoShieldError, RequestError, TooLargeError
from geoshield.remote.connection import UNAVAILABLE, Connection, StatusError, base_url, encode
from geoshield.wire import Json

_RETRY_ON = (429, *UNAVAILABLE)


@dataclass
class _Episode:
    """A remote episode.

    The client chooses its id and counts its steps, so every request is safe to repeat.
    """

    id: str
    last: Result
    steps: int = 0

    def record(self, reply: Json) -> Result:
        self.last = _result(reply)
        self.steps += 1
        return self.last


class RemoteEnv:
    """An environment on a site, with one current episode and one current batch. `connect` returns one."""

    def __init__(self, connection: Connection, retries: int = 5) -> None:
        self._connection = connection
        self._retries = retries
        self._episode: _Episode | None = None
        self._batch: list[_Episode] = []

    def reset(
        self, task_id: int = 1, seed: int | None = None, split: str = "train", source: str = "procedural"
    ) -> Result:
        """Start an episode, on a random seed unless one is given."""
        arguments = _named({"task_id": task_id, "seed": seed, "split": split, "source": source})
        self._episode = _started(self._call("POST", "/reset", encode(arguments)))
        return self._episode.last

    def step(self, action: Any) -> Result:
        """Take a step. An action that cannot be understood is penalised, with `info["error"]`."""
        episode = self._current()
        action = wire.plain_action(action)
        body = encode({"action": action} if isinstance(action, dict) else action)
        url = {"session_id": episode.id, "expected_step": episode.steps}
        return episode.record(self._call("POST", "/step", body, **url))

    def reset_batch(self, episodes: Iterable[Mapping[str, Any]]) -> list[Result]:
        """Start any number of episodes, each from the arguments of `reset`."""
        replies = self._call_batch("reset", "episodes", dict(enumerate(map(_named, episodes))))
        self._batch = [_started(reply) for reply in replies.values()]
        return [episode.last for episode in self._batch]

    def step_batch(self, actions: Sequence[Any]) -> list[Result]:
        """Take one action in each episode of the batch. A finished one ignores it and keeps its result."""
        if len(actions) != len(self._batch):
            raise RequestError(
                f"the batch has {len(self._batch)} episodes, but there are {len(actions)} actions"
            )
        steps = {
            index: _batch_step(index, episode, actions[index])
            for index, episode in enumerate(self._batch)
            if not episode.last.done
        }
        for index, reply in self._call_batch("step", "steps", steps).items():
            self._batch[index].record(reply)
        return [episode.last for episode in self._batch]

    def state(self) -> Json:
        return self._call("GET", "/state", session_id=self._current().id)

    def replay_url(self) -> str:
        """Return the address of the current episode's replay on the site."""
        site_url = re.sub(r"/envs/[^/]+$", "", self._connection.url)
        return f"{site_url}/replays/{self._current().id}"

    def tasks(self) -> list[Json]:
        return list(self._call("GET", "/tasks")["tasks"])

    def info(self) -> Json:
        """Return the full rules."""
        return self._call("GET", "/info")

    def close(self) -> None:
        """Close the connection. The episodes stay on the site until they expire."""
        self._episode, self._batch = None, []
        self._connection.close()

    def __enter__(self) -> "RemoteEnv":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _current(self) -> _Episode:
        if self._episode is None:
            raise RequestError("there is no episode; call reset first")
        return self._episode

    def _call(self, method: str, path: str, body: bytes | None = None, **query: Any) -> Json:
        try:
            return self._connection.request(
                method, path, self._retries, _RETRY_ON, content=body, params=query
            )
        except StatusError as error:
            raise _local_error(error.status, error.detail) from None

    def _call_batch(self, route: str, key: str, items: dict[int, Json]) -> dict[int, Json]:
        replies: list[Json] = []
        for group in _within_limits([encode(item) for item in items.values()]):
            body = b'{"%s":[%s]}' % (key.encode(), b",".join(group))
            replies += self._call("POST", f"/batch/{route}", body)["results"]
        for index, reply in zip(items, replies, strict=True):
            if "session_id" not in reply:
                raise _local_error(reply["status"], f"episode {index} of the batch: {reply['error']}")
        return dict(zip(items, replies, strict=True))


def connect(
    url: str, env: str | None = None, token: str | None = None, timeout: float = 60, retries: int = 5
) -> RemoteEnv:
    """Return an environment at a site's root, with or without `env`, or at a URL that ends in `/envs/NAME`.

    With a team's `token`, episodes answer only to that team. A call that gets no answer within `timeout`
    seconds, or is told to wait, is tried up to `retries` more times, and never takes a step twice.
    """
    return RemoteEnv(Connection(base_url(url, env), "an episode API", token, timeout), retries)


def _local_error(status: int, cause: str) -> GeoShieldError:
    """Return the error that an environment in this process would raise for the same cause."""
    if status == 413:
        return TooLargeError(cause)
    return GeoShieldError(cause) if status in _RETRY_ON else RequestError(cause)


def _named(arguments: Mapping[str, Any]) -> Json:
    return {**arguments, "session_id": uuid.uuid4().hex}


def _started(reply: Json) -> _Episode:
    return _Episode(reply["session_id"], _result(reply))


def _result(reply: Json) -> Result:
    return Result(reply["observation"], reply["reward"], reply["done"], reply["info"])


def _batch_step(index: int, episode: _Episode, action: Any) -> Json:
    if not isinstance(action, dict):
        raise RequestError(f"episode {index} of the batch: in a batch, an action must be a dict")
    # Here too, so that no episode of the batch moves if one action is refused.
    return {"session_id": episode.id, "expected_step": episode.steps, "action": wire.plain_action(action)}


def _within_limits(items: list[bytes]) -> Iterator[list[bytes]]:
    room = wire.MAX_BATCH_BYTES - 1024  # The rest is for the commas and the key.
    group: list[bytes] = []
    size = 0
    for item in items:
        if group and (len(group) == wire.MAX_BATCH_ITEMS or size + len(item) > room):
            yield group
            group, size = [], 0
        group.append(item)
        size += len(item)
    if group:
        yield group
