"""The API's views of a team's uploaded code."""

import shutil
import tempfile
from io import BytesIO
from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import team_of, user_of
from accounts.names import MAX_NAME_CHARS
from rounds.access import find_round
from submissions.agents import storage
from submissions.api.base import CONFLICT, TeamView
from submissions.api.serializers import AgentSerializer, SubmissionSerializer
from submissions.intake import uploading
from submissions.models import Upload


class UploadQuerySerializer(serializers.Serializer[Any]):
    spec = serializers.CharField(help_text="As `--agent` takes it, like `mine:act` or `exec:node agent.js`.")
    filename = serializers.CharField(default="", help_text="Needed for a single file that is no archive.")
    name = serializers.CharField(
        default="",
        max_length=MAX_NAME_CHARS,
        help_text="The agent that gets this code. By default, the spec.",
    )
    round = serializers.SlugField(default="", help_text="The round whose tasks and limits the check has.")


class UploadSerializer(serializers.Serializer[Any]):
    code_sha256 = serializers.CharField(
        source="archive_id", help_text="Of the zip file that you can download."
    )
    size = serializers.IntegerField(source="archive.size", help_text="In bytes, uncompressed.")
    file_count = serializers.IntegerField()
    left_out = serializers.SerializerMethodField(help_text="The reason for each path that was left out.")
    uploaded_at = serializers.DateTimeField()

    def get_left_out(self, upload: Upload) -> dict[str, str]:
        return dict(upload.left_out)


class ReceivedSerializer(serializers.Serializer[Any]):
    upload = UploadSerializer()
    agent = AgentSerializer()
    check = SubmissionSerializer(allow_null=True, help_text="Null if your team has no check left this hour.")


def _own(request: Request, sha256: str) -> Upload:
    upload = storage.stored(team_of(request)).filter(archive=sha256).first()
    if upload is None:
        raise NotFound("your team has no upload with this digest")
    return upload


@extend_schema(tags=["agents"])
class UploadList(TeamView[Upload]):
    @extend_schema(operation_id="list_uploads", responses=UploadSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The code that is stored for your team, newest first."""
        return self.page_of(storage.stored(team_of(request)), UploadSerializer)

    @extend_schema(
        operation_id="upload_agent",
        parameters=[UploadQuerySerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={201: ReceivedSerializer, 409: CONFLICT},
    )
    def post(self, request: Request) -> Response:
        """Upload an agent, and start its check. The body is a zip or tar archive, or a single file."""
        query = UploadQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        given = dict(query.validated_data)
        round = find_round(request, slug) if (slug := given.pop("round")) else None
        if request.content_type.startswith("multipart/"):
            raise serializers.ValidationError(
                "send the file itself as the body, as curl's --data-binary does"
            )
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(request.stream or BytesIO(), file)
            received = uploading.receive(user_of(request), team_of(request), file, round=round, **given)
        return Response(ReceivedSerializer(received, context={"request": request}).data, 201)


@extend_schema(tags=["agents"])
class UploadDetail(TeamView[Upload]):
    @extend_schema(operation_id="download_upload", responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, sha256: str) -> StreamingHttpResponse:
        """Your team's code, as a zip file with this SHA-256."""
        return storage.as_download(_own(request, sha256))

    @extend_schema(operation_id="delete_upload", responses={204: None, 409: CONFLICT})
    def delete(self, request: Request, sha256: str) -> Response:
        """Delete code that no agent or run still needs."""
        storage.delete(_own(request, sha256))
        return Response(status=204)
