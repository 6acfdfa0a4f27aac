"""Counts of what is new among the questions, for pages of other apps."""

from typing import Any

from django import template
from django.contrib.auth.models import AnonymousUser
from django.db.models import Count, Q

from accounts.models import User
from event.questions import answerable_by, readable_by

register = template.Library()


@register.simple_tag
def new_answers(user: User | AnonymousUser) -> list[Any]:
    """Return each round's slug and title, and its `count` of answers that this team member has not seen."""
    if not isinstance(user, User) or user.team_id is None:
        return []
    new = readable_by(user).filter(Q(is_new=True))
    return list(new.values("round__slug", "round__title").annotate(count=Count("pk")).order_by("round__slug"))


@register.simple_tag
def waiting_questions(user: User) -> int:
    return answerable_by(user).filter(answered_at=None).count()
