"""What `submit --agent` and `agent --connect` share: connecting an agent, and following its runs."""

import shlex
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePath
from queue import Empty
from typing import Literal

from geoshield.agents.connection import OutwardConnection
from geoshield.agents.identity import MAX_NAME_CHARS, default_name, numbered_names
from geoshield.agents.lineup import is_own_function
from geoshield.commands.process_options import advise, lineup_for
from geoshield.commands.terminal import print_submission, say, show_progress
from geoshield.errors import GeoShieldError
from geoshield.protocol.frames import MAX_SPEC_CHARS
from geoshield.remote.connection import UNAVAILABLE, StatusError
from geoshield.remote.platform_client import PlatformClient
from geoshield.wire import Json

_POLL_SECONDS = 0.5
_NOMINATION_POLL_SECONDS = 15
_MOST_NUMBERED = 100

Purpose = Literal["submission", "check", "standing"]
"""Why a program connects: for one run, for one free check, or to wait for any run."""
Agents = dict[str, Json]
"""The team's agents, by their names in `casefold`."""


def prepare(
    portal: PlatformClient,
    token: str,
    spec: str,
    name: str | None,
    concurrency: int | None,
    purpose: Purpose,
    take_over: bool = False,
    processes: int | None = None,
) -> tuple[Json, OutwardConnection]:
    """Load the agent and register it if it is new. Returns its record, and a connection not yet opened.

    The site refuses, and changes nothing, if another program is using that agent.
    """
    # Even one thread that holds the interpreter would silence the connection, so the team's code runs apart.
    apart = is_own_function(spec) and not spec.startswith("__main__:")
    lineup = lineup_for([spec], processes or (1 if apart else None), concurrency)
    function = lineup.served(spec)
    code = lineup.code_digest(spec, function)
    wanted = unicodedata.normalize("NFC", " ".join((name or default_name(spec, function)).split()))
    given = {
        "url": None,
        "concurrency": concurrency,
        "spec": (PurePath(spec).name if PurePath(spec).is_absolute() else spec)[:MAX_SPEC_CHARS],
        # A take-over happens in the handshake, which also ends the other program's connection.
        "code": None if take_over else code,
    }
    settings = {field: value for field, value in given.items() if value is not None or field == "url"}

    def choose(agents: Agents) -> str:
        chosen = (
            wanted if name else _own_name(agents, wanted, may_add=purpose != "standing" and not take_over)
        )
        if purpose == "check" and not take_over and _is_needed(portal, agents.get(chosen.casefold())):
            return _own_name(agents, f"{chosen[: MAX_NAME_CHARS - 12]} check", may_add=True)
        return chosen

    agent = _register(portal, choose, settings)
    if processes and agent["concurrency"] < processes:
        agent = portal.call("PATCH", f"/agents/{agent['id']}", json={**settings, "concurrency": processes})
    if agent["name"].casefold() != wanted.casefold():
        say(f"This program plays as {agent['name']!r}, since {wanted!r} is another program's.")
    flags = {"temporary": int(purpose != "standing"), "take_over": int(take_over)}
    return agent, OutwardConnection(portal.url, token, agent, lineup, function, say, code=code, **flags)


def _own_name(agents: Agents, default: str, may_add: bool) -> str:
    """Return the default name as this member has it. Teammates who paste one command get an agent each.

    Unless it `may_add` a numbered one, a member who has none yet means the team's agent of that name.
    An uploaded agent is passed over, since connecting as it would take its code away.
    """
    uploads = {name for name, agent in agents.items() if agent.get("kind") == "upload"}
    names = islice(
        (name for name in numbered_names(default) if name.casefold() not in uploads), _MOST_NUMBERED
    )
    owners = {name: agents.get(name.casefold(), {}).get("owner") for name in names}
    own = (name for name, owner in owners.items() if owner == "you")
    unowned = (name for name, owner in owners.items() if owner is None and may_add)
    return next(chain(own, unowned, owners))


def _is_needed(portal: PlatformClient, agent: Json | None) -> bool:
    """Return whether a check must leave the agent alone: it is connected, or has a ranked run to play."""
    if agent is None:
        return False
    runs = (run for run in portal.listing("/submissions")["results"] if run["agent"] == agent["id"])
    return agent["connected"] or any(run["round"] and run["status"] in ("queued", "running") for run in runs)


def _register(portal: PlatformClient, choose: Callable[[Agents], str], settings: Json) -> Json:
    """Update or create the agent of the chosen name, and choose again if a teammate has just taken it."""
    refusals: dict[str, StatusError] = {}
    while True:
        agents = {each["name"].casefold(): each for each in portal.listing("/agents")["results"]}
        name = choose(agents)
        existing = agents.get(name.casefold())
        if name in refusals:
            raise refusals[name]
        try:
            if existing:
                return portal.call("PATCH", f"/agents/{existing['id']}", json=settings)
            return portal.call("POST", "/agents", json={"name": name, **settings})
        except StatusError as error:
            if error.status != 409:
                raise
            refusals[name] = error


def command_for(spec: str, agent: Json) -> str:
    return shlex.join(["geoshield", "agent", spec, "--connect", "--name", agent["name"]])


def follow(portal: PlatformClient, submission_id: int, connection: OutwardConnection) -> Json:
    """Show a submission's progress, and return it once it has ended."""
    submission = show_progress(_updates(portal, submission_id, connection), as_lines=True)
    advise(connection.lineup)
    return submission


def follow_every_run(portal: PlatformClient, connection: OutwardConnection) -> None:
    """Print each run of the agent, until the site ends the connection."""
    while True:
        connection.check()
        with suppress(Empty):
            submission_id = connection.runs.get(timeout=_POLL_SECONDS)
            say(f"Submission {submission_id} has started.")
            print_submission(follow(portal, submission_id, connection))


def _updates(portal: PlatformClient, submission_id: int, connection: OutwardConnection) -> Iterator[Json]:
    """Yield the submission until it ends. An outage never ends this, since the agent must stay connected."""
    while True:
        connection.check()
        if submission := _read(portal, submission_id):
            yield submission
            if submission["status"] not in ("queued", "running"):
                return
            if submission["status"] == "queued" and submission["queue_position"] is None:
                _wait_for_its_run(connection, submission_id)
        time.sleep(_POLL_SECONDS)


def _read(portal: PlatformClient, submission_id: int) -> Json | None:
    try:
        return portal.call("GET", f"/submissions/{submission_id}")
    except StatusError as error:
        if error.status not in (429, 500, *UNAVAILABLE):
            raise
    except GeoShieldError:
        pass  # The connection reports a lost network itself.
    return None


def _wait_for_its_run(connection: OutwardConnection, submission_id: int) -> None:
    """Pause between polls of a nomination, which may wait for days."""
    until = time.monotonic() + _NOMINATION_POLL_SECONDS
    while connection.latest_run != submission_id and time.monotonic() < until:
        connection.check()
        time.sleep(0.1)
