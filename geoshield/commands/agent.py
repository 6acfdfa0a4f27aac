from contextlib import suppress

import click

from geoshield.agents.listen import listen, local_url
from geoshield.commands import site_options
from geoshield.commands.process_options import lineup_for, processes_option


@click.command()
@click.argument("agent", metavar="NAME|module:callable|exec:COMMAND")
@click.option("--connect", is_flag=True, help="Connect outward to the site, in place of listening on a port.")
@click.option("--name", help="With --connect: the agent's name on the site.")
@site_options.concurrency
@processes_option
@site_options.take_over
@site_options.site
@site_options.optional_token
@click.option("--team", metavar="SLUG", help="Without --connect: your team's slug, which `hello` must give.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines connect.")
@click.option(
    "--secret",
    envvar="GEOSHIELD_SIGNING_SECRET",
    show_envvar=True,
    help="The agent's signing secret. With it, requests that the platform did not sign are refused.",
)
def command(
    agent: str,
    connect: bool,
    name: str | None,
    concurrency: int | None,
    processes: int | None,
    take_over: bool,
    site: str,
    token: str | None,
    team: str | None,
    port: int,
    host: str,
    secret: str | None,
) -> None:
    """Keep an agent ready for the platform to call: connected outward, or served on a port.

    NAME is random, rules, reference, convoy or llm. Your own function, plain or async, takes the request
    (env, task_id, step, observation, previous_actions) as a dict and returns the action.
    A COMMAND reads requests and writes actions, one line of JSON each.

    \b
    Examples:
      geoshield agent my_agent:act --connect
      geoshield agent my_agent:act --team red-kites --port 8000
    """
    if connect:
        _stay_connected(
            agent, name, concurrency, processes, take_over, site, site_options.require_token(token)
        )
    elif team is None:
        raise click.UsageError("Missing option '--team', to serve the agent on a port. Or add --connect.")
    else:
        _serve(agent, processes, team, port, host, secret)


def _stay_connected(
    spec: str,
    name: str | None,
    concurrency: int | None,
    processes: int | None,
    take_over: bool,
    site: str,
    token: str,
) -> None:
    from geoshield.commands import connected
    from geoshield.commands.terminal import say
    from geoshield.remote.platform_client import PlatformClient

    portal = PlatformClient(site, token)
    _, connection = connected.prepare(
        portal, token, spec, name, concurrency, "standing", take_over, processes
    )
    with connection, suppress(KeyboardInterrupt):
        say(f"Waiting for runs. Start one at {portal.url}/portal, or stop with Ctrl-C.")
        connected.follow_every_run(portal, connection)


def _serve(agent: str, processes: int | None, team: str, port: int, host: str, secret: str | None) -> None:
    from aiohttp import web

    from geoshield.agents.server import agent_app

    app = agent_app(lineup_for([agent], processes, None).served(agent), team, secret)
    listener = listen(host, port)
    click.echo(f"Serving {agent} for team {team} at {local_url(listener)}")
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=2)
