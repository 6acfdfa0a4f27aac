"""Draws the picture that chats and social sites show beside a link to a round."""

import string
import unicodedata
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

from django.conf import settings
from PIL import Image, ImageDraw, ImageFont, ImageOps

from event.look import DEFAULT_NAME, Look
from leaderboard.boards import Leaderboard

WIDTH, HEIGHT = 1200, 630
ROWS = 5
_MARGIN, _FIRST_ROW, _ROW_HEIGHT = 64, 222, 68
_BAR_LEFT, _BAR_WIDTH = 660, 320
# As in site.css.
_GROUND, _PANEL, _LINE, _BRIGHT, _MUTED = "#060a0b", "#0c1315", "#223236", "#f4fffb", "#93a8a6"
_LETTERS = {unicodedata.name(letter): letter for letter in string.ascii_letters}
_DISPLAY, _MONO = "barlow-condensed-600.woff2", "ibm-plex-mono-400.woff2"


class Row(NamedTuple):
    rank: int
    name: str
    slug: str
    score: float


class Card(NamedTuple):
    """All that a picture shows of a round."""

    title: str
    slug: str
    status: str
    rows: tuple[Row, ...]
    footer: str
    instead_of_rows: str


def of_board(leaderboard: Leaderboard) -> Card:
    round, count = leaderboard.round, leaderboard.count
    rows = tuple(
        Row(row.rank, row.agent_name if row.agent_id else row.team_name, row.team_slug, row.score)
        for row in leaderboard.standings()[:ROWS]
    )
    facts = [f"{count:,} {round.rank_by}{'' if count == 1 else 's'}"] if count else []
    if round.state == round.State.UPCOMING:
        facts.append(f"Opens {round.opens.day} {round.opens:%b %Y, %H:%M} UTC")
    elif round.state == round.State.OPEN and round.closes:
        facts.append(f"Closes {round.closes.day} {round.closes:%b %Y, %H:%M} UTC")
    if count and leaderboard.provisional:
        facts.append("Provisional")
    status = "frozen" if leaderboard.view == "frozen" else str(round.state)
    return Card(round.title, round.slug, status, rows, " · ".join(facts), leaderboard.why_empty)


@lru_cache(32)
def draw(card: Card, look: Look) -> bytes:
    """Return the card as a PNG."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _GROUND)
    pen, right = ImageDraw.Draw(image), WIDTH - _MARGIN
    pen.rectangle((0, 0, WIDTH, 8), look.accent)
    left = _MARGIN
    if logo := look.logo_image():
        logo = ImageOps.contain(logo, (160, 48))
        image.paste(logo, (left, 66 - logo.height // 2), logo)
        left += logo.width + 16
    _write(pen, (left, 66), [look.name.upper(), DEFAULT_NAME.upper()], _DISPLAY, 36, look.accent, width=720)
    _write(pen, (right, 66), [card.status.upper()], _MONO, 24, _MUTED, "rm")
    _write(pen, (_MARGIN, 148), [card.title.upper(), card.slug.upper()], _DISPLAY, 84, _BRIGHT)
    for number, row in enumerate(card.rows):
        top = _FIRST_ROW + number * _ROW_HEIGHT
        middle = top + _ROW_HEIGHT // 2 - 3
        pen.rectangle((_MARGIN, top, right, top + _ROW_HEIGHT - 6), _PANEL, _LINE)
        colour = _BRIGHT if number else look.accent
        _write(pen, (_MARGIN + 40, middle), [str(row.rank)], _DISPLAY, 44, colour, "mm")
        _write(pen, (_MARGIN + 88, middle), [row.name, row.slug], _DISPLAY, 42, _BRIGHT, width=485)
        for share, fill in ((1, _LINE), (row.score, look.accent)):
            pen.rectangle((_BAR_LEFT, middle - 6, _BAR_LEFT + _BAR_WIDTH * share, middle + 6), fill)
        _write(pen, (right - 24, middle), [f"{row.score:.3f}"], _MONO, 34, colour, "rm")
    if not card.rows:
        pen.rectangle((_MARGIN, _FIRST_ROW, right, _FIRST_ROW + ROWS * _ROW_HEIGHT - 6), _PANEL, _LINE)
        _write(pen, (WIDTH // 2, 390), [card.instead_of_rows.upper()], _DISPLAY, 56, _MUTED, "mm")
    _write(pen, (_MARGIN, 592), [card.footer], _MONO, 22, _MUTED)
    image.save(file := BytesIO(), "PNG")
    return file.getvalue()


def _write(
    pen: ImageDraw.ImageDraw,
    at: tuple[int, int],
    spellings: list[str],
    typeface: str,
    size: int,
    colour: str,
    anchor: str = "lm",
    width: int = WIDTH - 2 * _MARGIN,
) -> None:
    """Write the first spelling that the typeface has letters for, cut to the width.

    The site's typefaces are Latin. An accent or a symbol that they lack is left out, and a name in another
    script gives way to the next spelling.
    """
    font = ImageFont.truetype(settings.BASE_DIR / "static/geoshield/fonts" / typeface, size)
    missing = bytes(font.getmask("\uffff"))

    def drawable(letter: str) -> str | None:
        # As in LATIN SMALL LETTER L WITH STROKE.
        plain, accented, _ = unicodedata.name(letter, "").partition(" WITH ")
        for form in (letter, _LETTERS.get(plain, letter) if accented else letter):
            if form == " " or bytes(font.getmask(form)) != missing:
                return form
        return None if letter.isalnum() else ""

    spelled = ([drawable(letter) for letter in each] for each in spellings)
    whole = ("".join(filter(None, letters)).strip() for letters in spelled if None not in letters)
    text = next(filter(None, whole), "")
    while font.getlength(text) > width:
        text = text[:-2] + "…"
    pen.text(at, text, colour, font, anchor)
