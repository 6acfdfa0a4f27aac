from django.db import models
from django.utils import timezone

from accounts.models import Team
from rounds.models import Round
from submissions.models import Agent, Submission
from submissions.models.fencing import LeasedModel


class Board(models.Model):
    """A round's standings. Whoever changes any of a round's boards first locks its live one."""

    class Kind(models.TextChoices):
        LIVE = "live"
        FROZEN = "frozen"
        PUBLISHED = "published"

    round = models.ForeignKey(Round, models.CASCADE, related_name="boards")
    kind = models.CharField(max_length=10, choices=Kind)
    # The instant that a snapshot shows.
    as_of = models.DateTimeField(null=True)
    # Goes up by one for each change, which concerns a single row.
    revision = models.PositiveBigIntegerField(default=0)
    # The revision from which the next two fields were derived.
    analysed = models.PositiveBigIntegerField(default=0)
    # Submission id to its best and worst rank.
    rank_ranges = models.JSONField(default=dict)
    # The time, score and team of each run that set a new best, thinned to what a chart can show.
    records = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "kind"], name="one_board_of_a_kind")]

    def __str__(self) -> str:
        return f"{self.kind} board of {self.round}"


class Standing(models.Model):
    """A team's row, or an agent's. It copies all that it shows, so that nothing can change a snapshot."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="standings")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    submission = models.ForeignKey(Submission, models.PROTECT, related_name="+")
    # Set only in a round that ranks agents. Elsewhere an agent's name is its team's own business.
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")
    agent_name = models.TextField(blank=True)
    method = models.TextField(blank=True)
    link = models.TextField(blank=True)
    rank = models.PositiveIntegerField()
    team_name = models.TextField()
    team_slug = models.TextField()
    score = models.FloatField()
    submitted_at = models.DateTimeField()
    # How many ranked runs the team had begun.
    submissions = models.PositiveIntegerField(default=1)
    # As `geoshield.scoring.ranking.figures` returns them, with the `rank_range` where that cannot change.
    figures = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["board", "team"], condition=models.Q(agent=None), name="one_standing_a_team"
            ),
            models.UniqueConstraint(fields=["board", "agent"], name="one_standing_an_agent"),
            models.CheckConstraint(condition=models.Q(score__range=(0, 1)), name="standing_score_in_range"),
        ]
        indexes = [
            models.Index(fields=["board", "rank"], name="standing_by_rank"),
            models.Index(fields=["board", "team"], name="standing_by_team"),
        ]

    def __str__(self) -> str:
        return f"{self.rank}. {self.team_name}"


class ScoreSheet(models.Model):
    """A cache of a run's episode scores, so that comparing a whole field reads one row a team."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True, related_name="+")
    # Little-endian doubles, in the order of the round's `Plan.slots`.
    scores = models.BinaryField()

    def __str__(self) -> str:
        return f"scores of submission {self.pk}"


class EpisodeOutcome(models.Model):
    """A cache of what a run's agent or a baseline scored on one case: see `leaderboard.episodes.outcomes`."""

    # A digest of the case and of who played it.
    key = models.CharField(primary_key=True, max_length=64)
    score = models.FloatField()
    # A JSON object as text, which keeps the parts in their engine's order.
    parts = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key


class Reinstatement(models.Model):
    """A disqualification that was lifted. A snapshot taken during it still leaves the team out."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="reinstatements")
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    disqualified_at = models.DateTimeField()
    reinstated_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.team} back in {self.round}"


class Baseline(LeasedModel):
    """A built-in agent's run on a round's cases."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="baselines")
    agent = models.CharField(max_length=20)
    # Its place in the queue. A failed try moves it into the future.
    due_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # Of its visible episodes.
    figures = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "agent"], name="one_baseline_an_agent")]

    def __str__(self) -> str:
        return f"{self.agent} in {self.round}"


class BaselineEpisode(models.Model):
    baseline = models.ForeignKey(Baseline, models.CASCADE, related_name="episodes")
    task = models.CharField(max_length=40)
    index = models.PositiveIntegerField()
    # A JSON array as text, as a submission's are.
    actions = models.TextField()
    # See `geoshield.recording`. Empty if the episode can be replayed.
    record = models.TextField(blank=True, db_default="")
    score = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["baseline", "task", "index"], name="baseline_episode_once")
        ]

    def __str__(self) -> str:
        return f"{self.task} #{self.index}"


class Bundle(models.Model):
    """A published round's results, kept as written so that no later code can change a byte."""

    round = models.OneToOneField(Round, models.PROTECT, related_name="bundle")
    draft = models.UUIDField()
    digest = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"bundle of {self.round}"


class BundlePart(models.Model):
    """A piece of a bundle.

    Parts are written under a draft id, and publication names the draft that counts.
    """

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    draft = models.UUIDField()
    number = models.PositiveIntegerField()
    # Compressed with zlib.
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["draft", "number"], name="bundle_part_once")]

    def __str__(self) -> str:
        return f"part {self.number} of {self.draft}"
