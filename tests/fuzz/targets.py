"""Each target takes any bytes. It returns whether its parser accepted them, and raises only for a fault."""

import asyncio
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

import openpyxl

from geoshield import registry, wire
from geoshield.agents.archive import read_file
from geoshield.agents.program import OutputReader
from geoshield.bundle import lines, verification
from geoshield.bundle.replaying import score_difference
from geoshield.engine import Case
from geoshield.errors import RequestError
from geoshield.protocol.causes import EndpointError
from geoshield.protocol.replies import action_in, parse_reply
from geoshield.questions.engine import QuestionSet
from geoshield.questions.graders import GRADERS
from geoshield.scoring.commitment import commit
from rounds.questions.loading import fingerprint
from rounds.questions.reading import Layout, read_questions
from submissions.links.socket.agent_socket import AgentSocket
from submissions.links.socket.connections import ClosingError
from tests.harness.processes import ROOT

_FILES = {"top/mine.py": b"act = dict", "top/é/a": b"", "top/.env": b"", "top/requirements.txt": b"a[b]>=1"}
_BUNDLES = [path.read_bytes() for path in sorted(ROOT.glob("tests/releases/*/*bundle.jsonl"))]
_REMOVE, _REPEAT = object(), object()
_ODD_VALUES = [
    *(_REMOVE, _REPEAT, None, True, 0, 1, 2, -1, 0.5, 10_000, 2**63, 10**400, 1e308, 5e-324),
    *("", "a", "\0", "\ud800", "triage/1", "watch/3", "watch/4", "a/1", "0001-01-01T00:00:00+23:00"),
    *("2026-01-01T00:00:00", "round", "run", "end", [], [None], [[]], ["a"], [0, 1], {}, {"a": {}}),
]
_REPLAYED = {}
_EDIT = struct.Struct("<BHB")


def archive(data):
    """Accepted code stays inside its folder and is stored whole. What was left out can be shown."""
    try:
        with read_file(io.BytesIO(data), "upload", "mine:act") as code:
            code.write(stored := io.BytesIO())
            sizes = code.sizes
            assert all(path.isprintable() for path in code.left_out), code.left_out
    except RequestError as error:
        return _refused(error)
    assert not any({"", ".", ".."} & set(path.split("/")) for path in sizes), sizes
    with zipfile.ZipFile(stored) as written:
        assert {each.filename: each.file_size for each in written.infolist()} == sizes
    return True


def archive_of_names(data):
    """Checksums keep a changed name from reaching the reader, so here the input is only the names."""
    names = data.decode(errors="surrogateescape").split("\n")
    return archive(_tar(dict.fromkeys(names, data)))


def questions(data):
    """The first byte picks the grader. An accepted question can be stored, played and answered rightly."""
    grader = list(GRADERS)[sum(data[:1]) % len(GRADERS)]
    try:
        sheet = read_questions(data[1:], Layout(), grader)
    except RequestError as error:
        return _refused(error)
    subjects = [{"name": "a", "ranked": 1, "practice": 0}]
    engine = QuestionSet("quiz", 1, {"grader": grader, "tolerance": 0, "subjects": subjects}, {})
    for row in sheet.rows:
        fingerprint(row.question)
        case = engine.check_case(wire.loads(wire.dumps({"id": "1", "task": 1, **row.question})))
        episode = engine.start(Case(1, 0, content=case))
        episode.step({"answer": case["answers"][0]})
        assert episode.score == 1, f"{grader} gives {episode.score} for the right answer to {case}"
    return True


def frames(data):
    """A connected agent's frame, as the web process passes it on and the worker then reads it."""
    return asyncio.run(_pass_on(data))


async def _pass_on(data):
    passed = []
    socket = AgentSocket(None, SimpleNamespace(send=lambda to, *message: passed.append(message)), None)
    socket._session = SimpleNamespace(id="a", worker="b", sent=0, awaits_pong=True)
    try:
        socket._from_agent(data)
    except ClosingError as error:
        return _refused(error)
    [(header, body)] = passed
    assert wire.loads(wire.dumps(header)) == header
    return header["type"] != "reply" or _is_action(body)


def line_protocol(data):
    """The first byte is the size of the pipe's chunks, which must change neither the action nor the log."""

    def read(size):
        reader, action, log = OutputReader(), None, b""
        for start in range(1, len(data), size):
            found, text = reader.feed(data[start : start + size], awaited=action is None)
            action, log = action or found, log + text
        return action, log + reader.rest()

    action, log = read(len(data) + 1)
    assert read(1 + sum(data[:1])) == (action, log)
    assert action or log == data[1:]
    return action is not None and _is_action(action)


def bundle(data):
    try:
        # As in `geoshield verify`, there is no site whose stored environments a task could name.
        with (
            patch.object(registry, "_catalog", registry.Catalog()),
            patch.object(verification, "score_difference", _replay_once),
        ):
            return not verification.verify(io.BytesIO(data)).differences
    except RequestError as error:
        return _refused(error)


def _replay_once(subject, *episode):
    """Most episodes of an input are unchanged, and replaying them again would take nearly all the time."""
    if (key := hash(repr(episode))) not in _REPLAYED:
        _REPLAYED[key] = score_difference(subject, *episode)
    return _REPLAYED[key]


def forged_bundle(data):
    """The input picks a released bundle and edits its values. Checksums and commitments are made to fit."""
    records = [json.loads(line) for line in _BUNDLES[sum(data[:1]) % len(_BUNDLES)].splitlines()]
    for record in records:
        del record["line"], record["checksum"]
    for start in range(1, len(data) - _EDIT.size + 1, _EDIT.size)[:4]:
        line, place, choice = _EDIT.unpack_from(data, start)
        line, value = line % len(records), _ODD_VALUES[choice % len(_ODD_VALUES)]
        places = [(records, line), *_places(records[line])]
        holder, key = places[place % len(places)]
        if value is _REMOVE:
            del holder[key]
        elif value is _REPEAT and isinstance(holder, list):
            holder.insert(key, holder[key])
        elif value is not _REPEAT and holder is not records:
            holder[key] = json.loads(json.dumps(value))
    for header in (record for record in records if "commitment" in record):
        with suppress(KeyError, TypeError, ValueError):
            header["commitment"] = commit(bytes.fromhex(header["key"]), header["terms"])
    return bundle(b"".join(lines.encode(records)))


def _places(value):
    """Yield the holder and the key of every value inside this one."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _is_action(body):
    try:
        action = action_in(parse_reply(body))
    except EndpointError as error:
        return _refused(error)
    assert wire.loads(wire.dumps(action)) == action
    return True


def _refused(error):
    """A refusal is shown on a page and in a terminal, so it must be text that can be sent."""
    assert str(error).encode()
    return False


def _tar(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def _archives():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _FILES.items():
            archive.writestr(name, content)
    tar = _tar(_FILES)
    return [file.getvalue(), tar, gzip.compress(tar), lzma.compress(tar)]


def _question_files():
    workbook = openpyxl.Workbook()
    workbook.active.append(["question", "answer"])
    workbook.active.append(["1 + 1?", 2])
    workbook.save(sheet := io.BytesIO())
    files = [
        ("exact", sheet.getvalue()),
        ("exact", b"question,context,answer\nWho?,\"a, b\",\"['Ann', 'Bo']\"\nWhy?,,a|b\n"),
        ("choice", b"question;A;B;answer\nWhich?;x;y;B\n"),
        ("choice", b"question\tchoices\tanswer\nWhich?\t{'a': 'x', 'b': 2}\ta\n"),
        ("choice", b'{"question":"Which?","choices":{"text":["x","y"],"label":["1","2"]},"answerKey":"2"}'),
        ("choice", b'{"question":{"stem":"a","choices":[{"text":"x"},{"text":"y"}]},"answer":1}'),
        ("number", b"question,answer\na,so #### 1e3\nb,\\boxed{-3/4}\nc,$12.50\nd,5%\n"),
        ("fuzzy", b'{"question":"Where?","answers":{"text":["The Hague"]}}'),
        ("tokens", b'{"question":"Where?","answer":"in the north"}'),
    ]
    return [bytes([list(GRADERS).index(grader)]) + file for grader, file in files]


def _frames():
    return [
        b'{"type":"pong"}\n',
        b'{"type":"reply","id":"1"}\n{"action":{"a":[1.5e3,"\\u00e9",null]}}',
        b'{"type":"error","id":"1","retry_after":2.5}\nbusy',
        b'{"type":"error","id":"1","retry_after":"Wed, 21 Oct 2026 07:28:00 +0100"}\n',
    ]


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], bool]
    seeds: Callable[[], list[bytes]]
    """Inputs that it accepts, from which the fuzzer starts."""


TARGETS = {
    target.run.__name__: target
    for target in [
        Target(archive, _archives),
        Target(archive_of_names, lambda: ["a/mine.py\na/é/./b\na/v/pyvenv.cfg\na/.git/c".encode()]),
        Target(questions, _question_files),
        Target(frames, _frames),
        Target(line_protocol, lambda: [b'\3log\n\xef\xbb\xbf {"action": {"a": 1}}\r\n{}\nmore']),
        Target(bundle, lambda: _BUNDLES),
        Target(forged_bundle, lambda: [bytes([number, 0, 1, 0, 1]) for number in range(len(_BUNDLES))]),
    ]
}
