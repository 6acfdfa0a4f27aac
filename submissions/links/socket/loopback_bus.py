"""The bus of a site on one host: each end listens on a free port of the loopback interface."""

import asyncio
import secrets
from contextlib import closing, suppress

from submissions.links.socket.bus import Bus, Receiver

_HOST = "127.0.0.1"
_LENGTH_BYTES = 4
_MAX_MESSAGE_BYTES = 64 * 2**20
_IDLE_SECONDS = 10


class LoopbackBus(Bus):
    def __init__(self, receiver: Receiver) -> None:
        super().__init__(receiver)
        self._outboxes: dict[str, asyncio.Queue[bytes]] = {}

    async def open(self) -> None:
        self._server = await asyncio.start_server(
            lambda *streams: self._start(self._read(*streams)), _HOST, 0
        )
        # A later process may get the same port, and must not pass for this one.
        self.address = f"{secrets.token_hex(8)}:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        self._server.close()
        await super().close()

    def _transmit(self, address: str, data: bytes) -> None:
        if address not in self._outboxes:
            self._outboxes[address] = asyncio.Queue()
            self._start(self._write(address))
        self._outboxes[address].put_nowait(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def _write(self, address: str) -> None:
        """Send to one peer until it is idle, stuck or gone. What is still queued for it then is lost."""
        with suppress(OSError, ValueError):
            _, writer = await asyncio.open_connection(_HOST, int(address.rpartition(":")[2]))
            try:
                while not writer.is_closing():
                    async with asyncio.timeout(_IDLE_SECONDS):
                        writer.write(await self._outboxes[address].get())
                        await writer.drain()
            finally:
                writer.transport.abort()
        del self._outboxes[address]

    async def _read(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            while (length := int.from_bytes(await reader.readexactly(_LENGTH_BYTES))) <= _MAX_MESSAGE_BYTES:
                if not self._deliver(await reader.readexactly(length)):
                    return
