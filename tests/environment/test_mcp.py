"""The Model Context Protocol server, message by message. tests/adapters has it under the official client."""

import json

import jsonschema
import pytest

from geoshield.registry import all_task_names
from tests.environment.playing import expected_episode
from tests.factories import api_client, make_team


def send(api, method, params=None, base="", **headers):
    message = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
    return api.post(f"{base}/mcp", message, headers=headers)


def call(api, tool, base="", **arguments):
    return send(api, "tools/call", {"name": tool, "arguments": arguments}, base).json()["result"]


@pytest.mark.parametrize(("asked", "agreed"), [("2025-06-18", "2025-06-18"), ("1999-01-01", "2025-11-25")])
def test_the_handshake(api, asked, agreed):
    result = send(api, "initialize", {"protocolVersion": asked}).json()["result"]
    noted = api.post("/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})

    assert (result["protocolVersion"], result["capabilities"]) == (agreed, {"tools": {}})
    assert (noted.status_code, noted.content) == (202, b"")
    assert send(api, "ping", **{"MCP-Protocol-Version": agreed}).json()["result"] == {}
    assert send(api, "ping", **{"MCP-Protocol-Version": "1999-01-01"}).status_code == 400
    assert api.get("/mcp").status_code == 405


@pytest.mark.parametrize("name", all_task_names())
def test_the_tools_play_the_same_episode_as_in_process(api, name):
    base, arguments, actions, expected = expected_episode(name)
    tools = {
        tool["name"]: tool["inputSchema"]
        for tool in send(api, "tools/list", base=base).json()["result"]["tools"]
    }
    results = [call(api, "reset", base, **arguments)]
    session_id = results[0]["structuredContent"]["session_id"]
    results += [call(api, "step", base, session_id=session_id, action=action) for action in actions]

    assert list(tools) == ["rules", "reset", "step"]
    rules = call(api, "rules", base, task_id=arguments["task_id"])["structuredContent"]
    for action in rules["action_schema"].get("examples") or actions[-1:]:
        jsonschema.validate(action, rules["action_schema"])
        jsonschema.validate({"session_id": "a", "action": action}, tools["step"])
    assert all(json.loads(result["content"][0]["text"]) == result["structuredContent"] for result in results)
    played = [
        [result["structuredContent"][field] for field in ("observation", "reward")] for result in results
    ]
    assert played == [[result.observation, result.reward] for result in expected]


@pytest.mark.parametrize("action", ["ignore", '{"action": "ignore"}'])
def test_an_action_may_be_written_as_models_write_it(api, action):
    call(api, "reset", session_id="mine", seed=1)
    assert call(api, "step", session_id="mine", action=action)["structuredContent"]["done"]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("rules", {"task_id": 9}, "unknown task_id"),
        ("reset", {"split": "secret"}, "unknown split"),
        ("step", {"action": {}}, "session_id is missing"),
        ("step", {"session_id": "nobody's"}, "action is missing"),
        ("step", {"session_id": "nobody's", "action": {}}, "unknown episode"),
    ],
)
def test_a_mistake_is_a_result_that_the_model_can_read(api, tool, arguments, cause):
    result = call(api, tool, **arguments)
    assert result["isError"] and cause in result["content"][0]["text"]


def test_a_teams_episode_answers_only_to_its_token(api):
    call(api_client(make_team().captain), "reset", session_id="ours")
    assert "belongs to a team" in call(api, "step", session_id="ours", action={})["content"][0]["text"]


NEWEST, VERSION = "2026-07-28", "io.modelcontextprotocol/protocolVersion"
META = {VERSION: NEWEST, "io.modelcontextprotocol/clientCapabilities": {}}


def send_newest(api, method, params=None, meta=META, changed=None):
    params = {**(params or {}), "_meta": meta}
    headers = {"MCP-Protocol-Version": NEWEST, "Mcp-Method": method, "Mcp-Name": params.get("name")}
    headers.update(changed or {})
    return send(api, method, params, **{name: value for name, value in headers.items() if value})


def test_the_newest_version_needs_no_handshake(api):
    found, listed = (
        send_newest(api, method).json()["result"] for method in ("server/discover", "tools/list")
    )
    encoded = {"Mcp-Name": "=?base64?cmVzZXQ=?="}
    called = send_newest(api, "tools/call", {"name": "reset"}, changed=encoded).json()["result"]

    assert {NEWEST, "2024-11-05"} <= set(found["supportedVersions"])
    assert listed["tools"] == send(api, "tools/list").json()["result"]["tools"]
    assert all(result["ttlMs"] > 0 and result["cacheScope"] == "private" for result in (found, listed))
    assert called["structuredContent"]["session_id"] and "ttlMs" not in called
    for result in (found, listed, called):
        assert result["resultType"] == "complete"
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "geoshield-triage-v1"


@pytest.mark.parametrize(
    ("meta", "changed", "code"),
    [
        (META, {"Mcp-Name": "rules"}, -32020),
        (META, {"Mcp-Name": None}, -32020),
        (META, {"Mcp-Method": "tools/list"}, -32020),
        (META, {"Mcp-Method": None}, -32020),
        (META, {"MCP-Protocol-Version": "2025-11-25"}, -32020),
        (META, {"MCP-Protocol-Version": None}, -32020),
        ({**META, VERSION: "2025-11-25"}, {}, -32020),
        ({**META, VERSION: ["2025-11-25"]}, {"MCP-Protocol-Version": None}, -32602),
        ({VERSION: NEWEST}, {}, -32602),
        (None, {}, -32602),
    ],
)
def test_a_request_that_disagrees_with_its_headers_plays_nothing(api, meta, changed, code):
    reset = {"name": "reset", "arguments": {"session_id": "mine"}}

    refused = send_newest(api, "tools/call", reset, meta, changed)

    assert (refused.status_code, refused.json()["error"]["code"], refused.json()["id"]) == (400, code, 7)
    assert "unknown episode" in call(api, "step", session_id="mine", action={})["content"][0]["text"]


def test_a_later_client_is_told_which_versions_to_use(api):
    later = "2031-01-01"
    refused = send_newest(api, "tools/list", None, {**META, VERSION: later}, {"MCP-Protocol-Version": later})
    error = refused.json()["error"]

    assert (refused.status_code, error["code"], error["data"]["requested"]) == (400, -32022, later)
    assert NEWEST in error["data"]["supported"]


@pytest.mark.parametrize(
    ("method", "status", "code"),
    [("initialize", 404, -32601), ("ping", 404, -32601), ("tools/call", 200, -32602)],
)
def test_the_newest_version_gives_errors_their_status(api, method, status, code):
    refused = send_newest(api, method, {"name": "dance"})
    assert (refused.status_code, refused.json()["error"]["code"]) == (status, code)


@pytest.mark.parametrize(
    ("origin", "host", "status"),
    [
        ("https://site.example", "site.example", 200),
        ("https://chat.example", "site.example", 200),
        ("http://localhost:6274", "site.example", 200),
        ("http://[::1]:6274", "site.example", 200),
        ("http://192.0.2.7:7860", "192.0.2.7:7860", 200),
        ("http://192.0.2.8:7860", "192.0.2.7:7860", 403),
        ("http://rebound.example:7860", "rebound.example:7860", 403),
        ("http://localhost.other.example", "localhost", 403),
        ("http://site.example", "site.example", 403),
        ("null", "localhost", 403),
        ("http://[", "localhost", 403),
    ],
)
def test_only_trusted_pages_may_call(api, settings, origin, host, status):
    settings.SITE_URL, settings.GEOSHIELD_MCP_ORIGINS = "https://site.example", ["https://chat.example"]
    settings.ALLOWED_HOSTS = ["*"]

    response = send(api, "ping", Origin=origin, Host=host)

    assert response.status_code == status
    assert status == 200 or "GEOSHIELD_MCP_ORIGINS" in response.json()["error"]["message"]


def test_a_browser_may_send_the_protocols_headers(api):
    asking = {"Origin": "http://localhost:6274", "Access-Control-Request-Method": "POST"}
    allowed = api.options("/mcp", headers=asking)["Access-Control-Allow-Headers"].split(", ")
    assert {"mcp-protocol-version", "mcp-method", "mcp-name"} <= set(allowed)
