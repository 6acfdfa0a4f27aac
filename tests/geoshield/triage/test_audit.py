"""The audit must be able to miss: each test breaks the benchmark and looks for the row that says so."""

import sys
from dataclasses import replace
from functools import cache

import pytest

import geoshield
from geoshield.triage import ENGINE, reasoning, rubric
from geoshield.triage.audit import explanations, learners, players
from geoshield.triage.audit.samples import draw_samples


@cache
def samples(task_id, split="eval", count=150):
    return draw_samples(ENGINE, task_id, split, count)


def missed(findings):
    return [finding.subject for finding in findings if not finding.holds]


def test_the_rows_that_need_no_training_hold():
    cases = samples(4)
    rows = [
        *players.agent_findings(ENGINE, cases),
        *players.shortcut_findings(cases),
        *explanations.findings(cases),
    ]
    assert len(rows) == 18 and missed(rows) == []


def test_a_context_that_gives_the_answer_away_is_found():
    def leaky(cases):
        return [
            replace(each, opening=each.opening | {"context": each.content["gold_action"]}) for each in cases
        ]

    rows = learners.findings(leaky(samples(1, "train", 600)), leaky(samples(1)))
    assert {"model of side fields and rewards", "TF-IDF and logistic regression"} <= set(missed(rows))


def test_a_reference_that_gains_from_a_remembered_answer_is_found(monkeypatch):
    weaker = {"reference": ENGINE.agents()["rules"]}
    monkeypatch.setattr(ENGINE, "agents", lambda: weaker)
    assert not players.remembering(ENGINE, samples(1)).holds


def test_intel_that_adds_nothing_is_found():
    told = [replace(each, opening=each.informed.observation) for each in samples(1)]
    assert missed(players.shortcut_findings(told)) == ["reference without intel"]


def test_a_grader_that_pays_for_form_alone_is_found(monkeypatch):
    monkeypatch.setattr(rubric.Rubric, "reference", lambda *arguments: 1.0)
    assert "reasoning, boilerplate or keyword salad" in missed(explanations.findings(samples(4)[:20]))


def test_a_grader_that_pays_for_every_figure_is_found(monkeypatch):
    monkeypatch.setattr(reasoning, "_stray_figures", lambda *arguments: 0.0)
    assert "reasoning, every name and figure" in missed(explanations.findings(samples(4)[:20]))


def test_without_scikit_learn_the_audit_says_what_to_install(monkeypatch):
    for name in list(sys.modules):
        if name.startswith("geoshield.triage.audit"):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "sklearn.ensemble", None)
    with pytest.raises(geoshield.GeoShieldError, match=r"pip install 'geoshield\[audit\]'"):
        ENGINE.audit(10)
