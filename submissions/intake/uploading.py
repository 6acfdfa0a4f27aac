"""Accepting an upload: reading it, storing it, making it an agent's code, and starting its check."""

import posixpath
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from django.db import transaction

from accounts.access import ban_notice
from accounts.models import Team, User
from accounts.names import clean_line, clean_name
from accounts.rosters import hold_team
from geoshield.agents.archive import Code, read_file
from geoshield.agents.identity import default_name, free_name
from geoshield.errors import FieldError
from geoshield.protocol.frames import MAX_SPEC_CHARS
from rounds.models import Round
from submissions.agents import registration, storage
from submissions.intake import accepting
from submissions.links.socket import connections
from submissions.models import Agent, AgentKind, Submission, Upload
from submissions.refusals import NotEligibleError, OverQuotaError, RefusalError

_teams_uploading: set[int] = set()
_lock = threading.Lock()


@dataclass(frozen=True)
class Received:
    upload: Upload
    agent: Agent
    check: Submission | None
    """None if the team has used up its checks for the hour, which must not keep it from submitting."""
    submission: Submission | None


def receive(
    user: User,
    team: Team,
    file: IO[bytes],
    spec: str,
    filename: str = "",
    name: str = "",
    round: Round | None = None,
    submit: bool = False,
) -> Received:
    """Make the file the code of the agent `name`, which is registered if it is new, and start a check.

    The check has the tasks, limits and model of `round`. With `submit` the agent enters that round too.
    """
    accepting.require_accepted(AgentKind.UPLOAD, round)
    if team.ban_reason:
        raise NotEligibleError(ban_notice(team))
    if not (spec := unicodedata.normalize("NFC", spec.strip())) or not spec.isprintable():
        raise FieldError("spec", "name the agent on one line, like mine:act or exec:node agent.js")
    if len(spec) > MAX_SPEC_CHARS:
        raise FieldError("spec", f"it may have {MAX_SPEC_CHARS} characters")
    name, filename = name and clean_name(name), clean_line("filename", filename, 255)
    with _one_at_a_time(team), read_file(file, filename, spec) as code:
        name = name or _default_name(team, spec, code)
        upload = storage.store(team, user, code, replaces=_agent_for(team, name))
    with transaction.atomic():
        agent = _give_code(hold_team(team.pk), upload, spec, name, round)
        check = _start_check(user, agent, round)
        return Received(
            upload, agent, check, accepting.submit(user, round, agent) if round and submit else None
        )


@contextmanager
def _one_at_a_time(team: Team) -> Iterator[None]:
    """Unpacking can take seconds, so one team must not fill this process's threads with it."""
    with _lock:
        if team.pk in _teams_uploading:
            raise OverQuotaError("another upload of your team's is being read; try again in a moment", 2)
        _teams_uploading.add(team.pk)
    try:
        yield
    finally:
        _teams_uploading.remove(team.pk)


def _default_name(team: Team, spec: str, code: Code) -> str:
    """Name the agent after its spec, and leave alone any agent of another kind that is named so too."""
    files = code.sizes
    name = clean_name(default_name(spec, None, is_file=lambda word: posixpath.normpath(word) in files))
    others = registration.active_agents(team).exclude(kind=AgentKind.UPLOAD)
    return free_name(name, others.values_list("name", flat=True))


def _agent_for(team: Team, name: str) -> Agent | None:
    """Return the agent that gets the code, if it exists."""
    agents = registration.active_agents(team)
    agent = next((each for each in agents if each.name.casefold() == name.casefold()), None)
    if agent and agent.kind != AgentKind.UPLOAD:
        if connections.is_connected(agent.pk):
            raise RefusalError(f"a program is connected as {agent.name!r}; stop it, or choose another name")
        runs = agent.submissions.filter(status__in=Submission.UNFINISHED).exclude(kind=AgentKind.UPLOAD)
        if run := runs.order_by("pk").first():
            raise RefusalError(f"{run} still needs the agent {agent.name!r} as it is; choose another name")
    return agent


def _give_code(team: Team, upload: Upload, spec: str, name: str, round: Round | None) -> Agent:
    storage.require_stored(team, upload.archive_id)
    agent = _agent_for(team, name) or registration.register_agent(team, name, "")[0]
    agent.kind, agent.code_sha256, agent.spec = AgentKind.UPLOAD, upload.archive_id, spec
    agent.uploaded_for = round
    agent.url = agent.sealed_token = agent.code = ""
    agent.owner = None
    agent.save()
    storage.evict(team)
    return agent


def _start_check(user: User, agent: Agent, round: Round | None) -> Submission | None:
    """Start a check, unless the same one is under way, as when an upload is sent again after a lost reply."""
    tasks = accepting.contest_tasks(round) if round else []
    same: dict[str, object] = {
        "code_sha256": agent.code_sha256,
        "spec": agent.spec,
        "round": None,
        "trial_of": None,
        "late_in": None,
    }
    if round:
        same["check_for"] = round
    for check in agent.submissions.filter(status__in=Submission.UNFINISHED, **same):
        if check.check_tasks == tasks or not tasks:
            return check
    try:
        return accepting.start_check(user, agent, round=round)
    except OverQuotaError:
        return None
