"""The link to an uploaded agent, which runs in sandboxes on this worker.

A call has one deadline and one try. The exception is an outage of the model: the sandbox is ended and the
call goes to a new one, with a new deadline. The new sandbox knows nothing of the first try, so even a team
that could bring an outage about would gain no time by it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from geoshield import requirements
from geoshield.agents import line_server
from geoshield.agents.program import LOADING_SECONDS, SILENCE_ADVICE, command_of
from geoshield.errors import RequestError
from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.deadlines import DeadlineClock
from geoshield.protocol.latency import Latency
from geoshield.protocol.link import AgentLink
from geoshield.protocol.replies import action_in, parse_reply
from submissions.links.sandbox import limits, model, packages, runtime
from submissions.links.sandbox.capacity import Place
from submissions.links.sandbox.limits import Gauge, Limits, Log, Usage
from submissions.links.sandbox.model import Model, OutageError, Relay
from submissions.links.sandbox.process import EndedError, Sandbox, Setup

T = TypeVar("T")

EPISODES_PER_CORE_WITH_A_MODEL = 4
_WATCH_SECONDS = 0.1
_REPEATS_FOR_RATE_LIMITS = 5
_LINE_SERVER = ("python", "-P", "-m", line_server.__name__)
_REFUSED_BY_THE_KERNEL = {
    line_server.OUT_OF_MEMORY: (Cause.MEMORY_LIMIT, "the agent asked for more memory than a run may have"),
    line_server.OUT_OF_FILES: (
        Cause.FILE_LIMIT,
        f"the agent filled /tmp, or opened {limits.OPEN_FILES} files",
    ),
}


@dataclass(frozen=True)
class Upload:
    """An uploaded agent, and what its run may use."""

    unpack: Callable[[Path], None]
    """Puts the code in an empty folder. It may block."""
    spec: str
    limits: Limits
    model: str = ""
    tokens: int = 0


class _Lane:
    """The sandbox that plays one episode after another, and is replaced when it fails."""

    sandbox: Sandbox | None = None
    relay: Relay | None = None
    player: object = None

    async def close(self) -> None:
        if self.relay:
            await self.relay.close()
        if self.sandbox:
            await self.sandbox.close()
        self.sandbox = self.relay = None


class SandboxLink(AgentLink):
    def __init__(
        self,
        upload: Upload,
        place: Place,
        concurrency: int,
        reply_seconds: float,
        latency: Latency | None = None,
        log: str = "",
        tokens_used: int = 0,
    ) -> None:
        """`log` and `tokens_used` are those of the run's earlier turns. Leaving the link frees the place."""
        # Without a model to wait for, more episodes than cores would only use up each other's deadlines.
        most = upload.limits.cpus * (EPISODES_PER_CORE_WITH_A_MODEL if upload.model else 1)
        super().__init__(min(concurrency, most), reply_seconds, latency)
        self.log = Log(log)
        self.model = Model(upload.model, upload.tokens, tokens_used)
        self._upload, self._place = upload, place
        self._command = command_of(upload.spec)
        self._lanes = [_Lane() for _ in range(self.concurrency)]
        self._idle = list(self._lanes)
        self._measuring = asyncio.Lock()
        self._held = ExitStack()
        self._preparing: Future[Path | None] | None = None

    async def __aenter__(self) -> Self:
        self._clock = DeadlineClock(self.reply_seconds)
        self._chores = [self._clock.run(), asyncio.create_task(self._watch())]
        # One thread does the slow work on files, so the clearing up follows whatever was begun.
        self._files = ThreadPoolExecutor(1, "upload")
        self._held.callback(self._place.delete_folder)
        return self

    async def __aexit__(self, *exception: object) -> None:
        for chore in self._chores:
            chore.cancel()
        # A run is cancelled when it is stopped, which must not cut this short.
        closing = asyncio.create_task(self._close())
        while not closing.done():
            with suppress(asyncio.CancelledError):
                await asyncio.shield(closing)

    async def hello(self, team: str | None, wake_seconds: float) -> str:
        """Unpack and load the agent. Its code is the team's own, so there is nothing to prove."""
        if self.model.name:
            # Before any case goes out, so that the organizers can still correct the round.
            await self.model.require_known()
        self._preparing = self._files.submit(self._prepare)
        installed = await asyncio.wrap_future(self._preparing)
        cpus = self._upload.limits.cpus
        self._setup = Setup(
            command=self._command or [*_LINE_SERVER, self._upload.spec],
            code=self._place.folder,
            packages=installed,
            variables={
                **runtime.variables(threads=max(1, cpus // self.concurrency)),
                **(self.model.variables() if self.model.name else {}),
            },
            cores=self._place.cores,
            limits=self._upload.limits,
            model_port=model.PORT if self.model.name else 0,
        )
        loads = (self._despite_outages(lane, None) for lane in self._lanes)
        for failure in filter(None, await asyncio.gather(*loads, return_exceptions=True)):
            raise failure
        return team or ""

    async def ready(self) -> None:
        if breach := self.log.breach():
            raise breach

    async def act(self, body: bytes) -> Any:
        # An episode keeps its process, as at home.
        player = asyncio.current_task()
        lane = max(self._idle, key=lambda each: (each.player is player, each.player is None))
        self._idle.remove(lane)
        lane.player = player
        try:
            return await self._despite_outages(lane, body)
        finally:
            self._idle.append(lane)

    def _prepare(self) -> Path | None:
        """Unpack the code, and return the folder of its requirements if it has any."""
        code = self._place.folder
        self._place.make_folder()
        self._upload.unpack(code)
        packages.make_readable(code)
        if not (listed := code / "requirements.txt").is_file():
            return None
        try:
            with listed.open("rb") as file:
                wanted = requirements.read_requirements(file.read(requirements.MAX_BYTES + 1))
            return self._held.enter_context(packages.installed(wanted)) if wanted else None
        except RequestError as error:
            raise EndpointError(Cause.REQUIREMENTS, str(error)) from None

    async def _close(self) -> None:
        await asyncio.gather(*(lane.close() for lane in self._lanes), self.model.close())
        self._place.release()
        # An installation that is under way is left to finish, since the next run may need it.
        installing = self._preparing and not self._preparing.done()
        cleared = self._files.submit(self._held.close)
        self._files.shutdown(wait=False)
        if not installing:
            await asyncio.wrap_future(cleared)

    async def _despite_outages(self, lane: _Lane, body: bytes | None) -> Any:
        """Load the lane's sandbox if it has none, and return its action for `body`, if that is given."""
        repeats = 0
        while True:
            try:
                return await self._try(lane, body, may_repeat=repeats < _REPEATS_FOR_RATE_LIMITS)
            except OutageError as outage:
                await lane.close()
                await self.model.wait_out(outage)
            repeats += 1

    async def _try(self, lane: _Lane, body: bytes | None, may_repeat: bool) -> Any:
        sandbox, is_new = lane.sandbox or Sandbox(self.log), lane.sandbox is None
        if is_new:
            lane.sandbox = sandbox
            await sandbox.start(self._setup)
            if sandbox.listener:
                lane.relay = Relay(self.model, self.log, sandbox.interrupt)
                await lane.relay.serve(sandbox.listener)
        if relay := lane.relay:
            relay.may_repeat, relay.refused_for_budget = may_repeat, False
        try:
            if is_new:
                await self._timed(lane, sandbox, sandbox.load(), loading=True)
            return None if body is None else await self._call(lane, sandbox, body)
        except EndpointError as error:
            if relay and relay.unanswered_tokens:
                # The agent may have failed only because the provider hangs.
                await lane.close()
                if not await self.model.is_up():
                    raise OutageError from None
                self.model.used += relay.unanswered_tokens
            if relay and relay.refused_for_budget and error.cause in (Cause.EXCEPTION, Cause.CRASHED):
                detail = f"the run has spent its {self.model.budget:,} tokens"
                raise EndpointError(Cause.TOKEN_BUDGET, detail) from None
            raise

    async def _call(self, lane: _Lane, sandbox: Sandbox, body: bytes) -> Any:
        self.log.allowance += 0 if self.log.breach() else limits.OUTPUT_BYTES_PER_CALL
        started = time.monotonic()
        line = await self._timed(lane, sandbox, sandbox.ask(body), loading=False)
        self.latency.add(time.monotonic() - started)
        if self._command is None:
            if line.startswith(line_server.RAISED):
                words = parse_reply(line.removeprefix(line_server.RAISED)[:-1])
                raise EndpointError(Cause.EXCEPTION, str(words))
            line = line.removeprefix(line_server.REPLY)[:-1]
        return action_in(parse_reply(line))

    async def _timed(self, lane: _Lane, sandbox: Sandbox, work: Awaitable[T], loading: bool) -> T:
        """Await the sandbox's `work`. If that fails or passes a limit, end it and raise the cause."""
        deadline = self._clock.deadline(LOADING_SECONDS if loading else self.reply_seconds)
        try:
            result = await self._clock.within(deadline, work)
        except (TimeoutError, EndedError, EndpointError) as error:
            failure: Exception = error
        else:
            await self._enforce_limits(sandbox)
            # An outage that came too late to spoil this reply is met by the next call.
            if not isinstance(sandbox.interruption, EndpointError):
                return result
            failure = sandbox.interruption
        computing = bool(sandbox.gauge and sandbox.gauge.is_computing())
        await self._enforce_limits(sandbox)
        await lane.close()
        if sandbox.interruption:
            raise sandbox.interruption
        if isinstance(failure, TimeoutError):
            raise self._too_slow(deadline.seconds, loading, computing)
        raise self._ended(sandbox, loading)

    def _too_slow(self, seconds: float, loading: bool, computing: bool) -> EndpointError:
        if loading:
            return EndpointError(Cause.LOADING, f"the agent did not read its input within {seconds:g} s")
        if computing:
            return EndpointError(Cause.CPU_LIMIT, f"the agent was still computing after {seconds:.3g} s")
        advice = f"; {SILENCE_ADVICE}" if self._command else ""
        return EndpointError(Cause.TIMEOUT, f"no action came within {seconds:.3g} s{advice}")

    def _ended(self, sandbox: Sandbox, loading: bool) -> EndpointError:
        if self._command is None and sandbox.status in _REFUSED_BY_THE_KERNEL:
            return EndpointError(*_REFUSED_BY_THE_KERNEL[sandbox.status])
        detail = f"the agent ended with status {sandbox.status}"
        if loading:
            last_line = sandbox.last_words.decode(errors="replace").strip().rpartition("\n")[2]
            return EndpointError(Cause.LOADING, f"{detail}: {last_line}" if last_line else detail)
        return EndpointError(Cause.CRASHED, detail)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                await self._enforce_limits(*self._running())
            except OSError as error:
                # What cannot be measured must not run.
                self._interrupt_all(error)

    async def _enforce_limits(self, *changed: Sandbox) -> None:
        """Measure these sandboxes anew, and end all of the run's if together they are past a limit."""
        for sandbox in changed:
            sandbox.usage = sandbox.gauge.usage() if sandbox.gauge else Usage()
        breach = self._upload.limits.breach(Usage.total(each.usage for each in self._running()))
        if breach and breach.cause is Cause.MEMORY_LIMIT:
            async with self._measuring:
                gauges = [each.gauge.duplicate() for each in self._running() if each.gauge]
                exact = await asyncio.shield(asyncio.to_thread(_exact_usage, gauges))
            breach = self._upload.limits.breach(exact)
        if breach:
            self._interrupt_all(breach)

    def _running(self) -> list[Sandbox]:
        sandboxes = (lane.sandbox for lane in self._lanes)
        return [each for each in sandboxes if each and each.gauge and not each.interruption]

    def _interrupt_all(self, error: Exception) -> None:
        for sandbox in self._running():
            sandbox.interrupt(error)


def _exact_usage(gauges: list[Gauge]) -> Usage:
    """Measure and close the gauges.

    A process that starts another shares all its memory with it for a moment, so this takes the lower of two.
    """
    with ExitStack() as closing:
        for gauge in gauges:
            closing.callback(gauge.close)
        first = Usage.total(gauge.usage(exactly=True) for gauge in gauges)
        time.sleep(0.01)
        second = Usage.total(gauge.usage(exactly=True) for gauge in gauges)
    return min(first, second, key=lambda usage: usage.memory)
