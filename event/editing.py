"""Changing the event's look and its pages. The organizers' forms and `loadevent` share these rules."""

import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from django.utils import timezone

from accounts.models import User
from event import look
from event.colours import hex_colour
from event.models import Event, Page, Picture, TermsAcceptance
from geoshield.errors import RequestError
from geoshield.parsing import label, shown
from geoshield.registry import all_engines, short_name
from rounds import values
from rounds.definition import blame
from rounds.editing import editing
from rounds.log import record

MAX_PAGE_CHARS = 100_000
MAX_PAGES = 100


def stored_event() -> Event:
    return Event.objects.first() or Event()


def save_event(given: Mapping[str, Any], logo: Picture | None, actor: User | None) -> list[str]:
    """Set the whole look, and return the names of what changed. What is left out goes back to the default."""
    wanted: dict[str, Any] = {"logo": logo}
    for key, read in _READERS.items():
        with blame(key):
            wanted[key] = read(given.get(key, [] if key == "environments" else ""))
    with editing():
        event = stored_event()
        changes: dict[str, Any] = {}
        for key, value in wanted.items():
            if value != getattr(event, key):
                # The contact may be a person's address, which the log must not spell.
                is_private = key in ("contact", "logo")
                changes[key] = "changed" if is_private else {"from": getattr(event, key), "to": value}
                setattr(event, key, value)
        if changes:
            event.save()
            record(actor, "edit_event", "site", **changes)
            look.expire()
    return list(changes)


def save_page(
    slug: Any, title: Any, text: Any, menu_position: int | None, actor: User | None, *, minor: bool = False
) -> bool:
    """Create or change the page with this slug, and return whether that changed anything.

    A new text of the terms or the privacy notice must be accepted again, unless the change is `minor`.
    """
    with blame("slug"):
        slug = values.slug(slug)
    with blame("title"):
        title = _filled(_line(title, 60))
    with blame("text"):
        text = _filled(values.text(text, MAX_PAGE_CHARS))
    wanted = {"title": title, "text": text, "menu_position": menu_position}
    with editing():
        page = Page.objects.filter(slug=slug).first() or Page(slug=slug)
        if not page.pk and Page.objects.count() >= MAX_PAGES:
            raise RequestError(f"a site has at most {MAX_PAGES} pages")
        changed = [key for key, value in wanted.items() if value != getattr(page, key)]
        if not changed:
            return False
        asked_again = 0
        if "text" in changed and not minor:
            accepted = TermsAcceptance.objects.filter(version__slug=slug, is_outdated=False)
            asked_again = accepted.update(is_outdated=True)
        details = {"title": title, "changed": ", ".join(changed), "people_asked_again": asked_again or None}
        record(actor, "edit_page" if page.pk else "create_page", slug, **details)
        Page.objects.update_or_create(slug=slug, defaults={**wanted, "updated_at": timezone.now()})
        look.expire()
    return True


def delete_page(page: Page, actor: User | None) -> None:
    """Delete the page. The record of who accepted which text stays."""
    with editing():
        if not Page.objects.filter(pk=page.pk).delete()[0]:
            raise RequestError("the page has been deleted already")
        record(actor, "delete_page", page.slug, title=page.title)
        look.expire()


def _line(value: Any, limit: int) -> str:
    return unicodedata.normalize("NFC", " ".join(values.text(value, limit).split()))


def _filled(text: str) -> str:
    if not text:
        raise RequestError("must not be empty")
    return text


def _accent(value: Any) -> str:
    return hex_colour(typed) if (typed := _line(value, 40)) else ""


def _environments(given: Any) -> list[str]:
    if not isinstance(given, list):
        raise RequestError('must be a list of names, like ["crisis", "watch"]')
    engines = all_engines()
    known = {name: short_name(each) for each in engines for name in (each.id, short_name(each))}
    for name in given:
        if label(name) not in known:
            names = ", ".join(map(short_name, engines))
            raise RequestError(f"there is no environment {shown(name)}; this site has {names}")
    return list(dict.fromkeys(known[str(label(name))] for name in given))


_READERS: dict[str, Callable[[Any], Any]] = {
    "name": lambda value: _line(value, 60),
    "tagline": lambda value: _line(value, 200),
    "accent": _accent,
    "contact": lambda value: _line(value, 200).removeprefix("mailto:"),
    "environments": _environments,
}
