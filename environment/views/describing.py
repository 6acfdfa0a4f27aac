"""The views that describe environments and their tasks."""

from urllib.parse import quote

from django.http import HttpRequest, HttpResponse, JsonResponse

from environment import descriptions
from environment.errors import NotFoundError
from environment.health import HEALTH
from environment.openapi.episode_api import episode_document
from environment.views.base import EpisodeApiView, reply
from geoshield.errors import RequestError
from geoshield.local import describe, describe_tasks
from geoshield.registry import all_engines
from geoshield.stored import benchmark_field


class EnvironmentsView(EpisodeApiView):
    def get(self, request: HttpRequest) -> HttpResponse:
        return reply({"environments": [descriptions.listing(engine) for engine in all_engines()]})


class TasksView(EpisodeApiView):
    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        return reply({"tasks": describe_tasks(self.engine)})


class InfoView(EpisodeApiView):
    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        return reply({**describe(self.engine), **benchmark_field(self.engine)})


class MetadataView(EpisodeApiView):
    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        return reply(descriptions.metadata(self.engine))


class SchemaView(EpisodeApiView):
    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        return reply(descriptions.schemas(self.engine))


class HealthView(EpisodeApiView):
    def admit(self) -> None:
        """A probe needs no token, and is not counted."""

    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        if problem := HEALTH.problem():
            return JsonResponse({"detail": problem}, status=503, headers={"Retry-After": "2"})
        return reply(descriptions.health(self.engine))


class OpenApiView(EpisodeApiView):
    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        base = quote(request.path.removesuffix("/openapi.json"))
        return reply(episode_document(self.engine, base))


class SocketView(EpisodeApiView):
    """Answers plain HTTP at the WebSocket's URL. Handshakes go to `environment.asgi.sockets`."""

    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        raise RequestError("this is a WebSocket; a proxy before the site must pass the Upgrade header on")


class UnknownRouteView(EpisodeApiView):
    def admit(self) -> None:
        raise NotFoundError("there is no such route; /docs lists them all, and none ends in a slash")
