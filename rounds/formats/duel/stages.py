"""The formats of a duel's two rounds.

In the campaign round each team plans campaigns as red, as in any final. In the defence round, whose
`campaigns_from` names the first, it defends against every other team's. That one has the duel's board.
"""

from collections.abc import Iterator
from datetime import datetime

from accounts.models import Team, User
from geoshield.bundle.records import instant
from geoshield.errors import FieldError
from geoshield.formats.duel import outliers
from geoshield.formats.duel.format import Duel
from geoshield.formats.duel.plan import MAX_TEAMS, DefencePlan
from geoshield.wire import Json
from leaderboard.boards import Leaderboard, board_for
from leaderboard.models import Standing
from rounds.definition import Definition
from rounds.formats.duel import drawing, pairing, results, running
from rounds.formats.duel.head_to_head import HeadToHead
from rounds.formats.final import Final
from rounds.models import Round
from submissions.models import Submission
from submissions.refusals import NotEligibleError, RefusalError


class _Stage(Final):
    name = "duel"
    template = "formats/duel/parts.html"
    creation_page = "organize-new-duel"

    def check_changes(self) -> None:
        pairing.check_pair(self.round)

    def texts_that_follow(self, before: Json) -> dict[Round, dict[str, str]]:
        other = next(stage for stage in self.stages if stage != self.round)
        texts = pairing.texts_that_follow(self.round, before, other)
        return {other: texts} if texts else {}

    def start_over(self) -> None:
        running.take_back_start(self.stages[-1])

    @property
    def fixed_by_default(self) -> bool:
        """Teams are compared on the same maps, and against the same campaigns."""
        return True

    @property
    def is_offered(self) -> bool:
        first, second = self.stages
        is_early = first.state == Round.State.OPEN and second.state == Round.State.UPCOMING
        return self.round == (first if is_early else second)

    def require_room(self, team: Team) -> None:
        others = running.entries(self.round).exclude(team=team).values("team").distinct().count()
        if others >= MAX_TEAMS:
            raise NotEligibleError(f"{self.round.slug} is full: a duel takes at most {MAX_TEAMS} teams")

    def obstacles_to_publication(self) -> list[str]:
        second = self.stages[-1]
        if second.state != Round.State.CLOSED:
            return [f"the duel does not close until {second.closes:%F %H:%M} UTC"]
        if not second.defence_started_at:
            return ["the duel's defence round has not started", *running.start_obstacles(second)]
        return list(map(running.fault_notice, running.platform_failures(second)))

    def organizer_context(self, organizer: User) -> Json:
        first, second = self.stages
        board = HeadToHead(board_for(second, organizer))
        is_held = second.state == Round.State.CLOSED and not second.defence_started_at
        duel = {
            "first": first,
            "second": second,
            "teams": running.count_teams(second),
            "obstacles": running.start_obstacles(second) if is_held else [],
            "ranked": len(board.rows),
            "least_to_judge": outliers.MIN_TEAMS,
            "pairs": board.outlying_pairs(),
        }
        return {"duel": duel}

    def warnings(self, action: str, team: Team) -> list[str]:
        if action == "disqualify":
            return [
                "It leaves both rounds of the duel, and every other team's score is worked out without it."
            ]
        if action == "reinstate" and self.stages[-1].duelists.filter(team=team, campaign_run=None).exists():
            return ["The duel's defences started without its campaigns, which stay forfeited."]
        return []


class Campaigns(_Stage):
    stage_name = "campaign"

    @classmethod
    def applies_to(cls, round: Round) -> bool:
        # Only a final can be one, so other rounds are spared the query.
        return round.kind == cls.kind and hasattr(round, "defence_round")

    @classmethod
    def is_defined_by(cls, definition: Definition) -> bool:
        """Its file is that of any final. It is the defence round's that makes the two a duel."""
        return False

    @property
    def stages(self) -> list[Round]:
        return [self.round, self.round.defence_round]

    def after_saving(self, newly_linked: bool) -> None:
        shared = {name: getattr(self.round, name) for name in (*Defence.inherited_keys, "visibility")}
        Round.objects.filter(campaigns_from=self.round).update(**shared)
        self.round.defence_round.refresh_from_db(fields=list(shared))

    @property
    def results_are_fixed(self) -> bool:
        return self.round.defence_round.defence_started_at is not None

    def require_changeable(self, run: Submission) -> None:
        if second := Round.objects.filter(campaigns_from=self.round).exclude(defence_started_at=None).first():
            raise RefusalError(
                f"the campaigns are fixed, since the teams of {second.slug} have been sent them"
            )

    def warnings(self, action: str, team: Team) -> list[str]:
        if action == "cancel":
            return ["Its campaigns are forfeited for good once the duel's defence starts."]
        if action == "rerun":
            return [f"{self.stages[-1].title} waits for it, and plays its campaigns if it finishes."]
        return super().warnings(action, team)


class Defence(_Stage):
    kit = Duel
    stage_name = "defence"
    inherited_keys = ("episodes_per_task", "qualify_from", "qualify_top", *pairing.SHARED_DEFAULTS)
    # Built-in agents would be opponents, and so move every team's score.
    has_baselines = False
    ranks_jointly = True
    columns = {
        "blue": "Its defence against the others' campaigns",
        "red": "1 less the others' defence against its campaigns",
    }
    episodes_per = "an opponent"

    @classmethod
    def applies_to(cls, round: Round) -> bool:
        return round.campaigns_from_id is not None

    @classmethod
    def is_defined_by(cls, definition: Definition) -> bool:
        return definition.campaigns_from is not None

    @property
    def first(self) -> Round:
        assert self.round.campaigns_from
        return self.round.campaigns_from

    @property
    def stages(self) -> list[Round]:
        return [self.first, self.round]

    @classmethod
    def check_definition(cls, definition: Definition) -> None:
        if definition.campaigns_from == definition.slug:
            raise FieldError("campaigns_from", "must be another round")
        if definition.packs:
            raise FieldError("packs", "a duel's defence round plays the teams' campaigns, and no pack")
        pairing.check_kind(definition.kind, cls.stage_name)
        super().check_definition(definition)

    @classmethod
    def with_inherited(cls, definition: Definition) -> Definition:
        return pairing.with_inherited(definition)

    @classmethod
    def prepare_earlier_stages(cls, definition: Definition, actor: User | None) -> None:
        pairing.fix_maps(Round.objects.get(slug=definition.campaigns_from or ""), actor)

    def after_saving(self, newly_linked: bool) -> None:
        self.first.visibility = self.round.visibility
        Round.objects.filter(pk=self.first.pk).update(visibility=self.round.visibility)
        if newly_linked:
            pairing.carry_over(self.round)

    @property
    def note_on_saving(self) -> str:
        first = self.first
        maps = f"{first.episodes_per_task} map{'' if first.episodes_per_task == 1 else 's'}"
        source = f"{first.slug}, which closes {first.closes:%F %H:%M} UTC"
        return f"It plays the campaigns made on the {maps} of {source}."

    @property
    def own_terms(self) -> Json:
        return {"campaigns_from": self.first.slug, "campaigns_commitment": self.first.commitment}

    @property
    def episodes_per_run(self) -> int:
        """It is set when the campaigns are known."""
        return 0

    @classmethod
    def sweep(cls) -> None:
        running.start_due()
        results.follow_endings()

    @property
    def waits_for_earlier_stage(self) -> bool:
        return self.round.defence_started_at is None

    @property
    def runs_start(self) -> datetime | None:
        return self.round.defence_started_at or self.round.closes

    def plan_of(self, run: Submission) -> DefencePlan:
        seat = self.round.duelists.values_list("seat", flat=True).get(team=run.team_id)
        return running.duel_plan(self.round).defence(seat)

    def name_case(self, index: int) -> str:
        seat, map = running.duel_plan(self.round).locate(index)
        return f"map {map} against {self.round.duelists.get(seat=seat).team.name}"

    def require_changeable(self, run: Submission) -> None:
        has_started = Round.objects.filter(pk=self.round.pk).exclude(defence_started_at=None).exists()
        if has_started and not self.round.duelists.filter(team=run.team_id).exists():
            raise RefusalError(
                f"{run.team.name} had withdrawn when {self.round.slug} started, so it has no seat"
            )

    def standings(self) -> list[Standing]:
        return results.standings_of(self.round)

    def compare(self, leaderboard: Leaderboard, first: int, second: int) -> list[Json]:
        return HeadToHead(leaderboard).compare(first, second)

    def team_page(self, leaderboard: Leaderboard, team_slug: str) -> tuple[str, Json]:
        return "formats/duel/team.html", drawing.team(leaderboard, team_slug)

    def board_json(self, leaderboard: Leaderboard) -> Json:
        return {"head_to_head": HeadToHead(leaderboard).as_json()}

    def board_context(self, leaderboard: Leaderboard) -> Json:
        return {"matrix": leaderboard.cached("matrix", lambda: drawing.matrix(leaderboard))}

    def set_up_records(self) -> Iterator[Json]:
        plan, out = running.duel_plan(self.round), results.disqualified_teams(self.round)
        for duelist, run in results.all_entries(self.round):
            yield {
                "type": "duelist",
                "seat": duelist.seat,
                "team": duelist.team.name,
                "team_slug": duelist.team.slug,
                "submission": run.pk,
                "submitted_at": instant(run.submitted_at),
                "disqualified": duelist.team_id in out,
            }
            for map, case in enumerate(plan.campaigns[duelist.seat]):
                yield {"type": "campaign", "map": map, "case": case}
