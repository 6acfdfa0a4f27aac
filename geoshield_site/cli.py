"""The `geoshield` entry point. A command's module is imported only when it is asked for."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from geoshield import GeoShieldError, __version__
from geoshield.streams import print_any_text

_COMMANDS = {
    "up": "geoshield_site.commands.up",
    "manage": "geoshield_site.commands.manage",
    "agent": "geoshield.commands.agent",
    "check": "geoshield.commands.check",
    "play": "geoshield.commands.play",
    "benchmark": "geoshield.commands.benchmark",
    "replay": "geoshield.commands.replay",
    "duel": "geoshield.commands.duel",
    "trajectories": "geoshield.commands.trajectories",
    "submit": "geoshield.commands.submit",
    "status": "geoshield.commands.status",
    "board": "geoshield.commands.board",
    "envs": "geoshield.commands.envs",
    "new-env": "geoshield.commands.new_env",
    "check-env": "geoshield.commands.check_env",
    "audit": "geoshield.commands.audit",
    "verify": "geoshield.commands.verify",
    "smoke": "geoshield.commands.smoke",
}


def _is_installed(command: str) -> bool:
    """The kit that a site hands out has this file, but not the site's own commands."""
    return find_spec(_COMMANDS[command].rpartition(".")[0]) is not None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _COMMANDS if _is_installed(name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if not _is_installed(cmd_name):
            raise click.ClickException(f"`{cmd_name}` runs a site, and only the team's kit is installed here")
        command: click.Command = import_module(_COMMANDS[cmd_name]).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GeoShieldError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="geoshield")
def main() -> None:
    """Benchmark environments for AI agents, and competitions on them."""
    print_any_text()
