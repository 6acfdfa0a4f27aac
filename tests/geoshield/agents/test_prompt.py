import jsonschema
import pytest

from geoshield import runner, wire
from geoshield.agents import prompt
from geoshield.agents.reply_format import ReplyFormat
from geoshield.agents.reply_schemas import enforceable
from geoshield.engine import Case
from geoshield.registry import all_task_names, get_engine, get_task

FORMAT = ReplyFormat(
    {"type": "object", "properties": {"action": {}, "reasoning": {}}, "required": ["action"]}
)
IGNORING_REQUIRED = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"required": lambda *_: ()})


def sentences(rules):
    if isinstance(rules, dict | list):
        inner = rules.values() if isinstance(rules, dict) else rules
        return [sentence for part in inner for sentence in sentences(part)]
    return [rules] if isinstance(rules, str) and " " in rules else []


@pytest.mark.parametrize(
    "reply",
    [
        '{"action": "ignore"}',
        'Sure!\n```json\n{\n  "action": "ignore"\n}\n```\nHope that helps {smile} {}.',
        'I could say {"action": "flag_for_review"}, but no: {"action": "ignore"}',
        '{"action": "ignore"} from {"case_id": "x"}',
        '{"action": {"action": "ignore"}}',
        '{"broken": {"action": "ignore"}',
    ],
)
def test_an_action_is_found_in_a_chatty_reply(reply):
    assert FORMAT.find(reply) == {"action": "ignore"}


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "ignore it",
        "{}",
        '{"action": NaN}',
        '{"other": 1}',
        '{"a":' * 1200,
        f'{{"action": "{"x" * 8001}"}}',
    ],
    ids=range(7),
)
def test_a_reply_without_an_action_gives_none(reply):
    assert FORMAT.find(reply) is None


@pytest.mark.parametrize(
    ("schema", "action"),
    [
        ({"type": "integer"}, 7),
        ({"enum": ["up", "down"]}, "up"),
        ({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "number"}}}, [0.5]),
        ({"anyOf": [{"required": ["left"]}, {"required": ["right"]}]}, {"left": 1}),
        ({"type": "object", "properties": {"move": {}}}, {}),
    ],
)
def test_an_action_of_any_shape_can_be_asked_for_and_read(schema, action):
    form = ReplyFormat({**schema, "examples": [action]})
    found = form.find(f"So: {form.write(action)}")

    jsonschema.validate(found, enforceable(form.schema))
    assert form.action(found) == action


def test_a_property_named_like_an_annotation_is_still_enforced():
    schema = {
        "title": "T",
        "properties": {"title": {"description": "d", "maxLength": 8000, "type": "string"}},
    }
    assert enforceable(schema) == {"properties": {"title": {"type": "string"}}}


@pytest.mark.parametrize("name", all_task_names())
def test_the_prompt_holds_the_rules_of_the_task_alone(name):
    engine, task = get_task(name)
    text = prompt.system_prompt(engine.id, task.task_id)
    rules = sentences(engine.task_rules(task.task_id))

    assert rules and all(rule in text for rule in rules)
    assert f"task_{task.task_id % 4 + 1}:" not in text


def test_rules_need_no_particular_keys(monkeypatch):
    engine = get_engine("triage")
    rules = {"goal": "Say a number.", "range": [1, 9], "more": {"task_1": "Be quick.", "task_2": "Be slow."}}
    monkeypatch.setattr(type(engine), "rules", lambda self: rules)

    text = prompt.system_prompt("triage", 1)

    assert "goal:\nSay a number.\nrange:\n[1,9]\nmore:\ntask_1:\nBe quick.\n\n" in text


@pytest.mark.parametrize("task_id", [1, 2, 3, 4])
def test_a_model_is_shown_each_sentence_of_triage_v2_once_with_its_id(task_id):
    engine = get_engine("triage-v2")
    episode = engine.start(Case(task_id, 2))
    observation = episode.step({"action": engine.task(task_id).details["intel_actions"][0]}).observation
    text = prompt.step_prompt(runner.act_request(engine, task_id, "e", observation, []))
    written = [wire.dumps(sentence["text"]) for sentence in observation["sentences"]]

    for sentence, quoted in zip(observation["sentences"], written, strict=True):
        assert f'"{sentence["id"]}":{quoted}' in text
    longest = max(written, key=len)
    assert text.count(longest[1:-1]) == written.count(longest)


def test_earlier_actions_take_little_of_the_prompt():
    actions = [{"step": number, "memory": "m" * 4000, "moves": list(range(60))} for number in range(50)]
    text = prompt.step_prompt({"env": "watch", "observation": {}, "previous_actions": actions})
    assert len(text) < 600 and '"step":49' in text


@pytest.mark.parametrize("name", all_task_names())
def test_the_schema_of_legal_actions_admits_what_a_good_agent_does(name):
    engine, task = get_task(name)
    episode, actions = engine.start(Case(task.task_id, 5)), []
    while not episode.done and len(actions) < 5:
        observation = episode.observe()
        request = runner.act_request(engine, task.task_id, "e", observation, actions)
        actions.append(engine.agents()["rules"](request))
        schema = engine.legal_action_schema(task.task_id, observation) or engine.schemas()["action"]
        # It may ask for more fields and offer fewer, but must not rule out a value.
        offered = {field: value for field, value in actions[-1].items() if field in schema["properties"]}
        IGNORING_REQUIRED(enforceable(schema)).validate(offered)
        assert offered
        episode.step(actions[-1])


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("triage/1", {"action": "troop_movement"}),
        ("triage/2", {"action": "troop_movement"}),
        ("crisis/1", {"allocations": {"Harbor": {}}}),
        ("crisis/1", {"allocations": {"Downtown": {"dispatch_fire": 6}}}),
    ],
)
def test_the_schema_of_legal_actions_is_narrower_than_the_general_one(name, action):
    engine, task = get_task(name)
    legal = engine.legal_action_schema(task.task_id, engine.start(Case(task.task_id, 5)).observe())

    jsonschema.validate(action, engine.schemas()["action"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(action, legal)
