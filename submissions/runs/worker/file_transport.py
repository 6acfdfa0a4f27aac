"""kombu's filesystem transport, made safe against a process that is killed while it writes."""

import json
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    # Fanout keeps its bindings in files that are rewritten in place, and nothing here needs it.
    supports_fanout = False
    # Leases bring lost work back, so unacknowledged messages need not be.
    do_restore = False

    def get_table(self, exchange: str) -> list[Any]:
        return virtual.Channel.get_table(self, exchange)

    def _put(self, queue: str, payload: Any, **_: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4().hex}.draft")
        draft.write_text(dumps(payload))
        draft.rename(draft.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            try:
                content = path.read_bytes()
                path.unlink()
                return json.loads(content)
            except (FileNotFoundError, ValueError):
                # Taken by another worker, or torn by a power cut: the sweeper sends another if need be.
                continue
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
