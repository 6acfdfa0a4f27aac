"""Episodes as one HTML page that loads nothing, drawn by the same scripts and styles as the site's replays.

Every file that the page needs becomes a `data:` URL. Modules import each other, also in circles, so they get
names in an import map. The page is built as a tree of elements, so an agent's words can only ever be text.
"""

import base64
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from geoshield.engine import Engine
from geoshield.errors import GeoShieldError
from geoshield.local import describe, describe_tasks
from geoshield.registry import short_name
from geoshield.wire import Json

STATIC = Path(__file__).resolve().parents[1] / "static" / "geoshield"
"""The site's static files. They lie beside this package in a clone, in the full wheel and in the kit."""

_ENTRY = "js/replay.js"
_STYLESHEETS = ("site.css", "dashboard.css")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2"}
_QUOTED_FILE = re.compile(r'"([\w./-]+\.(?:js|css|svg|woff2))"')
_NO_NETWORK = "default-src data: 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_NOTEBOOK_STYLE = "width: 100%; height: 900px; border: 0"


@dataclass(frozen=True)
class Replay:
    """One case as one or more agents played it. A notebook shows it inline."""

    heading: str
    engine: Engine = field(repr=False)
    episodes: dict[str, Json] = field(repr=False)
    """Each agent's episode, as `runner.trajectory` returns it."""
    notes: Sequence[str] = ()

    def to_html(self) -> str:
        return _page(f"{self.heading} · GeoShield", self.content())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the replay as one HTML file."""
        try:
            Path(path).write_bytes(self.to_html().encode(errors="xmlcharrefreplace"))
        except OSError as error:
            raise GeoShieldError(f"cannot write {path}: {error.strerror}") from None

    def content(self) -> Element:
        """Return the page's body, which the elements of `player` bring to life."""
        main = Element("main", {"class": "dashboard"})
        SubElement(SubElement(main, "header", {"class": "strip"}), "h1").text = self.heading
        for note in self.notes:
            SubElement(main, "p", {"class": "notice"}).text = note
        SubElement(main, "noscript").text = "This page needs JavaScript."
        main.extend(_station())
        sides = [{"name": name, "episode": episode} for name, episode in self.episodes.items()]
        name, data = ("trajectory", sides[0]["episode"]) if len(sides) == 1 else ("sides", sides)
        main.append(_json_script(data, type="application/json", id=name))
        main.append(_json_script(_environment(self.engine), type="application/json", id="environment"))
        if len(sides) > 1:
            SubElement(main, "template", id="replay-frame").append(_side_frame())
        return main

    def _repr_html_(self) -> str:
        """The page in a sandboxed frame, so that it and the notebook cannot reach each other."""
        frame = f'title="{escape(self.heading)}" sandbox="allow-scripts" style="{_NOTEBOOK_STYLE}"'
        return f'<iframe {frame} srcdoc="{escape(self.to_html())}"></iframe>'


def player() -> list[Element]:
    """Return the elements for the head of a replay's page. They are the same for every replay."""
    start = Element("script", type="module")
    start.text = f'import "{_module_name(STATIC / _ENTRY)}";'
    return [
        Element("meta", charset="utf-8"),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        Element("meta", {"http-equiv": "Content-Security-Policy"}, content=_NO_NETWORK),
        Element("link", rel="icon", href=_embedded(STATIC / "mark.svg", [])),
        *(Element("link", rel="stylesheet", href=_embedded(STATIC / name, [])) for name in _STYLESHEETS),
        _json_script({"imports": _modules()}, type="importmap"),
        start,
    ]


def _page(title: str, main: Element, body_class: str = "") -> str:
    page = Element("html", lang="en")
    head = SubElement(page, "head")
    head.extend(player())
    SubElement(head, "title").text = title
    SubElement(page, "body", {"class": body_class}).append(main)
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _station() -> list[Element]:
    return [
        Element("div", id="alert", role="alert"),
        Element("div", {"class": "stack"}, id="station", hidden=""),
    ]


def _side_frame() -> Element:
    """Return the frame that each of several agents plays in. The site's is `parts/replay_frame.html`."""
    main = Element("main", {"class": "dashboard"})
    main.extend(_station())
    return Element("iframe", title="Replay", srcdoc=_page("Replay", main, "side"))


def _environment(engine: Engine) -> Json:
    """Return what the site's scripts would otherwise ask its API for."""
    view = engine.dashboard_view
    return {
        "name": short_name(engine),
        "tasks": describe_tasks(engine),
        "rules": describe(engine),
        "actionSchema": engine.schemas()["action"],
        "dashboard_view": _data_url(view.read_bytes(), ".js") if view and view.is_file() else None,
    }


def _json_script(value: Any, **attributes: str) -> Element:
    # An agent may have sent NaN, which a browser's JSON does not have.
    text = json.dumps(json.loads(json.dumps(value), parse_constant=str), separators=(",", ":"))
    script = Element("script", attributes)
    script.text = text.replace("<", r"\u003c")
    return script


@cache
def _modules() -> dict[str, str]:
    """Return the import map of the entry module and of all that it leads to."""
    urls: dict[str, str] = {}
    waiting = [STATIC / _ENTRY]
    while waiting:
        path = waiting.pop()
        if _module_name(path) not in urls:
            urls[_module_name(path)] = _embedded(path, waiting)
    return urls


def _module_name(path: Path) -> str:
    return path.relative_to(STATIC.parent).as_posix()


def _embedded(path: Path, modules: list[Path]) -> str:
    """Return a file as a URL, with the files that it names embedded. Add the modules named to `modules`."""

    def replace(match: re.Match[str]) -> str:
        named = (path.parent / match[1]).resolve()
        if not named.is_file():
            return match[0]
        if named.suffix != ".js":
            return f'"{_embedded(named, modules)}"'
        modules.append(named)
        return f'"{_module_name(named)}"'

    content = path.read_bytes()
    if path.suffix in (".js", ".css"):
        content = _QUOTED_FILE.sub(replace, content.decode()).encode()
    return _data_url(content, path.suffix)


def _data_url(content: bytes, suffix: str) -> str:
    return f"data:{_MEDIA_TYPES[suffix]};charset=utf-8;base64,{base64.b64encode(content).decode()}"
