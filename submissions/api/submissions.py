"""The API's views of a team's submissions."""

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import team_of, user_of
from geoshield.errors import FieldError
from rounds.access import find_round
from submissions.api.base import CONFLICT, IDEMPOTENCY_KEY, TeamView, own
from submissions.api.serializers import AgentChoiceSerializer, PlayedEpisodeSerializer, SubmissionSerializer
from submissions.intake import accepting
from submissions.models import PlayedEpisode, Submission
from submissions.runs import endings, episodes


def _submissions(request: Request) -> QuerySet[Submission]:
    return team_of(request).submissions.select_related("round", "trial_of").order_by("-pk")


@extend_schema(tags=["submissions"])
class RoundEntry(TeamView[Submission]):
    @extend_schema(
        operation_id="submit",
        request=AgentChoiceSerializer,
        parameters=[IDEMPOTENCY_KEY],
        responses={202: SubmissionSerializer, 409: CONFLICT},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Submit an agent. In a final this nominates it, until the close or a later nomination."""
        round = find_round(request, slug)
        choice = self.read(AgentChoiceSerializer)
        agent = team_of(request).agents.filter(pk=choice["agent"]).first()
        if agent is None:
            raise FieldError("agent", "your team has no agent with this id")
        key = request.headers.get("Idempotency-Key")
        start = accepting.start_trial if choice["trial"] else accepting.submit
        with transaction.atomic():
            submission = start(user_of(request), round, agent, key)
            accepting.require_same_code(submission, choice.get("code_sha256"))
        return self.answer_with(submission, 202)


@extend_schema(tags=["submissions"])
class SubmissionList(TeamView[Submission]):
    @extend_schema(operation_id="list_submissions", responses=SubmissionSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Your team's submissions and checks, newest first."""
        return self.page_of(_submissions(request).defer("log"), SubmissionSerializer)


@extend_schema(tags=["submissions"])
class SubmissionDetail(TeamView[Submission]):
    @extend_schema(operation_id="get_submission", responses=SubmissionSerializer)
    def get(self, request: Request, id: int) -> Response:
        """A submission's progress, and its score once it has finished."""
        return self.answer_with(own(_submissions(request), id))


@extend_schema(tags=["submissions"])
class SubmissionCancel(TeamView[Submission]):
    @extend_schema(
        operation_id="cancel_submission", request=None, responses={200: SubmissionSerializer, 409: CONFLICT}
    )
    def post(self, request: Request, id: int) -> Response:
        """Cancel a submission. Its quota is refunded if no case has been sent."""
        submission = own(_submissions(request), id)
        endings.cancel_for_team(submission)
        return self.answer_with(submission)


@extend_schema(tags=["submissions"])
class SubmissionEpisodes(TeamView[PlayedEpisode]):
    @extend_schema(operation_id="list_episodes", responses=PlayedEpisodeSerializer(many=True))
    def get(self, request: Request, id: int) -> Response:
        """The episodes stored so far: of a check or a published round in full, and the worst first."""
        return self.page_of(episodes.disclosed(own(_submissions(request), id)), PlayedEpisodeSerializer)
