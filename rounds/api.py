from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, serializers

from rounds.access import find_round
from rounds.models import Announcement, Round


class RoundSerializer(serializers.Serializer[Round]):
    slug = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField(allow_blank=True, help_text="Markdown.")
    rules = serializers.CharField(
        allow_blank=True, help_text="Markdown that a team must accept, at /rounds/{slug}/rules, to submit."
    )
    visibility = serializers.CharField(help_text="`public`, or `private` for admitted teams' tokens only.")
    kind = serializers.ChoiceField(Round.Kind.values)
    state = serializers.ChoiceField(Round.State.values)
    opens = serializers.DateTimeField()
    closes = serializers.DateTimeField(allow_null=True)
    freezes = serializers.DateTimeField(allow_null=True)
    published_at = serializers.DateTimeField(allow_null=True)
    withdrawn_at = serializers.DateTimeField(allow_null=True)
    withdrawal_reason = serializers.CharField(allow_blank=True)
    needs_approval = serializers.BooleanField(
        help_text="Whether a team must first ask, at /rounds/{slug}/entry."
    )
    lock_teams = serializers.BooleanField(help_text="Whether a submission locks its team's roster.")
    late_submissions = serializers.BooleanField(
        help_text="Whether it takes unranked runs once it is published."
    )
    tasks = serializers.ListField(child=serializers.CharField())
    weights = serializers.SerializerMethodField(help_text="Every task's weight in the overall score.")
    episodes_per_task = serializers.IntegerField()
    cases = serializers.CharField(
        source="cases_played",
        help_text="`fixed` if all runs play the same cases, `fresh` if each has its own, or else `mixed`.",
    )
    fresh_tasks = serializers.ListField(
        source="scoring.fresh", child=serializers.CharField(), help_text="The tasks that have fresh cases."
    )
    holdout = serializers.FloatField(
        source="scoring.holdout", help_text="The share of each task's episodes hidden until publication."
    )
    reveal = serializers.CharField(
        source="revealed", help_text="What publication shows of private cases: `played`, `all` or `none`."
    )
    accepts = serializers.ListField(
        source="kinds", child=serializers.CharField(), help_text="Of `url`, `connected` and `upload`."
    )
    cpus = serializers.IntegerField(help_text="For an uploaded run, as is `memory_mb`.")
    memory_mb = serializers.IntegerField()
    model = serializers.SerializerMethodField(help_text="The model that uploaded agents may call, if any.")
    tokens_per_run = serializers.IntegerField(allow_null=True)
    submissions_per_day = serializers.IntegerField()
    submissions_total = serializers.IntegerField(allow_null=True)
    reply_seconds = serializers.FloatField()
    start_window_minutes = serializers.IntegerField(
        help_text="How long after a final's close a nominated agent may take to answer."
    )
    rank_by = serializers.CharField(help_text="`team`, or `agent` for a board with a row for each agent.")
    qualify_from = serializers.CharField(source="qualify_from.slug", allow_null=True)
    qualify_top = serializers.IntegerField(allow_null=True)
    campaigns_from = serializers.CharField(
        source="campaigns_from.slug",
        allow_null=True,
        help_text="In a duel's defence round, its campaign round.",
    )
    defended_in = serializers.CharField(
        source="defence_round.slug",
        allow_null=True,
        help_text="In a duel's campaign round, its defence round.",
    )
    commitment = serializers.SerializerMethodField(
        help_text="SHA-256 of the key, engine versions, packs and rules. Null until the round opens."
    )

    def get_model(self, round: Round) -> str | None:
        return round.model or None

    def get_weights(self, round: Round) -> dict[str, float]:
        return {task: round.weights.get(task, 1.0) for task in round.tasks}

    def get_commitment(self, round: Round) -> str | None:
        return None if round.state == Round.State.UPCOMING else round.commitment


class AnnouncementSerializer(serializers.Serializer[Announcement]):
    text = serializers.CharField(help_text="Markdown.")
    created_at = serializers.DateTimeField()


class RoundDetailSerializer(RoundSerializer):
    announcements = AnnouncementSerializer(many=True, help_text="The newest first.")


@extend_schema_view(
    get=extend_schema(summary="Every round that you may see, the latest first", tags=["rounds"])
)
class RoundList(generics.ListAPIView[Round]):
    serializer_class = RoundSerializer

    def get_queryset(self) -> QuerySet[Round]:
        rounds = Round.objects.visible_to(self.request.user)
        rounds = rounds.select_related("qualify_from", "campaigns_from", "defence_round")
        return rounds.prefetch_related("pack_parts").order_by("-opens", "slug")


@extend_schema_view(get=extend_schema(summary="One round, with its announcements", tags=["rounds"]))
class RoundDetail(generics.RetrieveAPIView[Round]):
    serializer_class = RoundDetailSerializer

    def get_object(self) -> Round:
        return find_round(self.request, self.kwargs["slug"])
