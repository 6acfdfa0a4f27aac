import asyncio

import pytest

from geoshield import registry, runner, wire
from geoshield.engine import Case
from geoshield.errors import EngineError, FieldError
from geoshield.isolation import calls, loader
from geoshield.isolation.process import Process
from tests.harness.processes import wait_for
from tests.plugins import moody
from tests.plugins.installing import MOODY, moody_as

CASE = Case(1, 2**255 + 1, "eval")
EVEN = {"even": True}


def test_an_isolated_engine_plays_as_the_engine_itself(packages):
    packages.install()
    engine = registry.get_engine("moody")
    played = runner.play(engine, CASE, engine.agents()["random"])
    assert played == runner.play(moody.ENGINE, CASE, moody.random_agent)
    assert (engine.rules(), engine.schemas()) == (moody.ENGINE.rules(), moody.ENGINE.schemas())
    assert not engine.takes_packs

    there, here = engine.start(CASE), moody.ENGINE.start(CASE)
    assert there.opening() == here.opening()
    for action in [{"mood": "print"}, "nonsense", EVEN]:
        there = engine.resume(CASE, wire.loads(wire.dumps(there.snapshot())))
        assert (there.observe(), there.state("x")) == (here.observe(), here.state("x"))
        assert there.step(action) == here.step(action)
        assert there.snapshot() == here.snapshot()


def test_a_failed_step_names_its_cause_and_leaves_the_episode_as_it_was(packages):
    causes = {
        "raise": "it raised OSError$",
        "exit": "it raised SystemExit",
        "crash": "its process ended with status 7",
        "endless": "an episode ends by its task's `max_steps`",
        "overflow": "a score is a number from 0 to 1",
        "nan": "max_steps",
    }
    packages.install()
    engine = registry.get_engine("moody")
    episode = runner.replay(engine, CASE, [EVEN, EVEN])
    for mood, cause in causes.items():
        with pytest.raises(EngineError, match=f"^the environment moody-v1 failed: .*{cause}"):
            episode.step({"mood": mood})
    assert episode.step(EVEN) == runner.replay(moody.ENGINE, CASE, [EVEN, EVEN]).step(EVEN)
    for mood, cause in {"nan": "what JSON cannot hold", "deep": "32 levels", "large": "1 MiB"}.items():
        with pytest.raises(EngineError, match=cause):
            engine.start(CASE).step({"mood": mood})


@pytest.mark.parametrize("isolated", [True, False])
@pytest.mark.parametrize(("levels", "fits"), [(31, True), (32, False), (400, False)])
def test_an_observation_that_the_kit_would_refuse_is_the_engines_fault(packages, isolated, levels, fits):
    packages.isolated = isolated
    nested = f"__import__('json').loads({'[' * levels + '1' + ']' * levels!r})"
    packages.install(code=MOODY.replace('{"number": self.number,', f'{{"number": {nested},'))
    engine = registry.get_engine("moody")
    if fits:
        observation = asyncio.run(calls.start_episode(engine, CASE)).observe()
        request = wire.dumps(runner.act_request(engine, 1, "id", observation, []))
        assert wire.loads(request, wire.MAX_DEPTH + 2)["observation"] == observation
    else:
        with pytest.raises(EngineError, match=r"moody-v1 failed: .* at most 32 levels deep"):
            asyncio.run(calls.start_episode(engine, CASE))


@pytest.mark.parametrize("name", ["watch/4", "triage-v2/3"])
def test_an_event_loop_plays_a_slow_built_in_task_in_a_child_with_the_same_results(name, monkeypatch):
    engine, task = registry.get_task(name)
    case = Case(task.task_id, CASE.seed)
    actions = runner.play(engine, case, engine.agents()["rules"]).actions
    here = engine.start(case)
    expected = [here.opening(), *map(here.step, actions)]
    monkeypatch.setattr(type(engine), "start", None)

    async def play():
        there = await calls.start_episode(engine, case)
        return [there.opening(), *[await calls.step_episode(engine, there, action) for action in actions]]

    assert wire.dumps(asyncio.run(play())) == wire.dumps(expected)


def test_a_child_ends_with_its_parent():
    process = Process(60)
    process.call(registry.find_source("triage"), runner.play_built_in, CASE, "rules")
    child, connection = process._running
    connection.close()
    assert child.wait(60) == 0


def test_a_step_that_never_ends_is_stopped_even_inside_c_code(packages):
    packages.seconds = 2
    packages.install()
    episode = registry.get_engine("moody").start(CASE)
    with pytest.raises(EngineError, match="it took more than 2 s"):
        episode.step({"mood": "spin"})
    assert not episode.step(EVEN).done


def test_a_crash_at_import_or_in_a_description_harms_no_other_engine(packages):
    packages.install("crashing", "import os; os._exit(9)")
    packages.install("ruleless", moody_as("ruleless", "ENGINE.rules = lambda: 1 / 0"))
    failures = {source.engine_id: registry.load_failure(source) for source in registry.all_sources()}
    assert {engine_id: failure for engine_id, failure in failures.items() if failure} == {
        "crashing-v1": "its process ended with status 9",
        "ruleless-v1": "it raised ZeroDivisionError",
    }


def test_lists_do_not_wait_for_a_slow_import(packages, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "LISTING_SECONDS", 0)
    packages.install(code=f"{MOODY}wait_at({str(tmp_path)!r})")
    assert "moody/1" not in registry.all_task_names()
    assert not registry.is_available("moody/1")
    (tmp_path / "open").touch()
    wait_for(lambda: "moody/1" in registry.all_task_names())


def test_the_refusal_of_a_packs_case_keeps_its_field(packages):
    refusing = """
from geoshield.errors import FieldError
def check_case(self, raw):
    if "number" not in raw:
        raise FieldError("number", "is required")
    return raw
MoodyEngine.check_case = check_case
"""
    packages.install(code=MOODY + refusing)
    engine = registry.get_engine("moody")
    assert engine.takes_packs
    assert engine.check_case({"number": 1}) == {"number": 1}
    with pytest.raises(FieldError, match="number: is required"):
        engine.check_case({})
