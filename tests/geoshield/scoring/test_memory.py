import pytest

from geoshield.engine import Task
from geoshield.scoring.memory import memory_finding


@pytest.mark.parametrize(
    ("safe", "stated", "gain", "holds"),
    [
        (True, 0.0, 0.003, True),
        (True, 0.01, 0.012, False),
        (False, 0.15, 0.15, True),
        (False, 0.05, 0.15, False),
        (False, None, 0.15, False),
        (False, 0.0, 0.0, False),
    ],
)
def test_each_claim_about_memory_can_be_missed(safe, stated, gain, holds):
    task = Task(1, "", "", "", 1, 0.0, safe_to_repeat=safe, memory_gain=stated)
    assert memory_finding(task, "", [gain - 0.01, gain + 0.01] * 50).holds == holds
