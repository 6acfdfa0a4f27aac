import os
import signal
import sys
import time
from ipaddress import ip_address
from socket import socket

import click

from geoshield import GeoShieldError
from geoshield.agents.listen import listen, local_url
from geoshield_site import data_path
from geoshield_site.supervisor import Supervisor

_MANAGE = ("geoshield_site", "manage")
_CELERYS_ROOT_WARNING = "ignore:You're running the worker with superuser"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines connect.")
@click.option("--port", type=click.IntRange(0, 65535), default=7860)
@click.option(
    "--demo",
    is_flag=True,
    help="Also rank a sample agent, in the practice round and in one for each plug-in.",
)
def command(host: str, port: int, demo: bool) -> None:
    """Run the whole site until stopped: web server, worker and sweeper."""
    listener = listen(host, port)
    environment = site_environment(listener)
    if demo and not environment.keys() & {"GEOSHIELD_LOCAL_AGENTS", "GEOSHIELD_AGENT_NETWORKS"}:
        raise GeoShieldError(
            "--demo serves its agent on loopback, which a site that others can reach does not call; "
            "leave it out"
        )
    if os.geteuid() == 0:
        click.echo(
            "Warning: running as root. A site that others can reach should have its own user.", err=True
        )
        environment.setdefault("PYTHONWARNINGS", _CELERYS_ROOT_WARNING)
    supervisor = Supervisor(environment)
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    try:
        # The worker tests the sandbox too, but would be started again and again if that failed.
        if environment.get("GEOSHIELD_SANDBOX", "").strip().lower() == "on":
            click.echo(supervisor.run(*_MANAGE, "checksandbox"), nl=False)
        _serve(supervisor, listener, environment.get("SITE_URL"), demo)
    finally:
        supervisor.stop()


def site_environment(listener: socket) -> dict[str, str]:
    """Return the child processes' environment.

    A loopback site may call the local agents of the operator's own teams, and has no rate limit.
    """
    given = {name: value for name, value in os.environ.items() if value.strip()}
    given["GEOSHIELD_DATA_DIR"] = str(data_path())
    # The children start in another folder, and must still find the operator's settings module or plug-in.
    if "PYTHONPATH" in given:
        folders = filter(None, given["PYTHONPATH"].split(os.pathsep))
        given["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, folders))
    if "SITE_URL" in given or not ip_address(listener.getsockname()[0]).is_loopback:
        return given
    local = {"GEOSHIELD_LOCAL_AGENTS": "on", "GEOSHIELD_RATE_LIMIT": "off"}
    return {**local, "SITE_URL": local_url(listener), **given}


def _serve(supervisor: Supervisor, listener: socket, site_url: str | None, demo: bool) -> None:
    prepared = supervisor.run(*_MANAGE, "prepare", *(["--demo"] if demo else [])).splitlines()
    demo_access = prepared.pop().split() if demo else None
    for line in prepared:
        click.echo(line)

    web = ("gunicorn", "--config", "python:geoshield_site.gunicorn", "--bind", f"fd://{listener.fileno()}")
    supervisor.start("web server", *web, pass_fds=[listener.fileno()])
    supervisor.start("worker", "celery", "--quiet", "--app", "geoshield_site.celery", "worker")
    supervisor.start("sweeper", *_MANAGE, "sweep", "--forever")
    url = local_url(listener)
    _wait_until_healthy(supervisor, url)
    click.echo(f"GeoShield is running at {site_url or url} (Ctrl-C stops it)")

    if demo_access:
        from geoshield_site.demo import run_demo

        run_demo(supervisor, url, *demo_access)
        click.echo(f"Leaderboard: {(site_url or url).rstrip('/')}/leaderboard")
    while True:
        supervisor.revive()
        time.sleep(1)


def _wait_until_healthy(supervisor: Supervisor, url: str) -> None:
    import httpx

    while True:
        try:
            httpx.get(f"{url}/health", timeout=2, trust_env=False)
            return
        except httpx.TransportError:
            supervisor.revive()


def _stop(number: int, frame: object) -> None:
    # Stopping takes a moment, and a second Ctrl-C must not cut it short and leave processes behind.
    for other in _STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(0)
