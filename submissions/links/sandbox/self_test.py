"""The test that a site or a worker with `GEOSHIELD_SANDBOX=on` must pass before it starts."""

import asyncio
import json
import os
import shutil
import socket
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings

from geoshield.errors import GeoShieldError
from submissions.links.sandbox import capacity, runtime
from submissions.links.sandbox.limits import Limits, Log
from submissions.links.sandbox.process import EndedError, Sandbox, SandboxError, Setup

# Each entry is true if the sandbox has let the program do something that it must not.
_PROBE = """
import ctypes, json, os, resource, socket, sys, threading

def works(action, *arguments):
    try:
        action(*arguments)
    except (OSError, RuntimeError):
        return False
    return True

import geoshield.agents.line_server, numpy
given = json.loads(input())
resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
print(json.dumps({
    "reach the worker's network": works(socket.create_connection, ("127.0.0.1", given["port"]), 5),
    "see the site's files": os.path.exists(given["file"]),
    "change its own code": works(open, "written", "w"),
    "make a namespace": ctypes.CDLL(None).unshare(0x10000000) == 0,
    "choose its cores": works(os.sched_setaffinity, 0, os.sched_getaffinity(0)),
    "pass the limit on processes": works(threading.Thread().start),
}))
"""
_APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_SECONDS = 120


def require_working_sandbox() -> None:
    """Raise a `GeoShieldError` with the cause and its remedy, if the sandbox is on and does not hold."""
    if settings.GEOSHIELD_SANDBOX and (problem := _missing_part() or _failure()):
        raise GeoShieldError(f"GEOSHIELD_SANDBOX is on, but {problem}")


def _missing_part() -> str | None:
    if sys.platform != "linux":
        return "the sandbox needs Linux. Turn it off here."
    for program in ("bwrap", "taskset", "choom", "setpriv"):
        if not shutil.which(program):
            return f"{program} is not installed. Run: apt-get install bubblewrap util-linux"
    if not find_spec("pip"):
        return f"this Python has no pip for teams' requirements. Run: {sys.executable} -m ensurepip"
    try:
        import pyseccomp  # noqa: F401
    except ImportError:
        return f"the Python package pyseccomp is missing. Run: {sys.executable} -m pip install pyseccomp"
    except (RuntimeError, OSError):
        return "libseccomp cannot be loaded. Run: apt-get install libseccomp2"
    return None


def _failure() -> str | None:
    settings.GEOSHIELD_SANDBOX_DIR.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.GEOSHIELD_SANDBOX_DIR) as folder:
        try:
            allowed = asyncio.run(_probe(Path(folder)))
        except OSError as error:
            return f"{str(error).rstrip('.')}. {_remedy(str(error))}"
    return f"a program in the sandbox could {' and '.join(allowed)}. Turn it off here." if allowed else None


async def _probe(code: Path) -> list[str]:
    code.chmod(0o755)
    log = Log()
    sandbox = Sandbox(log)
    try:
        setup = Setup(
            ["python", "-c", _PROBE], code, None, runtime.variables(1), capacity.cores(), Limits(1, 256)
        )
        await sandbox.start(setup)
        with socket.create_server(("127.0.0.1", 0)) as server:
            given = json.dumps({"port": server.getsockname()[1], "file": str(code)})
            answer = await asyncio.wait_for(sandbox.ask(given.encode()), _SECONDS)
    except (EndedError, TimeoutError):
        raise SandboxError(f"Python does not run in the sandbox: {log.text().strip()[-500:]}") from None
    finally:
        await sandbox.close()
    return [deed for deed, done in json.loads(answer).items() if done]


def _remedy(cause: str) -> str:
    if "Unknown option" in cause:
        return "Install bubblewrap 0.8 or later."
    if "Python" in cause or "execvp" in cause:
        return "Python and its packages must be readable by all users."
    with suppress(OSError):
        if _APPARMOR_RULE.read_text().strip() == "1" and os.geteuid() != 0 and not _in_a_container():
            return "AppArmor restricts user namespaces here. Give /usr/bin/bwrap a profile with `userns,`."
    if _in_a_container():
        options = "seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
        return f"A container's default profile forbids this. Run it with the security options {options}."
    return "Let this user make user namespaces: see the sysctl user.max_user_namespaces."


def _in_a_container() -> bool:
    return any(Path(marker).exists() for marker in ("/.dockerenv", "/run/.containerenv"))
