"""The event's name, logo, accent and menu, as every page and mail shows them.

Code calls `current()`, and templates have its result as `look`. A process reads the database for it at most
once a second, so a page costs no query of its own and a change reaches every process within that second.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple

from django.db import DatabaseError, InterfaceError, transaction
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from PIL import Image

from event.colours import readable
from event.models import Event, Page, Picture
from geoshield.engine import Engine
from geoshield.registry import all_engines, short_name

DEFAULT_NAME = "GeoShield"
DEFAULT_ACCENT = "#4df0a8"
# The pages that people accept when they sign up.
LEGAL_SLUGS = ("terms", "privacy")
FRESH_SECONDS = 1


class PageLink(NamedTuple):
    slug: str
    title: str

    @property
    def url(self) -> str:
        return reverse("event-page", args=[self.slug])


@dataclass(frozen=True)
class Look:
    name: str = DEFAULT_NAME
    tagline: str = ""
    logo: str = ""
    """The logo's `Picture.file_name`."""
    accent: str = DEFAULT_ACCENT
    """As `#rrggbb`, and already light enough for text on the site's dark grounds."""
    contact: str = ""
    environments: tuple[str, ...] = ()
    menu: tuple[PageLink, ...] = ()
    legal_pages: tuple[PageLink, ...] = ()

    @property
    def is_named(self) -> bool:
        return self.name != DEFAULT_NAME

    @property
    def logo_url(self) -> str:
        return reverse("picture", args=[self.logo]) if self.logo else static("geoshield/mark.svg")

    def logo_image(self) -> Image.Image | None:
        """Return the uploaded logo for drawing with Pillow, or None if there is none or it is an SVG."""
        is_raster = self.logo and not self.logo.endswith(".svg")
        picture = Picture.objects.defer(None).filter(pk=self.logo).first() if is_raster else None
        return Image.open(BytesIO(picture.content)).convert("RGBA") if picture else None

    @property
    def stylesheet_url(self) -> str:
        """The address of the stylesheet that sets the accent, if it is not the default."""
        return "" if self.accent == DEFAULT_ACCENT else f"{reverse('accent')}?colour={self.accent[1:]}"

    @property
    def contact_address(self) -> str:
        """The contact, if it is a mail address."""
        return self.contact if re.fullmatch(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+", self.contact, re.ASCII) else ""

    @property
    def contact_url(self) -> str:
        """Where the contact leads, if it is a mail or web address."""
        if self.contact_address:
            return f"mailto:{self.contact}"
        return self.contact if re.fullmatch(r"https?://\S+", self.contact) else ""


_known = Look()
_fresh_until = 0.0


def current() -> Look:
    if time.monotonic() >= _fresh_until:
        look = _known
        # What is known stays usable while the database is down.
        with suppress(DatabaseError, InterfaceError):
            look = _read()
        remember(look, FRESH_SECONDS)
    return _known


def shown_engines() -> list[Engine]:
    """Return the environments that pages list. The others can still be played, as rounds may need."""
    engines, chosen = all_engines(), current().environments
    return [engine for engine in engines if short_name(engine) in chosen] or engines


def last_known() -> Look:
    """Return the look without asking the database, for the page that reports a fault."""
    return _known


def remember(look: Look, seconds: float) -> None:
    global _known, _fresh_until
    _known, _fresh_until = look, time.monotonic() + seconds


def expire() -> None:
    """Make this process read the look again, now and once the present transaction is committed."""
    remember(_known, 0)
    transaction.on_commit(lambda: remember(_known, 0))


def wait_for_other_processes() -> None:
    """Return once no process can still show the look as it was before the last commit."""
    time.sleep(FRESH_SECONDS)


def context(request: HttpRequest) -> dict[str, object]:
    """A template context processor."""
    return {"look": SimpleLazyObject(current)}


def _read() -> Look:
    event = Event.objects.first() or Event()
    pages = list(Page.objects.defer("text"))
    links = {page.slug: PageLink(page.slug, page.title) for page in pages}
    return Look(
        name=event.name or DEFAULT_NAME,
        tagline=event.tagline,
        logo=event.logo_id or "",
        accent=readable(event.accent or DEFAULT_ACCENT),
        contact=event.contact,
        environments=tuple(event.environments),
        menu=tuple(links[page.slug] for page in pages if page.menu_position is not None),
        legal_pages=tuple(links[slug] for slug in LEGAL_SLUGS if slug in links),
    )
