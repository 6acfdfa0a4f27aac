import json
import time

import pytest

from geoshield import RequestError, runner
from geoshield.agents import llm
from geoshield.agents.model_settings import read_model_settings
from geoshield.engine import Case
from geoshield.registry import all_task_names, get_engine, get_task
from geoshield.stored import make_engine
from tests.harness.model import scripted

pytestmark = pytest.mark.usefixtures("no_settings")


def play(task="triage/1"):
    engine, found = get_task(task)
    return runner.play(engine, Case(found.task_id, 3), llm.from_settings())


@pytest.mark.parametrize("task", all_task_names())
def test_it_plays_every_task(model, task):
    engine, found = get_task(task)
    request = runner.act_request(
        engine, found.task_id, "e", engine.start(Case(found.task_id, 1)).observe(), []
    )
    example = engine.schemas()["action"]["examples"][0]
    model.answer = scripted(json.dumps(example))

    assert llm.from_settings()(request) == example


def test_intel_that_the_model_asks_for_is_in_its_next_prompt(model):
    model.answer = scripted('{"action": "request_context"}', '{"action": "ignore"}')

    run = play()

    steps = runner.trajectory(get_engine("triage"), Case(1, 3), run.actions)["steps"]
    intel = json.dumps(steps[0]["observation"]["hint"], ensure_ascii=False)
    assert [intel in request["messages"][1]["content"] for request in model.requests] == [False, True]


def test_it_waits_as_told_after_a_429(model):
    busy = (429, {"error": {"message": "slow down"}})
    times = []
    answer = scripted(busy, busy, '{"action": "ignore"}')
    model.answer = lambda messages: times.append(time.monotonic()) or answer(messages)

    assert play().actions == [{"action": "ignore"}]
    assert times[2] - times[0] >= 0.1


@pytest.mark.parametrize("task", ["triage/1", "crisis/1"])
def test_a_model_that_gives_no_action_is_penalised_and_reported(model, task, caplog):
    model.answer = lambda messages: "I would rather not."

    run = play(task)

    assert set(run.actions) == {"I would rather not."}
    assert run.score == get_task(task)[1].lowest_score
    assert "fake-model gave no JSON action" in caplog.text


def test_a_model_is_asked_once_more_for_json(model):
    model.answer = scripted("Hmm.", '{"action": "ignore"}')
    assert play().actions == [{"action": "ignore"}]


def test_settings_come_from_a_dotenv_file_unless_the_environment_has_them(model, monkeypatch, tmp_path):
    monkeypatch.delenv("API_KEY")
    monkeypatch.delenv("MODEL_NAME")
    saved = '\ufeffMODEL_NAME="saved"\r\nAPI_BASE_URL=x\r\nAPI_KEY=\r\nGROQ_API_KEY=third\r\nHF_TOKEN=second'
    (tmp_path / ".env").write_bytes(saved.encode())

    play()

    assert (model.requests[0]["model"], model.requests[0]["authorization"]) == ("saved", "Bearer second")


def test_the_length_of_a_reply_can_be_set(model, monkeypatch):
    play()
    monkeypatch.setenv("MODEL_MAX_TOKENS", "120")
    play()

    assert [request["max_tokens"] for request in model.requests] == [2048, 120]


def test_a_missing_setting_is_named(monkeypatch):
    monkeypatch.setenv("API_KEY", "of an unknown service")
    with pytest.raises(RequestError, match="API_BASE_URL"):
        llm.from_settings()
    monkeypatch.setenv("API_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(RequestError, match="MODEL_NAME"):
        llm.from_settings()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_KEY", "“quoted”"),
        ("API_BASE_URL", "http://127.0.0.1:80a/v1"),
        ("API_BASE_URL", "http://"),
        ("MODEL_MAX_TOKENS", "0"),
        ("MODEL_MAX_TOKENS", "many"),
        ("MODEL_TIMEOUT", "2 minutes"),
        ("MODEL_PARAMS", "temperature=1"),
    ],
)
def test_a_mistyped_setting_is_named(model, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(RequestError, match=name):
        llm.from_settings()


@pytest.mark.parametrize(
    ("given", "name", "server", "key"),
    [
        ("@cf/small@2", "@cf/small@2", "https://default.example/v1", "default"),
        ("a@https://default.example/other", "a", "https://default.example/other", "default"),
        ("a@http://default.example/v1", "a", "http://default.example/v1", ""),
        ("a@https://user:word@own.example/v1?key=1", "a", "https://own.example/v1", ""),
        ("a@https://own.example/v1#OWN_KEY", "a", "https://own.example/v1", "own"),
        ("a@https://api.mistral.ai/v1", "a", "https://api.mistral.ai/v1", "mistral"),
    ],
)
def test_each_server_is_given_only_its_own_key(monkeypatch, given, name, server, key):
    keys = {"API_KEY": "default", "OWN_KEY": "own", "MISTRAL_API_KEY": "mistral"}
    for variable, value in {"API_BASE_URL": "https://default.example/v1", **keys}.items():
        monkeypatch.setenv(variable, value)

    settings = read_model_settings(given)

    assert (settings.name, settings.server, settings.key) == (name, server, key)


def test_it_answers_a_sites_question_set_with_nothing_installed(model):
    observation = {"question": "Which is a metal?", "choices": ["oak", "tin"]}
    model.answer = lambda messages: 'Tin is. {"answer": "B"}'
    agent = llm.from_settings()

    # An organizer may replace a set under its name while the agent stays connected.
    for subject in ["Metals", "Chemistry"]:
        subjects = [{"name": subject, "ranked": 9, "practice": 0}]
        engine = make_engine(
            "quiz-v2", "questions", {"grader": "choice", "tolerance": 0, "subjects": subjects}
        )

        assert agent(runner.act_request(engine, 1, "e", observation, [])) == {"answer": "B"}
        system, user = (message["content"] for message in model.requests[-1]["messages"])
        assert "the letter" in system and subject in system and "Which is a metal?" in user
