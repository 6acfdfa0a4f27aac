import uuid
from typing import Any, ClassVar

from allauth.account.models import EmailAddress
from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models, transaction
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone
from knox.models import AbstractAuthToken

from accounts.names import MAX_NAME_CHARS, name_key
from accounts.signals import organizer_acted

MAX_PERSON_CHARS = 120
TRIAL_TEAM_SLUG = "_organizers"
"""See accounts/trials.py. No team's own slug starts with an underscore."""


class TeamManager(models.Manager["Team"]):
    """Leaves out the organizers' hidden team, so that no list, count or search of teams has it."""

    def get_queryset(self) -> models.QuerySet["Team"]:
        return super().get_queryset().exclude(slug=TRIAL_TEAM_SLUG)


class Team(models.Model):
    name = models.CharField(max_length=MAX_NAME_CHARS)
    name_key = models.CharField(max_length=64, unique=True, editable=False)
    # Agents answer `hello` with it, so it never changes.
    slug = models.SlugField(max_length=60, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Empty unless the team is banned from the site.
    ban_reason = models.TextField(blank=True, editable=False)
    # Made by `addteam`. Anyone can found any other team, under any name that is free.
    made_by_operator = models.BooleanField(default=False, editable=False)

    objects: ClassVar[TeamManager] = TeamManager()
    including_trials: ClassVar[models.Manager["Team"]] = models.Manager()

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.name_key = name_key(self.name)
        if "name" in (kwargs.get("update_fields") or ()):
            kwargs["update_fields"] = [*kwargs["update_fields"], "name_key"]
        super().save(*args, **kwargs)

    @property
    def for_trials(self) -> bool:
        return self.slug == TRIAL_TEAM_SLUG


class UserManager(BaseUserManager["User"]):
    """Creates accounts for the operator, with their address confirmed. Sign-up goes through allauth."""

    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email__iexact=username)

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email.strip().lower(), **fields)
        user.set_password(password)
        with transaction.atomic():
            user.save()
            user.confirm_address()
        return user

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.create_user(email, password, is_staff=True, is_superuser=True, **fields)
        organizer_acted.send(User, actor=None, action="add_organizer", subject=user, details={})
        return user


class User(AbstractBaseUser, PermissionsMixin):  # type: ignore[django-manager-missing]
    email = models.EmailField(unique=True)
    # These two come from a roster. Only organizers and the person see them.
    name = models.CharField(max_length=MAX_PERSON_CHARS, blank=True)
    roster_id = models.CharField(max_length=MAX_PERSON_CHARS, blank=True)
    # Kept so that erasing the person can show an organizer the free text that holds one of these.
    former_addresses = models.JSONField(default=list, editable=False)
    is_active = models.BooleanField("active", default=True)
    is_staff = models.BooleanField("organizer", default=False)
    # Written by `rounds.staff`, which knows in which rounds. An assistant is no organizer, and is in no team.
    is_assistant = models.BooleanField("assistant", default=False, db_default=False, editable=False)
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="members")
    is_captain = models.BooleanField("captain", default=False)
    mail_on_completion = models.BooleanField(default=False)
    date_joined = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("email"), name="one_user_an_address"),
            models.UniqueConstraint(fields=["team"], condition=Q(is_captain=True), name="one_captain_a_team"),
        ]

    @property
    def organizes_or_assists(self) -> bool:
        return self.is_staff or self.is_assistant

    def has_confirmed(self, email: str) -> bool:
        return bool(EmailAddress.objects.filter(user=self, email=email.lower(), verified=True).exists())

    def confirm_address(self) -> None:
        EmailAddress.objects.filter(Q(user=self) | Q(email=self.email)).delete()
        EmailAddress.objects.create(user=self, email=self.email, verified=True, primary=True)


class TeamChange(models.Model):
    """A moment at which a person joined or left a team, with the team that they were in until then.

    `User.team` says where a person is now, and these rows say where they were: see `membership.teams_at`.
    """

    user = models.ForeignKey(User, models.CASCADE, related_name="team_changes")
    # None if they were in no team, or if that team has since been removed.
    former_team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"user {self.user_id} in {self.former_team or 'no team'} until {self.at}"


class Invitation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    team = models.ForeignKey(Team, models.CASCADE, related_name="invitations")
    email = models.EmailField(db_index=True)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "email"], name="one_invitation_an_address")]

    def __str__(self) -> str:
        return f"{self.email} to {self.team}"

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()


class RosterLock(models.Model):
    """Stops people joining or leaving a team until the end of a round in which it has a ranked run."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="roster_locks")
    round_slug = models.SlugField()
    until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "round_slug"], name="one_lock_a_round")]

    def __str__(self) -> str:
        return f"{self.team} in {self.round_slug}"


class PendingMail(models.Model):
    """A message for the sweeper to send. It is rendered then, so that no secret link is stored."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    template = models.CharField(max_length=100)
    context = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.template} for user {self.user_id}"


class SignInPolicy(models.Model):
    """What the site demands at sign-in. It has one row, or none while nothing is demanded."""

    two_factor_for_staff = models.BooleanField(default=False)

    def __str__(self) -> str:
        return "the sign-in policy"


class Token(AbstractAuthToken):  # type: ignore[misc]
    name: "models.CharField[str, str]" = models.CharField(max_length=MAX_NAME_CHARS)

    def __str__(self) -> str:
        return self.name
