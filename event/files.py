"""The event file: TOML that names the event, and points to its logo and its pages' Markdown."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from event.editing import MAX_PAGE_CHARS, save_event, save_page
from event.look import LEGAL_SLUGS
from event.models import Picture
from event.pictures import LOGO_SIDE, MAX_BYTES, PAGE_SIDE, add_picture
from geoshield.errors import FieldError, RequestError, TooLargeError
from geoshield.parsing import shown, whole_number
from rounds import values
from rounds.definition import blame
from rounds.editing import editing
from rounds.files import MAX_FILE_BYTES, parse_toml
from rounds.markdown import picture_sources

FORMAT_VERSION = 1

_KEYS = ("format_version", "name", "tagline", "logo", "accent", "contact", "environments", "pages")
_PAGE_KEYS = ("slug", "title", "file", "menu")
# Where Markdown gives an address: after `](`, or after a reference's `]:`.
_ADDRESS = re.compile(r"(?<=\]\()(?:<[^<>\n]*>|(?:[^\s()\]]|\([^\s()]*\))+)|(?<=\]: )(?:<[^<>\n]*>|\S+)")


def load_event(path: Path) -> list[str]:
    """Load all of the file or none of it, and return what changed. Pages that it does not list are kept."""
    given = parse_toml(_read(path, MAX_FILE_BYTES))
    _check_keys(given, _KEYS, required=["name"])
    if whole_number(version := given.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise FieldError("format_version", f"this site reads version {FORMAT_VERSION}, not {shown(version)}")
    pages = given.get("pages", [])
    if not isinstance(pages, list) or not all(isinstance(page, dict) for page in pages):
        raise FieldError("pages", "each page must start with the line [[pages]]")
    with editing():
        with blame("logo"):
            logo = _picture(_beside(path, given["logo"]), LOGO_SIDE) if given.get("logo") else None
        changed = save_event(given, logo, None)
        slugs: list[str] = []
        for number, page in enumerate(pages, 1):
            with blame(f"page {number}"):
                _check_keys(page, _PAGE_KEYS, required=["slug", "title", "file"])
                with blame("slug"):
                    if (slug := values.slug(page["slug"])) in slugs:
                        raise RequestError(f"{slug} is listed twice")
                slugs.append(slug)
                if _load_page(path, slug, page, number):
                    changed.append(f"/pages/{slug}")
    return changed


def _load_page(event_file: Path, slug: str, page: dict[str, Any], position: int) -> bool:
    in_menu = page.get("menu", slug not in LEGAL_SLUGS)
    if not isinstance(in_menu, bool):
        raise FieldError("menu", f"must be true or false, not {shown(in_menu)}")
    with blame("file"):
        file = _beside(event_file, page["file"])
    with blame(str(file)):
        try:
            text = values.text(_read(file, 4 * MAX_PAGE_CHARS).decode("utf-8-sig"), MAX_PAGE_CHARS)
        except UnicodeDecodeError:
            raise RequestError("is not UTF-8 text; save it as UTF-8") from None
        text = _with_stored_pictures(text, file)
    # The page shows its title already.
    heading, _, rest = text.partition("\n")
    if rest and heading.strip().casefold() == f"# {page['title']}".casefold():
        text = rest
    return save_page(slug, page["title"], text, position if in_menu else None, None)


def _with_stored_pictures(text: str, file: Path) -> str:
    """Store the pictures that the Markdown names by a relative path, and give their addresses instead."""
    paths = {unquote(source) for source in picture_sources(text) if not re.match(r"/|\w+:|$", source)}
    urls = {path: _picture(_beside(file, path), PAGE_SIDE).url for path in sorted(paths)}
    return _ADDRESS.sub(lambda match: urls.get(unquote(match[0].strip("<>")), match[0]), text)


def _picture(path: Path, longest_side: int) -> Picture:
    with blame(str(path)):
        return add_picture(_read(path, MAX_BYTES), path.name, None, longest_side)


def _beside(file: Path, relative: Any) -> Path:
    return file.parent / values.text(relative, 1000).replace("\\", "/")


def _read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RequestError(f"cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise TooLargeError(f"is larger than {limit:,} bytes")
    return data


def _check_keys(given: dict[str, Any], keys: Collection[str], required: list[str]) -> None:
    for key in given:
        if key in _KEYS and key not in keys:
            raise FieldError(key, "belongs to the event, so it must stand above the first [[pages]]")
        if key not in keys:
            near = difflib.get_close_matches(key[:100].lower(), keys, n=1)
            hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(keys)}"
            raise RequestError(f"unknown key {shown(key)}; {hint}")
    for key in required:
        if not str(given.get(key, "")).strip():
            raise FieldError(key, "is required")
