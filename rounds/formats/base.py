"""What the site asks of a round's format. The defaults suit a round of one stage that ranks best runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from django.db.models import Count, Q
from django.db.models.functions import Coalesce

from geoshield.formats import base as kit
from geoshield.formats.best_run import BestRun
from geoshield.scoring.boards import held_out_count
from geoshield.scoring.commitment import case_salt, seals_of
from geoshield.scoring.plan import RunPlan
from geoshield.wire import Json

if TYPE_CHECKING:
    from accounts.models import Team, User
    from leaderboard.boards import Leaderboard
    from leaderboard.models import Standing
    from rounds.definition import Definition
    from rounds.models import Round
    from submissions.models import Submission

_SEALS_A_LINE = 1000


class Format:
    """One round's format. Where a contest has several stages, each is a round with a format of its own."""

    kind: ClassVar[str]
    """The round file's `kind`."""
    name: ClassVar[str]
    """What pages call the whole contest, like `final`."""
    kit: ClassVar[type[kit.Format]] = BestRun
    """The half that `geoshield verify` has too."""

    def __init__(self, round: Round) -> None:
        self.round = round

    @classmethod
    def applies_to(cls, round: Round) -> bool:
        return round.kind == cls.kind

    # Stages

    stage_name: ClassVar[str] = ""
    """What pages call this round among its stages."""

    @property
    def stages(self) -> list[Round]:
        """The contest's rounds in order.

        One nomination, admission or ruling holds for them all, and they are published together.
        """
        return [self.round]

    @property
    def earlier_stages(self) -> list[Round]:
        return self.stages[: self.stages.index(self.round)]

    @property
    def later_stages(self) -> list[Round]:
        return self.stages[self.stages.index(self.round) + 1 :]

    # Defining and changing the round

    creation_page: ClassVar[str] = "organize-new-round"
    """The route of the form that creates such a contest, or with `?from=SLUG` duplicates one."""
    inherited_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that follow the first stage, and cannot be set here."""

    @classmethod
    def is_defined_by(cls, definition: Definition) -> bool:
        return definition.kind == cls.kind

    @classmethod
    def check_definition(cls, definition: Definition) -> None:
        """Raise `FieldError` for keys that this format cannot take. It may not use the database."""

    @classmethod
    def with_inherited(cls, definition: Definition) -> Definition:
        """Fill in the `inherited_keys`. Raises `FieldError` where the definition contradicts them."""
        return definition

    @classmethod
    def prepare_earlier_stages(cls, definition: Definition, actor: User | None) -> None:
        """Change the rounds that this one is about to make stages of its contest, as far as it needs to."""

    def check_changes(self) -> None:
        """Raise `FieldError` if the round, which is about to be saved, would not fit its other stages."""

    def after_saving(self, newly_linked: bool) -> None:
        """Bring the other stages in line with the round. It has just joined them if `newly_linked`."""

    def texts_that_follow(self, before: Json) -> dict[Round, dict[str, str]]:
        """Return the other stages' new titles and descriptions, given the round's earlier values."""
        return {}

    def start_over(self) -> None:
        """Undo what the close has set going, in a contest that is being corrected and has sent no case."""

    @property
    def note_on_saving(self) -> str:
        return ""

    @property
    def own_terms(self) -> Json:
        """What the commitment covers besides the terms of every round."""
        return {}

    # Entering

    runs_at_close: ClassVar[bool] = False
    """Whether teams nominate an agent that runs at the close, in place of submitting at any time."""
    has_quota: ClassVar[bool] = True

    @property
    def is_offered(self) -> bool:
        """Whether the portal offers this round, which it does for only one of a contest's stages."""
        return True

    def require_room(self, team: Team) -> None:
        """Raise `NotEligibleError` if the round is too full for the team."""

    @property
    def episodes_per_run(self) -> int:
        """The size of a new submission, or 0 if the format sets that later."""
        return len(self.round.tasks) * self.round.episodes_per_task

    # Choosing cases. These give an upcoming round its terms; for what a round plays, ask `round.scoring`.

    def fresh_tasks(self, packed: Collection[str]) -> list[str]:
        """Return the tasks on which each run is to play cases of its own.

        By default those are the tasks on which an agent gains by remembering a case. A task in `packed`
        never is one, since a pack is finite.
        """
        round, facts = self.round, self.round.task_facts
        if round.cases == "fixed" or (not round.cases and (self.fixed_by_default or round.uploads_only)):
            return []
        generated = [task for task in round.tasks if task not in packed]
        return [task for task in generated if round.cases or not facts[task].get("safe_to_repeat")]

    @property
    def fixed_by_default(self) -> bool:
        """Whether all tasks get fixed cases unless the organizer asks for fresh ones."""
        return False

    @property
    def default_holdout(self) -> float:
        return 0

    @property
    def holdout(self) -> float:
        """The share of episodes that is to be held out; 0 where that would not come to one a task."""
        share = self.default_holdout if self.round.holdout is None else self.round.holdout
        return share if held_out_count(share, self.round.episodes_per_task) else 0

    # Running

    sends_cases_once: ClassVar[bool] = False
    """Whether no team sees a case before its one ranked run."""
    has_baselines: ClassVar[bool] = True

    @classmethod
    def sweep(cls) -> None:
        """Do what is due by the clock in all rounds of this format."""

    @property
    def waits_for_earlier_stage(self) -> bool:
        """Whether its runs are held back until an earlier stage has ended. See also `formats.may_start`."""
        return False

    @property
    def results_are_fixed(self) -> bool:
        """Whether a later stage has started from its results. See also `formats.RESULTS_ARE_FIXED`."""
        return False

    @property
    def start_window_ends(self) -> datetime | None:
        """Until when a nominated agent that is offline at the start is waited for, if at all."""
        return None

    def plan_of(self, run: Submission) -> RunPlan:
        """Return the episodes that this run plays. Using the plan makes no queries."""
        return self.round.plan().of_run(run.team_id, run.attempt)

    def name_case(self, index: int) -> str:
        return f"case {index}"

    def require_changeable(self, run: Submission) -> None:
        """Raise `RefusalError` if the run can no longer be re-run or restored. Its round is locked."""

    # The board

    seals_scores: ClassVar[bool] = False
    """Whether all scores are hidden until publication. Such a round has no public board to freeze."""
    ranks_jointly: ClassVar[bool] = False
    """Whether each row depends on all teams' runs. That needs `standings`, `compare` and `team_page`."""
    columns: ClassVar[Mapping[str, str]] = {}
    """The title of each of the kit's `columns`, which the board shows in place of the tasks."""

    def runs_begun(
        self, teams: Collection[int] | None = None, as_of: datetime | None = None
    ) -> dict[int, int]:
        """Return how many ranked runs each team has begun, by team. One that is absent has had its one run.

        A run counts once it has ended in any way, if it was sent a case. Its re-runs count as the same run.
        """
        if not self.has_quota:
            return {}
        runs = self.round.submissions.filter(Q(cases_sent=True) | Q(status="finished"))
        runs = runs.filter(finished_at__lte=as_of) if as_of else runs.exclude(finished_at=None)
        if teams is not None:
            runs = runs.filter(team__in=teams)
        return dict(
            runs.order_by()
            .values_list("team")
            .annotate(begun=Count(Coalesce("rerun_of", "pk"), distinct=True))
        )

    def standings(self) -> list[Standing]:
        """Compute all rows, unsaved and in order. Their figures include the `rank_range`."""
        raise NotImplementedError

    def compare(self, leaderboard: Leaderboard, first: int, second: int) -> list[Json]:
        """Return the lines that compare the rows at these places, which count from 0."""
        raise NotImplementedError

    def team_page(self, leaderboard: Leaderboard, team_slug: str) -> tuple[str, Json]:
        """Return the template and the context of a ranked team's page."""
        raise NotImplementedError

    def board_json(self, leaderboard: Leaderboard) -> Json:
        """Return the format's own fields of the API's board."""
        return {}

    # Publishing

    def obstacles_to_publication(self) -> list[str]:
        """Return the format's own reasons why the contest cannot be published yet."""
        return []

    def set_up_records(self) -> Iterator[Json]:
        """Yield the records of the bundle that `kit.set_up` reads."""
        yield from self._pack_records()
        for ruling in self.round.disqualifications.select_related("team").order_by("pk"):
            yield {"type": "disqualified", "team": ruling.team.name, "team_slug": ruling.team.slug}
        if self.round.scoring.counts_submissions:
            begun = self.runs_begun()
            teams = self.round.submissions.filter(status="finished").values_list("team", "team__slug")
            for pk, slug in teams.order_by("team").distinct():
                yield {"type": "team", "team_slug": slug, "team_id": pk, "submissions": begun.get(pk, 1)}

    def _pack_records(self) -> Iterator[Json]:
        reveal = self.round.revealed
        if reveal == "none":
            return
        plan, secrets = self.round.plan(), dict(self.round.pack_parts.values_list("task", "secret"))
        for task, cases in sorted(plan.packs.items()):
            if reveal == "all":
                yield from ({"type": "case", "task": task, "case": case} for case in cases)
                continue
            seals = seals_of(cases, secrets[task])
            for case in plan.played(task):
                del seals[str(case["id"])]
                yield {"type": "case", "task": task, "case": case, "salt": case_salt(secrets[task], case)}
            unplayed = iter(sorted(seals.items()))
            while some := dict(islice(unplayed, _SEALS_A_LINE)):
                yield {"type": "sealed", "task": task, "seals": some}

    # Pages

    template: ClassVar[str] = ""
    """Holds the parts of pages that differ in this format. See the tag `by_format`."""
    episodes_per: ClassVar[str] = "a task"
    """What the round has `episodes_per_task` of."""

    def board_context(self, leaderboard: Leaderboard) -> Json:
        """Return what its template needs on the round's page."""
        return {}

    def organizer_context(self, organizer: User) -> Json:
        """Return what its template needs on the organizers' page of the round."""
        return {}

    def warnings(self, action: str, team: Team) -> list[str]:
        """Return what else an organizer should know before confirming an action that concerns a team.

        `action` is `disqualify`, `reinstate`, `cancel` (of a nomination) or `rerun`.
        """
        return []
