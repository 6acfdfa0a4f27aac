import gzip
import io
import os
import random
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

from geoshield.agents import archive
from geoshield.errors import RequestError, TooLargeError

FILES = {"mine.py": b"def act(r): ...\n", "data/poids-\u00e9.bin": bytes(range(256)) * 600, "data/empty": b""}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as made:
        for name, content in files.items():
            made.writestr(name, content)
    return file.getvalue()


def tarred(files, compression="", format=tarfile.PAX_FORMAT):
    """A value is a file's content, or the fields of an entry that has none."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}", format=format) as made:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            fields = content if isinstance(content, dict) else {"size": len(content)}
            for field, value in fields.items():
                setattr(entry, field, value)
            made.addfile(entry, io.BytesIO(b"" if isinstance(content, dict) else content))
    return file.getvalue()


def under(top, files=FILES):
    return {top + name: content for name, content in files.items()}


def written(code):
    file = io.BytesIO()
    code.write(file)
    return file.read()


def read(data, spec="mine:act", name="upload.bin"):
    with archive.read_file(io.BytesIO(data), name, spec) as code:
        return {path: b"".join(code.chunks(path)) for path in code.sizes}


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


LINK = {"type": tarfile.SYMTYPE, "linkname": "elsewhere"}
CLUTTER = {
    "__MACOSX/a/._mine.py": b"x",
    "a/.DS_Store": b"x",
    "._a": b"x",
    "a/.env": b"KEY=1",
    "a/.git/HEAD": b"x",
}
FORMS = {
    "zip": lambda: zipped(FILES),
    "stored zip, top folder": lambda: zipped({"a/": b"", **under("a/")}, zipfile.ZIP_STORED),
    "zip from macOS": lambda: zipped(
        {**CLUTTER, **{k.replace("\u00e9", "e\u0301"): v for k, v in under("a/").items()}}
    ),
    "zip from PowerShell": lambda: zipped({k.replace("/", "\\"): v for k, v in under("a/").items()}),
    "zip with unmarked UTF-8": lambda: zipped(
        {k.replace("\u00e9", "QQ"): v for k, v in FILES.items()}
    ).replace(b"-QQ", "-\u00e9".encode()),
    "tar of .": lambda: tarred({".": {"type": tarfile.DIRTYPE}, **under("./")}, format=tarfile.GNU_FORMAT),
    "tar.gz, two top folders": lambda: tarred(under("a/b/"), "gz"),
    "tar.bz2": lambda: tarred(dict(reversed(FILES.items())), "bz2"),
    "tar.xz with an environment": lambda: tarred({"e/bin/python": LINK, "e/pyvenv.cfg": b"x", **FILES}, "xz"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_folder_s_own_bytes(form, tmp_path):
    lay_out(tmp_path, FILES)
    assert read(FORMS[form]()) == FILES
    with archive.read_path(tmp_path, "mine:act") as folder:
        with archive.read_file(io.BytesIO(FORMS[form]()), "agent.dat", "mine:act") as code:
            assert written(code) == written(folder)
        assert read(written(folder)) == FILES


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("pkg.main:act", "pkg/main.py"),
        ("pkg:act", "pkg/main.py"),
        ("pkg/main.py:act", "pkg/main.py"),
        ("exec:python -m pkg.main", "pkg/main.py"),
        ("main:act", "main.py"),
        ("exec:python ./main.py --fast", "main.py"),
        ("llm", "main.py"),
    ],
)
def test_a_top_folder_stays_if_the_agent_is_named_through_it(spec, expected):
    files = {"repo/pkg/__init__.py": b"from .main import act", "repo/pkg/main.py": b"act = 1"}
    assert expected in read(zipped(files), spec)


def test_a_single_file_is_found_from_either_side_of_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path, {"bots/mine.py": b"x"})
    for spec, expected in (("mine:act", "mine.py"), ("bots/mine.py:act", "bots/mine.py")):
        with archive.read_path(Path("bots/mine.py"), spec) as code:
            assert code.sizes == {expected: 1}


def test_a_folder_loses_secrets_environments_and_what_git_ignores(tmp_path):
    kept = {
        ".gitignore": b"\xef\xbb\xbf*.log\r\n!keep.log\r\n/out/\r\n!\r\n",
        "keep.log": b"x",
        "mine.py": b"x",
    }
    kept |= {"sub/.gitignore": b"own.txt\n!b.log", "sub/b.log": b"x", "sub/out/a": b"x", "own.txt": b"x"}
    dropped = [".env", ".env.local", "a.log", "keys.json", "sub/own.txt", "out/a", "py/pyvenv.cfg"]
    lay_out(tmp_path, {".git/HEAD": b"x", ".gitignore": b"keys.json\n"})
    lay_out(tmp_path / "bot", kept | dict.fromkeys(dropped, b"x"))
    (tmp_path / "bot/py/python").symlink_to("nowhere")
    with archive.read_path(tmp_path / "bot", "mine:act") as code:
        assert set(code.sizes) == set(kept)
        assert set(code.left_out) == {*dropped[:5], "out/", "py/"}
        assert code.left_out["py/"] == "a virtual environment"


def test_a_folder_s_link_or_pipe_is_refused_by_name(tmp_path):
    lay_out(tmp_path / "a", FILES)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "a/weights").symlink_to(tmp_path / "b")
    os.mkfifo(tmp_path / "b/pipe")
    for folder, message in (("a", "weights' is a link"), ("b", "pipe' is not an ordinary file")):
        with pytest.raises(RequestError, match=message), archive.read_path(tmp_path / folder, "mine:act"):
            pass


def zip_link():
    entry = zipfile.ZipInfo("w")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped({**FILES, entry: b"elsewhere"})


def huge_entry():
    entry = tarfile.TarInfo("zeros")
    entry.size = 2**40
    return gzip.compress(entry.tobuf())


REFUSED = {
    "'../up.py' is a path that leads out": lambda: zipped({**FILES, "../up.py": b""}),
    "'a/../../up' is a path that leads out": lambda: zipped({**FILES, "a\\..\\..\\up": b""}),
    "'/top.py' is a path that leads out": lambda: tarred({**FILES, "/top.py": b""}),
    "'w' is a link": zip_link,
    "'soft' is a link": lambda: tarred({**FILES, "soft": LINK}),
    "'hard' is a link": lambda: tarred({**FILES, "hard": {"type": tarfile.LNKTYPE, "linkname": "mine.py"}}),
    "'pipe' is not an ordinary file": lambda: tarred({**FILES, "pipe": {"type": tarfile.FIFOTYPE}}),
    "'mine.py' is there twice": lambda: tarred({**FILES, "./mine.py": b"other"}),
    "'mine.py' is both a file and a folder": lambda: zipped({**FILES, "mine.py/a": b""}),
    "control character": lambda: zipped({**FILES, "a\nb": b""}),
    "240 bytes for a path": lambda: tarred({**FILES, "a/" * 200 + "b": b""}),
    "not compressed with deflate": lambda: zipped(FILES, zipfile.ZIP_BZIP2),
    "250 MiB unpacked": huge_entry,
    "ordinary headers": lambda: tarred({"a": {"pax_headers": {"comment": "x" * 10**6}}}, "gz"),
    "is a 7z archive": lambda: b"7z\xbc\xaf\x27\x1c",
    "cut short": lambda: tarred(FILES)[:1024],
    "not a zip or tar": lambda: gzip.compress(b"def act(r): ..."),
    "no files; .env was left out": lambda: zipped({".env": b"x"}),
    "needs mine.py, which is not in the upload; it has a.py": lambda: zipped({"a.py": b"x", "b": b"x"}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_their_cause(message):
    with pytest.raises(RequestError) as refusal:
        read(REFUSED[message]())
    assert message in str(refusal.value)


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_UNPACKED_BYTES", "MAX_FILES"])
def test_each_limit_holds_exactly(limit, monkeypatch):
    data = zipped(FILES)
    most = {
        "MAX_ARCHIVE_BYTES": len(data),
        "MAX_UNPACKED_BYTES": sum(map(len, FILES.values())),
        "MAX_FILES": 3,
    }
    monkeypatch.setattr(archive, limit, most[limit])
    assert read(data) == FILES
    monkeypatch.setattr(archive, limit, most[limit] - 1)
    with pytest.raises(TooLargeError):
        read(data)


@pytest.mark.parametrize(
    "pack", [zipped, lambda files: tarred(files, "gz"), lambda files: tarred(files, "xz")]
)
def test_a_damaged_archive_is_refused_or_read_right(pack):
    files, dice = {"mine.py": b"def act(r): ...", "other.py": b"x = 1"}, random.Random(1)
    whole, refused = pack(files), 0
    for _ in range(200):
        data = bytearray(whole)
        data[dice.randrange(8, len(data))] ^= 1 << dice.randrange(8)
        try:
            assert read(bytes(data)) == files
        except RequestError:
            refused += 1
    assert refused > 50
