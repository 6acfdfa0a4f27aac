from collections.abc import Mapping
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from rounds.models import Round

register = template.Library()


@register.simple_block_tag(takes_context=True)
def by_format(context: template.Context, content: SafeString, round: Round | None, part: str) -> SafeString:
    """Render a part of a page as the round's format has it, or else the tag's own content.

    The format's `template` is rendered with the page's context, `round`, and the name of the `part`.
    """
    if not (round and round.format.template):
        return content
    return format_part(round, part, context.flatten()) or content


def format_part(round: Round, part: str, context: Mapping[Any, Any] | None = None) -> SafeString:
    """Render a part of a page or a mail from the format's template. It is empty if the format has none."""
    name = round.format.template
    return mark_safe(
        name and render_to_string(name, {**(context or {}), "round": round, "part": part}).strip()
    )
