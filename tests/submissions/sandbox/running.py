"""Calling an agent in a real sandbox, with no database."""

import asyncio
import json
from textwrap import dedent

import psutil

from geoshield.protocol.causes import EndpointError
from submissions.links.sandbox import capacity
from submissions.links.sandbox.limits import Limits
from submissions.links.sandbox.link import SandboxLink, Upload

# Much quicker to start than the kit, which matters on a busy machine.
BARE = "exec:python -S mine.py"
_LOOP = """
for line in sys.stdin:
    print(json.dumps(act(json.loads(line))))
"""


def bare(source):
    """The files of a `BARE` agent with this `act`."""
    return {"mine.py": f"import json, os, sys, time\n{dedent(source)}{_LOOP}"}


def link_to(files, spec="mine:act", cpus=1, memory_mb=512, concurrency=1, reply_seconds=120, used=0, **model):
    def unpack(folder):
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(dedent(text))

    limits = Limits(cpus, memory_mb)
    upload = Upload(unpack, spec, limits, **model)
    return SandboxLink(upload, capacity.reserve(limits), concurrency, reply_seconds, tokens_used=used)


async def outcome(link, request):
    """The action, or the `EndpointError`."""
    try:
        await link.ready()
        return await link.act(json.dumps(request).encode())
    except EndpointError as error:
        return error


def call(link, *requests, at_once=False):
    async def run():
        async with link:
            await link.hello("team", 1)
            if at_once:
                return await asyncio.gather(*(outcome(link, request) for request in requests))
            return [await outcome(link, request) for request in requests]

    return asyncio.run(run())


def causes(outcomes):
    return [each.cause.value if isinstance(each, EndpointError) else each for each in outcomes]


def processes_with(mark):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if any(mark in word for word in each.info["cmdline"] or ())]
