from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.safestring import SafeString

from accounts.models import Team, User
from rounds.markdown import render_markdown
from rounds.models import Round


class PictureManager(models.Manager["Picture"]):
    def get_queryset(self) -> models.QuerySet["Picture"]:
        return super().get_queryset().defer("content")


class Picture(models.Model):
    """An uploaded picture. It is kept in the database, so that every host and every backup has it."""

    # A digest of the content and an extension, so that nobody can guess the address of a private round's.
    file_name = models.CharField(max_length=40, primary_key=True)
    title = models.CharField(max_length=100)
    content = models.BinaryField()
    size = models.PositiveIntegerField()
    uploaded_at = models.DateTimeField(default=timezone.now)

    objects = PictureManager()

    def __str__(self) -> str:
        return self.title

    @property
    def url(self) -> str:
        return reverse("picture", args=[self.file_name])

    @property
    def markdown(self) -> str:
        return f"![{self.title}]({self.url})"


class Event(models.Model):
    """The site's name and look, in at most one row. Whatever is blank stays GeoShield's own."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.CharField(max_length=60, blank=True)
    tagline = models.CharField(max_length=200, blank=True)
    logo = models.ForeignKey(Picture, models.PROTECT, null=True, related_name="+")
    accent = models.CharField(max_length=7, blank=True)
    contact = models.CharField(max_length=200, blank=True)
    # The names of those that pages list. None chosen means all.
    environments = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.name


class Page(models.Model):
    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=60)
    text = models.TextField()
    # Lower numbers come first, and None keeps the page out of the menu.
    menu_position = models.PositiveSmallIntegerField(null=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["menu_position", "slug"]

    def __str__(self) -> str:
        return self.slug

    @property
    def html(self) -> SafeString:
        return render_markdown(self.text)


class TermsVersion(models.Model):
    """A text of the terms or the privacy notice that somebody has accepted."""

    slug = models.SlugField()
    text = models.TextField()

    def __str__(self) -> str:
        return f"{self.slug} {self.pk}"


class TermsAcceptance(models.Model):
    version = models.ForeignKey(TermsVersion, models.CASCADE, related_name="acceptances")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    accepted_at = models.DateTimeField(default=timezone.now)
    # The page has since changed by more than a correction, so the person is asked again.
    is_outdated = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.version}, accepted by user {self.user_id}"


class Question(models.Model):
    """A team's question about a round, and the organizers' answer."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    # An answer to everyone outlives the team and the people behind it.
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")
    asked_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    asked_at = models.DateTimeField(default=timezone.now)
    text = models.TextField()
    # The question as everyone reads it. Empty unless the answer is for everyone.
    public_text = models.TextField(blank=True)
    # Empty, with `answered_at` set, if the question was closed without an answer.
    answer = models.TextField(blank=True)
    answered_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    answered_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"question {self.pk}"

    @property
    def answer_html(self) -> SafeString:
        return render_markdown(self.answer)


class SeenAnswer(models.Model):
    """A person has been shown a question's answer, as it stood at `answered_at`."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="seen")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    answered_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "question", "answered_at"], name="one_sight_an_answer")
        ]

    def __str__(self) -> str:
        return f"{self.question}, seen by user {self.user_id}"
