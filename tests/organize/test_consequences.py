"""An act that is hard to undo says what it will do first, and can be undone where that is possible."""

import re
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts import pending_mail
from leaderboard import baselines, runs
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify, reinstate
from leaderboard.sweep import sweep
from rounds.models import LogEntry
from submissions.agents.registration import retire_agent
from submissions.intake import quota
from submissions.models import Submission
from submissions.runs import leases, queue
from tests.factories import make_round, make_team, signed_in
from tests.leaderboard.playing import ago, board, change, finish, names, play, start
from tests.organize.reviewing import Review

RUNS = "/organize/submissions"


@pytest.fixture
def teams(db):
    return [make_team(name) for name in ("Owls", "Kites", "Wrens", "Larks")]


def page(round):
    return f"/organize/rounds/{round.slug}"


def status(submission):
    submission.refresh_from_db()
    return submission.status


def qualified_final(teams, top):
    qualifier = make_round("heats", closes=ago(minutes=1))
    for place, team in enumerate(teams):
        finish(qualifier, team, 0.9 - place / 10, submitted_at=ago(minutes=5))
    return qualifier, make_round("final", kind="final", qualify_from=qualifier, qualify_top=top)


def test_a_finalist_that_lost_its_episodes_is_pointed_out_with_causes_and_a_rerun(organizer, teams):
    final = make_round(kind="final", closes=ago(minutes=1))
    run = play(final, teams[0], "rules", lost=list(final.plan().slots()), episodes_failed=2)
    run.episodes.update(failure="http_error", failure_detail="status 500")
    start(final, teams[1], status="failed", failure="unreachable", error="Unreachable: refused.")
    baselines.play_all(final)
    warning = Review(organizer, page(final), "publish").sentences
    assert "lost 2 of 2 episodes (2 × HTTP error: status 500)" in warning and "Kites has no result" in warning
    final.refresh_from_db()
    assert final.published_at is None
    assert "status 500" in organizer.get(run.get_absolute_url()).text
    assert "status 500" not in signed_in(teams[0].captain).get(run.get_absolute_url()).text
    Review(organizer, page(final), "rerun", submission=run.pk, reason="its host was down").confirm()
    assert status(run.reruns.get()) == "queued"


def test_no_case_goes_to_a_disqualified_team_and_its_nomination_returns(organizer, teams):
    final = make_round(kind="final")
    nomination = start(final, teams[0])
    review = Review(organizer, page(final), "disqualify", team="owls", reason="copied")
    assert "No case of" in review.sentences and not final.disqualifications.exists()
    review.confirm()
    change(final, closes=ago(seconds=1))
    assert (status(nomination), leases.claim_next("worker")) == ("cancelled", None)
    Review(organizer, page(final), "reinstate", reason="a mistake").confirm()
    assert leases.claim_next("worker").submission_id == nomination.pk


def test_the_queue_holds_a_disqualified_team_back_before_any_sweep_and_a_running_one_stops(teams):
    final = make_round(kind="final", closes=ago(seconds=1))
    running, _ = start(final, teams[0]), start(final, teams[1])
    lease = leases.claim_next("worker")
    for team in teams[:2]:
        disqualify(final, team, None, "copied")
    assert not queue.due().exists()
    sweep()
    with pytest.raises(leases.LeaseLostError):
        leases.renew(lease)
    reinstate(final, teams[0], None, "a mistake")
    sweep()
    assert status(running) == "cancelled"
    leases.release(lease, leases.hand_back)
    sweep()
    assert status(running) == "queued"


def test_reinstating_in_the_qualifier_brings_back_the_nomination_and_tells_the_team(
    organizer, teams, settings, mailoutbox
):
    settings.GEOSHIELD_SENDS_MAIL = True
    qualifier, final = qualified_final(teams, top=2)
    nomination = start(final, teams[0])
    review = Review(organizer, page(qualifier), "disqualify", team="Owls", reason="copied")
    assert "A place in Final is taken from: Owls. A place in Final goes to: Wrens." in review.sentences
    review.confirm()
    substitute = start(final, teams[2])
    review = Review(organizer, page(qualifier), "reinstate", reason="a mistake")
    assert "returns for: Owls" in review.sentences and "No case of Final goes to: Wrens" in review.sentences
    review.confirm()
    assert (status(nomination), status(substitute)) == ("queued", "cancelled")
    listed = organizer.get(page(final)).text.partition('id="nominations"')[2].partition("</section>")[0]
    assert re.findall(r'class="badge[^>]*>([^<]*)', listed) == ["has not nominated", "nominated", "withdrawn"]
    pending_mail.send_due()
    told = [mail.subject.partition("Final ")[2] for mail in mailoutbox if mail.to == [teams[0].captain.email]]
    assert told == ["is withdrawn", "stands again"]


def test_a_freeze_in_the_past_is_a_question_from_the_form_and_from_a_file(organizer, teams, client):
    round = make_round("spring", opens=datetime(2020, 1, 1, tzinfo=UTC))
    finish(round, teams[0], 0.5)
    form = {"title": "Spring", "submissions_per_day": 5}
    assert (
        Review(organizer, f"{page(round)}/edit", "save", **form, freezes="2090-01-01T00:00").sentences == ""
    )
    review = Review(organizer, f"{page(round)}/edit", "save", **form, freezes="2021-01-01T00:00")
    assert "cannot be moved" in review.sentences and "0 rows of 1" in review.sentences
    toml = (
        b'slug="spring"\ntitle="S"\nkind="open"\nopens=2020-01-01T00:00:00Z\nfreezes=2021-01-01T00:00:00Z\n'
    )
    file = SimpleUploadedFile("a.toml", toml + b'tasks=["triage/1"]\nepisodes_per_task=2')
    review = Review(organizer, "/organize", "load", file=file)
    assert "0 rows of 1" in review.sentences and names(client, round) == ["Owls"]
    review.confirm()
    assert names(client, round) == []


def test_a_rerun_warns_marks_the_old_run_and_can_be_taken_back_even_for_a_retired_agent(
    organizer, teams, client
):
    round = make_round()
    first = finish(round, teams[0], 0.59, url="http://127.0.0.1:1")
    retire_agent(first.agent)
    review = Review(organizer, RUNS, "rerun", submission=first.pk, reason="a fault")
    assert "replaces 0.590" in review.sentences and "retired" in review.sentences
    review.confirm()
    first.reruns.get().delete()
    second = finish(round, teams[0], 0.41, replacing=first)
    assert ">replaced<" in signed_in(teams[0].captain).get(first.get_absolute_url()).text
    review = Review(organizer, RUNS, "restore", submission=first.pk, reason="the first was right")
    assert "gets 0.590" in review.sentences and board(client, round)["results"][0]["score"] == 0.41
    review.confirm()
    assert board(client, round)["results"][0]["score"] == 0.59
    assert list(runs.counting(round, ago(seconds=0))) == [first]
    assert Submission.objects.get(pk=second.pk).superseded


def test_close_now_tells_of_the_freeze_the_locked_deadline_and_missing_finalists(organizer, teams):
    qualifier = make_round("heats", freezes=ago(hours=-1), closes=ago(hours=-2))
    final = make_round("final", kind="final", qualify_from=qualifier, closes=ago(hours=-3))
    for team in teams[:2]:
        finish(qualifier, team, 0.5)
    review = Review(organizer, page(qualifier), "close")
    for words in (
        "The freeze planned for",
        "deadline of Heats locks",
        "A place in Final goes to: Kites, Owls",
    ):
        assert words in review.sentences
    assert not final.entrants.exists() and not LogEntry.objects.filter(action="change_round").exists()
    review.confirm()
    start(final, teams[0])
    review = Review(organizer, page(final), "close")
    assert "to 1 nominated agent" in review.sentences and "miss the final: Kites" in review.sentences
    start(final, teams[1])
    assert "has changed since you were asked" in review.confirm().text
    assert "The round is closed" in review.confirm().text


def test_a_grant_can_be_revoked_and_is_refused_on_a_closed_round(organizer, act, teams):
    round = make_round()
    act(page(round), "grant", team="owls", amount=3, reason="an outage")
    start(round, teams[0], charge="grant", submitted_at=ago(minutes=5))
    assert "Revoked the 2" in Review(organizer, page(round), "revoke_grant").text
    assert quota.allowance(teams[0], round).granted == 0
    assert "has used this grant" in Review(organizer, page(round), "revoke_grant").text
    change(round, closes=ago(minutes=1))
    assert "has closed, so no team" in act(page(round), "grant", team="owls", amount=1, reason="late")
    assert round.quota_grants.get().amount == 1


def test_saving_from_an_unknown_zone_moves_no_time(organizer, act):
    closes = datetime(2090, 1, 1, 12, tzinfo=UTC)
    round = make_round(closes=closes)
    form = {"title": "T", "submissions_per_day": 5, "zone": "Asia/Nowhere", "closes": "2090-01-01T17:30"}
    refused = act(f"{page(round)}/edit", "save", **form)
    assert "does not know your time zone" in refused and 'value="2090-01-01T12:00:00"' in refused
    act(f"{page(round)}/edit", "save", **form, in_utc='{"closes": "2090-01-01T12:00:00.000Z"}')
    round.refresh_from_db()
    assert (round.title, round.closes) == ("T", closes)


@pytest.mark.usefixtures("made_up_scores")
def test_a_published_final_lists_its_failed_and_disqualified_finalists(teams, client):
    _, final = qualified_final(teams, top=4)
    for team in teams[:2]:
        finish(final, team, 0.5)
    start(final, teams[2], status="failed", failure="unreachable", error="Unreachable: wrens.example")
    disqualify(final, teams[1], None, "a private reason")
    baselines.play_all(change(final, closes=ago(seconds=0)))
    assert board(client, final)["unranked"] == []
    publish(final, None)
    reinstate(final, teams[1], None, "too late to matter")
    assert [(row["team"], row["status"], row["cause"]) for row in board(client, final)["unranked"]] == [
        ("Kites", "disqualified", None),
        ("Larks", "not nominated", None),
        ("Wrens", "failed", "Unreachable"),
    ]
    text = client.get("/rounds/final").text
    assert "Wrens" in text and "wrens.example" not in text and "a private reason" not in text
