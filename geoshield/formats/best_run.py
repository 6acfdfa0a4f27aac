"""The format of open rounds and finals: every run is scored alone, and each team's best run is ranked."""

from collections import Counter, defaultdict
from functools import cached_property

import numpy as np

from geoshield.bundle import records
from geoshield.errors import EngineError, RequestError, UnavailableError
from geoshield.formats.base import FatalError, Format, Player, RunScores
from geoshield.parsing import shown
from geoshield.registry import get_task
from geoshield.scoring import ranking
from geoshield.scoring.boards import Entry, Scoring
from geoshield.scoring.commitment import pack_digest, seal, sealed_digest
from geoshield.scoring.paired_statistics import Scores
from geoshield.scoring.plan import Plan, RunPlan
from geoshield.wire import Json

_FACTS = {"team", "team_slug", "submission", "submitted_at", "agent", "agent_id"}
# A row may state these only in a round that has them.
_ABSENT = dict.fromkeys(("live_score", "live_rank", "submissions"))


class BestRun(Format):
    header_type = "round"
    versions = (1, 3)
    record_types = records.one_of(records.Record)
    set_up_order = {"case": 1, "sealed": 1, "disqualified": 2, "team": 3}

    def __init__(self, header: records.Header) -> None:
        super().__init__(header)
        self._scoring = Scoring.from_terms(header.terms.model_dump())
        self._teams: dict[str, records.Team] = {}
        self._team_ids: set[int] = set()
        self._attempts: set[tuple[int, int]] = set()
        self._standing_runs: Counter[str] = Counter()
        self._packs: dict[str, list[records.PackCase]] = defaultdict(list)
        self._sealed: dict[str, dict[str, str]] = defaultdict(dict)
        self._disqualified: set[str] = set()
        # Only the best run so far of each row is kept, so memory does not grow with the number of runs.
        self._best: dict[object, tuple[Entry, Json]] = {}

    def set_up(
        self, record: records.PackCase | records.SealedCases | records.Disqualified | records.Team
    ) -> None:
        match record:
            case records.PackCase():
                self._packs[record.task].append(record)
            case records.SealedCases():
                self._sealed[record.task].update(record.seals)
            case records.Disqualified():
                self._disqualified.add(record.team_slug)
            case records.Team():
                if record.team_slug in self._teams or record.team_id in self._team_ids:
                    raise FatalError("each team has one line, and a number of its own")
                self._teams[record.team_slug] = record
                self._team_ids.add(record.team_id)

    @cached_property
    def plan(self) -> Plan:
        terms = self.header.terms
        tasks = {*(terms.packs.keys() - terms.withheld), *self._packs, *self._sealed}
        try:
            packs = {task: self._checked_pack(task) for task in sorted(tasks)}
        except (EngineError, UnavailableError):
            raise
        except RequestError as error:
            raise FatalError(str(error)) from None
        plan = Plan(bytes.fromhex(self.header.key), terms.tasks, terms.episodes_per_task, packs, terms.fresh)
        for task in packs:
            if any(case["id"] in self._sealed[task] for case in plan.played(task)):
                raise FatalError(f"the key picks other cases of {shown(task)} than those revealed above")
        return plan

    def _checked_pack(self, task: str) -> list[Json]:
        """Return all of a pack's cases. One that is sealed has only its id."""
        terms, lines, sealed = self.header.terms, self._packs[task], self._sealed[task]
        cases = [line.case for line in lines]
        if any("id" not in case for case in cases) or self._digest(lines, sealed) != terms.packs.get(task):
            raise RequestError(f"the pack of {shown(task)} above is not the one that the round committed to")
        if len(cases) < terms.episodes_per_task:
            raise RequestError(f"the pack of {shown(task)} above has too few cases for the round")
        if task not in terms.added_up:
            cases = [get_task(task)[0].check_case(case) for case in cases]
        return [*cases, *({"id": case_id} for case_id in sealed)]

    def _digest(self, lines: list[records.PackCase], sealed: dict[str, str]) -> str | None:
        if self.header.terms.reveal == "all":
            return None if sealed else pack_digest(line.case for line in lines)
        seals = {**sealed, **{str(line.case["id"]): seal(line.case, line.salt or "") for line in lines}}
        # A case that came twice would be drawn twice.
        return sealed_digest(seals) if len(seals) == len(sealed) + len(lines) else None

    def plan_of(self, player: Player) -> RunPlan:
        if isinstance(player, records.Baseline) or not self._scoring.fresh:
            return self.plan
        if player.attempt is None:
            raise FatalError("the round has fresh cases, so a run must say which attempt it is")
        attempt = self._team_of(player).team_id, player.attempt
        if attempt in self._attempts:
            raise FatalError(f"{shown(player.team)} was sent the cases of its attempt {player.attempt} twice")
        self._attempts.add(attempt)
        return self.plan.of_run(*attempt)

    def _team_of(self, run: records.Run) -> records.Team:
        if run.team_slug not in self._teams:
            raise FatalError(f"the team {shown(run.team)} has no line above")
        return self._teams[run.team_slug]

    def figures(self, scores: RunScores) -> Json:
        return {"live_score": None, **self._scoring.figures(_as_array(scores), published=True)}

    def enter(self, run: records.Run, scores: RunScores) -> None:
        if (run.agent_id is None) != (self.header.terms.rank_by == "team"):
            raise RequestError("a run names its agent if, and only if, the round ranks agents")
        if run.superseded or run.team_slug in self._disqualified:
            return
        array, facts = _as_array(scores), run.model_dump(include=_FACTS)
        if self._scoring.counts_submissions:
            facts["submissions"] = self._team_of(run).submissions
            self._standing_runs[run.team_slug] += 1
            if self._standing_runs[run.team_slug] > facts["submissions"]:
                raise RequestError(
                    f"its team is said to have begun only {facts['submissions']} of these runs"
                )
        live_score = self._scoring.figures(array, published=False)["score"]
        new = ranking.Run(run.submission, run.team_slug, live_score, run.submitted_at, run.agent_id)
        held = self._best.get(new.entry)
        if held is None or ranking.order(new) < ranking.order(held[0].run):
            self._best[new.entry] = Entry(new, array, facts.get("submissions", 1)), facts

    def board(self) -> list[Json]:
        self.plan  # noqa: B018 (a round with no runs must have its packs checked too)
        live = sorted(self._best.values(), key=lambda best: ranking.order(best[0].run))
        rows = self._scoring.published_board([entry for entry, _ in live])
        return [{**_ABSENT, **live[position][1], **row} for position, row in rows]


def _as_array(scores: RunScores) -> Scores:
    return np.array([list(own.values()) for own in scores.values()])
