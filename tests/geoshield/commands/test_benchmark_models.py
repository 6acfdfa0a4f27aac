"""`geoshield benchmark --model`, its log and its reports."""

import csv
import itertools
import json
import signal
import statistics
import subprocess
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
from geoshield_site.cli import main
from tests.harness.model import FakeModel, completion, forget_model_settings, scripted

IGNORE, FLAG, WAIT = '{"action": "ignore"}', '{"action": "flag_for_review"}', '{"allocations": {}}'


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forget_model_settings(monkeypatch)
    with FakeModel(lambda messages: IGNORE) as fake:
        monkeypatch.setenv("API_BASE_URL", fake.url)
        monkeypatch.setenv("API_KEY", "key-of-the-fake")
        yield fake


def benchmark(arguments, *more):
    return CliRunner().invoke(main, ["benchmark", *arguments.split(), *more])


def saved():
    return json.loads(Path("out.json").read_text())


def row_of(agent):
    return next(row for row in saved()["results"] if row["agent"] == agent)


def steps(agent):
    lines = Path("run/steps.jsonl").read_text().splitlines()
    return [step for step in map(json.loads, lines) if step["agent"] == agent]


def test_models_on_two_servers_are_compared_seed_by_seed(model):
    with FakeModel(lambda messages: FLAG) as other:
        result = benchmark(f"--model a --model b@{other.url} --task triage/1 --seeds 5 --output out.json")
    first, second = (
        [
            runner.replay(get_engine("triage"), Case(1, seed, "eval"), [json.loads(said)]).score
            for seed in range(5)
        ]
        for said in (IGNORE, FLAG)
    )
    gaps = [ours - theirs for ours, theirs in zip(second, first, strict=True)]
    mean, margin = statistics.mean(gaps), 2.7764 * statistics.stdev(gaps) / 5**0.5
    [paired] = [row for row in saved()["differences"] if (row["task"], row["against"]) == ("triage/1", "a")]

    assert result.exit_code == 0
    assert [row["agent"] for row in saved()["results"]] == ["random", "a", "b"]
    assert (row_of("a")["scores"], row_of("b")["scores"]) == (first, second)
    assert row_of("b")["tokens"] == {"input": 500, "output": 35}
    assert paired["interval"] == pytest.approx([max(-1, mean - margin), min(1, mean + margin)])
    assert f"{mean:+.3f} (" in result.stdout and "Tokens in" in result.stdout
    assert {request["authorization"] for request in other.requests} == {"Bearer no-key-given"}


def test_episodes_are_played_at_once(model):
    together = threading.Barrier(6, timeout=30)
    model.answer = lambda messages: (together.wait(), IGNORE)[1]
    assert benchmark("--model a --model b --task 1 --seeds 3 --concurrency 6").exit_code == 0
    assert len(model.requests) == 6


def test_each_kind_of_bad_reply_is_counted(model):
    cut_off, refused = completion({"content": ""}, "length"), completion({}, "content_filter")
    model.answer = scripted(cut_off, refused, "Hmm.", '{"action": "dance"}', cut_off)

    result = benchmark("--model a --task 1 --seeds 2 --concurrency 1 --output out.json")

    assert [row_of("a")[name] for name in ("replies", "invalid", "cut_off", "refused")] == [5, 2, 2, 1]
    assert "--param max_tokens" in result.stderr


def test_tokens_that_a_server_does_not_report_are_not_made_up(model):
    model.answer = lambda messages: (200, {"choices": [{"message": {"content": IGNORE}}]})
    benchmark("--model a --task 1 --seeds 1 --output out.json")
    assert row_of("a")["tokens"] == {"input": None, "output": None}


def test_one_failing_model_does_not_stop_the_others(model):
    model.refuse = lambda sent: (402, {"error": "No credit."}) if sent["model"] == "a" else None

    result = benchmark("--model a --model b --task 1 --seeds 12 --concurrency 2 --output out.json")

    assert result.exit_code == 1 and "No credit." in result.stderr
    assert (saved()["complete"], [row["agent"] for row in saved()["results"]]) == (False, ["random", "b"])


def test_the_log_holds_what_was_sent_and_no_key(model):
    model.answer = lambda messages: f"My key is key-of-the-fake. {IGNORE}"
    model.refuse = lambda sent: (400, {"error": "no temperature here"}) if "temperature" in sent else None

    benchmark("--model a --task 1 --seeds 1 --log run --param top_p=0.5 --param response_format=null")

    [step], sent = steps("a"), model.requests[-1]
    [call] = step["calls"]
    assert call["parameters"] == {"max_tokens": 2048, "top_p": 0.5}
    assert sent.keys() == {"model", "messages", "authorization", *call["parameters"]}
    assert (call["messages"], step["action"]) == (sent["messages"], {"action": "ignore"})
    assert not any("key-of-the-fake" in path.read_text() for path in Path("run").iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_goes_on_from_its_last_step(model, stop):
    arguments = "--model a --task crisis/1 --seeds 2 --concurrency 2 --log run --output out.json"
    numbers, both = itertools.count(1), threading.Barrier(2, timeout=90)
    held, released = threading.Semaphore(0), threading.Event()

    def answer(messages):
        # The episodes keep pace, so that each is left waiting and no request is on its way at the stop.
        if (number := next(numbers)) < 15:
            both.wait()
        elif number > 15:
            held.release()
            released.wait(120)
        return WAIT

    model.answer = answer
    process = subprocess.Popen(
        [sys.executable, "-m", "geoshield_site", "benchmark", *arguments.split()],
    )
    try:
        assert held.acquire(timeout=90) and held.acquire(timeout=90)
        assert len(steps("a")) == 15
        process.send_signal(stop)
        assert process.wait(30) != 0
    finally:
        process.kill()
        released.set()
    with Path("run/steps.jsonl").open("a") as log:
        log.write('{"agent": "a", "task": "cri')
    model.requests.clear()

    assert benchmark(arguments).exit_code == 0
    assert len(model.requests) == 24 - 15 and len(steps("a")) == 24
    assert row_of("a")["tokens"]["input"] == 2400


def test_a_log_takes_more_seeds_and_models_and_plays_only_those(model):
    benchmark("--model a --task 1 --seeds 2 --log run")
    assert benchmark("--model a --model b --task 1 --seeds 3 --log run").exit_code == 0
    assert benchmark("--model a --task 1 --seeds 1 --log run --output out.json").exit_code == 0

    assert sorted(request["model"] for request in model.requests) == ["a"] * 3 + ["b"] * 3
    assert row_of("a")["tokens"]["input"] == 100


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("--model a --param seed=2", "--param seed of a was 1, and is now 2"),
        ("--model a", "--param seed of a was 1, and is now not set"),
        ("--model a --param seed=1 --split train", "--split was eval"),
        ("--model a@{url}/other --param seed=1", "the server of a was"),
    ],
)
def test_changed_settings_are_refused_by_name(model, change, named):
    benchmark("--model a --param seed=1 --task 1 --seeds 1 --log run")
    before = {path: path.read_bytes() for path in Path("run").glob("*.json*")}

    result = benchmark(f"{change.format(url=model.url)} --task 1 --seeds 2 --log run")

    assert result.exit_code == 1 and named in result.stderr
    assert before == {path: path.read_bytes() for path in before} and len(model.requests) == 1


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("steps.jsonl", lambda text: "oops\n" + text, "line 1: this is no step"),
        ("steps.jsonl", lambda text: text + text, "is repeated or out of place"),
        ("settings.json", lambda text: text.replace('version": 1', 'version": 2'), "version 2"),
        ("settings.json", lambda text: "[]", "does not hold the settings"),
    ],
)
def test_a_damaged_log_is_named_and_kept(file, damage, cause):
    benchmark("--agent rules --task 1 --seeds 1 --log run")
    path = Path("run", file)
    path.write_text(damaged := damage(path.read_text()))

    assert cause in benchmark("--agent rules --task 1 --seeds 1 --log run").stderr
    assert path.read_text() == damaged


def test_two_runs_cannot_share_a_log():
    Path("run").mkdir()
    with FileLock("run/.lock"):
        assert "another benchmark is writing" in benchmark("--task 1 --seeds 1 --log run").stderr


def test_names_and_replies_stay_text_in_every_report(model):
    name = "=1|<img src=x>"
    model.answer = lambda messages: f"<script>alert(1)</script> {IGNORE}"

    benchmark("--task 1 --task 2 --seeds 2 --output o.md --output o.csv --output o.html", "--model", name)

    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(Path("o.html").read_text())
    assert {"svg", "table", "details"} <= tags and not tags & {"img", "src"}
    assert name in texts and "<script>alert" not in Path("o.html").read_text()
    replays = [json.loads(text) for text in texts if text.startswith('{"env":')]
    assert {replay["steps"][0]["reply"] for replay in replays} == {model.answer([])}
    assert r"=1\|\<img src=x>" in Path("o.md").read_text()
    with Path("o.csv").open(newline="") as file:
        rows = [(row["task"], row["agent"]) for row in csv.DictReader(file) if row["against"]]
    assert rows == [(task, f"'{name}") for task in ("triage/1", "triage/2", "all")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model a --param temperature", "KEY=VALUE"),
        ("--model a --param stop=[a]", "not valid JSON"),
        ("--model a --param api_key=secret", "put the key in API_KEY"),
        ("--param temperature=1", "name one with --model"),
        ("--model random", "two agents would be named"),
        ("--model a@http://", "is no address"),
        ("--model a@http://127.0.0.1/v1#UNSET", "must name a variable"),
        ("--model a --env crisis --task triage/1", "not a task of crisis"),
    ],
)
def test_bad_arguments_are_named_before_any_call(model, arguments, cause):
    result = benchmark(arguments)
    assert result.exit_code != 0 and cause in result.stderr and not model.requests


def refusing_schemas_of_crisis(sent):
    crisis = "allocations" in json.dumps(sent.get("response_format"))
    return (400, {"error": "This schema is too complex."}) if crisis and sent["model"] == "a" else None


def test_an_adaptation_is_shown_beside_the_scores_that_it_touched_also_from_the_log(model):
    model.refuse = refusing_schemas_of_crisis
    model.answer = lambda messages: WAIT if "allocations" in messages[0]["content"] else IGNORE
    command = "--model a --model b --task crisis/1 --task triage/1 --seeds 1 --concurrency 1 --log run"
    first = benchmark(command)
    model.requests.clear()

    again = benchmark(f"{command} --output out.json --output out.csv --output out.html")

    calls = len(steps("a")) - 1
    assert not model.requests and again.stdout == first.stdout
    assert {
        (row["task"], row["agent"]): row["adaptations"] for row in saved()["results"] if row["adaptations"]
    } == {("crisis/1", "a"): {"any_json": calls}}
    marked = [line.split("|")[1:3] for line in again.stdout.splitlines() if "any json" in line]
    assert [cells[0].strip() for cells in marked] == ["crisis/1", "a", "a"]
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    overall = f"any json ({calls} of {calls + 1})"
    assert [row["adaptations"] for row in rows if row["agent"] == "a"] == ["any json", "", overall]
    assert f"Adapted: {overall}" in Path("out.html").read_text()


def test_a_log_that_names_no_adaptations_has_them_read_from_its_requests(model):
    model.refuse = lambda sent: (400, {"error": "no temperature here"}) if "temperature" in sent else None
    command = "--model a --task 1 --seeds 2 --param response_format=null --log run --output out.json"
    benchmark(command)
    records = steps("random") + steps("a")
    for call in (call for record in records for call in record["calls"]):
        del call["adaptations"]
    Path("run/steps.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    assert benchmark(command).exit_code == 0
    assert row_of("a")["adaptations"] == {"default_temperature": 2}


def test_a_log_of_another_releases_prompt_is_reported_but_not_continued(model):
    command = "--model a --task 1 --log run --seeds"
    first = benchmark(command, "2")
    path = Path("run/settings.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "prompts": {"triage/1": "earlier"}}))

    assert benchmark(command, "2").stdout == first.stdout
    assert "that of another release" in benchmark(command, "3").stderr
    assert "that of another release" in benchmark(command, "2", "--model", "b").stderr
    assert len(model.requests) == 2
