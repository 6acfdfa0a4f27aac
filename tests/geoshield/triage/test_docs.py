import json
import re
from pathlib import Path

from geoshield.engine import Case
from geoshield.packs import read_pack
from geoshield.triage import ENGINE
from tests.geoshield.triage.samples import last_step

DOCS = Path(__file__).parents[3] / "docs"
PAGE = (DOCS / "environments/triage.md").read_text(encoding="utf-8")
PACKS = (DOCS / "organize/packs.md").read_text(encoding="utf-8")


def test_the_worked_episode_scores_as_stated():
    pattern = r"task (\d), seed (\d+).*?`(\w+)` pays.*?```json(.*?)```\s+Score: (0\.\d+)"
    [(task_id, seed, request, decision, score)] = re.findall(pattern, PAGE, re.DOTALL)
    result = last_step(Case(int(task_id), int(seed)), {"action": request}, json.loads(decision))
    assert result.info["score"] == float(score)


def test_the_example_pack_loads(tmp_path):
    example = re.search(r"```json(.*?)```", PACKS, re.DOTALL)
    (tmp_path / "cases.jsonl").write_text(example[1], encoding="utf-8")
    assert [case["id"] for case in read_pack(ENGINE, [tmp_path / "cases.jsonl"])] == ["gate-1", "orchard-4"]
