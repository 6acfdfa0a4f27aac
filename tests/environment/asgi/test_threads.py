import asyncio
import threading

from environment.asgi import threads


def test_every_job_runs_once_while_threads_go_idle_and_come_back(monkeypatch):
    monkeypatch.setattr(threads, "_CONNECTION_SECONDS", 0.0005)

    async def bursts():
        results = []
        for size in [1, 2, 9, 1, 20] * 40:
            jobs = [threads.in_thread_for("bursts", abs, -len(results) - number) for number in range(size)]
            results += await asyncio.wait_for(asyncio.gather(*jobs), 60)
            await asyncio.sleep(size % 2 / 1000)
        return results

    assert asyncio.run(bursts()) == list(range(33 * 40))


def test_a_pool_keeps_all_its_threads_when_connections_cannot_be_given_back(monkeypatch):
    monkeypatch.setattr(threads, "_CONNECTION_SECONDS", 0)
    monkeypatch.setattr(threads, "close_old_connections", lambda: 1 / 0)
    everyone = threading.Barrier(threads._THREADS)

    async def meet():
        jobs = [threads.in_thread_for("meeting", everyone.wait, 60) for _ in range(everyone.parties)]
        return sorted(await asyncio.wait_for(asyncio.gather(*jobs), 60))

    assert [asyncio.run(meet()) for _ in range(2)] == [list(range(everyone.parties))] * 2
