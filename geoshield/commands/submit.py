import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from geoshield.commands import site_options
from geoshield.commands.process_options import processes_option
from geoshield.commands.terminal import follow_with_bar, print_submission, say
from geoshield.errors import GeoShieldError
from geoshield.remote.platform_client import PlatformClient
from geoshield.wire import Json

if TYPE_CHECKING:
    from geoshield.agents.connection import OutwardConnection

_Start = Callable[[int], Json]


@click.command()
@click.argument("url", required=False)
@click.option(
    "--agent",
    "spec",
    metavar="NAME|module:callable|exec:COMMAND",
    help="Play this agent here, in place of a URL.",
)
@click.option(
    "--upload",
    type=click.Path(exists=True, path_type=Path),
    help="Send this folder, file or archive, in which --agent is found, for the site to run.",
)
@click.option("--round", "round_slug", default="practice", metavar="SLUG")
@click.option("--name", help="The agent's name. An agent of this name is moved to URL, or to this machine.")
@click.option("--method", help="A few words on how the agent works, for boards to show.")
@click.option("--link", metavar="URL", help="The agent's paper or code, for boards to show.")
@site_options.concurrency
@processes_option
@site_options.take_over
@click.option("--check", is_flag=True, help="Run a free check with the round's tasks and limits instead.")
@click.option("--trial", is_flag=True, help="For organizers: an unranked run, also before the round opens.")
@click.option("--auth-token", envvar="GEOSHIELD_AGENT_TOKEN", show_envvar=True, help="Sent to URL as Bearer.")
@click.option("--wait/--no-wait", default=True, help="Follow the submission to its end.")
@site_options.site
@site_options.optional_token
@site_options.as_json
def command(
    url: str | None,
    spec: str | None,
    upload: Path | None,
    round_slug: str,
    name: str | None,
    method: str | None,
    link: str | None,
    concurrency: int | None,
    processes: int | None,
    take_over: bool,
    check: bool,
    trial: bool,
    auth_token: str | None,
    wait: bool,
    site: str,
    token: str | None,
    as_json: bool,
) -> None:
    """Submit an agent to a round, registering it if it is new.

    With --agent it runs on this machine and connects outward, so it needs no public address. Ctrl-C
    cancels its run. In a final it stays connected for the close.

    With --upload too, the site checks and runs it, so this machine can be off. A check that finds it broken
    gives the exit status 1.

    With a URL, Ctrl-C stops the waiting and not the submission, and a nomination does not wait.

    The exit status is 1 if the submission is refused, fails or is cancelled.

    \b
    Examples:
      geoshield submit --agent mine:act
      geoshield submit --agent mine:act --upload .
      geoshield submit https://agent.example.org --round spring
    """
    _check_usage(url, spec, upload, take_over, wait)
    if processes and (url or upload):
        raise click.UsageError("--processes is for an agent that plays here, so it takes no URL or --upload.")
    token = site_options.require_token(token)
    portal = PlatformClient(site, token)
    round = portal.round(round_slug)
    start: _Start = partial(portal.submit, round_slug, trial=trial)
    if check:
        other_side = round.get("campaigns_from") or round.get("defended_in")
        tasks = [*round["tasks"], *(portal.round(other_side)["tasks"] if other_side else ())]
        start = partial(portal.check, tasks=tasks, round_slug=round_slug)
    if description := _given(method=method, link=link):
        start = partial(_describe_and_start, portal, description, start)
    broken = False
    if upload and spec:
        from geoshield.commands import uploaded

        received = uploaded.send(portal, upload, spec, name, round)
        agent, own_check = received["agent"], received["check"]
        if settings := _given(method=method, link=link, concurrency=concurrency):
            portal.call("PATCH", f"/agents/{agent['id']}", json=settings)
        if check:
            submission = own_check or start(agent["id"])
        else:
            submission = portal.submit(round_slug, agent["id"], trial, code_sha256=agent["code_sha256"])
        submission, broken = uploaded.follow(portal, own_check, submission, wait)
    elif spec is None:
        assert url is not None
        agent = portal.register(url, name=name, concurrency=concurrency, auth_token=auth_token)
        submission = _submit_url(portal, agent, round, start, wait)
    else:
        from geoshield.commands import connected

        purpose: connected.Purpose = "check" if check and wait else "submission"
        agent, connection = connected.prepare(
            portal, token, spec, name, concurrency, purpose, take_over, processes
        )
        ranked_in = None if check or trial else round
        submission = _submit_connected(portal, spec, agent, connection, start, ranked_in, wait)
    if as_json:
        click.echo(json.dumps(submission, indent=2))
    else:
        print_submission(submission)
    if broken or submission["status"] in ("failed", "cancelled"):
        sys.exit(1)


def _check_usage(url: str | None, spec: str | None, upload: Path | None, take_over: bool, wait: bool) -> None:
    if (url is None) == (spec is None):
        raise click.UsageError("Give either --agent, like --agent mine:act, or the URL of an agent.")
    if take_over and not (spec and wait):
        raise click.UsageError("--take-over needs --agent, and cannot go with --no-wait.")
    if upload and (spec is None or take_over):
        raise click.UsageError(
            "--upload needs --agent, like --agent mine:act, and takes no URL or --take-over."
        )


def _given(**options: object) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _describe_and_start(portal: PlatformClient, description: Json, start: _Start, agent_id: int) -> Json:
    portal.call("PATCH", f"/agents/{agent_id}", json=description)
    return start(agent_id)


def _submit_url(portal: PlatformClient, agent: Json, round: Json, start: _Start, wait: bool) -> Json:
    if secret := agent.get("signing_secret"):
        say(f"Registered agent {agent['id']}. Its signing secret, shown this once: {secret}")
    submission = start(agent["id"])
    if submission["round"] and round["kind"] == "final":
        say("Nominated: the agent is evaluated when the round closes, so keep it running.")
    elif wait:
        say(f"Submitted as {submission['id']}; waiting for its score.")
        return follow_with_bar(portal, submission["id"])
    return submission


def _submit_connected(
    portal: PlatformClient,
    spec: str,
    agent: Json,
    connection: "OutwardConnection",
    start: _Start,
    ranked_in: Json | None,
    wait: bool,
) -> Json:
    from geoshield.commands import connected

    later = f"Connect the agent for its run with: {connected.command_for(spec, agent)}"
    if not wait:
        submission = start(agent["id"])
        say(later)
        return submission
    with connection:
        submission = (ranked_in and _run_to_resume(portal, agent, ranked_in)) or start(agent["id"])
        if ranked_in and submission["round"] and ranked_in.get("defended_in"):
            say("This is a duel: the agent plans its campaigns, and stays connected for its defence.")
            submission = _waiting_run(portal, agent, ranked_in["defended_in"]) or submission
        final = ranked_in if ranked_in and ranked_in["kind"] == "final" and submission["round"] else None
        if final and final["state"] == "open":
            # A duel's first run is at the close of its campaign round.
            first = portal.round(final["campaigns_from"]) if final.get("campaigns_from") else final
            closes = (first if first["state"] == "open" else final)["closes"]
            say(f"Nominated as {submission['id']}. It runs at the close, {closes}: leave this on.")
        else:
            kind = "Playing the unranked trial" if submission.get("trial_of") else "Playing submission"
            say(f"{kind} {submission['id']}: {submission['page_url']}")
        try:
            return connected.follow(portal, submission["id"], connection)
        except KeyboardInterrupt:
            if final:
                say(f"The nomination stands. {later}")
            else:
                _cancel(portal, submission)
            raise


def _run_to_resume(portal: PlatformClient, agent: Json, round: Json) -> Json | None:
    """Return a run that is waiting for this agent, so that repeating the command after a crash is free."""
    if round["kind"] == "final" and round["state"] == "open":
        return None
    for slug in filter(None, (round["slug"], round.get("defended_in"))):
        if run := _waiting_run(portal, agent, slug):
            say(f"Submission {run['id']} of this agent has not ended, so it goes on in place of a new one.")
            return run
    return None


def _waiting_run(portal: PlatformClient, agent: Json, round_slug: str) -> Json | None:
    for run in portal.call("GET", "/submissions")["results"]:
        same = (run["agent"], run["round"] or run.get("late_in"), run["kind"]) == (
            agent["id"],
            round_slug,
            "connected",
        )
        if same and run["status"] in ("queued", "running"):
            return dict(run)
    return None


def _cancel(portal: PlatformClient, submission: Json) -> None:
    """Cancel a run whose agent is about to stop, since the team's next run would wait behind it."""
    with suppress(GeoShieldError):
        portal.call("POST", f"/submissions/{submission['id']}/cancel")
        say(f"Submission {submission['id']} is cancelled.")
