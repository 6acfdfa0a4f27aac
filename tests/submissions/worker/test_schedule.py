from submissions.runs.worker.schedule import Schedule
from tests.factories import make_round
from tests.submissions.rows import enter


def test_tasks_are_mixed_and_long_episodes_do_not_start_last(team):
    round = make_round(tasks=["triage/1", "crisis/3"], episodes_per_task=200)
    order = [(item.task, item.index) for item in Schedule(enter(team, round, concurrency=32))]
    assert sorted(order) == sorted(round.plan().slots())
    assert {task for task, _ in order[:10]} == {"triage/1", "crisis/3"}
    assert {task for task, _ in order[-32:]} == {"triage/1"}
