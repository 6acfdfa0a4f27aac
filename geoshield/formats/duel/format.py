"""A duel's bundle: its records, and the rules that they must keep.

The bundle describes the defence round. Its earlier stage is the campaign round, and its set-up records are
each `duelist`, followed by that team's `campaign` for each map.
"""

from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from geoshield.bundle import records
from geoshield.errors import RequestError
from geoshield.formats.base import FatalError, Format, Player, RunScores
from geoshield.formats.best_run import BestRun
from geoshield.formats.duel import scoring
from geoshield.formats.duel.plan import (
    CAMPAIGN_TASK,
    DEFENCE_TASK,
    MAX_MAPS,
    DefencePlan,
    DuelPlan,
    campaign_of,
)
from geoshield.parsing import shown
from geoshield.scoring.statistics import summarize
from geoshield.wire import Json


class Terms(records.Terms):
    episodes_per_task: int = Field(ge=1, le=MAX_MAPS)
    campaigns_from: str
    campaigns_commitment: str


class Header(records.Header):
    type: Literal["duel"]  # type: ignore[assignment]
    terms: Terms


class Duelist(records.Strict):
    type: Literal["duelist"]
    seat: int
    team: str
    team_slug: str
    submission: int
    """Its defence that counts, or else its last nomination."""
    submitted_at: records.Instant
    disqualified: bool


class Campaign(records.Strict):
    type: Literal["campaign"]
    map: int
    case: Json | None
    """What the others defended against; None for a forfeit."""


class Row(records.Row):
    blue: float
    red: float
    blue_interval: list[float]
    red_interval: list[float]


class Duel(Format):
    header: Header
    header_type = "duel"
    versions = (2, 3)
    record_types = records.one_of(
        Header | Duelist | Campaign | records.Run | records.Episode | Row | records.End
    )
    set_up_order = {"duelist": 1, "campaign": 1}
    columns = ("blue", "red")
    earlier_stage = "Campaigns"
    unprovable = {"forfeit": ("campaign", "forfeited")}

    def __init__(self, header: Header) -> None:
        super().__init__(header)
        self._maps = header.terms.episodes_per_task
        self._disqualified_earlier: set[str] = set()
        self._last_actions: dict[str, dict[int, list[Any]]] = {}
        """By team and map, in the campaign run that counts."""
        self._current_actions: dict[int, list[Any]] = {}
        self._duelists: list[Duelist] = []
        self._campaigns: list[list[Json | None]] = []
        self._defences: dict[int, dict[int, float]] = {}

    def note_earlier(self, record: records.Record) -> None:
        match record:
            case records.Disqualified():
                self._disqualified_earlier.add(record.team_slug)
            case records.Baseline() | records.Run():
                self._current_actions = {}
                if isinstance(record, records.Run) and not record.superseded:
                    self._last_actions[record.team_slug] = self._current_actions
            case records.Episode():
                self._current_actions[record.index] = record.actions[-1:]

    def follow(self, earlier: Format) -> None:
        ours, theirs = self.header.terms, earlier.header.terms
        if not isinstance(earlier, BestRun) or earlier.header.commitment != ours.campaigns_commitment:
            raise FatalError("this is not the campaign round that the duel committed to")
        shape = theirs.tasks, ours.tasks, theirs.episodes_per_task
        if shape != ([CAMPAIGN_TASK], [DEFENCE_TASK], self._maps):
            raise FatalError("the two rounds' tasks and maps are not those of a duel")
        if any(terms.fresh or terms.holdout for terms in (ours, theirs)):
            raise FatalError("a duel has neither fresh cases nor a holdout")
        self._map_plan = earlier.plan

    def set_up(self, record: Duelist | Campaign) -> None:
        if isinstance(record, Duelist):
            self._seat(record)
        else:
            self._add_campaign(record)

    def _seat(self, duelist: Duelist) -> None:
        if duelist.seat != len(self._duelists) or duelist.team_slug in self._seats():
            raise FatalError("each team has one seat, and seats are numbered in order from 0")
        self._duelists.append(duelist)
        self._campaigns.append([])
        self.counts["disqualified"] += duelist.disqualified
        if duelist.team_slug in self._disqualified_earlier and not duelist.disqualified:
            raise RequestError(f"{shown(duelist.team)} is disqualified from the campaign round, but not here")

    def _seats(self) -> dict[str, int]:
        return {duelist.team_slug: duelist.seat for duelist in self._duelists}

    def _add_campaign(self, campaign: Campaign) -> None:
        if not (self._duelists and campaign.map == len(self._campaigns[-1]) < self._maps):
            raise FatalError("a team's campaigns follow its own line, one for each map in order")
        team = self._duelists[-1]
        actions = self._last_actions.get(team.team_slug, {}).get(campaign.map, [])
        made = campaign_of(self._map_plan.case(CAMPAIGN_TASK, campaign.map), actions)
        self._campaigns[-1].append(made)
        self.counts["forfeit"] += made is None
        if made != campaign.case:
            found = "the one that it made" if made else "a forfeit, as it was"
            raise RequestError(
                f"the campaign of {shown(team.team)} on map {campaign.map} is not {found} in the first round"
            )

    @cached_property
    def plan(self) -> DuelPlan:
        for duelist, cases in zip(self._duelists, self._campaigns, strict=True):
            if len(cases) != self._maps:
                raise FatalError(f"some campaigns of {shown(duelist.team)} are missing above")
        made = self._last_actions.keys() - self._disqualified_earlier
        if left_out := sorted(made - self._seats().keys()):
            raise FatalError(f"{shown(left_out[0])} made campaigns, but has no seat above")
        return DuelPlan(bytes.fromhex(self.header.key), self._maps, self._campaigns)

    def plan_of(self, player: Player) -> DefencePlan:
        assert isinstance(player, records.Run), "a duel's records include no baseline"
        seat = self._seats().get(player.team_slug)
        if seat is None:
            raise FatalError(f"{shown(player.team)} has no seat in the duel")
        return self.plan.defence(seat)

    def figures(self, scores: RunScores) -> Json:
        return {"score": summarize(list(scores[DEFENCE_TASK].values())).mean}

    def enter(self, run: records.Run, scores: RunScores) -> None:
        if run.superseded:
            return
        seat = self._seats()[run.team_slug]
        if run.submission != self._duelists[seat].submission or seat in self._defences:
            raise RequestError("it is neither replaced, nor the one defence that counts for its team")
        self._defences[seat] = dict(scores[DEFENCE_TASK])

    def board(self) -> list[Json]:
        ranked = [duelist for duelist in self._duelists if not duelist.disqualified]
        table = scoring.results_table(self.plan, [duelist.seat for duelist in ranked], self._defences)
        facts = {"team", "team_slug", "submission", "submitted_at"}
        runs = {"submissions": 1 if self.header.terms.format_version > 1 else None}
        return [
            {**ranked[position].model_dump(include=facts), **runs, **row}
            for position, row in scoring.board(table)
        ]
