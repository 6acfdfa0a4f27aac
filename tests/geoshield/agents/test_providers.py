"""The `llm` agent on stand-ins for known providers, and how far a refusal changes later requests."""

import json

import jsonschema
import pytest

from geoshield import runner
from geoshield.agents import llm
from geoshield.agents.prompt import reply_schema
from geoshield.agents.providers import PROVIDERS
from geoshield.agents.reply_schemas import respelled, simplified
from geoshield.engine import Case
from geoshield.registry import all_task_names, get_task
from tests.harness.model import completion

pytestmark = pytest.mark.usefixtures("no_settings")

ANTHROPIC, GEMINI, OPENAI = "api.anthropic.com", "generativelanguage.googleapis.com", "api.openai.com"


@pytest.fixture
def agent_at(model, monkeypatch):
    """Makes an agent that takes the stand-in on loopback for this provider."""
    model.answer = lambda messages: '{"action": "ignore", "allocations": {}, "memory": "", "columns": []}'

    def make(host=None, name="fake-model"):
        if host:
            monkeypatch.setitem(PROVIDERS, "127.0.0.1", PROVIDERS[host])
        monkeypatch.setenv("MODEL_NAME", name)
        return llm.from_settings()

    return make


def request(name):
    engine, task = get_task(name)
    return runner.act_request(engine, task.task_id, "e", engine.start(Case(task.task_id, 3)).observe(), [])


def adaptations(agent, name):
    [(call, _)] = agent.attempts(request(name))
    return call.adaptations


def parts(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner)


def refusal(message, status=400):
    return status, {"error": {"message": message}}


def as_anthropic(sent):
    form = sent.get("response_format")
    if form and not form.get("json_schema", {}).get("strict"):
        return refusal("response_format.json_schema.strict: Field required")
    for part in parts(form):
        if part.keys() & {"minimum", "maximum", "maxItems", "maxLength"} or part.get("minItems", 0) > 1:
            return refusal("response_format: a bound is not supported")
        if part.get("type") == "object" and part.get("additionalProperties") is not False:
            return refusal("response_format: additionalProperties must be false")
    return None


def as_gemini(sent):
    if any("" in part.get("enum", ()) for part in parts(sent.get("response_format"))):
        return refusal("response_schema.properties[x].enum[5]: cannot be empty")
    return completion({"content": ""}, "length") if sent["max_tokens"] < 5000 else None


def as_openai(sent):
    if "max_tokens" in sent:
        return refusal("Unsupported parameter: max_tokens")
    form = sent["response_format"]["json_schema"]
    for part in parts(form["schema"]) if form.get("strict") else ():
        if set(part.get("properties", ())) != set(part.get("required", ())) or part.keys() == {"enum"}:
            return refusal("Invalid schema for response_format")
    return None


@pytest.mark.parametrize(
    ("host", "server", "adapted"),
    [
        (ANTHROPIC, as_anthropic, {"triage-v2": ["simplified_schema"], "watch": ["simplified_schema"]}),
        (GEMINI, as_gemini, {}),
        (OPENAI, as_openai, {"crisis": ["schema_as_hint"]}),
    ],
)
def test_a_known_provider_takes_the_first_request_of_every_task(model, agent_at, host, server, adapted):
    model.refuse = server
    agent = agent_at(host)

    for name in all_task_names():
        [(call, move)] = agent.attempts(request(name))
        assert (move.problem, call.adaptations) == (None, adapted.get(name.partition("/")[0], [])), name
        assert call.parameters["response_format"]["type"] == "json_schema"

    assert len(model.requests) == len(all_task_names())


@pytest.mark.parametrize("name", ["triage/2", "triage/4", "crisis/3", "watch/1", "watch/4"])
def test_a_providers_schema_admits_what_a_good_agent_does(name):
    asked = request(name)
    schema = reply_schema(asked)
    played = get_task(name)[0].agents()["rules"](asked)
    fields = {field: value for field, value in played.items() if value and field in schema["properties"]}
    for provider in PROVIDERS.values():
        jsonschema.validate(fields, {**simplified(respelled(schema, provider), provider), "required": []})


def test_a_short_range_is_still_enforced_where_bounds_are_refused():
    schema = respelled({"type": ["integer", "null"], "minimum": 1, "maximum": 3}, PROVIDERS[ANTHROPIC])
    valid = jsonschema.Draft202012Validator(simplified(schema, PROVIDERS[ANTHROPIC])).is_valid
    assert [value for value in (None, 0, 1, 3, 4, "1") if valid(value)] == [None, 1, 3]


def test_a_plugins_empty_enum_value_is_not_sent_to_gemini():
    gemini = PROVIDERS[GEMINI]
    assert simplified(respelled({"enum": ["a", ""]}, gemini), gemini) == {"type": "string", "enum": ["a"]}


def test_thinking_is_counted_and_a_long_reply_is_an_adaptation(model, agent_at):
    _, body = completion({"content": '{"action": "ignore"}'})
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 3107}
    model.answer = lambda messages: (200, {**body, "usage": usage})

    [(call, _)] = agent_at(GEMINI, "gemini-3-flash").attempts(request("triage/1"))

    assert (call.reply.output_tokens, call.adaptations) == (3007, ["default_temperature", "longer_reply"])


def test_what_the_user_chose_is_no_adaptation(model, agent_at, monkeypatch):
    chosen = {"temperature": 0.5, "response_format": {"type": "json_object"}, "max_tokens": 9000}
    monkeypatch.setenv("MODEL_PARAMS", json.dumps(chosen))

    assert adaptations(agent_at(GEMINI, "gemini-3-flash"), "watch/1") == []
    assert chosen.items() <= model.requests[0].items()


def test_a_refused_schema_is_given_up_for_that_schema_alone(model, agent_at, caplog):
    too_complex = refusal("The schema is too complex.")
    model.refuse = lambda sent: too_complex if "drones" in json.dumps(sent["response_format"]) else None
    agent = agent_at()

    seen = [adaptations(agent, name) for name in ("watch/1", "triage/1", "watch/4", "watch/1")]

    assert seen == [["any_json"], [], [], ["any_json"]]
    assert len(model.requests) == 5
    assert caplog.text.count("was adapted") == 1


@pytest.mark.parametrize(
    ("response", "adapted"),
    [
        (refusal("Something went wrong in the system."), "any_json"),
        (refusal("The grammar's worker died.", 500), "any_json"),
        (refusal("The context length is exceeded."), "no_reply_limit"),
    ],
)
def test_one_mishap_changes_one_request(model, agent_at, response, adapted):
    model.refuse = lambda sent: response if len(model.requests) == 1 else None
    agent = agent_at()

    assert [adaptations(agent, "triage/1") for _ in range(2)] == [[adapted], []]
    assert model.requests[2] == model.requests[0]


def test_a_refused_role_holds_for_every_task(model, agent_at):
    no_role = refusal("Unsupported value: 'messages[0].role' does not support 'system' with this model.")
    model.refuse = lambda sent: no_role if sent["messages"][0]["role"] == "system" else None
    agent = agent_at()

    assert [adaptations(agent, name) for name in ("triage/1", "watch/1")] == [["no_system_message"]] * 2
    assert len(model.requests) == 3
