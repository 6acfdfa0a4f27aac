"""What a team may know of its submission. Pages, the API and mail all read it from here."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from geoshield.protocol.causes import Cause
from geoshield.protocol.latency import Latency
from geoshield.scoring import ranking
from geoshield.scoring.statistics import Summary, mean, overall_score
from rounds import late_cases
from rounds.models import Round
from submissions.models import AgentKind, PlayedEpisode, Submission
from submissions.runs import at_home, health, queue

_WITHHELD = "An example could give away a ranked case; a free check shows one."
_ANY_INDEX = 2**31 - 1


@dataclass(frozen=True)
class FailureGroup:
    cause: Cause
    count: int
    example: str
    how_to_repeat: str = ""
    """A sentence that leads to `command`, if there is one."""
    command: str = ""

    @property
    def advice(self) -> str:
        repeat = f" {self.how_to_repeat} `{self.command}`" if self.command else ""
        return self.cause.advice + repeat


@dataclass(frozen=True)
class LateStanding:
    """Where a late run would have stood on the published board, which has `rows`."""

    rank: int
    rank_range: tuple[int, int]
    """The places at the two ends of its score's 95% interval."""
    rows: int


class Report:
    def __init__(self, submission: Submission, for_organizer: bool = False) -> None:
        self.submission = submission
        self._for_organizer = for_organizer
        round = submission.round
        is_out = round is None or round.published_at is not None
        late_in = submission.late_in
        self.withheld = bool(late_cases.secret_parts(late_in) if late_in else round and round.withheld_tasks)
        """Whether its round keeps its cases secret for good, and so its episodes."""
        self.episodes_open = is_out and not self.withheld
        """Whether single episodes may be seen. Until then, even two running means would reveal one."""
        self.sealed = bool(round and round.format.seals_scores) and not (is_out or for_organizer)
        """Whether all results wait for publication. Organizers need them before, to decide on re-runs."""
        self.totals_only = submission.kind == AgentKind.UPLOAD and not (self.episodes_open or for_organizer)
        """Whether it shows only totals, and those only at its end.

        An upload cannot keep a case, but could spell one out by its words, or by when it fails or answers.
        """
        self.holds_out = bool(round and round.hides_episodes) and not for_organizer
        """Whether its counts leave out held-out episodes. Organizers see all losses, but no such score."""

    @cached_property
    def shown_below(self) -> int:
        """The index below which it may be told whether episodes were lost or had an invalid action.

        With a holdout that is none while the run goes on: an agent that watched a count after each episode
        would learn which are held out, and could cancel the runs in which those went badly.
        """
        round = self.submission.round
        if self.sealed or ((self.holds_out or self.totals_only) and self.submission.unfinished):
            return 0
        return round.scoring.visible if round and self.holds_out else _ANY_INDEX

    @property
    def episodes_done(self) -> int:
        return 0 if self._is_silent else self.submission.episodes_done

    @property
    def _is_silent(self) -> bool:
        return self.totals_only and self.submission.unfinished

    @property
    def log(self) -> str | None:
        return (
            self.submission.log if self.submission.kind == AgentKind.UPLOAD and not self.totals_only else None
        )

    @property
    def tokens_used(self) -> int | None:
        return (
            None
            if self.sealed or self._is_silent or not self.submission.model
            else self.submission.tokens_used
        )

    @property
    def _shown(self) -> QuerySet[PlayedEpisode]:
        return self.submission.episodes.filter(index__lt=self.shown_below)

    @cached_property
    def episodes_counted(self) -> int:
        """Among how many episodes those that were lost or invalid are counted."""
        return self._shown.count() if self.holds_out else self.episodes_done

    @cached_property
    def episodes_failed(self) -> int:
        in_all = 0 if self._is_silent else self.submission.episodes_failed
        return self._shown.exclude(failure="").count() if in_all and self.holds_out else in_all

    @cached_property
    def held_out_score(self) -> float | None:
        round = self.submission.round
        if not (round and round.published_at and self._scored and round.scoring.held_out):
            return None
        held_out = self.submission.episodes.filter(index__gte=round.scoring.visible)
        means = {
            task: mean(list(held_out.filter(task=task).values_list("score", flat=True)))
            for task in round.tasks
        }
        return overall_score(means, round.weights)

    @property
    def score(self) -> float | None:
        return self.submission.score if self._scored else None

    @cached_property
    def late_standing(self) -> LateStanding | None:
        round, score, summaries = self.submission.late_in, self.score, self.submission.task_summaries
        if round is None or score is None or summaries is None:
            return None
        figures = ranking.figures(
            {task: Summary(**summaries[task]) for task in round.tasks}, round.weights, 1
        )
        low, high = figures["interval"]
        # Of equal scores the earlier ranks higher, and every row is earlier.
        counts = round.boards.filter(kind="published").aggregate(
            rows=Count("standings"),
            **{
                name: Count("standings", filter=Q(standings__score__gte=at))
                for name, at in (("rank", score), ("best", high), ("worst", low))
            },
        )
        return LateStanding(counts["rank"] + 1, (counts["best"] + 1, counts["worst"] + 1), counts["rows"])

    @property
    def late_cases(self) -> str | None:
        """What a late run plays, in sentences."""
        round = self.submission.late_in
        return late_cases.description(round) if round else None

    @property
    def tasks(self) -> dict[str, float] | None:
        summaries = self.submission.task_summaries
        if not self._scored or summaries is None:
            return None
        return {task: summaries[task]["mean"] for task in self.submission.tasks if task in summaries}

    @property
    def error(self) -> str | None:
        submission = self.submission
        if self.sealed and submission.failure and submission.cases_sent:
            return "Your endpoint failed during the final. The cause is shown once the round is published."
        if self.totals_only and submission.failure and submission.cases_sent:
            cause = Cause(submission.failure)
            return f"{cause.label}. {cause.advice}"
        if submission.kind == AgentKind.UPLOAD and submission.status == Submission.Status.QUEUED:
            return health.obstacle_to_upload(submission.cpus, submission.memory_mb, submission.model)
        return submission.error or None

    @cached_property
    def queue_position(self) -> int | None:
        return queue.place(self.submission)

    @property
    def seconds_left(self) -> int | None:
        end = self.submission.expected_end
        if (
            self.sealed
            or self.totals_only
            or end is None
            or self.submission.status != Submission.Status.RUNNING
        ):
            return None
        return max(0, round((end - timezone.now()).total_seconds()))

    @property
    def latency_ms(self) -> dict[str, float] | None:
        return None if self.sealed or self.totals_only else Latency(self.submission.latency).percentiles()

    @cached_property
    def failures(self) -> list[FailureGroup] | None:
        """Group lost episodes by cause, commonest first.

        The example is chosen by its text, never by its case.
        """
        if self.sealed:
            return None
        if self._is_silent or not self.submission.episodes_failed:
            return []
        groups = (
            self._shown.exclude(failure="")
            .values_list("failure")
            .annotate(count=Count("pk"), example=Min("failure_detail"))
            .order_by("-count", "failure")
        )
        return [
            FailureGroup(
                Cause(cause),
                count,
                _WITHHELD if self.totals_only else example,
                *(self._repeat_exception() if cause == Cause.EXCEPTION else ()),
            )
            for cause, count, example in groups
        ]

    def _repeat_exception(self) -> tuple[str, str]:
        """Return a sentence and a command that repeat the agent's exception, on public cases only."""
        submission = self.submission
        raised = self._shown.filter(failure=Cause.EXCEPTION)
        # An upload could spell out a case by the tasks on which it raises.
        names = submission.tasks if self.totals_only else set(raised.values_list("task", flat=True))
        if not (tasks := at_home.tasks_for_home(task for task in submission.tasks if task in names)):
            return "", ""
        # A spec can be any command, so an organizer is not offered a team's.
        spec = (not self._for_organizer and submission.spec) or "MODULE:FUNCTION"
        if submission.terms_from and not submission.trial_of:
            search = "This plays public seeds until one fails, and names it:"
            return search, at_home.search_command(spec, tasks)
        seed = raised.filter(task=tasks[0]).aggregate(seed=Min("index"))["seed"]
        return "This repeats it:", at_home.play_command(spec, tasks[0], seed)

    @cached_property
    def episodes_invalid(self) -> int | None:
        in_all = None if self.sealed or self._is_silent else self.submission.episodes_invalid
        return self._shown.exclude(invalid_action="").count() if in_all and self.holds_out else in_all

    @cached_property
    def invalid_example(self) -> PlayedEpisode | None:
        """An episode with the commonest invalid action. Its text may quote the case, so it must be open."""
        if not (self.episodes_open and self.episodes_invalid):
            return None
        invalid = self.submission.episodes.exclude(invalid_action="").defer("actions", "record")
        counts = (
            invalid.values("invalid_action").annotate(count=Count("pk")).order_by("-count", "invalid_action")
        )
        return invalid.filter(invalid_action__in=counts.values("invalid_action")[:1]).order_by("pk").first()

    @property
    def lost_everything(self) -> bool:
        return not self.sealed and 0 < self.episodes_failed == self.episodes_counted

    @property
    def needs_mending(self) -> bool:
        """Whether it has failed, has lost every episode, or is a check that found any fault."""
        submission = self.submission
        if submission.status != Submission.Status.FINISHED:
            return submission.status == Submission.Status.FAILED
        found_fault = submission.terms_from is None and (self.episodes_failed or self.episodes_invalid)
        return bool(found_fault) or self.lost_everything

    @cached_property
    def meant_for(self) -> Round | None:
        """The round whose limits the run had, if its team may see that round."""
        submission = self.submission
        round = submission.terms_from or submission.check_for
        visible = Round.objects.visible_to_team(submission.team_id)
        return round if round and visible.filter(pk=round.pk).exists() else None

    @property
    def _scored(self) -> bool:
        finished = self.submission.status == Submission.Status.FINISHED
        # A run against other teams has nothing to play if they have all forfeited.
        return finished and self.submission.episodes_total > 0 and not self.sealed
