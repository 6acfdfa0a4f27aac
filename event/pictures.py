"""Storing uploaded pictures, none of which may be able to run as a script.

A raster picture is decoded and encoded again, which drops all but its pixels, such as a photo's location.
An SVG is refused if it holds a script. Whatever that check misses, `event.views.picture` keeps from running.
"""

import hashlib
import re
from io import BytesIO
from pathlib import PurePath
from xml.etree import ElementTree

from django.db import transaction
from django.db.models import Q
from PIL import Image, ImageOps, ImageSequence

from accounts.models import User
from event.models import Event, Page, Picture, Question
from geoshield.errors import RequestError, TooLargeError
from rounds.log import record
from rounds.models import Announcement, Round

MAX_BYTES = 10 * 1024 * 1024
MAX_SVG_BYTES = 1024 * 1024
MAX_PIXELS = 50_000_000
MAX_FRAMES = 500
# A larger picture is scaled down to this many pixels on its longer side.
PAGE_SIDE, LOGO_SIDE = 2000, 512

_EXTENSIONS = {"PNG": "png", "JPEG": "jpg", "GIF": "png", "WEBP": "webp"}
_NO_PICTURE = "is not a whole PNG, JPEG, GIF, WebP or SVG picture"
_TOO_MANY_PIXELS = f"has more than {MAX_PIXELS:,} pixels or {MAX_FRAMES} frames; scale it down"
_SVG = "http://www.w3.org/2000/svg"
_ACTIVE_ELEMENTS = {"script", "iframe", "embed", "object"}


def add_picture(data: bytes, file_name: str, actor: User | None, longest_side: int = PAGE_SIDE) -> Picture:
    """Store the picture, or return the same one if it was stored before."""
    if len(data) > MAX_BYTES:
        raise TooLargeError(f"is larger than {MAX_BYTES >> 20} MiB")
    is_xml = re.match(rb"(\xef\xbb\xbf)?\s*<", data)
    content, extension = (_clean_svg(data), "svg") if is_xml else _encode_again(data, longest_side)
    title = " ".join(re.findall(r"[^\W_]+", PurePath(file_name).stem))[:100] or "Picture"
    with transaction.atomic():
        picture, is_new = Picture.objects.get_or_create(
            file_name=f"{hashlib.sha256(content).hexdigest()[:32]}.{extension}",
            defaults={"title": title, "content": content, "size": len(content)},
        )
        if is_new:
            record(actor, "add_picture", picture.file_name)
    return picture


@transaction.atomic
def delete_picture(file_name: str, actor: User | None) -> None:
    if place := next(iter(_uses(file_name)), None):
        raise RequestError(f"the picture is shown in {place}; take it out there first")
    if not Picture.objects.filter(pk=file_name).delete()[0]:
        raise RequestError("the picture has been deleted already")
    record(actor, "delete_picture", file_name)


def _uses(file_name: str) -> list[str]:
    rounds = Round.objects.filter(Q(description__contains=file_name) | Q(rules__contains=file_name))
    announcements = Announcement.objects.filter(text__contains=file_name)
    return [
        *("the logo" for _ in Event.objects.filter(logo=file_name)),
        *(f"the page {page.slug}" for page in Page.objects.filter(text__contains=file_name)),
        *(f"the round {round.slug}" for round in rounds),
        *(f"an announcement in {each.round.slug}" for each in announcements),
        *(f"the answer to {each}" for each in Question.objects.filter(answer__contains=file_name)),
    ]


def _encode_again(data: bytes, longest_side: int) -> tuple[bytes, str]:
    try:
        image = Image.open(BytesIO(data), formats=list(_EXTENSIONS))
        # A phone's photo may be an MPO: a JPEG, followed by further views that no browser shows.
        kind = "JPEG" if image.format == "MPO" else str(image.format)
        frames, durations = [], []
        for number, frame in enumerate([image] if kind == "JPEG" else ImageSequence.Iterator(image), 1):
            if number > MAX_FRAMES or number * frame.width * frame.height > MAX_PIXELS:
                raise TooLargeError(_TOO_MANY_PIXELS)
            frames.append(_pixels_of(frame, longest_side))
            durations.append(frame.info.get("duration") or 100)
    except TooLargeError:
        raise
    except Image.DecompressionBombError:
        raise TooLargeError(_TOO_MANY_PIXELS) from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise RequestError(_NO_PICTURE) from None
    encoded = BytesIO()
    if len(frames) > 1:
        frames[0].save(encoded, "WEBP", save_all=True, append_images=frames[1:], duration=durations)
        return encoded.getvalue(), "webp"
    frames[0].save(encoded, "PNG" if kind == "GIF" else kind, quality=90)
    return encoded.getvalue(), _EXTENSIONS[kind]


def _pixels_of(frame: Image.Image, longest_side: int) -> Image.Image:
    # A large JPEG is then decoded at a smaller size, in a fraction of the memory.
    frame.draft(None, (longest_side, longest_side))
    pixels = frame.convert("RGBA" if frame.has_transparency_data else "RGB")
    pixels.thumbnail((longest_side, longest_side))
    ImageOps.exif_transpose(pixels, in_place=True)
    pixels.info.clear()
    return pixels


def _clean_svg(data: bytes) -> bytes:
    """Return the drawing without its doctype and processing instructions, which may name a transform."""
    if len(data) > MAX_SVG_BYTES:
        raise TooLargeError(f"is an SVG of more than {MAX_SVG_BYTES >> 20} MiB; save it as PNG")
    try:
        root = ElementTree.fromstring(data)
        if root.tag != f"{{{_SVG}}}svg":
            raise RequestError(_NO_PICTURE)
        if any(map(_is_active, root.iter())):
            raise RequestError("is an SVG with a script in it; save it without, or as PNG")
        return bytes(ElementTree.tostring(root, "utf-8"))
    except RequestError:
        raise
    except (ElementTree.ParseError, LookupError, ValueError, RecursionError):
        raise RequestError(_NO_PICTURE) from None


def _is_active(element: ElementTree.Element) -> bool:
    def local(name: str) -> str:
        return name.rpartition("}")[2].lower()

    return local(element.tag) in _ACTIVE_ELEMENTS or any(
        local(name).startswith("on") or "javascript:" in "".join(value.lower().split())
        for name, value in element.attrib.items()
    )
