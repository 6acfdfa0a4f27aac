"""The four tasks."""

from dataclasses import replace

from geoshield.engine import Task
from geoshield.watch.constants import ATTEMPTS, DECEPTION, FLANKING, LONG_WATCH, OPERATIONS, RED_CELL, TURNS

_TASKS = (
    Task(FLANKING, "Flanking", "hard", "Defend the sites for one operation.", TURNS, 0.0),
    Task(
        LONG_WATCH,
        "Long Watch",
        "hard",
        f"Defend for {OPERATIONS[LONG_WATCH]} operations against one opponent, and learn its habits.",
        TURNS * OPERATIONS[LONG_WATCH],
        0.0,
    ),
    Task(DECEPTION, "Deception", "expert", "Defend against decoys, planted reports and a jam.", TURNS, 0.0),
    Task(
        RED_CELL, "Red Cell", "expert", "Play red: plan a campaign against hidden defenders.", ATTEMPTS, 0.0
    ),
)
_PAIRED_DEVIATIONS = {FLANKING: 0.20, LONG_WATCH: 0.11, DECEPTION: 0.18, RED_CELL: 0.11}
_UNPAIRED_DEVIATIONS = {FLANKING: 0.20, LONG_WATCH: 0.13, DECEPTION: 0.20, RED_CELL: 0.14}
_MEMORY_GAINS = {FLANKING: 0.19, LONG_WATCH: 0.14, DECEPTION: 0.21, RED_CELL: 0.07}
TASKS = {
    task.task_id: replace(
        task,
        paired_deviation=_PAIRED_DEVIATIONS[task.task_id],
        unpaired_deviation=_UNPAIRED_DEVIATIONS[task.task_id],
        memory_gain=_MEMORY_GAINS[task.task_id],
    )
    for task in _TASKS
}
