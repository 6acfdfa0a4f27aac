"""What the API's views of agents and submissions share."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework.exceptions import NotFound
from rest_framework.generics import GenericAPIView
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from accounts.access import InTeam
from accounts.password_links import origin_of
from submissions.api.serializers import ConflictSerializer, SubmissionSerializer
from submissions.intake.accepting import MAX_KEY_CHARS
from submissions.models import Submission
from submissions.refusals import RefusalError

M = TypeVar("M", bound=Model)

CONFLICT = OpenApiResponse(ConflictSerializer, "Not possible in the present state; `detail` says why.")
IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "maxLength": MAX_KEY_CHARS},
    OpenApiParameter.HEADER,
    description="Repeating a request with the same key returns the first one's submission and costs nothing.",
)


class TeamView(GenericAPIView[M]):
    permission_classes = [InTeam]

    def handle_exception(self, exc: Exception) -> Response:
        if not isinstance(exc, RefusalError):
            return super().handle_exception(exc)
        headers = {"Retry-After": str(exc.retry_after)} if exc.retry_after else None
        return Response({"detail": exc.detail(origin_of(self.request))}, exc.status, headers=headers)

    def read(self, serializer: type[Serializer[Any]], partial: bool = False) -> dict[str, Any]:
        given = serializer(data=self.request.data, partial=partial)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def page_of(self, rows: QuerySet[M], serializer: type[Serializer[Any]]) -> Response:
        page = serializer(self.paginate_queryset(rows), many=True, context={"request": self.request})
        return self.get_paginated_response(page.data)

    def answer_with(self, submission: Submission, status: int = 200) -> Response:
        return Response(SubmissionSerializer(submission, context={"request": self.request}).data, status)


def own(rows: QuerySet[M], pk: int) -> M:
    """Return the team's row or raise 404, so that another team's looks like one that does not exist."""
    row = rows.filter(pk=pk).first()
    if row is None:
        raise NotFound(f"your team has no {rows.model._meta.verbose_name} with this id")
    return row
