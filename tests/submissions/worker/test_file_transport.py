from queue import Empty

import pytest
from kombu import Connection

from submissions.runs.worker.file_transport import Transport


def test_torn_files_are_dropped_and_the_messages_behind_them_arrive(tmp_path):
    for name, content in [("0.q.msg", b""), ("00.q.msg", b'{"body": "ey'), ("000.q.msg", b"\0\xff\0")]:
        (tmp_path / name).write_bytes(content)
    options = {"data_folder_in": tmp_path, "data_folder_out": tmp_path}
    with Connection(transport=Transport, transport_options=options) as link, link.SimpleBuffer("q") as queue:
        queue.put("wake")
        assert queue.get_nowait().payload == "wake"
        with pytest.raises(Empty):
            queue.get_nowait()
    assert not list(tmp_path.iterdir())
