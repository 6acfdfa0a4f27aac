import re
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from geoshield import RequestError
from rounds.definition import _KEYS, read_definition
from rounds.files import parse_round_file
from rounds.models import Round

LINES = {
    "slug": '"spring"',
    "title": '"Spring round"',
    "kind": '"open"',
    "opens": "2027-03-01T09:00:00Z",
    "closes": "2027-04-01T09:00:00Z",
    "tasks": '["triage/1", "triage/2"]',
    "episodes_per_task": "100",
    "description": '"""Two\nlines"""',
    "weights": '{ "triage/2" = 2 }',
}


def file(**changes):
    return "".join(f"{key} = {value}\n" for key, value in (LINES | changes).items() if value).encode()


def test_a_file_is_read_with_its_defaults():
    read = parse_round_file(file())
    assert (read.opens, read.weights) == (datetime(2027, 3, 1, 9, tzinfo=UTC), {"triage/2": 2.0})
    assert (read.submissions_per_day, read.reply_seconds, read.key) == (5, 30, None)


@pytest.mark.parametrize(
    "variant",
    [
        b"\xef\xbb\xbf" + file().replace(b"\n", b"\r\n"),
        file().rstrip(),
        file(format_version="1"),
        file(weights="[1, 2.0]"),
        file(weights=None) + b'[weights]\n"triage/1" = 1\n"Triage-v1/2" = "2"\n',
        file(kind='" Open"', episodes_per_task='"100"', tasks='["TRIAGE/1", "triage-v1/2"]'),
        file(opens="2027-03-01 10:00:00+01:00", closes='"2027-04-01T09:00Z"'),
    ],
)
def test_other_spellings_read_like_the_clean_file(variant):
    assert parse_round_file(variant) == parse_round_file(file())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (file(episodes_per_tasks="5"), "unknown key 'episodes_per_tasks'; did you mean episodes_per_task?"),
        (file(format_version="2", novelty="1"), "format_version: this site reads version 1, not 2"),
        (file(title=None), "title: is required"),
        (file(slug='"a b"'), "slug: 'a b' must be"),
        (file(title='"a\\u0000"'), "title: must not contain control"),
        (file(opens="2027-03-01T09:00:00"), "opens: 2027-03-01T09:00:00 has no time zone"),
        (file(opens="2027-03-01"), "opens: must be a date and time with a time zone"),
        (file(closes="2027-03-01T09:00:00Z"), "closes: must be after"),
        (file(freezes="2027-05-01T09:00:00Z"), "freezes: must not be after"),
        (file(kind='"final"', freezes="2027-03-02T09:00:00Z"), "freezes: a final shows no results"),
        (file(kind='"final"', closes=None), "closes: a final needs a close"),
        (file(tasks="[]"), "tasks: must be a list of at least one"),
        (file(tasks='["triage/9"]'), "tasks: unknown task_id 9"),
        (file(tasks='["triage/1", "triage-v1/1"]'), "triage/1 is listed twice"),
        (file(episodes_per_task="10001"), "episodes_per_task: must be a whole number from 1 to 10,000"),
        (file(episodes_per_task="true"), "episodes_per_task: must be a whole number"),
        (file(reply_seconds="nan"), "reply_seconds: must be a number"),
        (file(weights="[1]"), "weights: the list has 1 weights for 2 tasks"),
        (file(weights="[1, 0]"), "weights: triage/2: must be a number"),
        (file(weights='{ "triage/3" = 1 }'), "triage/3 is not among the round's tasks"),
        (file(weights=None) + b"[weights]\nreply_seconds = 5", "reply_seconds: stands below [weights]"),
        (file(key='"abcd"'), "key: must be an even number of hex digits"),
        (file(qualify_top="3"), "qualify_top: needs qualify_from"),
        (file(title="Spring"), "line 2"),
        (file().decode().encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 300_000, "at most 256 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(RequestError, match=re.escape(cause)):
        parse_round_file(content)


_scalars = (
    st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.datetimes(timezones=st.just(UTC))
    | st.times()
)


@given(st.sampled_from(_KEYS), _scalars | st.lists(_scalars) | st.dictionaries(st.text(), _scalars))
def test_any_value_is_read_or_refused_by_a_keys_name(key, value):
    clean = {"slug": "a", "title": "A", "kind": "open", "opens": "2027-03-01T09:00Z", "tasks": ["triage/1"]}
    try:
        assert read_definition(clean | {"episodes_per_task": 1, key: value}).tasks == ["triage/1"]
    except RequestError as error:
        assert error.field in _KEYS


def test_loadround_creates_updates_and_names_the_file(db, tmp_path):
    path, output = tmp_path / "round.toml", StringIO()
    with pytest.raises(CommandError, match=r"round\.toml: cannot be read"):
        call_command("loadround", path)
    for content in (file(), file(), file(title='"New"')):
        path.write_bytes(content)
        call_command("loadround", path, stdout=output)
    assert [line.split()[0] for line in output.getvalue().splitlines()] == ["Created", "The", "Changed"]
    assert Round.objects.get().title == "New"
