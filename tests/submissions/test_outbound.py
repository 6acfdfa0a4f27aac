import asyncio
import socket
from functools import partial

import pytest

from accounts.models import Team
from geoshield.protocol.causes import Cause, EndpointError
from geoshield.protocol.endpoints import Endpoint
from geoshield.protocol.http_link import HttpLink
from submissions.agents.addresses import networks_for
from submissions.links.url import guarded_socket


def hello(url):
    async def main():
        async with HttpLink(Endpoint(url), partial(guarded_socket, networks_for(Team()))) as caller:
            return await caller.hello("red", 60)

    return asyncio.run(main())


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_before_any_connection_is_made(settings, host):
    settings.GEOSHIELD_AGENT_NETWORKS = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(EndpointError) as caught:
            hello(f"http://{host}:{listener.getsockname()[1]}/")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert caught.value.cause is Cause.FORBIDDEN_ADDRESS


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_allowed_network_is_reached_by_name_or_literal(serve, host):
    assert hello(f"http://{host}:{serve().port}/") == "red"
