"""The audit's rows can fail."""

from geoshield.watch.audit import blue_trials, findings, red_trials


def missed(rows):
    return {row.subject for row in rows if not row.holds}


def test_a_shortcut_that_scores_like_reference_is_missed_even_in_a_short_audit():
    trials = {task: [blue_trials.try_defenders(task, 0, "eval")] * 4 for task in (1, 3)}
    trials[2] = [blue_trials.Trial(dict.fromkeys(trials[1][0].scores, 0.5), [])] * 4
    assert "not reading: sitting on crossings" in missed(findings.blue_findings(trials, full=False))


def test_a_tell_in_the_wording_is_found():
    marked = [[(("wording 0",), True), (("wording 1",), False)]] * 6
    assert findings._tell_apart(marked) == [0.5] * 6
    assert findings._tell_apart([[(("wording 0",), True), (("wording 0",), False)]] * 6) == [0] * 6


def test_a_recipe_that_beats_everything_is_missed():
    scores = {**dict.fromkeys([*red_trials.RECIPES, "random"], 0.4), "rush": 0.7, "convoy": 0.7}
    scores.update(searched=0.65, remembering=0.77)
    meetings = {(family, name): 1 - scores[family] for family in scores for name in findings.POOL}
    rows = findings.red_findings(
        [red_trials.Trial(scores, meetings, {"expert": 0.2, "expecting": 0.3})] * 3, full=True
    )
    assert missed(rows) == {
        "task 4: always rush",
        "task 4: searching from convoy",
        "expecting convoy",
        "the best family",
        "the best defender",
    }
