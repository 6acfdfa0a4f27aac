"""`up --demo`: a sample agent, entered through the public API as any team would enter one."""

import click

from geoshield import GeoShieldError
from geoshield.agents.listen import listen, local_url
from geoshield.commands.terminal import follow_with_bar, print_board, print_submission
from geoshield.remote.platform_client import PlatformClient
from geoshield_site.supervisor import Supervisor

_PRACTICE = "practice:rules"


def run_demo(supervisor: Supervisor, site_url: str, team: str, token: str, *plugin_entries: str) -> None:
    """Enter a sample agent in each round and print the board. Any failure is reported, and the site stays up.

    An entry is a round's slug and a built-in agent, like `practice-lantern:random`.
    """
    portal = PlatformClient(site_url, token, trust_env=False)
    urls: dict[str, str] = {}
    for entry in (_PRACTICE, *plugin_entries):
        slug, agent = entry.split(":")
        if agent not in urls:
            urls[agent] = _serve(supervisor, agent, team)
        _enter(supervisor, portal, slug, agent, urls[agent])


def _serve(supervisor: Supervisor, agent: str, team: str) -> str:
    with listen("127.0.0.1", 0) as probe:
        url, port = local_url(probe), probe.getsockname()[1]
    name = "sample agent" if agent == "rules" else f"sample agent ({agent})"
    supervisor.start(name, "geoshield_site.sample_agent", agent, "--team", team, "--port", str(port))
    return url


def _enter(supervisor: Supervisor, portal: PlatformClient, slug: str, agent: str, url: str) -> None:
    try:
        registered = portal.register(url, name=f"sample ({agent})", concurrency=16)
        submission = portal.submit(slug, registered["id"])
        print_submission(follow_with_bar(portal, submission["id"], meanwhile=supervisor.revive))
    except GeoShieldError as error:
        click.echo(f"The sample agent was not evaluated this time: {error}", err=True)
    try:
        print_board(portal.board(slug))
    except GeoShieldError as error:
        click.echo(f"There are no standings to show: {error}", err=True)
