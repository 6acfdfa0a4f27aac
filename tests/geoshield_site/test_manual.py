"""/manual, and the links to it from everywhere else in the repository."""

import os
import re
from pathlib import Path

import pytest

from geoshield_site import manual
from tests.harness.processes import ROOT

LINKS = (
    r"(?<![\w/])docs/([\w/-]+\.md)(#[\w-]+)?",
    r"(?<![\w}])/manual/([\w/-]*\w)(#[\w-]+)?",
    r"""manual-page["'],? (?:args=\[)?["']([^"']+)["'](?: %})?(#[\w-]+)?""",
)
TEXT = {".py", ".html", ".js", ".txt", ".md", ".toml", ".yml", ".yaml", ".example", ""}


def resolves(name, fragment):
    page = manual.pages().get(manual.page_name(name))
    return page is not None and (not fragment or f'id="{fragment[1:]}"' in page.html)


def source_files():
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if not re.match(r"\.|_|tests$|dist$|geoshield-data$", name)]
        yield from (Path(folder, name) for name in files if Path(name).suffix in TEXT)


def test_every_page_is_served_under_its_part(client, db):
    assert len(manual.pages()) == 1 + len(list((ROOT / "docs").rglob("*.md")))
    for page in manual.pages().values():
        assert page.html_at("http://testserver") in client.get(page.url).text
    menu = client.get("/manual").text.partition('id="manual-contents"')[2]
    firsts = re.findall(r'<summary>(\w+)</summary>\s*<ul>\s*<li>\s*<a href="/manual/([^"]+)"', menu)
    parts = ["compete", "organize", "operate", "environments", "develop"]
    assert firsts == [(part.title(), part) for part in parts]
    assert client.get("/manual/compete/index.md").url == "/manual/compete"


def test_links_and_pictures_inside_the_manual_resolve(client, db):
    for page in manual.pages().values():
        for link in re.findall(r'href="((?:/manual|#)[^"]*)"', page.html):
            path, sign, anchor = link.partition("#")
            name = (path or page.url).removeprefix("/manual").lstrip("/")
            assert resolves(name, sign + anchor), (page.name, link)
    html = "".join(page.html for page in manual.pages().values())
    pictures = re.findall(r'<img src="([^"]*)"', html)
    assert {client.get(picture)["Content-Type"] for picture in pictures} == {"image/png"}
    assert 'href="LICENSE"' not in html


def test_nothing_links_to_the_readers_own_machine_and_examples_call_this_site(client, db):
    for page in manual.pages().values():
        assert not re.search(r'href="\w+://(127\.0\.0\.1|localhost)', page.html), page.name
    assert "Open http://127.0.0.1:7860," in client.get("/manual").text
    assert "curl http://testserver/reset" in client.get("/manual/compete/api").text


def test_links_between_the_files_resolve():
    """The site turns a link that leaves docs/ into plain text, so its pages would not show a broken one."""
    for file in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", file.read_text(encoding="utf-8")):
            assert (file.parent / target).exists(), (file, target)


def test_links_from_templates_messages_and_examples_resolve():
    found = [
        (file.relative_to(ROOT), name, fragment)
        for file in source_files()
        if file.name != "CHANGELOG.md"  # It may name the pages of an earlier release.
        for text in [file.read_text(encoding="utf-8", errors="replace")]
        for pattern in LINKS
        for name, fragment in re.findall(pattern, text)
    ]
    assert {".py", ".html", ".js"} <= {file.suffix for file, _, _ in found}
    assert [link for link in found if not resolves(*link[1:])] == []


@pytest.mark.parametrize(
    "path", ["nothing", "../pyproject.toml", "images/../../LICENSE", "images", "%00.png"]
)
def test_the_manual_serves_nothing_else(client, db, path):
    assert client.get(f"/manual/{path}").status_code == 404
