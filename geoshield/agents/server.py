"""The agent's side of the agent protocol: a function, served over HTTP."""

import asyncio
import inspect
import logging
import math
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiohttp import web
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from geoshield import wire
from geoshield.agents.loading import reply_body
from geoshield.agents.raised import Raised
from geoshield.engine import Agent
from geoshield.errors import AgentBusyError, AgentDiedError, GeoShieldError, RequestError
from geoshield.protocol.endpoints import clean_secret

logger = logging.getLogger(__name__)

# A thread for each call that the platform may have in flight, so that slow functions overlap.
_THREADS = 64
# A request repeats every earlier action of its episode, each of which may fill a whole reply.
_MAX_REQUEST_BYTES = 4 * 1024 * 1024
_ACT_FIELDS = ("episode_id", "env", "task_id", "step", "observation", "previous_actions")


def agent_app(agent: Agent, team: str, secret: str | None = None) -> web.Application:
    """Build an app that serves the agent on every path.

    With a signing `secret`, it refuses unsigned requests.
    """
    webhook = None if secret is None else Webhook(clean_secret(secret))

    async def answer(request: web.Request) -> web.Response:
        body = await request.read()
        if webhook and (problem := _signature_problem(webhook, body, request)):
            return _error(401, f"bad signature: {problem}")
        try:
            message = _read_message(body)
        except RequestError as error:
            return _error(400, str(error))
        if message["type"] == "hello":
            return web.json_response({"team": team})
        return await _act(agent, message)

    async def describe(request: web.Request) -> web.Response:
        return web.Response(text="A GeoShield agent. Register this address; the platform POSTs to it.\n")

    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    app.cleanup_ctx.append(_threads)
    app.add_routes([web.post("/{path:.*}", answer), web.get("/{path:.*}", describe)])
    return app


async def _threads(app: web.Application) -> AsyncIterator[None]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    yield


def _signature_problem(webhook: Webhook, body: bytes, request: web.Request) -> str | None:
    try:
        webhook.verify(body, dict(request.headers), json_parse=False)
    except (WebhookVerificationError, ValueError) as error:
        return str(error)
    return None


def _read_message(body: bytes) -> wire.Json:
    # Earlier actions were accepted at the full depth, and lie two levels down here.
    message = wire.loads(body, max_depth=wire.MAX_DEPTH + 2)
    if not isinstance(message, dict) or message.get("type") not in ("hello", "act"):
        raise RequestError('expected an object whose "type" is "hello" or "act"')
    if message["type"] == "act" and (missing := [name for name in _ACT_FIELDS if name not in message]):
        raise RequestError(f"an act request needs {', '.join(missing)}")
    return message


async def _act(agent: Agent, message: wire.Json) -> web.Response:
    try:
        action: Any = await asyncio.to_thread(agent, message)
        if inspect.isawaitable(action):
            action = await action
        return web.json_response(body=reply_body(action))
    except AgentDiedError as error:
        # As if it had run here: whatever supervises this server can then start it again.
        raise SystemExit(f"Error: {error}") from None
    except AgentBusyError as error:
        logger.warning("Asking the platform to wait %.0f s: %s", error.retry_after, error)
        response = _error(429, str(error))
        response.headers["Retry-After"] = str(math.ceil(error.retry_after))
        return response
    except GeoShieldError as error:
        logger.error("The agent failed: %s", error)
        return _error(500, str(error))
    except Exception as error:  # noqa: BLE001
        # The function is the team's own: its traceback is theirs to read, and the next call may succeed.
        raised = Raised.of(error)
        logger.error("The agent raised an exception\n%s", raised.trace)
        return _error(500, f"the agent raised {raised.name}; its server's log has the traceback")


def _error(status: int, detail: str) -> web.Response:
    return web.json_response({"detail": detail}, status=status)
