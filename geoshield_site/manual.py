"""Render the README and every page under docs/ as HTML, for /manual.

Each folder of docs/ is one reader's part of the manual, and opens with its `index.md`. A new page needs no
registering, but comes last in its part until the README's table of pages lists it.
"""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from geoshield_site.project_files import PROJECT_FILES

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_READERS_MACHINE = ("127.0.0.1", "localhost")
_SITE_IN_EXAMPLES = "http://localhost:7860"
_TABLE_START = '<div class="table-wrap" tabindex="0" role="group" aria-label="Table"><table>'


@dataclass(frozen=True)
class Page:
    name: str
    """Its address under /manual, such as `compete/runs`, or `compete` for an index. The README's is empty."""
    title: str
    html: SafeString
    sections: list[tuple[str, str]]
    """The anchor and text of each second-level heading."""

    @property
    def url(self) -> str:
        return _url(self.name)

    @property
    def part(self) -> str:
        """The folder of docs/ that the page is in; empty for the README."""
        return self.name.partition("/")[0]

    def html_at(self, site_url: str) -> SafeString:
        """Return the page with its examples calling the site that shows it."""
        return mark_safe(self.html.replace(_SITE_IN_EXAMPLES, escape(site_url)))


@cache
def pages() -> dict[str, Page]:
    """Return the pages by name, in the menu's order: the README, then each part as the README lists it."""
    readme = (PROJECT_FILES / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"\]\(docs/([^)#]+\.md)", readme.rpartition("\n## Manual")[2])
    parts: dict[str, list[Page]] = {"": [_render("", "README.md", readme)]}
    for file in dict.fromkeys([*listed, *_files()]):
        if file.endswith(".md"):
            page = _render(page_name(file), f"docs/{file}", _files()[file].read_text(encoding="utf-8"))
            parts.setdefault(page.part, []).append(page)
    return {page.name: page for part in parts.values() for page in part}


def page_name(file: str) -> str:
    """Turn a path under docs/ into its address under /manual: `compete/index.md` becomes `compete`."""
    return file.removesuffix(".md").removesuffix("/index")


def picture(name: str) -> Path | None:
    """Look a picture up by its path under docs/. Only a listed file is found, whatever `name` holds."""
    return _files().get(name) if name.endswith(_PICTURE_SUFFIXES) else None


@cache
def _files() -> dict[str, Path]:
    docs = PROJECT_FILES / "docs"
    return {path.relative_to(docs).as_posix(): path for path in sorted(docs.rglob("*")) if path.is_file()}


def _url(name: str) -> str:
    return reverse("manual-page", args=[name]) if name else reverse("manual")


def _render(name: str, source: str, text: str) -> Page:
    tokens = _PARSER.parse(text)
    headings = _anchor_headings(tokens)
    for token in tokens:
        if token.children:
            _point_links_at_the_site(token.children, source)
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    html = html.replace("<table>", _TABLE_START).replace("</table>", "</table></div>")
    title = next((words for tag, _, words in headings if tag == "h1"), name)
    sections = [(anchor, words) for tag, anchor, words in headings if tag == "h2"]
    return Page(name, title, mark_safe(html), sections)


def _anchor_headings(tokens: list[Token]) -> list[tuple[str, str, str]]:
    """Give each heading the id that GitHub would, so that links to sections work in both places."""
    headings, seen = [], Counter[str]()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in inline.children or ())
            stem = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            anchor = f"{stem}-{seen[stem]}" if seen[stem] else stem
            seen[stem] += 1
            opening.attrSet("id", anchor)
            headings.append((opening.tag, anchor, words))
    return headings


def _point_links_at_the_site(tokens: list[Token], source: str) -> None:
    """Rewrite links between files. One to what this site does not serve becomes plain text."""
    dropped = False
    for token in tokens:
        if token.type == "image":
            token.attrSet("src", _address(str(token.attrs["src"]), source) or "")
        elif token.type == "link_open":
            address = _address(str(token.attrs["href"]), source)
            token.attrSet("href", address or "")
            token.hidden = dropped = address is None
        elif token.type == "link_close":
            token.hidden = dropped


def _address(link: str, source: str) -> str | None:
    parts = urlsplit(link)
    if parts.hostname in _READERS_MACHINE:
        return None
    if parts.scheme or not parts.path or parts.path.startswith("/"):
        return link
    target = posixpath.normpath(posixpath.join(posixpath.dirname(source), parts.path))
    fragment = f"#{parts.fragment}" if parts.fragment else ""
    if target == "README.md":
        return _url("") + fragment
    name = target.removeprefix("docs/")
    if name != target and name.endswith((".md", *_PICTURE_SUFFIXES)):
        return _url(page_name(name)) + fragment
    return None
