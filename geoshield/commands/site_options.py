"""The options of the commands that call a site."""

import sys
from importlib.resources import files

import click

SITE_FILE = "site.txt"
"""In a kit that a site handed out, this file of the package holds that site's address."""

_TOKEN_HELP = "An API token from the portal. In a terminal it is asked for if missing."


def _default_site() -> str:
    named = files("geoshield") / SITE_FILE
    return named.read_text().strip() if named.is_file() else "http://127.0.0.1:7860"


def require_token(token: str | None) -> str:
    """Return the token that was given, or else ask the person at the terminal for it."""
    if token:
        return token
    if not sys.stdin.isatty():
        raise click.UsageError("Missing option '--token': give it, or set GEOSHIELD_TOKEN.")
    return str(click.prompt("API token, from the site's portal", hide_input=True, err=True))


site = click.option(
    "--site", envvar="GEOSHIELD_URL", show_envvar=True, default=_default_site(), help="The site's address."
)
token = click.option(
    "--token",
    envvar="GEOSHIELD_TOKEN",
    show_envvar=True,
    callback=lambda context, option, value: require_token(value),
    help=_TOKEN_HELP,
)
optional_token = click.option("--token", envvar="GEOSHIELD_TOKEN", show_envvar=True, help=_TOKEN_HELP)
concurrency = click.option(
    "--concurrency", type=int, help="Episodes that the agent can play at once.  [default: 4]"
)
take_over = click.option(
    "--take-over",
    is_flag=True,
    help="Replace a teammate or other code that is connected as this agent, and play on in its runs.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the API's JSON, for scripts.")
