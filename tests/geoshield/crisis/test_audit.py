"""The audit can fail. That it holds takes more seeds than a test has time for: run `geoshield audit`."""

from dataclasses import replace

import pytest

from geoshield.crisis import ENGINE, CrisisEngine, audit, scoring, shortcuts
from geoshield.crisis.tasks import SETUPS
from geoshield.engine import Case


class WithoutPlanner(CrisisEngine):
    def agents(self):
        return {**super().agents(), "reference": super().agents()["rules"]}


def missed():
    return {(row.subject, row.requirement) for row in WithoutPlanner().audit(1) if not row.holds}


def test_a_reference_no_better_than_rules_is_reported():
    rows = missed()
    assert ("reference against rules", "leads by at least 0.05") in rows
    assert not {subject for subject, _ in rows} & {
        "doing nothing",
        "rules against random",
        "rules, starting late",
    }


def test_a_task_on_which_memory_pays_cannot_claim_to_be_safe():
    class Careless(WithoutPlanner):
        tasks = (ENGINE.task(1), replace(ENGINE.task(3), safe_to_repeat=True))

    assert [row.holds for row in audit._remembering(Careless(), 1)] == [True, False]


def test_a_score_that_rewards_idleness_is_reported(monkeypatch):
    monkeypatch.setattr(scoring, "score", lambda parts: 1 - parts["success_rate"])
    monkeypatch.setattr(scoring, "IGNORED_PENALTY", -50)
    assert missed() >= {
        ("doing nothing", "scores at most 0.02"),
        ("always malformed", "scores at most 0.02"),
        ("rules, letting fires spread", "gains at most 0.01"),
        ("rules, starting late", "gains no reward"),
        ("rules against random", "leads by at least 0.2"),
        ("rules", "scores at least 0.85"),
    }


@pytest.mark.parametrize("title", [*shortcuts.STALLS, *shortcuts.TRICKS])
def test_every_shortcut_changes_the_play(title):
    shortcut, rules = (shortcuts.STALLS | shortcuts.TRICKS)[title], ENGINE.agents()["rules"]
    cases = (Case(task_id, seed) for seed in range(10) for task_id in SETUPS)
    assert any(
        audit.play_wrapped(ENGINE, case, rules, shortcut).rewards
        != audit.play_wrapped(ENGINE, case, rules).rewards
        for case in cases
    )
