"""The `AgentLink` to an agent that connects outward, with the deadlines, retries and limits of HTTP."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from django.conf import settings

from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.deadlines import Deadline, DeadlineClock, Grace
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import AgentLink, Tries, too_late
from geoshield.protocol.replies import action_in, parse_reply
from geoshield.wire import Json
from submissions.links.socket.channel import Channel
from submissions.models import Submission


@dataclass(slots=True)
class _Call:
    body: bytes
    started: float
    """When this try was sent, on the `DeadlineClock`."""
    deadline: Deadline
    reply: asyncio.Future[bytes]


class SocketLink(AgentLink):
    def __init__(self, submission: Submission, grace: Grace, latency: Latency | None = None) -> None:
        super().__init__(submission.concurrency, submission.reply_seconds, latency)
        self._team = submission.team.slug
        self._resumed = submission.cases_sent
        self._clock = DeadlineClock(self.reply_seconds, grace)
        self._channel = Channel(submission.agent_id, submission.pk, self)
        self._calls: dict[str, _Call] = {}
        self._longest_absence: float = settings.GEOSHIELD_RECONNECT_SECONDS
        self._platform_worked_at = time.monotonic()
        self._present_or_failed = asyncio.Event()
        self._failure: Exception | None = None

    async def __aenter__(self) -> Self:
        await self._channel.bus.open()
        self._tasks = [asyncio.create_task(work) for work in (self._channel.follow_agent(), self._tick())]
        for task in self._tasks:
            task.add_done_callback(self._task_ended)
        return self

    async def __aexit__(self, *exception: object) -> None:
        for task in self._tasks:
            task.cancel()
        await self._channel.bus.close()

    async def hello(self, team: str | None, wake_seconds: float) -> str:
        """Wait for the agent to answer a ping. Its token has already proved whose it is."""
        if not self._resumed:
            self._longest_absence = wake_seconds
        await self.ready()
        self._longest_absence = settings.GEOSHIELD_RECONNECT_SECONDS
        return self._team

    async def ready(self) -> None:
        while self._clock.away and not self._failure:
            self._present_or_failed.clear()
            await self._present_or_failed.wait()
        if self._failure:
            raise self._failure

    async def act(self, body: bytes) -> Any:
        # Over HTTP an exception is a 500, which is retried; the same agent must get the same score here.
        tries = Tries(self._clock, self.reply_seconds)
        while True:
            try:
                return await self._call(body, tries.deadline)
            except EndpointError as error:
                if error.cause is not Cause.EXCEPTION or not await tries.again(error.retry_after):
                    raise

    async def _call(self, body: bytes, deadline: Deadline) -> Any:
        if self._failure:
            raise self._failure
        call_id, reply = secrets.token_hex(12), asyncio.get_running_loop().create_future()
        self._calls[call_id] = _Call(body, self._clock.reading(), deadline, reply)
        self._channel.send({"type": "act", "id": call_id}, body)
        try:
            return action_in(parse_reply(await self._clock.within(deadline, reply)))
        except TimeoutError:
            if self._clock.away:
                detail = "the agent was away past the deadline and the run's grace"
                raise EndpointError(Cause.OFFLINE, detail) from None
            raise too_late(deadline) from None
        finally:
            self._calls.pop(call_id, None)

    # What the channel reports.

    def session_began(self) -> None:
        for call_id, call in self._calls.items():
            self._channel.send({"type": "act", "id": call_id}, call.body)

    def agent_sent(self, header: Json, body: bytes) -> None:
        self._clock.agent_heard()
        self._platform_worked_at = time.monotonic()
        self._present_or_failed.set()
        call = None if header["type"] == "pong" else self._calls.get(header["id"])
        if call is None or self._clock.has_passed(call.deadline):
            return
        if header["type"] == "error":
            detail, wait = body.decode(errors="replace"), header.get("retry_after")
            self._settle(header["id"], EndpointError(Cause.EXCEPTION, detail, retry_after=wait))
        else:
            self.latency.add(self._clock.now - call.started)
            self._settle(header["id"], body)

    def agent_silent(self, gone: bool) -> None:
        self._clock.agent_silent(gone)
        self._platform_worked_at = time.monotonic()
        if self._clock.away_seconds > self._longest_absence:
            detail = f"the agent was not connected for {self._longest_absence:g} s"
            self._fail(EndpointError(Cause.OFFLINE, detail))

    def platform_down(self) -> None:
        self._clock.platform_down()
        if time.monotonic() - self._platform_worked_at > settings.GEOSHIELD_RECONNECT_SECONDS:
            self._fail(ConnectionError("no web process can be reached, so neither can the agent"))

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(self._clock.period)
            self._channel.tick()

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._present_or_failed.set()
        for call_id in list(self._calls):
            self._settle(call_id, self._failure)

    def _settle(self, call_id: str, outcome: bytes | Exception) -> None:
        reply = self._calls.pop(call_id).reply
        with suppress(asyncio.InvalidStateError):  # Its caller has been cancelled.
            if isinstance(outcome, Exception):
                reply.set_exception(outcome)
            else:
                reply.set_result(outcome)
