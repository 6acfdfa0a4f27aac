"""A sandbox's way to the round's model."""

import asyncio
import json
import threading

import pytest

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
from submissions.links.sandbox import model
from submissions.links.sandbox.process import SandboxError
from tests.harness.model import USAGE, FakeModel, completion, scripted
from tests.submissions.sandbox.running import BARE, bare, call, causes, link_to

KEY = "the-operators-key"
# Posts each request to the model, and acts with the answer.
CALLER = bare("""
    import http.client

    def act(request):
        with open("/tmp/tries", "a") as tries:
            tries.write("x")
        path = request.pop("path", "/v1/chat/completions")
        strict, pause = request.pop("strict", 0), request.pop("pause", 0)
        connection = http.client.HTTPConnection(os.environ["API_BASE_URL"].split("/")[2])
        body = {"model": os.environ["MODEL_NAME"], "messages": [{"role": "user", "content": "?"}], **request}
        connection.request("POST", path, json.dumps(body))
        response = connection.getresponse()
        assert response.status == 200 or not strict
        time.sleep(pause)
        tries = os.stat("/tmp/tries").st_size
        return {"status": response.status, "body": response.read().decode(), "tries": tries}
""")


@pytest.fixture
def provider(settings, monkeypatch):
    monkeypatch.setattr(model, "_PAUSE_SECONDS", 0.01)
    # These tests script and count the provider's answers. test_worker.py has the look before a run.
    monkeypatch.setattr(model.Model, "require_known", lambda self: asyncio.sleep(0))
    with FakeModel(lambda messages: '{"action": "ignore"}') as fake:
        settings.GEOSHIELD_MODEL_URL, settings.GEOSHIELD_MODEL_KEY = fake.url, KEY
        yield fake


def caller(tokens=100_000, **options):
    return link_to(CALLER, BARE, model="small", tokens=tokens, **options)


def statuses(outcomes):
    return [each["status"] if isinstance(each, dict) else each for each in causes(outcomes)]


def is_probe(request):
    return request["messages"][0]["content"] == "Hi"


def test_the_llm_agent_and_the_openai_client_work_unchanged_and_never_see_the_key(provider):
    source = """
        import os, openai
        from geoshield.agents.loading import load_agent

        llm = load_agent("llm")

        def act(request):
            messages = [{"role": "user", "content": "?"}]
            chunks = openai.OpenAI().chat.completions.create(model="small", messages=messages, stream=True)
            streamed = "".join(chunk.choices[0].delta.content for chunk in chunks)
            return {"llm": llm(request), "streamed": streamed, "variables": dict(os.environ)}
    """
    engine = get_engine("triage")
    request = runner.act_request(engine, 1, "episode", engine.start(Case(1, 0)).observe(), [], 120)
    link = link_to({"mine.py": source}, model="small", tokens=100_000)
    (action,) = call(link, request)
    assert (action["llm"], action["streamed"]) == ({"action": "ignore"}, '{"action": "ignore"}')
    assert KEY not in json.dumps(action)
    assert [each["authorization"] for each in provider.requests] == [f"Bearer {KEY}"] * 2
    assert link.model.used == 2 * 107


def test_only_plain_chat_completions_of_that_model_pass(provider):
    address = f"{provider.url}/fetched"
    refused = [
        {"model": "large"},
        {"models": ["large"]},
        {"web_search_options": {}},
        {"tools": [{"type": "web_search", "function": {}}]},
        {"tool_choice": {"type": "web_search"}},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": address}}]}]},
        {"messages": [{"role": "user", "content": {"image_url": address}}]},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": {"$ref": address}}}},
        {"max_tokens": -1},
        {"n": 100},
    ]
    function = {"tools": [{"type": "function", "function": {"name": "look"}}]}
    smuggled = {"messages": [{"role": "user", "content": [{"type": "text", "text": "?", "url": address}]}]}
    outcomes = call(caller(), *refused, {"path": "/v1/responses"}, function, smuggled)
    assert statuses(outcomes) == [*[400] * len(refused), 404, 200, 200]
    assert len(provider.requests) == 2
    assert address not in json.dumps(provider.requests)


def test_a_reply_does_not_say_whether_the_provider_has_seen_the_prompt_before(provider):
    status, body = completion({"role": "assistant", "content": "!"})
    cached = {"usage": {**USAGE, "prompt_tokens_details": {"cached_tokens": 64}}, "timings": {"cache_n": 64}}
    provider.answer = lambda messages: (status, {**body, **cached})
    (answer,) = call(caller(), {})
    assert json.loads(answer["body"]) == body


def test_requests_that_tokens_do_not_pay_for_count_as_output(provider):
    outcomes = statuses(call(caller(), *[{"padding": "x" * 1_000_000}] * 10))
    assert outcomes == [400] * 8 + ["output_limit"] * 2


def test_a_refusal_is_passed_on_without_the_key(provider):
    provider.answer = lambda messages: (400, {"error": {"message": f"too long for {KEY}"}})
    (answer,) = call(caller(), {})
    assert (answer["status"], json.loads(answer["body"])) == (
        400,
        {"error": {"message": "too long for [key]"}},
    )


def test_the_budget_holds_across_turns_and_calls_at_once(provider):
    link = caller(tokens=1200, used=1000, concurrency=4)
    assert sorted(statuses(call(link, *[{"max_tokens": 500}] * 4, at_once=True))) == [200, 200, 429, 429]
    assert [request["max_tokens"] for request in provider.requests] == [200, 93]
    assert link.model.used == 1214
    assert statuses(call(caller(tokens=1200, used=1214), {}, {"strict": True})) == [429, "token_budget"]


@pytest.mark.parametrize("refused", [["max_tokens"], ["max_tokens", "max_completion_tokens"]])
def test_a_limit_that_the_relay_adds_never_costs_the_request(provider, refused):
    provider.refuse = lambda request: (400, {}) if request.keys() & refused else None
    assert statuses(call(caller(tokens=200), {}, {}, {})) == [200, 200, 429]
    assert provider.requests[1]["max_completion_tokens"] == 200


@pytest.mark.parametrize("status", [503, 401, 429])
def test_after_an_outage_the_call_goes_to_a_sandbox_that_knows_nothing_of_it(provider, status):
    provider.answer = scripted(*[(status, {})] * 4, "up", "answer")
    link = caller()
    (answer,) = call(link, {})
    assert (answer["status"], answer["tries"], link.model.used) == (200, 1, 107)


def test_a_provider_that_hangs_past_the_deadline_loses_no_episode(provider, monkeypatch):
    monkeypatch.setattr(model, "_PROBE_SECONDS", 0.5)
    recovered = threading.Event()

    def hang_until_the_second_probe(request):
        if sum(map(is_probe, provider.requests)) > 1:
            recovered.set()
        recovered.wait(60)

    provider.refuse = hang_until_the_second_probe
    link = caller(reply_seconds=2)
    assert statuses(call(link, {})) == [200]
    assert link.model.used == 107


def test_a_failure_that_the_request_causes_buys_no_time(provider):
    over = threading.Event()
    failures = {1: lambda: (500, {}), 2: lambda: (429, {}), 3: lambda: over.wait(60) and None}
    provider.refuse = lambda request: failures.get(request.get("seed"), lambda: None)()
    link = caller(reply_seconds=2)
    outcomes = call(link, {"seed": 1}, {"seed": 2}, {"seed": 1, "pause": 30}, {"seed": 3})
    over.set()
    assert statuses(outcomes) == [502, 502, "timeout", "timeout"]
    assert link.model.used > 0


def test_an_outage_that_lasts_is_the_platforms_fault(provider, monkeypatch):
    monkeypatch.setattr(model, "LONGEST_OUTAGE_SECONDS", 0)
    provider.answer = lambda messages: (503, {})
    with pytest.raises(SandboxError, match="small has been down"):
        call(caller(), {})
