"""The examples that wrap reasoning-gym and TextArena, with the real libraries and no network."""

import importlib
import re
import socket

import pytest

from geoshield import runner
from geoshield.engine import Case
from geoshield.testing import check_engine
from tests.harness.processes import ROOT


def add_up(request):
    terms = re.findall(r"([+-]?) ?(\d+)", request["observation"]["text"])
    return {"answer": sum(int(sign + digits) for sign, digits in terms)}


def bisect(request):
    low, high = 1, 20
    for hint in re.findall(r"The target number is (\w+)", request["observation"]["text"]):
        middle = (low + high) // 2
        low, high = (middle + 1, high) if hint == "higher" else (low, middle - 1)
    return {"answer": f"[{(low + high) // 2}]"}


@pytest.mark.parametrize(("name", "solver"), [("sums", add_up), ("guess", bisect)])
def test_it_keeps_the_contract_and_a_solver_beats_chance(name, solver, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it called the network"))
    monkeypatch.syspath_prepend(ROOT / "examples" / name)
    engine = importlib.import_module(f"geoshield_{name}").ENGINE
    check_engine(engine)

    def scores(agent):
        return [runner.play(engine, Case(1, seed), agent).score for seed in range(20)]

    assert scores(solver) == [1] * 20
    assert sum(scores(engine.agents()["random"])) < 18
