"""A damaged or emptied SQLite file stops the start, and stays as it was found."""

import pytest

from tests.harness.site import Site

DAMAGE = {
    "emptied": lambda data: b"",
    "overwritten": lambda data: b"not a database " * 1000,
    "cut short": lambda data: data[: len(data) // 2],
    "one late page": lambda data: data[:-4096] + b"\xff" * 4096,
}


@pytest.fixture(scope="module")
def prepared(on_servers):
    if on_servers:
        pytest.skip("tests the embedded default")
    with Site() as site:
        site.manage("prepare")
        site.manage("backup", "site.backup")
        site.file = site.folder / "data/geoshield.sqlite3"
        site.intact = site.file.read_bytes()
        yield site


def files(site):
    return {path.name: path.read_bytes() for path in site.file.parent.iterdir() if path.is_file()}


def refusal(site, *command):
    before = files(site)
    done = site.run(*command)
    [line] = [line for line in done.stderr.splitlines() if "running as root" not in line]
    assert done.returncode == 1
    assert str(site.file) in line and "geoshield manage restore" in line
    assert before.items() <= files(site).items()
    return line


@pytest.mark.parametrize("damage", DAMAGE)
def test_up_names_the_file_and_changes_nothing(prepared, damage):
    prepared.file.write_bytes(DAMAGE[damage](prepared.intact))
    assert ("is empty" if damage == "emptied" else "is damaged") in refusal(
        prepared, "geoshield", "up", "--port", 0
    )


def test_the_log_of_an_emptied_or_lost_file_is_kept_and_the_advice_works(prepared):
    log = prepared.file.with_name("geoshield.sqlite3-wal")
    log.write_bytes(b"the last transactions")
    prepared.file.write_bytes(b"")
    refusal(prepared, "geoshield", "manage", "sweep")
    prepared.file.unlink()
    assert "is missing" in refusal(prepared, "geoshield", "manage", "prepare")

    log.rename(prepared.folder / log.name)
    prepared.manage("restore", "site.backup")
    assert "Password" not in prepared.manage("prepare")
