"""An organizer corrects, duplicates, withdraws and deletes rounds, and finds out afterwards what happened."""

import html
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.models import PendingMail, Team
from accounts.rosters import current_lock
from accounts.trials import trial_team
from geoshield import RequestError
from leaderboard import baselines, publishing, qualifying
from leaderboard.featured import featured_round
from leaderboard.rulings import disqualify
from rounds import formats
from rounds.definition import read_definition
from rounds.editing import save_round
from rounds.models import Entrant, LogEntry, Round
from rounds.roster.loading import load_roster
from rounds.roster.reading import read_roster
from submissions.intake import accepting, eligibility, interventions
from submissions.models import Submission
from submissions.runs import queue
from tests.factories import api_client, make_pack, make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import finish
from tests.organize.reviewing import Review
from tests.organize.test_round_form import Sent
from tests.submissions.rows import enter, fresh, make_agent

PAGE, EDIT, NEW_DUEL = "/organize/rounds/spring", "/organize/rounds/spring/edit", "/organize/new-duel"


def days(count):
    return timezone.now().replace(second=0, microsecond=0) + timedelta(days=count)


def typed(instant):
    return f"{instant:%FT%H:%M}"


def load(slug="spring", **keys):
    given = {"slug": slug, "title": slug.title(), "kind": "open", "opens": days(-1), "closes": days(1)}
    return save_round(
        read_definition({**given, "tasks": ["triage/1"], "episodes_per_task": 2, **keys}), None
    ).round


@pytest.fixture
def send(organizer):
    """Send a round's form as it is drawn, with these fields changed."""

    def send(path, **changes):
        fields = Sent(organizer.get(path).text).fields
        del fields["act"]
        return Review(organizer, path, "save", **fields | changes)

    return send


@pytest.fixture
def duel(send):
    send(NEW_DUEL, slug="spring", title="Spring", opens=typed(days(-1)), closes=typed(days(1)))
    return Round.objects.get(slug="spring")


def test_a_wrong_task_is_corrected_with_a_new_commitment_and_the_nomination_stands(send, settings):
    settings.GEOSHIELD_SENDS_MAIL = True
    round = load(kind="final")
    nomination, earlier = enter(make_team(), round), round.commitment
    baselines.play_all(round)
    review = send(EDIT, **{"tasks:triage/1": "", "tasks:triage/2": "on", "episodes_per_task": "3"})
    assert "gets a new commitment" in review.sentences and fresh(round).commitment == earlier
    assert "Corrected tasks, episodes_per_task" in review.confirm().text
    round, entry = fresh(round), LogEntry.objects.get(action="correct_round")
    assert (round.terms()["tasks"], round.plan().tasks) == (["triage/2"], ["triage/2"])
    assert (entry.details["earlier_commitment"], entry.details["commitment"]) == (earlier, round.commitment)
    assert round.commitment != earlier and earlier[:12] in round.announcements.get().text
    assert (fresh(nomination).status, fresh(nomination).episodes_total) == ("queued", 3)
    assert not round.baselines.exists()
    assert PendingMail.objects.get().template == "submissions/correction_mail.txt"
    with pytest.raises(RequestError, match="kind: is locked, because submissions are waiting"):
        load(tasks=["triage/2"], episodes_per_task=3, opens=round.opens, closes=round.closes)


def test_a_correction_keeps_what_is_said_outright_and_can_return_to_a_default(send):
    dates = {"opens": days(-1), "closes": days(1)}
    load(**dates)
    # Triage has fixed cases anyway, and watch would have fresh ones.
    assert load(tasks=["watch/1"], cases="fixed", **dates).cases_played == "fixed"
    assert load(tasks=["watch/2"], **dates).cases_played == "fixed"
    send(EDIT, cases="").confirm()
    assert Round.objects.get().cases_played == "fresh"


def test_a_baseline_that_is_being_played_stops_when_its_round_is_corrected(db):
    dates = {"opens": days(-1), "closes": days(1)}
    round = load(**dates)
    baselines.play_all(round, advance=lambda: load(tasks=["triage/2"], **dates))
    assert not round.baselines.exists()


def test_after_a_case_the_round_is_duplicated_with_its_people(organizer, send):
    round, team = load(visibility="private", rules="Be fair.", lock_teams=False), make_team()
    round.admissions.create(team=team), round.roster.create(user=team.captain)
    finish(round, team, 0.5)
    with pytest.raises(RequestError, match="tasks: is locked, because a team has been sent a case"):
        load(tasks=["triage/2"], opens=round.opens, lock_teams=False)
    link = "/organize/new-round?from=spring"
    assert link in organizer.get(EDIT).text and link in organizer.get(PAGE).text
    assert "Created the round spring-2" in send(link, **{"tasks:triage/1": "", "tasks:triage/2": "on"}).text
    copy = Round.objects.get(slug="spring-2")
    assert (copy.tasks, copy.rules, copy.is_private, copy.lock_teams) == (
        ["triage/2"],
        "Be fair.",
        True,
        False,
    )
    assert (copy.state, copy.closes) == ("open", round.closes) and copy.key != round.key
    assert (copy.admissions.get().team, copy.roster.get().user) == (team, team.captain)
    assert not copy.submissions.exists()


def test_a_withdrawn_round_shows_why_and_erases_nothing(organizer, settings):
    settings.GEOSHIELD_SENDS_MAIL = True
    round, team = load(), make_team("Red")
    done, waiting = finish(round, team, 0.5), enter(team, round)
    review = Review(organizer, PAGE, "withdraw", reason="Wrong <b>task</b>")
    assert "cancelled and refunded for: Red" in review.sentences and fresh(round).state == "open"
    review.confirm()
    round = fresh(round)
    assert (fresh(waiting).status, fresh(waiting).charge, fresh(done).score) == ("cancelled", "refunded", 0.5)
    assert current_lock(team) is None and featured_round() is None
    assert PendingMail.objects.get().user == team.captain
    member, api = signed_in(team.captain), api_client(team.captain)
    for path in ("/rounds/spring", "/portal", waiting.get_absolute_url()):
        assert "Wrong &lt;b&gt;task" in member.get(path).text
    assert api.get("/api/v1/rounds/spring").json()["state"] == "withdrawn"
    for refused in (
        lambda: enter(team, round),
        lambda: publishing.publish(round, None),
        lambda: interventions.rerun(done, None, "again"),
        lambda: load(opens=round.opens, closes=days(5)),
        lambda: load("later", qualify_from="spring"),
    ):
        with pytest.raises(RequestError, match="withdrawn"):
            refused()


def test_voidround_frees_an_unsent_pack_and_refuses_what_it_must(db, time_machine):
    make_pack("private")
    nomination = enter(make_team(), load(kind="final", packs=["private"]))
    load("later", qualify_from="spring"), make_round("done", published_at=days(0))
    for slug, reason, cause in (
        ("spring", " ", "give one"),
        ("spring", "x", "later takes its teams"),
        ("done", "x", "is published"),
    ):
        with pytest.raises(CommandError, match=cause):
            call_command("voidround", slug, reason=reason)
    call_command("voidround", "later", reason="Not needed")
    call_command("voidround", "spring", reason="Made by mistake")
    with pytest.raises(CommandError, match="already withdrawn"):
        call_command("voidround", "spring", reason="Twice")
    assert load("again", kind="final", packs=["private"]).pack_parts.exists()
    time_machine.move_to(days(2))
    assert (fresh(nomination).status, fresh(nomination).suspended, list(queue.due())) == (
        "cancelled",
        False,
        [],
    )


def titles():
    return list(Round.objects.order_by("pk").values_list("title", flat=True))


@pytest.mark.parametrize("half", ["spring", "spring-campaigns"])
def test_both_halves_of_a_duel_are_retitled_duplicated_withdrawn_and_deleted(organizer, send, duel, half):
    page = f"/organize/rounds/{half}"
    send(f"{page}/edit", title="Autumn" if half == "spring" else "Autumn: campaigns")
    assert titles() == ["Autumn: campaigns", "Autumn"]
    duel.admissions.create(team=make_team())
    send(f"{NEW_DUEL}?from={half}", title="Winter")
    copy = Round.objects.get(slug="spring-2")
    assert copy.campaigns_from.slug == "spring-2-campaigns" and copy.admissions.count() == 1
    Review(organizer, page, "withdraw", reason="Oops").confirm()
    assert [each.state for each in fresh(duel).linked_rounds] == ["withdrawn"] * 2
    review = Review(organizer, page, "delete")
    assert "Autumn: campaigns is deleted" in review.sentences and "Autumn is deleted" in review.sentences
    review.confirm()
    assert titles() == ["Winter: campaigns", "Winter"]


def test_a_duels_maps_are_corrected_in_both_halves(send, duel):
    enter(make_team(), duel)
    earlier = duel.commitment
    send("/organize/rounds/spring-campaigns/edit", episodes_per_task="3").confirm()
    duel = fresh(duel)
    assert duel.commitment != earlier and duel.terms()["episodes_per_task"] == 3
    assert duel.terms()["campaigns_commitment"] == duel.campaigns_from.commitment
    assert list(Submission.objects.order_by("round").values_list("episodes_total", flat=True)) == [3, 0]


def test_a_year_in_the_past_is_asked_about_and_can_be_corrected(organizer, send):
    named = {"slug": "spring", "title": "Spring", "kind": "final"}
    only_the_opening = send("/organize/new-round", **named, opens=typed(days(-360)), closes=typed(days(9)))
    assert "Is the date right" in only_the_opening.sentences
    review = send("/organize/new-round", **named, opens=typed(days(-360)), closes=typed(days(-350)))
    assert "is in the past" in review.sentences and not Round.objects.exists()
    review.confirm()
    assert "cases have been sent" not in organizer.get(EDIT).text
    send(EDIT, opens=typed(days(5)), closes=typed(days(15))).confirm()
    assert Round.objects.get().state == "upcoming"


def test_a_duel_that_started_in_the_wrong_year_starts_again(send, time_machine):
    send(NEW_DUEL, slug="spring", title="Spring", opens=typed(days(-360)), closes=typed(days(-350))).confirm()
    formats.sweep()
    assert Round.objects.get(slug="spring").defence_started_at
    closes = typed(days(15))
    for slug in ("spring", "spring-campaigns"):
        send(f"/organize/rounds/{slug}/edit", closes=closes).confirm()
    formats.sweep()
    duel = Round.objects.get(slug="spring")
    assert enter(make_team(), duel).waits_for_earlier_stage


def test_closing_calls_a_disqualified_finalist_that(organizer):
    heat = make_round("heat", closes=days(-0.01))
    teams = [make_team(name) for name in ("Cheats", "Sleepers")]
    for team in teams:
        finish(heat, team, 0.5)
    final = make_round("spring", kind="final", qualify_from=heat)
    qualifying.update_all()
    assert Entrant.objects.count() == 2
    disqualify(final, teams[0], None, "copied")
    assert organizer.get(PAGE).text.count("has not nominated") == 1
    sentences = Review(organizer, PAGE, "close").sentences
    assert (
        "disqualified, and are sent no case: Cheats." in sentences
        and "miss the final: Sleepers." in sentences
    )


def test_the_log_is_searched_by_act_title_and_reason(organizer):
    load("other")
    round = load(title="Coupe d'été")
    interventions.rerun(finish(round, make_team(), 0.5), None, "Power cut in Zürich")
    load(title="Renamed", opens=round.opens, closes=round.closes)
    for words, count in {"Re-run": 1, "cut in Zürich": 1, "d'été": 3, "renamed": 3, "nothing": 0}.items():
        assert organizer.get("/organize/log", {"q": words}).context["page"].paginator.count == count, words


def test_a_trial_is_listed_under_its_round(organizer):
    accepting.start_trial(make_user(is_staff=True), load(), make_agent(trial_team()))
    table = organizer.get("/organize/submissions?round=spring").text.partition("<tbody>")[2]
    assert ">Spring</a>" in table and "trial, unranked" in table


@pytest.mark.usefixtures("stopped_clock")
def test_no_link_or_form_of_a_frozen_rounds_public_view_leads_to_live_figures(organizer):
    round, teams = make_round("spring", freezes=days(-0.01)), [make_team(), make_team()]
    for team in teams:
        finish(round, team, 0.25, finished_at=days(-0.02), submitted_at=days(-0.03))
    finish(round, teams[0], 0.875)
    assert "0.875" in organizer.get("/rounds/spring/compare").text
    seen, to_visit = set(), {"/rounds/spring?public"}
    while to_visit:
        seen.add(address := to_visit.pop())
        page = organizer.get(address).getvalue().decode(errors="replace")
        assert "0.875" not in page, address
        links = re.findall(r'<a [^>]*href="(/(?:rounds/spring|teams/)[^"#]*)', page)
        to_visit |= set(map(html.unescape, links)) - seen
    assert "/rounds/spring/compare?public" in seen and any(each.startswith("/teams/") for each in seen)
    assert "public" in Sent(organizer.get("/rounds/spring/compare?public").text).fields


def test_a_duplicated_duel_keeps_its_start_of_the_defence_and_its_campaign_rules(send):
    dates = {"opens": typed(days(-1)), "closes": typed(days(1)), "defence_closes": typed(days(2))}
    send(NEW_DUEL, slug="spring", title="Spring", **dates)
    send("/organize/rounds/spring-campaigns/edit", rules="No phantoms.", reply_seconds="300").confirm()
    send(f"{NEW_DUEL}?from=spring")
    copy = Round.objects.get(slug="spring-2")
    assert (typed(copy.closes), copy.campaigns_from.rules) == (dates["defence_closes"], "No phantoms.")
    assert [each.reply_seconds for each in copy.linked_rounds] == [300, 30]


def test_moving_a_last_member_names_the_lost_nomination_and_moving_back_restores_it(organizer):
    team, _ = make_team("Ants"), make_team("Bees")
    nomination = enter(team, load(kind="final", lock_teams=False))
    page = f"/organize/people/{team.captain.pk}"
    for slug, said, status in [
        ("bees", "is withdrawn", "cancelled"),
        ("ants", "returns for: Ants", "queued"),
    ]:
        review = Review(organizer, page, "move", team=slug, reason="A mistake")
        assert said in review.sentences
        review.confirm()
        eligibility.reconcile()
        assert fresh(nomination).status == status


def test_a_roster_that_refills_an_emptied_team_brings_it_back(db):
    round = load(lock_teams=False)
    load_roster(read_roster(b"email,team\na@example.org,Ants\nb@example.org,Bees\n"), round, None, "")
    finish(round, Team.objects.get(name="Ants"), 0.5)
    load_roster(read_roster(b"email,team\na@example.org,Bees\nc@example.org,Ants\n"), round, None, "")
    assert LogEntry.objects.filter(action="disband_team").exists() and not round.disqualifications.exists()
