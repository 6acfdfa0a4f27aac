"""The ASGI application: each connection goes to the WebSocket, the episode API or the rest of the site."""

import threading
from contextlib import suppress
from functools import lru_cache
from io import BytesIO

from corsheaders.middleware import CorsMiddleware
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.security import SecurityMiddleware
from django.urls import Resolver404, ResolverMatch, resolve

from environment.admission import account_for
from environment.asgi import Receive, Scope, Send
from environment.asgi.sockets import Sockets
from environment.asgi.threads import in_thread_for
from environment.turns import TURNS, Lane
from environment.views.base import EpisodeApiView
from environment.views.describing import HealthView
from geoshield import wire
from geoshield.errors import TooLargeError
from geoshield.registry import load_plugins, names_built_in
from geoshield_site.gateway.bodies import pass_on, read_body
from geoshield_site.gateway.live_boards import LiveBoards, is_poll
from geoshield_site.gateway.pages import Pages, response_start
from submissions.api.sockets import AGENT_SOCKET_PATH, AgentSockets


class Gateway:
    def __init__(self, site: Pages, upload_limits: dict[str, int]) -> None:
        """`upload_limits` gives the largest body for the paths with each prefix. Others take little."""
        self._site = site
        self._upload_limits = upload_limits
        self._live_boards = LiveBoards(site.get)
        self._sockets = Sockets()
        self._agent_sockets = AgentSockets()
        view = convert_exception_to_response(_call_view)
        self._handler = SecurityMiddleware(CorsMiddleware(view))  # type: ignore[arg-type]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["type"] == "websocket" and (match := AGENT_SOCKET_PATH.fullmatch(scope["path"])):
            await self._agent_sockets.serve(scope, receive, send, int(match[1]))
        elif scope["type"] == "websocket":
            await self._sockets.serve(scope, receive, send, _episode_route(scope["path"]))
        elif is_poll(scope):
            await self._live_boards.answer(scope, send)
        else:
            with suppress(RequestAborted):
                await self._answer(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if route := _episode_route(scope["path"]):
                await _send(await self._answer_episode_api(scope, receive, route), send)
            else:
                limits = (
                    most for path, most in self._upload_limits.items() if scope["path"].startswith(path)
                )
                limit = next(limits, wire.MAX_BODY_BYTES)
                await pass_on(self._site, scope, receive, send, limit)
        except TooLargeError as error:
            headers = {"Access-Control-Allow-Origin": "*"}
            await _send(JsonResponse({"detail": str(error)}, status=413, headers=headers), send)

    async def _answer_episode_api(self, scope: Scope, receive: Receive, route: ResolverMatch) -> HttpResponse:
        """Call the view in one thread hop, skipping the middleware that only pages need."""
        view: type[EpisodeApiView] = route.func.view_class  # type: ignore[attr-defined]
        body = BytesIO()
        await read_body(scope, receive, view.body_limit, body)
        request = ASGIRequest(scope, body)
        request.resolver_match = route
        env = route.kwargs.get("env")
        # Any other environment may still be loading, which a health check of the site must not wait behind.
        if view is HealthView and names_built_in(env):
            with TURNS.ahead_of_practice():
                return await in_thread_for("health", self._handler, request)  # type: ignore[arg-type]
        lane = Lane.of(env, view.bulk)
        return await TURNS.in_thread(account_for(request), lane, self._handler, request)  # type: ignore[arg-type]

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        threading.Thread(target=load_plugins, daemon=True).start()
        await self._agent_sockets.start()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._agent_sockets.stop()
        await self._sockets.write_behind.close()
        await send({"type": "lifespan.shutdown.complete"})


@lru_cache(256)
def _episode_route(path: str) -> ResolverMatch | None:
    try:
        return resolve(path, "environment.routes")
    except Resolver404:
        return None


def _call_view(request: HttpRequest) -> HttpResponse:
    route = request.resolver_match
    assert route is not None
    response: HttpResponse = route.func(request, **route.kwargs)
    return response


async def _send(response: HttpResponse, send: Send) -> None:
    body = response.content
    response["Content-Length"] = len(body)
    await send(response_start(response))
    await send({"type": "http.response.body", "body": body})
