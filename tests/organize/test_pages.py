import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from event import look
from event.models import Page, Question
from leaderboard.baselines import play_all
from organize.urls import urlpatterns
from rounds.models import LogEntry, PackPart, Round
from submissions.intake.quota import allowance
from submissions.models import Agent, Submission
from tests.factories import make_pack, make_round, make_team, make_user, pack_cases, signed_in
from tests.leaderboard.playing import ago, change, finish, names, play, start

ROUND = "/organize/rounds/spring"
# The id is one that no sequence reaches, however many rows earlier tests have made.
ARGUMENTS = {"slug": "spring", "format": "xlsx", "team": "owls", "pk": 900_000_001, "page": "faq"}
POST_ONLY = ["/organize/preview", "/organize/event/pictures", "/organize/benchmarks/questions/try"]
PAGES = [
    reverse(route.name, kwargs={name: ARGUMENTS[name] for name in route.pattern.converters})
    for route in urlpatterns
    if str(route.pattern).startswith("organize")
]


@pytest.fixture
def spring(db):
    return make_round("spring")


@pytest.fixture
def owls(db):
    return make_team("Owls", make_user(pk=ARGUMENTS["pk"]))


@pytest.fixture
def event(spring, owls):
    Page.objects.create(slug=ARGUMENTS["page"], title="FAQ", text="None yet.")
    Question.objects.create(pk=ARGUMENTS["pk"], round=spring, team=owls, text="When?")
    start(spring, owls, pk=ARGUMENTS["pk"])


def logged():
    return list(LogEntry.objects.filter(actor__label="boss@example.org").values_list("action", flat=True))


def pack_file(name, cases):
    return SimpleUploadedFile(name, "\r\n".join(map(json.dumps, cases)).encode("utf-8-sig"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("page", PAGES)
def test_a_page_is_for_organizers_only(client, organizer, spring, owls, event, page):
    captain = signed_in(owls.captain)
    assert client.get(page).url.startswith(reverse("account_login"))
    assert captain.get(page).status_code == captain.post(page, {"act": "delete"}).status_code == 403
    assert organizer.get(page).status_code == (405 if page in POST_ONLY else 200)


def test_no_page_makes_a_query_for_each_row(organizer, spring, owls, event):
    def count(page):
        # The site's look is read again once a second, by whichever page comes next.
        look.remember(look.current(), seconds=3600)
        with CaptureQueriesContext(connection) as queries:
            organizer.get(page)
        return len(queries)

    # A person's first entry in the log takes one query more.
    for page in PAGES:
        organizer.get(page)
    counts = []
    for _ in range(2):
        for _ in range(3):
            team = make_team()
            # Unlike scores, since the actions of runs that tie are read once.
            finish(spring, team, 1 / team.pk), start(make_round(), team), make_pack(team.slug)
            Question.objects.create(round=spring, team=team, text="Why?")
        counts.append({page: count(page) for page in PAGES})
    assert counts[0] == counts[1]


def test_a_pack_and_a_round_are_uploaded(act):
    files = [pack_file("a.jsonl", pack_cases(2)), pack_file("b.jsonl", pack_cases(2, task=2))]
    assert "2 for triage/1, 2 for triage/2" in act(
        "/organize/packs", "load", name="own", env="triage", cases=files
    )
    toml = 'slug="a"\ntitle="A"\nkind="open"\nopens=2020-01-01T00:00:00Z\ntasks=["triage/1"]\n'
    upload = SimpleUploadedFile("a.toml", f'{toml}episodes_per_task=2\npacks=["own"]'.encode())
    assert "pack own" in act("/organize", "load", file=upload)
    assert "The round a uses the pack own." in act("/organize/packs", "delete", name="own")
    act("/organize/rounds/a", "delete"), act("/organize/packs", "delete", name="own")
    assert not Round.objects.exists() and not PackPart.objects.exists()
    assert logged() == ["load_pack", "create_round", "delete_round", "delete_pack"]


def test_a_bad_upload_is_refused_by_its_own_name(act):
    files = [pack_file("a.jsonl", pack_cases(2)), pack_file("b.jsonl", pack_cases(1))]
    page = act("/organize/packs", "load", name="own", env="triage", cases=files)
    assert "b.jsonl, line 1: id: &#x27;case-1-0&#x27; is already used at a.jsonl, line 1." in page
    assert "This field is required" in act("/organize/packs", "load", name="own", env="triage")
    assert "a.toml: unknown key" in act("/organize", "load", file=SimpleUploadedFile("a.toml", b"slog = 1"))
    assert logged() == []


def test_an_announcement_is_made_and_retracted(act, client, spring):
    act(ROUND, "announce", text="**Extended** <script>")
    assert "<strong>Extended</strong> &lt;script&gt;" in client.get("/rounds/spring").text
    act(ROUND, "retract", announcement=spring.announcements.get().pk)
    assert "Extended" not in client.get("/rounds/spring").text
    assert logged() == ["announce", "retract_announcement"]


def test_a_team_is_disqualified_and_reinstated_with_reasons(act, organizer, client, spring):
    finish(spring, make_team("Red Team"), 0.5)
    assert "This field is required" in act(ROUND, "disqualify", team="red-team")
    act(ROUND, "disqualify", team="RED TEAM", reason="<i>shared</i> code")
    assert names(client, spring) == []
    act(ROUND, "reinstate", team="red-team", reason="appeal upheld")
    assert names(client, spring) == ["Red Team"]
    page = organizer.get("/organize/log", {"q": "spring"}).text
    assert "&lt;i&gt;shared&lt;/i&gt; code" in page and "appeal upheld" in page


def test_quota_is_granted(act, spring):
    team = make_team("Red")
    act(ROUND, "grant", team="red", amount=3, reason="outage")
    assert allowance(team, spring).left == 8
    assert logged() == ["grant_quota"]


def test_a_submission_is_cancelled_and_run_again(act, spring):
    run = start(spring, make_team())
    act("/organize/health", "cancel", submission=run.pk, reason="stuck")
    assert "has already ended" in act("/organize/submissions", "cancel", submission=run.pk, reason="stuck")
    act("/organize/submissions", "rerun", submission=run.pk, reason="our fault")
    assert list(Submission.objects.order_by("pk").values_list("status", flat=True)) == ["cancelled", "queued"]
    assert logged() == ["cancel_submission", "rerun_submission"]


def test_a_round_is_published_once_nothing_stands_in_the_way(act, organizer, spring):
    play(spring, make_team(), "rules")
    assert "cannot be published: it has no end" in act(ROUND, "publish")
    change(spring, freezes=ago(hours=-1))
    assert "The round is closed." in act(ROUND, "close")
    assert "The round is not open." in act(ROUND, "close")
    play_all(Round.objects.get())
    assert 'value="publish"' in organizer.get(ROUND).text
    act(ROUND, "publish")
    assert Round.objects.get().state == "published"
    assert logged() == ["change_round", "publish_round"]


def test_teams_that_share_an_endpoint_are_shown(organizer):
    for name, host in (("Red", "same"), ("Blue", "same"), ("Green", "other")):
        Agent.objects.create(team=make_team(name), name="a", url=f"https://{host}.example.org/{name}")
    shared = organizer.get("/organize/teams").text.partition("Shared endpoints")[2]
    assert "same.example.org" in shared and "Red" in shared and "Blue" in shared and "Green" not in shared


@pytest.mark.exhaustive
@pytest.mark.parametrize("value", ["", "\x00", "9" * 40, "x" * 30_000])
def test_bad_input_gets_a_message(act, organizer, spring, owls, event, value):
    fields = dict.fromkeys(("team", "reason", "amount", "announcement", "submission", "name"), value)
    acts = {
        ROUND: (
            "announce",
            "retract",
            "disqualify",
            "reinstate",
            "grant",
            "revoke_grant",
            "admit",
            "shut_out",
            "load_roster",
        ),
        "/organize/submissions": ("cancel", "rerun", "restore"),
        f"/organize/people/{owls.captain.pk}": ("move",),
        "/organize/packs": ("load", "delete"),
    }
    for page, names_of_acts in acts.items():
        for name in names_of_acts:
            assert 'role="alert"' in act(page, name, **fields)
    for page in sorted({*PAGES} - {*POST_ONLY}):
        query = dict.fromkeys(("q", "round", "team", "status", "page"), value)
        assert organizer.get(page, query).status_code in (200, 400)
