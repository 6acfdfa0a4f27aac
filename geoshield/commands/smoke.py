import json
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import click
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect as open_socket

from geoshield import runner, wire
from geoshield.client import connect
from geoshield.engine import Case, Engine, Result
from geoshield.errors import GeoShieldError, UnavailableError
from geoshield.local import make
from geoshield.parsing import shown
from geoshield.registry import get_engine, task_name
from geoshield.remote.connection import Connection, base_url, bearer
from geoshield.wire import Json

_SEED = 1
_SECONDS = 30
_RETRIES = 1

Player = Callable[[Json, list[Any]], list[Result]]
"""Takes a reset's arguments and the actions, and returns the result of each."""


@click.command()
@click.argument("url")
@click.option("--token", help="Play as the team that has this API token.")
def command(url: str, token: str | None) -> None:
    """Play every task of the site at URL over HTTP, in a batch and over WebSocket.

    Each episode must equal the same one played in this process. The exit status is 1 if any does not.
    """
    passed = []
    for base, engine in _environments(base_url(url), token).items():
        ways = {"HTTP": _over_http, "batch": _in_a_batch, "WebSocket": _over_websocket}
        players: dict[str, Player] = {name: partial(way, base, token) for name, way in ways.items()}
        for task in engine.tasks:
            for way, problem in _problems(engine, task.task_id, players).items():
                click.echo(
                    f"{task_name(engine, task):<12}{way:<11}{f'FAILED: {problem}' if problem else 'ok'}"
                )
                passed.append(problem is None)
    if not all(passed):
        raise click.ClickException(f"{passed.count(False)} of {len(passed)} episodes failed")
    click.echo(f"All {len(passed)} episodes equal those played in this process.")


def _environments(url: str, token: str | None) -> dict[str, Engine]:
    with closing(Connection(url, "an episode API", token, _SECONDS)) as site:
        health = site.request("GET", "/health", _RETRIES)
        if "env" not in health:
            raise GeoShieldError(f"{url} answered, but not as an episode API does")
        if "/envs/" in url:
            return {url: get_engine(health["env"])}
        listed = site.request("GET", "/envs", _RETRIES)["environments"]
    engines = {}
    for env in listed:
        try:
            engines[url + env["url"]] = get_engine(env["id"])
        except UnavailableError:
            click.echo(f"Skipped {shown(env['id'])}, which cannot be loaded here to compare with.")
    return engines


def _problems(engine: Engine, task_id: int, players: dict[str, Player]) -> dict[str, str | None]:
    arguments = {"task_id": task_id, "seed": _SEED}
    agents = engine.agents()
    actions = runner.play(engine, Case(task_id, _SEED), agents.get("rules") or agents["random"]).actions
    local = make(engine.id)
    expected = [local.reset(**arguments), *map(local.step, actions)]  # type: ignore[arg-type]
    problems: dict[str, str | None] = {}
    for name, player in players.items():
        try:
            problems[name] = _difference(player(arguments, actions), expected)
        except (GeoShieldError, WebSocketException, OSError) as error:
            problems[name] = str(error) or type(error).__name__
    return problems


def _difference(results: list[Result], expected: list[Result]) -> str | None:
    for step, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        if result != wanted:
            return f"the reply to {f'step {step}' if step else 'the reset'} differs from this version's"
    return None


def _over_http(base: str, token: str | None, arguments: Json, actions: list[Any]) -> list[Result]:
    with connect(base, token=token, timeout=_SECONDS, retries=_RETRIES) as env:
        return [env.reset(**arguments), *map(env.step, actions)]


def _in_a_batch(base: str, token: str | None, arguments: Json, actions: list[Any]) -> list[Result]:
    with connect(base, token=token, timeout=_SECONDS, retries=_RETRIES) as env:
        return [*env.reset_batch([arguments]), *(env.step_batch([action])[0] for action in actions)]


def _over_websocket(base: str, token: str | None, arguments: Json, actions: list[Any]) -> list[Result]:
    results = []
    with open_socket(f"ws{base[4:]}/ws", additional_headers=bearer(token), open_timeout=_SECONDS) as socket:
        for kind, data in [("reset", arguments), *(("step", action) for action in actions)]:
            socket.send(wire.dumps({"type": kind, "data": data}))
            reply = json.loads(socket.recv(_SECONDS))
            data = reply["data"]
            if reply["type"] == "error":
                raise GeoShieldError(data["message"])
            results.append(Result(data["observation"], data["reward"], data["done"], data["metadata"]))
    return results
