"""Each test edits a bundle that the site wrote. A forger also mends the line numbers and checksums."""

import codecs
import copy
import hashlib
import io
import json

import pytest
from click.testing import CliRunner
from django.db import transaction

from geoshield import GeoShieldError, parallel
from geoshield.bundle import lines
from geoshield.bundle.verification import MAX_DIFFERENCES, verify
from geoshield.errors import EngineError
from geoshield.registry import get_engine
from geoshield.triage import generate_procedural_case
from geoshield_site.cli import main
from leaderboard import baselines, bundling
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify
from rounds.models import PackPart
from rounds.packs import save_pack
from tests.factories import make_round, make_team
from tests.leaderboard.playing import ago, play


@pytest.fixture(scope="module")
def bundle(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        engine = get_engine("triage")
        save_pack("own", engine, [engine.check_case(generate_procedural_case(1, n)) for n in range(3)], None)
        round = make_round(
            "spring",
            key="ab" * 32,
            reveal="all",
            tasks=["triage/1", "triage/3"],
            weights={"triage/3": 2},
            closes=ago(minutes=1),
        )
        round.pack_parts.set(PackPart.objects.all())
        alder, birch, cedar = (make_team(name) for name in ("Älder 日本", "Birch", "Cedar"))
        play(round, alder, "reference")
        play(round, birch, "rules", lost=[("triage/3", 1)], replacing=play(round, birch, "reference"))
        play(round, cedar, "reference")
        disqualify(round, cedar, None, "a reason")
        baselines.play_all(round)
        content = b"".join(bundling.read(publish(round, None)))
        transaction.set_rollback(True)
    return content


@pytest.fixture
def records(bundle):
    parsed = [json.loads(line) for line in bundle.splitlines()]
    return [
        {name: value for name, value in line.items() if name not in ("line", "checksum")} for line in parsed
    ]


def differences(content):
    """A refusal counts as one."""
    try:
        return verify(io.BytesIO(content)).differences
    except GeoShieldError as error:
        return [f"refused: {error}"]


def forged(records):
    return b"".join(lines.encode(records))


def find(records, type, nth=0, **fields):
    wanted = {"type": type, **fields}.items()
    return [index for index, record in enumerate(records) if wanted <= record.items()][nth]


def run(tmp_path, content, *options):
    path = tmp_path / "bundle.jsonl"
    path.write_bytes(content)
    return CliRunner().invoke(main, ["verify", str(path), *options])


@pytest.mark.exhaustive
def test_other_processes_find_the_same_differences_in_the_same_order(records, monkeypatch):
    for nth in (1, 2, 9, 27):
        records[find(records, "episode", nth)]["score"] = 0.123
    del records[find(records, "episode", 14)]
    alone = verify(io.BytesIO(forged(records)))
    monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)
    assert verify(io.BytesIO(forged(records)), jobs=2) == alone
    assert sum("score is 0.123, but its actions earn" in each for each in alone.differences) == 4


def test_a_terminal_gets_a_progress_bar(bundle, tmp_path, monkeypatch):
    assert run(tmp_path, bundle).stderr == ""
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = run(tmp_path, bundle)
    assert (result.exit_code, "Verifying" in result.stderr, "100%" in result.stderr) == (0, True, True)


def test_the_command_verifies_and_says_what_it_cannot(bundle, records, tmp_path):
    digest = hashlib.sha256(bundle).hexdigest()
    result = run(
        tmp_path, bundle, "--digest", f" SHA256:{digest.upper()}", "--commitment", records[0]["commitment"]
    )
    assert result.exit_code == 0
    assert digest in result.output
    assert "28 episodes of 4 submissions and 3 baselines, and rebuilt the board of 2 teams" in result.output
    assert (
        "1 episode lost by an endpoint, 1 submission replaced by a re-run, 1 team disqualified"
        in result.output
    )


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--digest", "0" * 64], 1, "not the file that was published"),
        (["--commitment", "0" * 64], 1, "the key or the terms have changed"),
        (["--digest", "abc"], 2, "64 hexadecimal digits"),
    ],
)
def test_what_the_user_noted_must_match(bundle, tmp_path, options, status, cause):
    result = run(tmp_path, bundle, *options)
    assert (result.exit_code, cause in result.output) == (status, True)


@pytest.mark.parametrize(
    "resave",
    [
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: codecs.BOM_UTF8 + content.rstrip(),
        lambda content: b"\n" + content.replace(b"\n", b" \n\n"),
        lambda content: "\n".join(
            json.dumps(json.loads(x), ensure_ascii=False) for x in content.splitlines()
        ).encode(),
    ],
)
def test_saving_it_again_changes_nothing(bundle, resave):
    report = verify(io.BytesIO(resave(bundle)))
    assert (report.differences, report.digest) == ([], hashlib.sha256(bundle).hexdigest())


@pytest.mark.exhaustive
def test_every_line_dropped_repeated_moved_or_cut_is_found_where_it_is(bundle):
    whole = bundle.splitlines(keepends=True)
    for index, line in enumerate(whole[1:], start=1):
        before, after = whole[:index], whole[index + 1 :]
        for edited, place in [
            ([*before, *after], index + bool(after)),
            ([*before, line, line, *after], index + 2),
            ([*before, line[:-9] + b"\n", *after], index + 1),
            ([*before, line[:9]], index + 1),
            ([*before[:-1], line, before[-1], *after], index) if index > 1 else (before, index),
        ]:
            assert differences(b"".join(edited))[0].startswith(f"line {place}: ")


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    else:
        yield path


def edited(record, path, change):
    holder = record = copy.deepcopy(record)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = change(holder[path[-1]])
    return record


def one_of_each_type(records):
    return {record["type"]: index for index, record in enumerate(records)}.values()


def test_every_changed_value_is_found_where_it_is(bundle, records):
    whole = bundle.splitlines()
    for index in one_of_each_type(records):
        line = json.loads(whole[index])
        for path in leaves(line):
            changed = edited(
                line, path, lambda old: old + 1e-12 if isinstance(old, int | float) else f"{old}x"
            )
            first = differences(
                b"\n".join([*whole[:index], json.dumps(changed).encode(), *whole[index + 1 :]])
            )[0]
            assert first.startswith((f"line {index + 1}: was changed", "refused")), path


@pytest.mark.exhaustive
@pytest.mark.parametrize("junk", [None, -1, "\ud800\x1b", [[]]])
def test_no_forged_value_gives_a_traceback(records, junk):
    # Only the digest vouches for these, where they move no score and no row.
    labels = ("title", "team", "agent", "submission", "actions")
    for index in one_of_each_type(records):
        for path in leaves(records[index]):
            record = edited(records[index], path, lambda _: junk)
            found = differences(forged([*records[:index], record, *records[index + 1 :]]))
            assert found or record == records[index] or path[0] in labels, path


FORGERIES = [
    ("round", 0, ["key"], lambda key: "cd" * 32, "not the commitment"),
    ("round", 0, ["terms", "weights", "triage/1"], lambda weight: 9.0, "not the commitment"),
    ("case", 0, ["case", "report"], lambda text: f"{text}!", "not the one that the round committed to"),
    ("episode", 0, ["score"], lambda score: score - 0.001, "its actions earn"),
    ("episode", 0, ["actions"], lambda actions: [{"action": "wait"}] * 2, "its actions earn 0.02"),
    ("episode", 0, ["actions"], lambda actions: actions[:-1], "stop before the episode has ended"),
    ("episode", 0, ["actions"], lambda actions: actions * 2, "go on after the episode has ended"),
    ("episode", 0, ["failure"], lambda failure: "timeout", "but its actions finish it"),
    ("episode", 0, ["index"], lambda index: 1, "already has this episode"),
    ("episode", 0, ["index"], lambda index: 2, "no such episode"),
    ("run", 0, ["score"], lambda score: 0.99, "score is 0.99, but its episodes give"),
    ("run", 0, ["superseded"], lambda superseded: True, "row 1 of the board: team is"),
    ("baseline", 0, ["tasks", "triage/1"], lambda mean: 0.0, "its episodes give"),
    ("disqualified", 0, ["team_slug"], lambda slug: "nobody", "the board has 2 rows, but the runs give 3"),
    ("row", 1, ["score"], lambda score: 0.99, "row 2 of the board: score is 0.99"),
    ("row", 1, ["rank"], lambda rank: 1, "rank is 1, but the runs give 2"),
    ("row", 1, ["rank_range"], lambda places: [2, 2], "rank_range is [2, 2]"),
    ("row", 1, ["interval"], lambda ends: ends[:1], "interval is"),
    ("row", 1, ["team"], lambda name: "Other", "team is 'Other'"),
]


@pytest.mark.parametrize(("type", "nth", "path", "change", "cause"), FORGERIES)
def test_a_forged_line_is_found_by_replaying(records, type, nth, path, change, cause):
    index = find(records, type, nth)
    records[index] = edited(records[index], path, change)
    assert cause in "\n".join(differences(forged(records)))


def test_a_changed_action_is_named_by_its_run_and_episode(records, tmp_path):
    index = find(records, "run") + 1
    records[index]["actions"] = [{"action": "wait"}] * 2
    result = run(tmp_path, forged(records))
    assert result.exit_code == 1
    assert (
        f"line {index + 1}: submission {records[index - 1]['submission']} of 'Älder 日本', " in result.output
    )
    assert "episode 0 of 'triage/1': score is" in result.output


@pytest.mark.parametrize("place", ["start", "check_case"])
def test_an_engine_that_cannot_run_here_is_no_difference(bundle, tmp_path, monkeypatch, place):
    def fail(*arguments):
        raise EngineError("it needs word embeddings")

    monkeypatch.setattr(type(get_engine("triage")), place, fail)
    result = run(tmp_path, bundle)
    assert result.exit_code == 1
    assert result.output == "Error: cannot check the bundle on this machine: it needs word embeddings\n"


def test_a_lost_episode_must_have_the_lowest_score(records):
    records[find(records, "episode", failure="timeout")]["score"] = 0.5
    assert "an episode that the endpoint lost scores 0.02" in differences(forged(records))[0]


@pytest.mark.parametrize(
    ("type", "cause"),
    [("case", "pack"), ("episode", "1 of its episodes missing"), ("baseline", "no run"), ("row", "row 1")],
)
def test_a_line_that_a_forger_dropped_is_missed(records, type, cause):
    del records[find(records, type)]
    assert cause in differences(forged(records))[0]


def test_a_forgery_that_moves_no_score_is_found_by_the_digest(bundle, records, tmp_path):
    records[find(records, "episode")]["actions"][0]["note"] = "added"
    assert run(tmp_path, forged(records), "--digest", hashlib.sha256(bundle).hexdigest()).exit_code == 1


def test_nothing_may_follow_the_end(records):
    assert "cannot come here" in differences(forged([*records, records[-2]]))[0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda bundle: b"", "not a GeoShield bundle"),
        (lambda bundle: b'{"detail": "not published"}', "not a GeoShield bundle"),
        (lambda bundle: bundle.partition(b"\n")[2], "first line is missing"),
        (lambda bundle: bundle.decode().encode("utf-16"), "UTF-8"),
        (lambda bundle: b"[" * 100_000, "not a GeoShield bundle"),
        (lambda bundle: bundle.replace(b'"format_version":1', b'"format_version":2', 1), "upgrade"),
        (lambda bundle: bundle.replace(b'"rank":1', b'"rank":2,"rank":1'), "a key occurs twice"),
        (lambda bundle: bundle.replace(b'"rank":1', b'"rank":NaN'), "cannot be read"),
    ],
)
def test_another_kind_of_file_gets_its_cause(bundle, make, cause):
    assert cause in differences(make(bundle))[0]


def test_a_ruined_file_is_refused_briefly(bundle, monkeypatch):
    report = verify(io.BytesIO(bundle.replace(b'"episode"', b'"episodes"')))
    assert (len(report.differences), report.stopped_early) == (MAX_DIFFERENCES, True)
    monkeypatch.setattr(lines, "MAX_LINE_CHARS", 100)
    assert "over the limit" in differences(bundle)[0]


def test_the_spelling_of_version_1_does_not_move():
    text = b'{"line":1,"type":"x","name":"\\u00c4","score":1e-07}'
    checksum = hashlib.sha256(text).hexdigest()[:12].encode()
    assert (
        forged([{"type": "x", "name": "Ä", "score": 1e-7}]) == text[:-1] + b',"checksum":"%s"}\n' % checksum
    )
