"""The `llm` agent against what different servers refuse, and the shapes in which they reply."""

import asyncio
import socket
import threading
import time
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer

from geoshield import runner
from geoshield.agents import llm
from geoshield.agents.chat_client import ModelError
from geoshield.agents.loading import load_local_agent
from geoshield.agents.server import agent_app
from geoshield.engine import Case
from geoshield.errors import AgentBusyError
from geoshield.registry import get_engine
from tests.harness.model import completion, scripted
from tests.harness.processes import wait_for

IGNORE, WRITTEN = {"action": "ignore"}, '{"action": "ignore"}'


def request(seconds=30):
    engine = get_engine("triage")
    return runner.act_request(engine, 1, "e", engine.start(Case(1, 3)).observe(), [], seconds)


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


def refusing(parameter, response):
    return lambda sent: response if parameter in sent else None


@pytest.mark.parametrize(
    "response",
    [
        completion({"content": None, "tool_calls": [{"function": {"arguments": WRITTEN}}]}, "tool_calls"),
        completion({"content": "Calling.", "tool_calls": [{"function": {"arguments": IGNORE}}]}),
        completion({"function_call": {"arguments": WRITTEN}}),
        completion({"content": [{"type": "text", "text": WRITTEN}]}),
        completion(
            {
                "content": [
                    {"type": "text", "text": WRITTEN},
                    {"type": "thinking", "thinking": [{"type": "text", "text": '{"action": "no"}'}]},
                ]
            }
        ),
        completion({"content": WRITTEN, "reasoning_content": '{"action": "no"}'}),
        completion({"content": f'{{"action": "no"}}</think>{WRITTEN}'}),
        completion({"content": f"```json\n{WRITTEN}\n\n\n\n"}, "length"),
        completion({"content": f"{WRITTEN} \ud83d"}),
        error(400, "Failed to generate JSON.", code="json_validate_failed", failed_generation=WRITTEN),
    ],
)
def test_the_action_is_played_from_any_shape_of_reply(model, response):
    model.answer = scripted(response)
    assert llm.from_settings()(request()) == IGNORE


@pytest.mark.parametrize(
    ("response", "problem"),
    [
        (completion({"content": ""}, "length"), "cut_off"),
        (completion({"content": f"<think>Perhaps {WRITTEN}, but"}, "length"), "cut_off"),
        (completion({"content": f"<think>Perhaps {WRITTEN}, but"}), "cut_off"),
        (completion({"content": f"Perhaps {WRITTEN}, but"}, "model_length"), "cut_off"),
        (completion({"content": None, "reasoning": WRITTEN}, "length"), "cut_off"),
        ((200, {"choices": [{"finish_reason": "content_filter"}]}), "refused"),
        (completion({"content": WRITTEN}, "content_filter: PROHIBITED_CONTENT"), "refused"),
        (completion({"content": None, "refusal": "I cannot help."}), "refused"),
        (error(400, "The prompt was filtered.", code="content_filter"), "refused"),
        (error(403, "Flagged.", code=403, metadata={"flagged_input": "troops"}), "refused"),
    ],
)
def test_a_reply_that_was_cut_off_or_refused_plays_nothing(model, response, problem, caplog):
    model.answer = scripted(response)

    [(_, move)] = llm.from_settings().attempts(request())

    assert move.problem == problem and "ignore" not in move.action
    assert ("MODEL_MAX_TOKENS" if problem == "cut_off" else "refused by its provider") in caplog.text


def test_no_empty_turn_is_sent(model):
    model.answer = scripted(" ", WRITTEN)
    assert llm.from_settings()(request()) == IGNORE
    assert [message["role"] for message in model.requests[1]["messages"]] == ["system", "user"]


def test_a_reasoning_model_needs_no_setting_and_its_refusals_are_remembered(model):
    limit = refusing("max_tokens", error(400, "Unsupported parameter.", param="max_tokens"))
    temperature = refusing("temperature", error(400, "Only the default temperature is supported."))
    model.refuse = lambda sent: limit(sent) or temperature(sent)
    agent = llm.from_settings()

    [(call, move)] = agent.attempts(request())
    agent(request())

    assert move.action == IGNORE and len(model.requests) == 4
    assert call.parameters.keys() == {"max_completion_tokens", "response_format"}
    assert call.parameters.items() <= model.requests[-1].items()


def test_a_parameter_that_the_user_chose_is_never_dropped(model, monkeypatch):
    monkeypatch.setenv("MODEL_PARAMS", '{"temperature": 0.5}')
    model.refuse = refusing("temperature", error(400, "Only the default temperature is supported."))
    with pytest.raises(ModelError, match="Only the default temperature"):
        llm.from_settings()(request())


@pytest.mark.parametrize(
    "response",
    [
        error(400, "'max_tokens' or 'max_completion_tokens' is too large: 2048."),
        (400, {"object": "error", "message": "This model's maximum context length is 4096 tokens."}),
        (422, {"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."}),
        error(400, "`max_tokens` must be less than or equal to `1024`", param="max_tokens"),
    ],
)
def test_a_small_context_gets_a_request_that_fits(model, response):
    model.refuse = refusing("max_tokens", response)

    [(call, move)] = llm.from_settings().attempts(request())

    assert move.action == IGNORE and call.parameters.keys() == {"temperature", "response_format"}


def test_a_prompt_that_cannot_fit_says_what_to_do(model):
    model.answer = lambda messages: error(400, "the request exceeds the available context size")
    with pytest.raises(ModelError, match="Start the server with a larger context"):
        llm.from_settings()(request())


@pytest.mark.parametrize(
    ("taken", "response"),
    [
        ("json_schema", None),
        ("json_object", error(400, "This model does not support response format `json_schema`")),
        (None, (422, {"detail": "Unexpected fields in the request"})),
        (None, error(500, "Failed to parse grammar")),
    ],
)
def test_output_is_as_structured_as_the_server_allows(model, taken, response):
    model.refuse = lambda sent: response if sent.get("response_format", {}).get("type") != taken else None

    assert llm.from_settings()(request()) == IGNORE
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["action"]["enum"] == request()["observation"]["available_actions"]


def test_a_model_with_no_system_role_is_still_told_the_rules(model):
    refusal = error(400, "System role not supported")
    model.refuse = lambda sent: refusal if sent["messages"][0]["role"] == "system" else None

    assert llm.from_settings()(request()) == IGNORE
    assert "# Rules" in model.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("response", "cause", "calls"),
    [
        (error(401, "bad key key-of-the-fake"), r"401.*bad key \[key\]", 1),
        ((402, {"error": "No credit is left."}), "402: No credit is left", 1),
        (error(429, "Check your plan.", code="insufficient_quota"), "Check your plan", 1),
        ((429, [{"error": {"message": "slow down"}}]), "429: slow down", 9),
        (error(200, "Provider returned error", code=402, metadata={"raw": "unpaid"}), "402.*unpaid", 1),
        ((200, {"choices": [{"finish_reason": "error", "error": {"message": "down"}}]}), "502: down", 6),
        ((200, {"hello": "world"}), "no chat completion", 1),
        ((200, "a page"), "no chat completion", 1),
    ],
)
def test_a_failing_server_is_an_error_in_its_own_words(model, response, cause, calls):
    model.answer = lambda messages: response
    with pytest.raises(ModelError, match=cause):
        load_local_agent("llm")(request())
    assert len(model.requests) == calls


@pytest.mark.parametrize(
    "response",
    [
        (429, [{"error": {"message": "Too many."}}], {"Retry-After": "35"}),
        (429, {}, {"retry-after-ms": "34500"}),
        (429, [{"error": {"details": [{}, {"retryDelay": "35s"}]}}], {}),
    ],
)
def test_a_long_wait_is_passed_on_to_the_platform(model, response):
    model.answer = scripted(response)

    async def call():
        async with TestClient(TestServer(agent_app(llm.from_settings(), "team"))) as client:
            reply = await client.post("/", json=request())
            return reply.status, reply.headers["Retry-After"]

    assert asyncio.run(call()) == (429, "35")


def test_local_play_waits_where_a_hosted_agent_would_not(model, monkeypatch):
    busy, pauses = (429, {}, {"Retry-After": "25"}), []
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=pauses.append)
    monkeypatch.setattr("geoshield.agents.chat_client.time", clock)
    model.answer = scripted(busy, busy, WRITTEN)

    with pytest.raises(AgentBusyError):
        llm.from_settings()(request(seconds=60))
    assert load_local_agent("llm")(request(seconds=0.001)) == IGNORE
    assert pauses == [25]


def test_a_silent_model_is_given_up_at_the_deadline(model):
    released = threading.Event()
    model.answer = lambda messages: released.wait(60) and WRITTEN
    try:
        with pytest.raises(ModelError, match="deadline_ms"):
            llm.from_settings()(request(seconds=0.5))
    finally:
        released.set()
    assert len(model.requests) <= 1


def test_local_play_asks_once_more_after_a_request_that_hangs(model, monkeypatch):
    monkeypatch.setenv("MODEL_TIMEOUT", "1")
    released = threading.Event()
    model.answer = lambda messages: released.wait(60) and WRITTEN
    try:
        with pytest.raises(ModelError, match="MODEL_TIMEOUT"):
            load_local_agent("llm")(request())
        wait_for(lambda: len(model.requests) == 2, "both requests were read")
    finally:
        released.set()


def test_a_server_that_sends_spaces_does_not_outlast_the_deadline(model, monkeypatch):
    def dribble(listener):
        with listener.accept()[0] as connection, pytest.raises(ConnectionError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
            for _ in range(600):
                connection.sendall(b" ")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("API_BASE_URL", f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        agent, server = llm.from_settings(), threading.Thread(target=dribble, args=(listener,), daemon=True)
        server.start()
        with pytest.raises(ModelError, match="deadline_ms"):
            agent(request(seconds=1))
        server.join(30)
