from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views import View
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.renderers import JSONRenderer
from rest_framework.settings import api_settings

from environment import admission
from environment.bodies import parse_body
from environment.episodes import Episodes
from environment.errors import NotFoundError
from geoshield import wire
from geoshield.engine import Engine
from geoshield.errors import RequestError
from geoshield.registry import DEFAULT_ENV, get_engine


def engine_at(env: str | None) -> Engine:
    """Return the engine that a URL names, or the root's."""
    try:
        return get_engine(env or DEFAULT_ENV)
    except RequestError as error:
        raise NotFoundError(str(error)) from None


def reply(value: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(wire.dumps(value), content_type="application/json", status=status)


class EpisodeApiView(View):
    """A route under any base URL: the root, `/envs/NAME`, and either with `/sessions/ID`.

    It has the platform API's tokens, rate limit and errors, without the cost of an `APIView`.
    """

    body_limit = wire.MAX_BODY_BYTES
    bulk = False
    """Whether a request may take long, so that a caller's other requests should not wait for it."""

    @classmethod
    def as_view(cls, **arguments: Any) -> Callable[..., HttpResponseBase]:
        return csrf_exempt(super().as_view(**arguments))

    def dispatch(self, request: HttpRequest, *arguments: Any, **url: Any) -> HttpResponseBase:
        try:
            self.admit()
            return super().dispatch(request, *arguments, **url)
        except Exception as error:
            if (response := self._refusal(error)) is None:
                raise
            return response

    def admit(self) -> None:
        self.caller = admission.admit(self.request)

    def http_method_not_allowed(self, request: HttpRequest, *arguments: Any, **url: Any) -> HttpResponse:
        raise MethodNotAllowed(request.method or "")

    @property
    def engine(self) -> Engine:
        return engine_at(self.kwargs.get("env"))

    @property
    def episodes(self) -> Episodes:
        return Episodes(self.engine, self.caller)

    @property
    def url_id(self) -> str | None:
        return self.kwargs.get("session_id") or self.query("session_id") or self.query("episode_id")

    def query(self, name: str) -> str | None:
        return self.request.GET.get(name) if self.request.META.get("QUERY_STRING") else None

    def body(self) -> Any:
        return parse_body(self.request.body, self.body_limit)

    def _refusal(self, error: Exception) -> HttpResponse | None:
        refused = api_settings.EXCEPTION_HANDLER(error, {"view": self})  # type: ignore[operator]
        if refused is None:
            return None
        headers = {**refused.headers, "Content-Type": "application/json"}
        headers["Allow"] = ", ".join(name.upper() for name in self.http_method_names if hasattr(self, name))
        return HttpResponse(JSONRenderer().render(refused.data), status=refused.status_code, headers=headers)
