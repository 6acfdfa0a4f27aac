"""The format of open rounds and finals: every run is scored alone, and each team's best run is ranked."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from geoshield.bundle import records
from geoshield.errors import RequestError
from geoshield.formats.base import FatalError, Format, Player, RunScores
from geoshield.parsing import shown
from geoshield.registry import get_task
from geoshield.scoring import paired_statistics, ranking
from geoshield.scoring.commitment import pack_digest
from geoshield.scoring.plan import Plan
from geoshield.scoring.statistics import weight_shares
from geoshield.wire import Json

_FACTS = {"team", "team_slug", "submission", "submitted_at", "agent", "agent_id"}


class _Best(NamedTuple):
    run: ranking.Run
    row: Json
    scores: paired_statistics.Scores


class BestRun(Format):
    header_type = "round"
    versions = (1,)
    record_types = records.one_of(records.Record)
    set_up_order = {"case": 1, "disqualified": 2}

    def __init__(self, header: records.Header) -> None:
        super().__init__(header)
        self._packs: dict[str, list[Json]] = defaultdict(list)
        self._disqualified: set[str] = set()
        # Only the best run so far of each row is kept, so memory does not grow with the number of runs.
        self._best: dict[object, _Best] = {}

    def set_up(self, record: records.PackCase | records.Disqualified) -> None:
        if isinstance(record, records.PackCase):
            self._packs[record.task].append(record.case)
        else:
            self._disqualified.add(record.team_slug)

    @cached_property
    def plan(self) -> Plan:
        terms = self.header.terms
        try:
            packs = {task: self._checked_pack(task) for task in sorted({*terms.packs, *self._packs})}
        except RequestError as error:
            raise FatalError(str(error)) from None
        return Plan(bytes.fromhex(self.header.key), terms.tasks, terms.episodes_per_task, packs)

    def _checked_pack(self, task: str) -> list[Json]:
        terms, cases = self.header.terms, self._packs[task]
        if any("id" not in case for case in cases) or pack_digest(cases) != terms.packs.get(task):
            raise RequestError(f"the pack of {shown(task)} above is not the one that the round committed to")
        if len(cases) < terms.episodes_per_task:
            raise RequestError(f"the pack of {shown(task)} above has too few cases for the round")
        return [get_task(task)[0].check_case(case) for case in cases]

    def plan_of(self, player: Player) -> Plan:
        return self.plan

    def figures(self, scores: RunScores) -> Json:
        by_task = {task: list(own.values()) for task, own in scores.items()}
        return ranking.figures(ranking.summarize_tasks(by_task), self.header.terms.weights)

    def enter(self, run: records.Run, scores: RunScores) -> None:
        if (run.agent_id is None) != (self.header.terms.rank_by == "team"):
            raise RequestError("a run names its agent if, and only if, the round ranks agents")
        if run.superseded or run.team_slug in self._disqualified:
            return
        figures = self.figures(scores)
        new = ranking.Run(run.submission, run.team_slug, figures["score"], run.submitted_at, run.agent_id)
        held = self._best.get(new.entry)
        if held is None or ranking.order(new) < ranking.order(held.run):
            array = np.array([list(own.values()) for own in scores.values()])
            self._best[new.entry] = _Best(new, {**run.model_dump(include=_FACTS), **figures}, array)

    def board(self) -> list[Json]:
        ranked = sorted(self._best.values(), key=lambda best: ranking.order(best.run))
        shares = weight_shares(self.plan.tasks, self.header.terms.weights)
        ranges = paired_statistics.rank_ranges([best.scores for best in ranked], list(shares.values()))
        return [
            {"rank": rank, "rank_range": list(places), **best.row}
            for rank, (best, places) in enumerate(zip(ranked, ranges, strict=True), start=1)
        ]
