"""`submit --upload`: sending an agent's code to the site, and following its check and its run."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from rich.filesize import decimal

from geoshield.agents.archive import MAX_ARCHIVE_BYTES, MIB, Code, read_path
from geoshield.commands.terminal import follow_with_bar, log_lines, problem_lines, say
from geoshield.errors import RequestError, TooLargeError
from geoshield.remote.platform_client import PlatformClient
from geoshield.wire import Json

_LISTED = 100


def send(portal: PlatformClient, path: Path, spec: str, name: str | None, round: Json) -> Json:
    """Upload the code, and return the site's reply, which has the `upload`, the `agent` and its `check`."""
    if "upload" not in (kinds := round.get("accepts", ["url", "connected"])):
        raise RequestError(
            f"the round {round['slug']} takes no uploads, only agents of the kind {' or '.join(kinds)}; "
            "uploads need a site with GEOSHIELD_SANDBOX=on, and a round that accepts them. Leave out --upload"
        )
    with read_path(path, spec) as code, tempfile.TemporaryFile() as file:
        _list_files(code)
        code.write(file, compressed=True)
        if len(body := file.read(MAX_ARCHIVE_BYTES + 1)) > MAX_ARCHIVE_BYTES:
            raise TooLargeError(f"the files are over the limit of {MAX_ARCHIVE_BYTES // MIB} MiB compressed")
    received = portal.upload(body, spec=spec, name=name or "", round=round["slug"])
    agent = received["agent"]
    say(f"Uploaded as the agent {agent['name']!r}, with the digest {agent['code_sha256']}.")
    return received


def _list_files(code: Code) -> None:
    sizes = code.sizes
    say(f"Sending {len(sizes):,} file{'s' * (len(sizes) != 1)}, {decimal(sum(sizes.values()))}:")
    # Where there are too many to list, those nearest the top are the ones that a person must look over.
    paths = sorted(sizes, key=lambda path: path.count("/"))
    _say_some(f"{path} ({decimal(sizes[path])})" for path in paths)
    if code.left_out:
        say("Left out:")
        _say_some(f"{path} ({why})" for path, why in code.left_out.items())


def _say_some(items: Iterable[str]) -> None:
    lines = list(items)
    for line in lines[:_LISTED]:
        say(f"  {line}")
    if len(lines) > _LISTED:
        say(f"  and {len(lines) - _LISTED:,} more")


def follow(portal: PlatformClient, check: Json | None, submission: Json, wait: bool) -> tuple[Json, bool]:
    """Return the submission, ended if it is waited for, and whether the check found the agent broken.

    The submission did not wait for the check, so neither a queue nor a closed laptop can cost the deadline.
    """
    is_check = check is not None and check["id"] == submission["id"]
    waits_for_close = (
        submission["round"] and submission["status"] == "queued" and not submission["queue_position"]
    )
    if check is None:
        say("Your team has no check left this hour, so this upload has none.")
    if not is_check:
        made = "Nominated, to run at the close," if waits_for_close else "Submitted"
        say(f"{made} as {submission['id']}. The site runs it, so you can stop this command at any time.")
    if not wait:
        return submission, False
    broken = check is not None and not is_check and _follow_check(portal, check)
    if broken:
        say(f"Submission {submission['id']} has the same code. Mend the agent, and upload it again.")
    return (submission if waits_for_close else follow_with_bar(portal, submission["id"])), broken


def _follow_check(portal: PlatformClient, check: Json) -> bool:
    say(f"Checking it on public cases: {check['page_url']}")
    check = follow_with_bar(portal, check["id"])
    failed, lost = check["status"] == "failed", check["episodes_failed"]
    say(f"The check has {check['status']}, and lost {lost} of {check['episodes_total']} episodes.")
    for line in filter(None, [check["error"], *problem_lines(check), *log_lines(check)]):
        say(line)
    return bool(failed or lost == check["episodes_total"])
