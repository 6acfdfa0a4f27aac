"""Teams' questions about a round, which its organizers and assistants answer to that team or to everyone.

Everyone reads only `Question.public_text`, and is never told who asked, since a question can give away a
team's approach. The log holds neither questions nor answers, because it could never be cleared of a name.
"""

from collections.abc import Iterable

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.access import ban_notice
from accounts.models import Team, User
from accounts.pending_mail import queue_mail
from accounts.rosters import hold_team
from event.models import Question, SeenAnswer
from geoshield.errors import FieldError, RequestError
from rounds import values
from rounds.definition import MAX_TEXT_CHARS, blame
from rounds.log import record
from rounds.models import Admission, Entrant, Round
from rounds.staff import staff_of, staffed_rounds

MAX_QUESTION_CHARS = 4000
# For a team, in all rounds together. Each question is a mail to every organizer.
MAX_WAITING = 10


@transaction.atomic
def ask(round: Round, user: User, text: str, origin: str) -> Question:
    """Store the question and tell the round's staff. `origin` starts the link in their mail."""
    if user.team_id is None:
        raise RequestError("create or join a team first")
    team = hold_team(user.team_id)
    if team.ban_reason:
        raise RequestError(ban_notice(team))
    with blame("text"):
        if not (text := values.text(text, MAX_QUESTION_CHARS)):
            raise RequestError("must not be empty")
    waiting = Question.objects.filter(team=team, answered_at=None)
    if waiting.filter(round=round, text=text).exists():
        raise RequestError("your team has asked this already, and is waiting for the answer")
    if waiting.count() >= MAX_WAITING:
        raise RequestError(f"your team has {MAX_WAITING} questions waiting; ask again once one is answered")
    question = Question.objects.create(round=round, team=team, asked_by=user, text=text)
    record(user, "ask_question", round, team=team, question=question.pk)
    details = {"round": round.title, "team": team.name, "text": text}
    queue_mail(staff_of(round), "event/question_mail.txt", origin=origin, **details)
    return question


@transaction.atomic
def answer(
    question: Question, text: str, public_text: str, actor: User, origin: str, *, minor: bool = False
) -> None:
    """Answer, or change the answer. It is for everyone if `public_text` gives the question's wording.

    Its readers are told, unless the change is `minor` and gives it no new readers.
    """
    with blame("answer"):
        if not (text := values.text(text, MAX_TEXT_CHARS)):
            raise RequestError("must not be empty")
    with blame("public_text"):
        public_text = values.text(public_text, MAX_QUESTION_CHARS)
    if (text, public_text) == (question.answer, question.public_text):
        raise FieldError("answer", "is the answer already")
    has_new_readers = not question.answer or (public_text and not question.public_text)
    is_news = has_new_readers or (text != question.answer and not minor)
    question.answer, question.public_text, question.answered_by = text, public_text, actor
    if is_news:
        question.answered_at = timezone.now()
    question.save()
    round, to = question.round, "everyone" if public_text else "the team"
    record(actor, "answer_question", round, team=question.team, question=question.pk, to=to)
    if is_news:
        details = {"round": round.title, "slug": round.slug, "text": public_text or question.text}
        queue_mail(_readers(question), "event/answer_mail.txt", origin=origin, answer=text, **details)


@transaction.atomic
def close(question: Question, actor: User) -> None:
    """Take a question off the waiting list without an answer, as for a repeat."""
    if question.answered_at:
        raise RequestError("the question has been answered or closed already")
    question.answered_by, question.answered_at = actor, timezone.now()
    question.save()
    record(actor, "close_question", question.round, team=question.team, question=question.pk)


def readable_by(user: User | AnonymousUser) -> QuerySet[Question]:
    """Return the answers to everyone and the team's own questions, each with `is_new` for this person."""
    readable = ~Q(public_text="")
    if isinstance(user, User) and user.team_id:
        readable |= Q(team=user.team_id)
    questions = Question.objects.filter(readable, round__in=Round.objects.visible_to(user))
    if not isinstance(user, User):
        return questions
    seen = SeenAnswer.objects.filter(user=user, question=OuterRef("pk"), answered_at=OuterRef("answered_at"))
    return questions.annotate(is_new=~Exists(seen) & Q(answered_at__isnull=False))


def mark_seen(user: User, shown: Iterable[Question]) -> None:
    """Note that the person has been shown these questions, which come from `readable_by`."""
    rows = [
        SeenAnswer(user=user, question=each, answered_at=each.answered_at)
        for each in shown
        if each.answered_at and getattr(each, "is_new", False)
    ]
    SeenAnswer.objects.bulk_create(rows, ignore_conflicts=True)


def answerable_by(user: User) -> QuerySet[Question]:
    return Question.objects.filter(round__in=staffed_rounds(user))


def forget_team(team: Team) -> None:
    """Delete what only this team and the organizers could read, when the team comes to an end."""
    Question.objects.filter(team=team, public_text="").delete()
    Question.objects.filter(team=team).update(text=F("public_text"))


def _readers(question: Question) -> QuerySet[User]:
    """Return the people who are told of an answer: of the asking team, or of all that can see the round."""
    members = User.objects.filter(is_active=True, team__ban_reason="")
    if not question.public_text:
        members = members.filter(team=question.team_id)
    if question.round.is_private:
        stages = [question.round, *question.round.linked_rounds]
        members = members.filter(
            Q(team__in=Admission.objects.filter(round__in=stages).values("team"))
            | Q(team__in=Entrant.objects.filter(round__in=stages).values("team"))
        )
    return members
