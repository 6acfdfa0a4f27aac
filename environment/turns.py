"""Callers of practice take turns in a web process, in order of the CPU time that they have lately cost.

A process has one interpreter, so whatever computes in it, on the event loop or in a thread, slows all else.
Slow engine work therefore goes to child processes (`geoshield.isolation`), and the rest is done in turns:

- The caller who has cost least goes first, and nobody starts while a cheaper caller is being served.
- Long work calls `pause` between its items, and there steps aside for anyone who should go first.
- While the site is answering anything other than practice, heavy callers get a quarter of the time.
- Work that cannot pause, such as parsing a huge body, is followed by a rest if anyone else is about.
- A caller who has had its share of a minute is refused, but only while others are practising too.

Nobody waits unless somebody else has a use for the time, so a lone trainer has the whole process.
"""

import asyncio
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache
from django.conf import settings
from django.db import connection

from environment.asgi.threads import PRACTICE_THREADS, call_for
from geoshield.isolation.process import REQUESTER
from geoshield.parsing import label
from geoshield.registry import DEFAULT_ENV, engine_id_of

T = TypeVar("T")

# Work goes on for this long before it looks whether somebody else should go first.
_SLICE_SECONDS = 0.001
# A thread that has not paused for this long is taken to be waiting for the database, and holds up nobody.
_LAPSE_SECONDS = 0.005
_HALF_LIFE_SECONDS = 5
# The recent cost of a caller who keeps about a fifteenth of a core busy.
_HEAVY_SECONDS = 0.5
_REST_FOR_PAGES = 3
_LONGEST_STRETCH_SECONDS = 0.02
_REST_AFTER_A_STRETCH = 15
# Somebody is about for this long after their last request.
_COMPANY_SECONDS = 10
_SHARE_WINDOW_SECONDS = 60
# Threads that may be using the database, whose other connections are left to the rest of the site.
_BUSY_THREADS = 4
_BUSY_THREADS_A_CALLER = 3
_THREADS_A_LANE = 32
_MAX_ACCOUNTS = 20_000


class Lane(NamedTuple):
    """A kind of request. Those of one kind that wait, say for a slow plug-in, hold up no other kind."""

    name: str
    bulk: bool = False
    """Whether each request may take long, as a batch does."""

    @classmethod
    def of(cls, env: str | None, bulk: bool = False) -> "Lane":
        """Return the lane for requests under an environment's URL, however they spell its name."""
        return cls(engine_id_of(label(env) or DEFAULT_ENV), bulk)

    @property
    def threads_a_caller(self) -> int:
        return 2 if self.bulk else 8


class Account:
    """What one caller's work has cost, in seconds of CPU time. Only the event loop changes its `lanes`."""

    def __init__(self) -> None:
        self.lanes: Counter[Lane] = Counter()
        """How many of its requests have a thread."""
        self.rests_until = 0.0
        self.window_ends = 0.0
        self.spent_in_window = 0.0
        self._recent = (0.0, 0.0)

    def recent_cost(self, now: float) -> float:
        cost, then = self._recent
        return cost * math.exp2((then - now) / _HALF_LIFE_SECONDS)

    def charge(self, seconds: float) -> None:
        now = time.monotonic()
        self._recent = self.recent_cost(now) + seconds, now
        if now >= self.window_ends:
            self.window_ends, self.spent_in_window = now + _SHARE_WINDOW_SECONDS, 0.0
        self.spent_in_window += seconds


class _Job(NamedTuple):
    """Queued work. Without a lane it runs on the event loop; with one, it is given its `Turn`."""

    function: Callable[..., Any]
    future: asyncio.Future[Any]
    lane: Lane | None


class Turns:
    """Decides whose work goes next. Its methods are for the event loop, unless they say otherwise."""

    def __init__(self) -> None:
        self._accounts: LRUCache[str, Account] = LRUCache(_MAX_ACCOUNTS)
        self._accounts_lock = threading.Lock()
        self._queues: dict[Account, dict[Lane | None, deque[_Job]]] = {}
        self._paused: dict[Account, deque[Turn]] = {}
        self._busy: set[Turn] = set()
        self._lanes: Counter[Lane] = Counter()
        self._pages = 0
        self._page_seen_at = -math.inf
        self._heavy_rest_until = 0.0
        # The last two different callers, and when each last asked for a turn.
        self._seen: list[tuple[Account | None, float]] = [(None, -math.inf)] * 2
        self._woken: asyncio.AbstractEventLoop | None = None
        self._timer: asyncio.TimerHandle | None = None

    def account(self, caller: str) -> Account:
        """Return the account of the caller with this name. Any thread may ask."""
        with self._accounts_lock:
            return self._accounts.get(caller) or self._accounts.setdefault(caller, Account())

    def on_loop(self, account: Account, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """Call a function in the caller's turn. It must take about a millisecond at most, and never wait."""
        return self._enqueue(account, None, partial(function, *arguments))

    def in_thread(
        self, account: Account, lane: Lane, function: Callable[..., T], *arguments: Any
    ) -> asyncio.Future[T]:
        """Call a function in a thread, in the caller's turn. If it may take long, it must call `pause`."""
        context = copy_context()

        def call(turn: Turn) -> T:
            context.run(REQUESTER.set, turn)
            return context.run(function, *arguments)

        return self._enqueue(account, lane, call)

    @contextmanager
    def ahead_of_practice(self) -> Iterator[None]:
        """Mark the time in which the site answers a page, or anything else that is not practice."""
        self._pages += 1
        try:
            yield
        finally:
            self._pages -= 1
            self._page_seen_at = time.monotonic()
            self._wake()

    def seconds_over_share(self, account: Account) -> int:
        """Return how long the caller is refused for, or 0 if it is not. Any thread may ask."""
        share, now = settings.GEOSHIELD_PRACTICE_SECONDS, time.monotonic()
        if share and account.spent_in_window > share and self._has_company(account, now):
            return max(0, math.ceil(account.window_ends - now))
        return 0

    def _enqueue(self, account: Account, lane: Lane | None, function: Callable[..., T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queues.setdefault(account, {}).setdefault(lane, deque()).append(_Job(function, future, lane))
        latest, other = self._seen
        self._seen = [(account, time.monotonic()), other if latest[0] is account else latest]
        self._wake()
        return future

    def _has_company(self, account: Account, now: float) -> bool:
        return any(other is not account and now - seen < _COMPANY_SECONDS for other, seen in self._seen)

    def _wake(self) -> None:
        if (self._queues or self._paused) and self._woken is not (loop := asyncio.get_running_loop()):
            self._woken = loop
            loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        """Start all that may start, but let the event loop look for new requests after each slice."""
        self._woken, began = None, time.monotonic()
        if self._timer:
            self._timer.cancel()
        while (wait := self._start_next()) == 0:
            if time.monotonic() - began > _SLICE_SECONDS:
                self._wake()
                return
        if wait < math.inf:
            self._timer = asyncio.get_running_loop().call_later(max(wait, _SLICE_SECONDS), self._wake)

    def _start_next(self) -> float:
        """Start one piece of work and return 0, or return how long it may be until one can start."""
        now, soonest = time.monotonic(), math.inf
        for account in sorted({*self._queues, *self._paused}, key=lambda each: each.recent_cost(now)):
            if (rest := self._rest_left(account, now)) > 0:
                soonest = min(soonest, rest)
                continue
            ahead = self._computing_ahead_of(account, now)
            if any(turn.account is not account for turn in ahead):
                return min(soonest, _LAPSE_SECONDS)
            if self._start_one_of(account, computing=len(ahead)):
                return 0
            if ahead:
                return min(soonest, _LAPSE_SECONDS)
        return soonest

    def _rest_left(self, account: Account, now: float) -> float:
        until = self._heavy_rest_until if self._pages else 0.0
        if account.rests_until > now and (
            self._pages or now - self._page_seen_at < _COMPANY_SECONDS or self._has_company(account, now)
        ):
            until = max(until, account.rests_until)
        return until - now if until > now and account.recent_cost(now) > _HEAVY_SECONDS else 0

    def _computing_ahead_of(self, account: Account, now: float) -> "list[Turn]":
        """Return the turns under way of this caller, and of those who have cost no more."""
        return [
            turn
            for turn in tuple(self._busy)
            if now - turn.paused_at < _LAPSE_SECONDS
            and (turn.account is account or turn.account.recent_cost(now) <= account.recent_cost(now))
        ]

    def _start_one_of(self, account: Account, computing: int) -> bool:
        """Resume or start the first of the caller's requests that can go on. Its lanes take turns."""
        own = sum(turn.account is account for turn in self._busy)
        has_thread = len(self._busy) < _BUSY_THREADS and own < _BUSY_THREADS_A_CALLER

        def may_compute(lane: Lane) -> bool:
            # Short requests overlap, since half of each is spent waiting for the database.
            return has_thread and not (computing and (lane.bulk or self._pages))

        if (paused := self._paused.get(account)) and may_compute(paused[0].lane):
            turn = paused.popleft()
            if not paused:
                del self._paused[account]
            self._let_run(turn)
            return True
        queues = self._queues.get(account, {})
        for lane, jobs in queues.items():
            if lane is None or (
                may_compute(lane)
                and account.lanes[lane] < lane.threads_a_caller
                and self._lanes[lane] < _THREADS_A_LANE
            ):
                job = queues.pop(lane).popleft()
                if jobs:
                    queues[lane] = jobs
                elif not queues:
                    del self._queues[account]
                self._start(account, job)
                return True
        return False

    def _start(self, account: Account, job: _Job) -> None:
        if job.future.cancelled():
            return
        if job.lane is None:
            began = time.thread_time()
            settle = call_for(job.future, job.function)
            self._count(account, time.thread_time() - began)
            settle()
            return
        turn = Turn(self, account, job.lane)
        account.lanes[job.lane] += 1
        self._lanes[job.lane] += 1
        self._let_run(turn)
        PRACTICE_THREADS.submit(partial(turn.run, job))

    def _let_run(self, turn: "Turn") -> None:
        turn.paused_at = time.monotonic()
        self._busy.add(turn)
        turn.may_run.set()

    def _set_aside(self, turn: "Turn", *, ready: bool) -> None:
        """Note that the thread is waiting: for an engine, or if it is `ready`, for its next turn."""
        self._busy.discard(turn)
        if ready:
            self._paused.setdefault(turn.account, deque()).append(turn)
        self._wake()

    def _finish(self, turn: "Turn", settle: Callable[[], None]) -> None:
        self._busy.discard(turn)
        turn.account.lanes -= Counter([turn.lane])
        self._lanes -= Counter([turn.lane])
        settle()
        self._wake()

    def _count(self, account: Account, seconds: float) -> None:
        """Charge a stretch of work in this process, and set the rests that follow it. Any thread may."""
        account.charge(seconds)
        now = time.monotonic()
        self._heavy_rest_until = now + _REST_FOR_PAGES * min(seconds, _LONGEST_STRETCH_SECONDS)
        if (excess := seconds - _LONGEST_STRETCH_SECONDS) > 0:
            account.rests_until = max(account.rests_until, now) + _REST_AFTER_A_STRETCH * excess

    def _should_step_aside(self, turn: "Turn", now: float) -> bool:
        """Whether anything should go before the rest of this turn. Any thread may ask."""
        account = turn.account
        if self._rest_left(account, now):
            return True
        # Two batches of one caller would only fight over the interpreter.
        if any(each is not turn and each.lane.bulk for each in self._computing_ahead_of(account, now)):
            return True
        others = {*self._queues, *self._paused, *(each.account for each in tuple(self._busy))} - {account}
        return any(other.recent_cost(now) <= account.recent_cost(now) for other in others)


class Turn:
    """One request's hold on a thread. Its methods are called in that thread."""

    def __init__(self, turns: Turns, account: Account, lane: Lane) -> None:
        self.account, self.lane = account, lane
        self.paused_at = 0.0
        self.may_run = threading.Event()
        self._turns = turns
        self._loop = asyncio.get_running_loop()
        self._counted_cpu = 0.0
        self._is_waiting = self._has_waited = False

    @property
    def recent_cost(self) -> float:
        return self.account.recent_cost(time.monotonic())

    def charge(self, seconds: float) -> None:
        self.account.charge(seconds)

    def run(self, job: _Job) -> None:
        self._counted_cpu = time.thread_time()
        settle = call_for(job.future, partial(job.function, self))
        self._count()
        if self._has_waited:
            # Such threads may be many, and an idle one would keep its connection for a moment.
            _return_connection()
        self._tell_loop(partial(self._turns._finish, self, settle))

    def pause(self) -> None:
        now = time.monotonic()
        if now - self.paused_at > _SLICE_SECONDS and not self._is_waiting:
            self._count()
            self.paused_at = now
            if self._turns._should_step_aside(self, now):
                self._wait_for_turn()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Give up the turn and the database connection while an engine works, and then queue again."""
        if self._is_waiting:
            yield
            return
        self._count()
        self._is_waiting = True
        _return_connection()
        self._tell_loop(partial(self._turns._set_aside, self, ready=False))
        try:
            yield
        finally:
            self._is_waiting = False
            self._count()
            self._wait_for_turn()

    def _wait_for_turn(self) -> None:
        self._has_waited = True
        _return_connection()
        self.may_run.clear()
        self._tell_loop(partial(self._turns._set_aside, self, ready=True))
        self.may_run.wait()

    def _count(self) -> None:
        before, self._counted_cpu = self._counted_cpu, time.thread_time()
        self._turns._count(self.account, self._counted_cpu - before)

    def _tell_loop(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(callback)


def pause() -> None:
    """Between the items of a long job, wait for anyone who should go first. Outside a turn, do nothing."""
    if isinstance(turn := REQUESTER.get(), Turn):
        turn.pause()


def _return_connection() -> None:
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


TURNS = Turns()
