import json
import re
from pathlib import Path

from tests.geoshield.triage_v2.playing import as_case, score_with

DOCS = Path(__file__).parents[3] / "docs"
PAGE = (DOCS / "environments/triage-v2.md").read_text(encoding="utf-8")
PACKS = (DOCS / "organize/packs.md").read_text(encoding="utf-8")


def test_the_example_prints_what_the_page_says(capsys):
    program, printed = re.findall(r"```\w*\n(.*?)```", PAGE, re.DOTALL)[:2]
    exec(program)
    assert capsys.readouterr().out.endswith(printed)


def test_the_example_of_marked_evidence_loads():
    case = as_case(json.loads(re.findall(r"```json(.*?)```", PACKS, re.DOTALL)[1]))
    assert (case.content["evidence"], score_with(case)) == ([["s2", "s3"]], 1)
