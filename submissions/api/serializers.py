from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.names import MAX_NAME_CHARS
from geoshield.protocol.causes import Cause
from geoshield.protocol.endpoints import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, MAX_TOKEN_CHARS, MAX_URL_CHARS
from geoshield.protocol.frames import MAX_SPEC_CHARS
from submissions.links.socket import connections
from submissions.models import (
    MAX_CODE_CHARS,
    MAX_LINK_CHARS,
    MAX_METHOD_CHARS,
    Agent,
    AgentKind,
    PlayedEpisode,
    Submission,
)
from submissions.runs.report import Report

_KINDS = "How the site reaches the agent: " + " or ".join(f"`{kind}`" for kind in AgentKind.values) + "."


@extend_schema_field({"type": "string", "format": "uri"})
class SiteUrlField(serializers.CharField):
    def to_representation(self, value: str) -> str:
        return str(self.context["request"].build_absolute_uri(value))


class ConflictSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


class AgentSettingsSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=MAX_NAME_CHARS)
    url = serializers.CharField(
        max_length=MAX_URL_CHARS, allow_null=True, help_text="Null for an agent that connects outward."
    )
    concurrency = serializers.IntegerField(
        min_value=1, max_value=MAX_CONCURRENCY, default=DEFAULT_CONCURRENCY, help_text="Calls at once."
    )
    auth_token = serializers.CharField(
        max_length=MAX_TOKEN_CHARS,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="Sent to your endpoint as a bearer token. Empty or null for none.",
    )
    method = serializers.CharField(
        max_length=MAX_METHOD_CHARS, required=False, allow_blank=True, help_text="Shown on boards."
    )
    link = serializers.CharField(
        max_length=MAX_LINK_CHARS,
        required=False,
        allow_blank=True,
        help_text="A paper or code, shown on boards.",
    )

    code = serializers.RegexField(
        r"^[!-~]+$",
        max_length=MAX_CODE_CHARS,
        required=False,
        help_text="A hash of a connected agent's code. It claims the agent for you, or gets a 409 if in use.",
    )
    spec = serializers.RegexField(
        r"^[^-]",
        max_length=MAX_SPEC_CHARS,
        required=False,
        help_text="The kit's `--agent`, for the command that the portal offers.",
    )

    def validate_url(self, url: str | None) -> str:
        return url or ""

    def validate_auth_token(self, token: str | None) -> str:
        return token or ""


class AgentSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    method = serializers.CharField(allow_blank=True)
    link = serializers.CharField(allow_blank=True)
    kind = serializers.CharField(help_text=_KINDS)
    url = serializers.CharField(allow_blank=True, help_text="Empty unless the kind is `url`.")
    code_sha256 = serializers.CharField(allow_blank=True, help_text="Empty unless the kind is `upload`.")
    connected = serializers.SerializerMethodField(help_text="Whether it has a socket open to this site.")
    owner = serializers.SerializerMethodField(
        help_text="Whose program last connected as it: `you`, `teammate`, or null if nobody's has."
    )
    concurrency = serializers.IntegerField()
    has_auth_token = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()

    def get_connected(self, agent: Agent) -> bool:
        return agent.kind == AgentKind.CONNECTED and connections.is_connected(agent.pk)

    def get_owner(self, agent: Agent) -> str | None:
        if agent.owner_id is None:
            return None
        return "you" if agent.owner_id == self.context["request"].user.pk else "teammate"

    def get_has_auth_token(self, agent: Agent) -> bool:
        return bool(agent.sealed_token)


class AgentWithSecretSerializer(AgentSerializer):
    signing_secret = serializers.SerializerMethodField(help_text="Shown this once.")

    def get_signing_secret(self, agent: Agent) -> str:
        return str(self.context["secret"])


class CheckSerializer(serializers.Serializer[Any]):
    tasks = serializers.ListField(
        child=serializers.CharField(max_length=40),
        max_length=100,
        default=list,
        help_text="Names like triage/1. By default the round's, or with no round triage and crisis.",
    )
    round = serializers.SlugField(required=False, help_text="The round whose limits the check gets.")


class AgentChoiceSerializer(serializers.Serializer[Any]):
    agent = serializers.IntegerField(help_text="The id of one of your team's agents.")
    code_sha256 = serializers.CharField(
        required=False, help_text="If given, an uploaded agent that has other code by now is refused."
    )
    trial = serializers.BooleanField(
        default=False,
        help_text="For organizers: an unranked run on public seeds. It is implied for one who is in no team.",
    )


class LatencySerializer(serializers.Serializer[Any]):
    p50 = serializers.FloatField()
    p95 = serializers.FloatField()
    p99 = serializers.FloatField()


class FailureGroupSerializer(serializers.Serializer[Any]):
    cause = serializers.ChoiceField([cause.value for cause in Cause], source="cause.value")
    count = serializers.IntegerField()
    example = serializers.CharField()
    advice = serializers.CharField()


class LateStandingSerializer(serializers.Serializer[Any]):
    rank = serializers.IntegerField(help_text="Where the run would have stood on the published board.")
    rank_range = serializers.ListField(child=serializers.IntegerField(), help_text="By its 95% interval.")
    rows = serializers.IntegerField(help_text="How many rows that board has.")


class SubmissionSerializer(serializers.Serializer[Any]):
    """`score`, `tasks`, `failures`, `latency_ms` and `seconds_left` are null in an unpublished final."""

    id = serializers.IntegerField(source="submission.pk")
    round = serializers.CharField(
        source="submission.round.slug",
        allow_null=True,
        help_text="Null in a check, a trial and a late submission.",
    )
    trial_of = serializers.CharField(
        source="submission.trial_of.slug", allow_null=True, help_text="The round of an organizer's trial."
    )
    late_in = serializers.CharField(
        source="submission.late_in.slug",
        allow_null=True,
        help_text="The round of a late, unranked submission.",
    )
    late_cases = serializers.CharField(
        allow_null=True, help_text="Which cases it plays, and if they are public."
    )
    late_standing = LateStandingSerializer(allow_null=True)
    agent = serializers.IntegerField(source="submission.agent_id")
    agent_name = serializers.CharField(source="submission.agent_name", help_text="As it was submitted.")
    method = serializers.CharField(source="submission.method", allow_blank=True)
    link = serializers.CharField(source="submission.link", allow_blank=True)
    kind = serializers.CharField(source="submission.kind", help_text=_KINDS)
    url = serializers.CharField(
        source="submission.url", allow_blank=True, help_text="The agent's URL when it was submitted, if any."
    )
    code_sha256 = serializers.CharField(
        source="submission.code_sha256", allow_blank=True, help_text="Empty unless the kind is `upload`."
    )
    concurrency = serializers.IntegerField(source="submission.concurrency")
    status = serializers.ChoiceField(Submission.Status.values, source="submission.status")
    charge = serializers.ChoiceField(Submission.Charge.values, source="submission.charge")
    queue_position = serializers.IntegerField(allow_null=True)
    episodes_done = serializers.IntegerField(help_text="0 while a ranked upload runs.")
    episodes_total = serializers.IntegerField(source="submission.episodes_total")
    episodes_failed = serializers.IntegerField(
        help_text="Until a round with a holdout is published, this, `episodes_invalid` and `failures` count "
        "only visible episodes, and only once the run has ended."
    )
    episodes_invalid = serializers.IntegerField(
        allow_null=True, help_text="Episodes with an action that was not understood. Null in a sealed final."
    )
    invalid_example = serializers.CharField(
        source="invalid_example.invalid_action",
        allow_null=True,
        help_text="What was wrong with one. Only in a check, and once the round is published.",
    )
    seconds_left = serializers.IntegerField(allow_null=True)
    score = serializers.FloatField(
        allow_null=True, help_text="Like `tasks`, it leaves out held-out episodes."
    )
    held_out_score = serializers.FloatField(
        allow_null=True, help_text="Once a round with a holdout is published."
    )
    tasks = serializers.DictField(child=serializers.FloatField(), allow_null=True)
    error = serializers.CharField(allow_null=True)
    failures = FailureGroupSerializer(many=True, allow_null=True)
    latency_ms = LatencySerializer(allow_null=True)
    log = serializers.SerializerMethodField(
        help_text="What an upload wrote: in a check, or once its round is published. Null in a list."
    )
    tokens_used = serializers.IntegerField(allow_null=True, help_text="Of the round's model, if it has one.")
    rerun_of = serializers.IntegerField(source="submission.rerun_of_id", allow_null=True)
    taken_over_after = serializers.IntegerField(
        source="submission.taken_over_after",
        allow_null=True,
        help_text="How many episodes were done when another program took the run over. Null if none did.",
    )
    superseded = serializers.BooleanField(source="submission.superseded")
    submitted_at = serializers.DateTimeField(source="submission.submitted_at")
    started_at = serializers.DateTimeField(source="submission.started_at", allow_null=True)
    finished_at = serializers.DateTimeField(source="submission.finished_at", allow_null=True)
    page_url = SiteUrlField(source="submission.get_absolute_url")

    def get_log(self, report: Report) -> str | None:
        return None if isinstance(self.parent, serializers.ListSerializer) else report.log

    def to_representation(self, instance: Submission) -> dict[str, Any]:
        return super().to_representation(Report(instance))


class PlayedEpisodeSerializer(serializers.Serializer[Any]):
    """Until a round is published its episodes have only `task` and, outside a final, `failure`."""

    task = serializers.CharField()
    failure = serializers.SerializerMethodField(help_text="Why the endpoint lost it; null if it did not.")
    failure_detail = serializers.CharField(required=False)
    invalid_action = serializers.CharField(required=False, help_text="What was not understood, if anything.")
    index = serializers.IntegerField(required=False, help_text="In a check, the seed.")
    score = serializers.FloatField(required=False)
    actions = serializers.ListField(required=False, source="action_list")
    replay_url = SiteUrlField(required=False, source="get_absolute_url")

    def get_failure(self, episode: PlayedEpisode | dict[str, str]) -> str | None:
        return (episode["shown_failure"] if isinstance(episode, dict) else episode.failure) or None
