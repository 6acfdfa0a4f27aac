"""The API's views of a team's agents."""

from django.core.cache.backends.locmem import LocMemCache
from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import UserRateThrottle

from accounts.access import team_of, user_of
from geoshield.protocol.frames import SUBPROTOCOL
from rounds.access import find_round
from submissions.agents import registration
from submissions.api.base import CONFLICT, IDEMPOTENCY_KEY, TeamView, own
from submissions.api.serializers import (
    AgentSerializer,
    AgentSettingsSerializer,
    AgentWithSecretSerializer,
    CheckSerializer,
    ConflictSerializer,
    SubmissionSerializer,
)
from submissions.intake import accepting
from submissions.links.socket import programs
from submissions.links.socket.programs import Program
from submissions.models import Agent


def own_agent(request: Request, pk: int) -> Agent:
    return own(registration.active_agents(team_of(request)), pk)


def _described(request: Request, agent: Agent) -> Response:
    return Response(AgentSerializer(agent, context={"request": request}).data)


def _with_secret(request: Request, agent: Agent, secret: str, status: int) -> Response:
    body = AgentWithSecretSerializer(agent, context={"request": request, "secret": secret}).data
    return Response(body, status, headers={"Cache-Control": "no-store"})


@extend_schema(tags=["agents"])
class AgentList(TeamView[Agent]):
    @extend_schema(operation_id="list_agents", responses=AgentSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Your team's agents, newest first, without the retired ones."""
        return self.page_of(registration.active_agents(team_of(request)), AgentSerializer)

    @extend_schema(
        operation_id="register_agent",
        request=AgentSettingsSerializer,
        responses={201: AgentWithSecretSerializer, 409: CONFLICT},
    )
    def post(self, request: Request) -> Response:
        """Register an agent: the URL at which it is served, or null for one that connects outward."""
        given = self.read(AgentSettingsSerializer)
        code = given.pop("code", None)
        with transaction.atomic():
            agent, secret = registration.register_agent(team_of(request), **given)
            if code:
                programs.claim(agent, Program(user_of(request).pk, code))
        return _with_secret(request, agent, secret, 201)


@extend_schema(tags=["agents"])
class AgentDetail(TeamView[Agent]):
    @extend_schema(operation_id="get_agent", responses=AgentSerializer)
    def get(self, request: Request, id: int) -> Response:
        """One of your team's agents."""
        return _described(request, own_agent(request, id))

    @extend_schema(
        operation_id="change_agent",
        request=AgentSettingsSerializer,
        responses={200: AgentSerializer, 409: CONFLICT},
    )
    def patch(self, request: Request, id: int) -> Response:
        """Change an agent. Submissions already made keep their URL and concurrency."""
        agent, given = own_agent(request, id), self.read(AgentSettingsSerializer, partial=True)
        with transaction.atomic():
            if code := given.pop("code", None):
                programs.claim(agent, Program(user_of(request).pk, code))
            registration.change_agent(agent, **given)
        return _described(request, agent)

    @extend_schema(operation_id="retire_agent", responses={204: None, 409: CONFLICT})
    def delete(self, request: Request, id: int) -> Response:
        """Retire an agent. Its results stay, and its secrets are forgotten."""
        registration.retire_agent(own_agent(request, id))
        return Response(status=204)


@extend_schema(tags=["agents"])
class AgentSecret(TeamView[Agent]):
    @extend_schema(
        operation_id="rotate_secret", request=None, responses={200: AgentWithSecretSerializer, 409: CONFLICT}
    )
    def post(self, request: Request, id: int) -> Response:
        """Replace the signing secret, for every run that starts from now on."""
        agent = own_agent(request, id)
        return _with_secret(request, agent, registration.rotate_secret(agent), 200)


@extend_schema(tags=["agents"])
class AgentCheck(TeamView[Agent]):
    @extend_schema(
        operation_id="check_agent",
        request=CheckSerializer,
        parameters=[IDEMPOTENCY_KEY],
        responses={202: SubmissionSerializer, 409: CONFLICT},
    )
    def post(self, request: Request, id: int) -> Response:
        """Start a free, unranked submission on a few public seeds."""
        agent, given = own_agent(request, id), self.read(CheckSerializer)
        round = find_round(request, given["round"]) if "round" in given else None
        key = request.headers.get("Idempotency-Key")
        check = accepting.start_check(user_of(request), agent, given["tasks"], key, round)
        return self.answer_with(check, 202)


class HandshakeThrottle(UserRateThrottle):
    """Counts a member's handshakes apart from other requests, so that training cannot lock out a kit."""

    cache = LocMemCache("handshakes", {})
    scope = "handshakes"
    rate = "300/minute"


@extend_schema(tags=["agents"])
class AgentSocketView(TeamView[Agent]):
    throttle_classes = [HandshakeThrottle]

    @extend_schema(operation_id="connect_agent", responses={426: ConflictSerializer})
    def get(self, request: Request, id: int) -> Response:
        """The WebSocket of an agent that connects outward. /manual/compete/protocol describes its frames."""
        own_agent(request, id)
        detail = f"open this URL as a WebSocket, with the subprotocol {SUBPROTOCOL}"
        return Response({"detail": detail}, 426, headers={"Upgrade": "websocket"})
