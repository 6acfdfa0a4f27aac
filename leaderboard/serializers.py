"""The shapes of the leaderboard's replies, for the API's schema."""

from typing import Any

from rest_framework import serializers

from rounds.models import Round


def _interval(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(), min_length=2, max_length=2, **options)


class _FiguresSerializer(serializers.Serializer[Any]):
    score = serializers.FloatField(help_text="The weighted mean of the tasks' means.")
    live_score = serializers.FloatField(
        required=False,
        help_text="On a published board with a holdout: the visible score that picked the run. "
        "The other figures are then of the held-out episodes.",
    )
    interval = _interval(help_text="The score's 95% interval.")
    tasks = serializers.DictField(child=serializers.FloatField(), help_text="Task name to mean score.")
    task_intervals = serializers.DictField(child=_interval())


class StandingSerializer(_FiguresSerializer):
    rank = serializers.IntegerField()
    rank_range = serializers.ListField(
        child=serializers.IntegerField(),
        min_length=2,
        max_length=2,
        help_text="The best and worst rank that the results allow, with 95% confidence.",
    )
    team = serializers.CharField(help_text="The team's name.")
    team_slug = serializers.CharField()
    agent = serializers.CharField(required=False, help_text="Its name, in a round that ranks agents.")
    agent_id = serializers.IntegerField(required=False, help_text="In a round that ranks agents.")
    method = serializers.CharField(required=False, help_text="If the agent was submitted with one.")
    link = serializers.CharField(required=False, help_text="If the agent was submitted with one.")
    blue = serializers.FloatField(required=False, help_text="In a duel: its mean against others' campaigns.")
    red = serializers.FloatField(
        required=False, help_text="In a duel: 1 less the others' mean against its own."
    )
    blue_interval = _interval(required=False)
    red_interval = _interval(required=False)
    tokens = serializers.IntegerField(
        required=False, allow_null=True, help_text="In a round with a model: what the run took, if an upload."
    )
    same_actions_as = serializers.CharField(
        required=False, help_text="The baseline whose actions the run took on all visible fixed cases."
    )
    live_rank = serializers.IntegerField(required=False, help_text="The rank by `live_score`.")
    submissions = serializers.IntegerField(help_text="How many ranked runs the team began.")
    submission = serializers.IntegerField()
    submitted_at = serializers.DateTimeField()


class BaselineSerializer(_FiguresSerializer):
    agent = serializers.CharField()


class UnrankedSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    team_slug = serializers.CharField()
    status = serializers.CharField(help_text="One of failed, disqualified, withdrawn, not nominated.")
    cause = serializers.CharField(allow_null=True, help_text="Why its run failed.")


class HeadToHeadSerializer(serializers.Serializer[Any]):
    teams = serializers.ListField(child=serializers.CharField(), help_text="Slugs, in the order of rank.")
    scores = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField(allow_null=True)),
        help_text="A row for each defender: its mean against each team's campaigns, and null for its own.",
    )
    forfeits = serializers.ListField(
        child=serializers.IntegerField(), help_text="Each team's lost campaigns."
    )
    defended = serializers.ListField(child=serializers.BooleanField(), help_text="Whether it has a defence.")


class LeaderboardSerializer(serializers.Serializer[Any]):
    round = serializers.CharField(help_text="The round's slug.")
    title = serializers.CharField()
    kind = serializers.CharField(help_text=f"One of {', '.join(Round.Kind.values)}.")
    state = serializers.CharField(help_text=f"One of {', '.join(Round.State.values)}.")
    view = serializers.CharField(help_text="Which board this is: live, frozen, published or hidden.")
    as_of = serializers.DateTimeField(allow_null=True, help_text="The instant that a snapshot shows.")
    provisional = serializers.BooleanField(
        help_text="False for a published board on which neither memory nor resubmitting can have paid."
    )
    tasks = serializers.ListField(child=serializers.CharField())
    weights = serializers.DictField(child=serializers.FloatField())
    rank_by = serializers.CharField(help_text="Whether a row is a `team` or an `agent`.")
    episodes_per_task = serializers.IntegerField()
    bundle_digest = serializers.CharField(allow_null=True, help_text="SHA-256, once published.")
    count = serializers.IntegerField()
    next = serializers.CharField(allow_null=True)
    previous = serializers.CharField(allow_null=True)
    results = StandingSerializer(many=True)
    baselines = BaselineSerializer(many=True)
    unranked = UnrankedSerializer(many=True, help_text="In a published final, the finalists with no row.")
    head_to_head = HeadToHeadSerializer(required=False, help_text="In a duel's defence round.")
