"""A TCP proxy on loopback that cuts its connections in the ways that networks do."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit

# As a server's TCP keepalive would in the end, and well after every limit that is under test.
_FORGET_SILENT_SECONDS = 90


class Link:
    """One connection. Its methods are for the proxy's own thread, where triggers run."""

    def __init__(self, client, server):
        self._writers = client, server
        self.silent = False

    def reset(self):
        for writer in self._writers:
            writer.transport.abort()

    def reset_after(self, seconds):
        asyncio.get_running_loop().call_later(seconds, self.reset)

    def silence(self):
        """From now on both ends' bytes vanish, and neither learns that the other has closed."""
        if not self.silent:
            self.silent = True
            self.reset_after(_FORGET_SILENT_SECONDS)


class Proxy:
    def __init__(self, url):
        """`self.url` is `url` by way of the proxy."""
        self._target = urlsplit(url).port
        self._links, self._triggers, self._partitions = set(), [], 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = url.replace(f":{self._target}", f":{self._server.sockets[0].getsockname()[1]}")

    def target(self):
        """The port to which the next connection goes."""
        return self._target

    def reset(self):
        self._loop.call_soon_threadsafe(lambda: [link.reset() for link in self._links])

    def silence(self):
        """The open connections. New ones work."""
        self._loop.call_soon_threadsafe(lambda: [link.silence() for link in self._links])

    def partition(self):
        """The open connections, and those that open until `heal`."""
        self._partitions += 1
        self.silence()

    def heal(self):
        self._partitions -= 1

    def once(self, pattern, action):
        """Call `action(link)` when a client next sends bytes that match, which the server still receives.

        Returns an event that is set by then. Setting it earlier withdraws the trigger.
        """
        self._triggers.append((pattern, action, fired := threading.Event()))
        return fired

    def close(self):
        async def stop():
            self._server.close()
            for link in self._links:
                link.reset()
            for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        self._run(stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, from_client, to_client):
        with suppress(asyncio.CancelledError):
            try:
                from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target())
            except OSError:
                to_client.transport.abort()
                return
            self._links.add(link := Link(to_client, to_server))
            if self._partitions:
                link.silence()
            upward = self._relay(link, from_client, to_server, self._triggers)
            await asyncio.gather(upward, self._relay(link, from_server, to_client, []))
            self._links.discard(link)

    async def _relay(self, link, reader, writer, triggers):
        with suppress(OSError):
            while data := await reader.read(2**16):
                if not link.silent:
                    writer.write(data)
                    _fire(triggers, data, link)
                    await writer.drain()
        if not link.silent:
            writer.close()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)


def _fire(triggers, data, link):
    for trigger in list(triggers):
        pattern, action, fired = trigger
        if not fired.is_set() and pattern.search(data):
            action(link)
            fired.set()
        if fired.is_set():
            triggers.remove(trigger)
