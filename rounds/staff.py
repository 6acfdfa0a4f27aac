"""Who works on a round: every organizer, and the assistants who were appointed to it.

An assistant is not `is_staff`, so whatever is for organizers is closed to them. A view that they may use is
decorated with `accounts.access.staff_required`, and takes its rounds from `staffed_rounds`.
"""

from django.contrib.auth.models import AnonymousUser
from django.db.models import Q, QuerySet

from accounts.models import User
from rounds.models import Assistantship, Round, RoundQuerySet


def staffed_rounds(user: User | AnonymousUser) -> RoundQuerySet:
    """Return the rounds whose submissions this person sees and whose questions they answer."""
    if user.is_staff:
        return Round.objects.all()
    if isinstance(user, User) and user.is_assistant:
        return Round.objects.assisted_by(user)
    return Round.objects.none()


def is_staff_of(user: User | AnonymousUser, round: Round) -> bool:
    return user.is_staff or staffed_rounds(user).filter(pk=round.pk).exists()


def staff_of(round: Round) -> QuerySet[User]:
    """Return the active organizers and the round's assistants, such as for mail about a question."""
    assistants = Assistantship.objects.filter(round=round, ended_at=None).values("user")
    return User.objects.filter(Q(is_staff=True) | Q(pk__in=assistants), is_active=True)
