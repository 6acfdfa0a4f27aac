import asyncio
import sys
from collections.abc import Sequence

import click

from geoshield.protocol.endpoints import (
    DEFAULT_CONCURRENCY,
    MAX_CONCURRENCY,
    Endpoint,
    clean_secret,
    clean_token,
    clean_url,
)
from geoshield.registry import get_engine, task_name
from geoshield.runner import DEFAULT_REPLY_SECONDS


@click.command()
@click.argument("url")
@click.option("--team", metavar="SLUG", help="The slug that the endpoint must give at hello.")
@click.option("--env", help="Every task of this environment.")
@click.option(
    "--task", "tasks", multiple=True, help="Like watch/1; repeatable.  [default: triage and crisis]"
)
@click.option("--concurrency", type=click.IntRange(1, MAX_CONCURRENCY), default=DEFAULT_CONCURRENCY)
@click.option("--reply-seconds", type=click.FloatRange(0.01, 3600), default=DEFAULT_REPLY_SECONDS)
@click.option("--wake-seconds", type=click.IntRange(1, 3600), default=10, help="For a host that sleeps.")
@click.option(
    "--secret", envvar="GEOSHIELD_SIGNING_SECRET", show_envvar=True, default="", help="Signs each request."
)
@click.option(
    "--auth-token", envvar="GEOSHIELD_AGENT_TOKEN", show_envvar=True, default="", help="Sent as Bearer."
)
def command(
    url: str,
    team: str | None,
    env: str | None,
    tasks: Sequence[str],
    concurrency: int,
    reply_seconds: float,
    wake_seconds: int,
    secret: str,
    auth_token: str,
) -> None:
    """Try an agent's endpoint from this machine, as the platform would.

    It says hello, then plays the public cases of the platform's free check. No site or account is needed.
    The exit status is 1 if hello fails or the endpoint loses an episode.

    \b
    Example:
      geoshield check http://127.0.0.1:8000 --team red-kites
    """
    from geoshield.protocol.check import run_check
    from geoshield.protocol.playing import check_tasks

    if env:
        engine = get_engine(env)
        tasks = [*tasks, *(task_name(engine, task) for task in engine.tasks)]
    names = check_tasks(tasks)
    endpoint = Endpoint(
        clean_url(url), secret and clean_secret(secret), clean_token(auth_token), concurrency, reply_seconds
    )
    if not asyncio.run(run_check(endpoint, team, names, wake_seconds, click.echo)):
        sys.exit(1)
