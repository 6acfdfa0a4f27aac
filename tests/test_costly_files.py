"""Small files that would cost gigabytes or minutes are refused, in a process that has neither to spend."""

import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoshield.parsing import has_more_values
from rounds.files import parse_toml
from tests.harness.site import clean_environment

# Each file may add 300 MiB to the process, and take 10 s of CPU, which waiting for a core does not use up.
READ_UNDER_A_CAP = """
import json, pathlib, resource, sys, time
import django, openpyxl, psutil
django.setup()
from geoshield.bundle.verification import verify
from geoshield.errors import RequestError
from geoshield.packs import read_pack
from geoshield.registry import get_engine
from rounds.files import read_round_file
from rounds.roster.reading import read_roster

engine = get_engine("triage")
readers = {
    ".toml": read_round_file,
    ".xlsx": lambda path: read_roster(path.read_bytes()),
    ".pack": lambda path: read_pack(engine, [path]),
    ".bundle": lambda path: verify(path.open("rb")),
}
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 300 * 2**20, -1))
for path in map(pathlib.Path, sys.argv[1:]):
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10, -1))
    try:
        readers[path.suffix](path)
    except RequestError as error:
        print(json.dumps([path.name, str(error)]), flush=True)
"""
SHEET = "xl/worksheets/sheet1.xml"


def workbook(*edits):
    """A roster of one person, with (part, text, what to put before that text) for each edit."""
    book, plain, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["email"])
    book.active.append(["ida@example.org"])
    book.save(plain)
    with zipfile.ZipFile(plain) as source:
        parts = {name: source.read(name).decode() for name in source.namelist()}
    for part, text, addition in edits:
        assert text in parts[part]
        parts[part] = parts[part].replace(text, addition + text, 1)
    with zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name, content in parts.items():
            target.writestr(name, content)
    return edited.getvalue()


def with_rows(xml):
    return workbook((SHEET, "</sheetData>", xml))


def costly_files():
    key = ".".join("a" * 20_000)
    yield "key.toml", f"slug = 'a'\n{key} = 1", "line 2 has a key of more than 32 parts"
    yield "table.toml", f"[[ {key}]]", "more than 32 parts"
    yield "inline.toml", "a = {b = 1, " + '"\\"" . \'.\' .' * 10_000, "more than 32 parts"
    yield "wide.xlsx", with_rows(f"<row>{'<c/>' * 12_000_000}</row>"), "one row or text"
    yield "cells.xlsx", with_rows(f"<row>{'<c/>' * 10_000}</row>" * 1000), "1,000,000 cells"
    yield "rows.xlsx", with_rows('<row ht="1"/>' * 1_000_000), "100,000 rows"
    yield "far-down.xlsx", with_rows('<row r="2000000000"/>'), "far outside its table"
    yield "far-right.xlsx", with_rows('<row><c r="ZZZ1"/></row>' * 90_000), "far outside its table"
    yield "styles.xlsx", workbook(("xl/styles.xml", "</cellXfs>", "<xf/>" * 5_000_000)), "styles, links"
    ranges = f'<conditionalFormatting sqref="{"A1 " * 10_000_000}"/>'
    yield "ranges.xlsx", workbook((SHEET, "</worksheet>", ranges)), "bytes of styles"
    doctype = f'<!DOCTYPE worksheet [<!ENTITY cells "{"<c/>" * 1000}">]>'
    yield "entities.xlsx", workbook((SHEET, "<worksheet", doctype)), "not a readable xlsx"
    yield "lists.pack", f'{{"id":[{"[]," * 15_000_000}[]]}}', "line 1: the case has more than 1,000,000"
    yield "blank.pack", "\n" * 45_000_000, "more than 2,000,000 lines"
    yield "lists.bundle", f'{{"a":[{"[]," * 20_000_000}[]]}}', "line 1 has more than 2,100,000"
    yield "junk.bundle", "x\n" * 10_000_000, "not a GeoShield bundle"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.exhaustive
def test_costly_files_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    causes = {}
    for name, content, cause in costly_files():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        causes[name] = cause
    done = subprocess.run(
        [sys.executable, "-c", READ_UNDER_A_CAP, *causes],
        cwd=tmp_path,
        env=clean_environment(DJANGO_SETTINGS_MODULE="geoshield_site.settings"),
        capture_output=True,
        text=True,
    )
    for name in causes:
        (tmp_path / name).unlink()
    refusals = dict(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, list(refusals)) == (0, list(causes)), done.stderr
    assert {name: refusal for name, refusal in refusals.items() if causes[name] not in refusal} == {}


def test_dots_in_a_rounds_text_are_not_taken_for_a_key():
    text = "Wait... see docs.example.org, 1.2.3. " * 200 + "." * 200
    assert parse_toml(f'a.b = """\n{text}"""'.encode()) == {"a": {"b": text}}


def count_values(value):
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count_values, inside))


TEXTS = st.text('"\\,[]{}a', max_size=6)


@given(
    st.recursive(
        TEXTS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=6
    )
)
def test_json_values_are_counted_exactly_whatever_the_strings_hold(value):
    text, count = json.dumps(value), count_values(value)
    assert has_more_values(text, count - 1) and not has_more_values(text, count)
