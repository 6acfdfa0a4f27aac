"""Who may open an agent's socket. The API's view at the same URL makes the checks, so that both agree."""

import secrets
from io import BytesIO

from django.core.handlers.asgi import ASGIRequest
from rest_framework.exceptions import APIException, NotFound, Throttled

from accounts.models import Token
from environment.asgi import Scope
from geoshield.protocol.frames import SUBPROTOCOL
from submissions.api.agents import AgentSocketView, own_agent
from submissions.links.socket import connections
from submissions.links.socket.connections import Admission, ClosingError, Reason, Route

_MAX_INSTANCE_CHARS = 64


def admit(scope: Scope, agent_id: int, relay: str) -> tuple[Admission, str, Route | None]:
    """Check the handshake and record the connection, or raise `ClosingError`.

    Returns the admission, the team's slug, and the route to the connection that this one replaces.
    """
    view = AgentSocketView()
    request = view.initialize_request(ASGIRequest({**scope, "method": "GET"}, BytesIO()))
    try:
        view.check_permissions(request)
        view.check_throttles(request)
        agent = own_agent(request, agent_id)
    except Throttled as error:
        raise ClosingError(Reason.TRY_LATER, error.detail) from None
    except NotFound as error:
        raise ClosingError(Reason.UNKNOWN_AGENT, error.detail) from None
    except APIException as error:
        raise ClosingError(Reason.UNAUTHORIZED, error.detail) from None
    if SUBPROTOCOL not in scope["subprotocols"]:
        message = f"this site speaks the subprotocol {SUBPROTOCOL}; install the kit from its /kit"
        raise ClosingError(Reason.PROTOCOL, message)
    instance = request.query_params.get("instance", "")
    if len(instance) > _MAX_INSTANCE_CHARS or not instance.isprintable():
        raise ClosingError(Reason.PROTOCOL, f"instance may have {_MAX_INSTANCE_CHARS} printable characters")
    assert isinstance(request.auth, Token)
    admission = Admission(secrets.token_hex(12), agent.pk, agent.team_id, request.auth.digest)
    earlier = connections.record(admission, relay, instance, request.query_params.get("resume") == "1")
    return admission, agent.team.slug, earlier
