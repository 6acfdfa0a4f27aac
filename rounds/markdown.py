"""Organizers' Markdown as HTML that is safe on any page."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

_OWN_PICTURE = re.compile(r"/pictures/\w+\.\w+|/static(/[\w-]+)+\.\w+")


def _picture(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Show one of the site's own pictures. Pages load nothing from elsewhere, so any other becomes a link."""
    source = str(tokens[index].attrs["src"])
    if _OWN_PICTURE.fullmatch(source):
        return renderer.image(tokens, index, options, env)
    words = escape(renderer.renderInlineAsText(tokens[index].children, options, env) or source)
    is_in_link = index and tokens[index - 1].type == "link_open"
    return words if is_in_link else f'<a href="{escape(source)}">{words}</a>'


_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.add_render_rule("image", _picture)


@lru_cache(maxsize=256)
def render_markdown(text: str) -> SafeString:
    tokens = _PARSER.parse(text)
    for token in tokens:
        # The page has its own first heading.
        if token.tag == "h1":
            token.tag = "h2"
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    return mark_safe(nh3.clean(html, url_schemes={"http", "https", "mailto"}))


def picture_sources(text: str) -> list[str]:
    """Return the address of each picture in the text, percent-encoded."""
    inline = (child for token in _PARSER.parse(text) for child in token.children or ())
    return [str(child.attrs["src"]) for child in inline if child.type == "image"]
