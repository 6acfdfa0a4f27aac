"""What the portal and a run's page tell a team to do next, and that doing it works."""

import re
import shlex
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.utils import timezone

from accounts.teams import enrol
from geoshield.engine import Case
from geoshield.protocol.causes import Cause
from geoshield.registry import get_engine
from geoshield_site.cli import main
from rounds import rules
from rounds.models import PackPart
from submissions.intake import accepting
from submissions.models import PlayedEpisode, Submission
from submissions.runs.cases import plan_of
from submissions.runs.report import Report
from tests.factories import make_pack, make_round, make_user, signed_in
from tests.submissions.rows import enter, fresh, make_agent
from tests.submissions.stub import always, hang
from tests.submissions.test_starter import commands_on
from tests.submissions.test_uploads import heavy, play, upload


@pytest.fixture
def browser(team):
    return signed_in(team.captain)


def command(page, start):
    return next(text for text in commands_on(page) if text.startswith(f"geoshield {start}"))


def press_check(browser, page):
    """Send the page's first form for a check, and return the check."""
    action, form = re.search(
        r'<form method="post" action="([^"]*/check)".*?>(.*?)</form>', page, re.S
    ).groups()
    fields = {}
    for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form):
        fields.setdefault(name, []).append(value)
    return Submission.objects.get(pk=browser.post(action, fields).url.rpartition("/")[2])


def lose(run, cause, task, index=0):
    """End the run with one lost episode."""
    Submission.objects.filter(pk=run.pk).update(episodes_failed=1)
    play(run)
    PlayedEpisode.objects.filter(submission=run, task=task, index=index).update(failure=cause)
    return fresh(run)


@pytest.mark.django_db(transaction=True)
def test_the_check_after_a_timeout_times_out_too(team, browser, serve, work):
    stub = serve(act=hang)
    run = enter(team, make_round(tasks=["triage/2"], reply_seconds=0.1), stub.url)
    make_round(opens=timezone.now())
    work()
    page = browser.get(run.get_absolute_url()).text
    assert command(page, "check").endswith("--task triage/2 --reply-seconds 0.1")
    check = press_check(browser, page)
    work()
    assert (check.tasks, fresh(check).episodes_failed) == (["triage/2"], 3)
    assert {act["deadline_ms"] for act in stub.acts} == {100}
    assert "Submit to a round" not in browser.get(check.get_absolute_url()).text


def test_a_check_is_for_the_round_that_the_team_is_heading_for(team, browser):
    def checked():
        check = press_check(browser, browser.get("/portal").text)
        return check.tasks, check.reply_seconds

    agent, now = make_agent(team), timezone.now()
    older = make_round(tasks=["watch/1"], reply_seconds=2, opens=now - timedelta(days=1))
    make_round(tasks=["crisis/1"], reply_seconds=5)
    make_round(visibility="private", opens=now)
    make_round(opens=now + timedelta(days=1))
    assert checked() == (["crisis/1"], 5)
    browser.post(f"/portal/submit/{older.slug}", {"agent": agent.pk, "check": "1"})
    assert checked() == (["watch/1"], 2)
    assert f"--round {older.slug}" in command(browser.get("/portal").text, "submit")
    make_round(tasks=["triage/3"], opens=timezone.now())
    assert checked() == (["triage/3"], 30)
    assert not Submission.objects.exclude(round=None).exists()


def test_a_check_plays_none_of_its_rounds_cases_and_uses_none_up(team, api):
    round, agent = make_round(tasks=["triage/1", "watch/1"], reply_seconds=2), make_agent(team)
    round.pack_parts.add(*PackPart.objects.filter(pack=make_pack("secret")))
    reply = api.post(f"/api/v1/agents/{agent.pk}/check", {"round": round.slug})
    check = Submission.objects.get(pk=reply.json()["id"])
    assert [plan_of(check).case(task, 2) for task in check.tasks] == [Case(1, 2), Case(1, 2)]
    assert (check.reply_seconds, check.charge, team.roster_locks.count()) == (2, "free", 0)
    assert accepting.submit(team.captain, round, agent).attempt == 1


def test_a_check_reveals_no_private_round(team, api, browser):
    def answers():
        by_api = api.post(f"/api/v1/agents/{agent.pk}/check", {"round": "hush-hush"})
        by_page = browser.post(f"{agent.get_absolute_url()}/check", {"round": "hush-hush"})
        tabs = (
            browser.get("/portal?round=hush-hush").text
            + browser.get(f"{agent.get_absolute_url()}?round=hush-hush").text
        )
        return by_api.status_code, by_api.text, by_page.status_code, "Hush-Hush" in tabs

    agent = make_agent(team)
    without = answers()
    # A single short word could turn up in a page's random token.
    round = make_round("hush-hush", visibility="private", reply_seconds=7)
    assert answers() == without and not Submission.objects.exists()

    admission = round.admissions.create(team=team)
    check = lose(accepting.start_check(team.captain, agent, round=round), Cause.TIMEOUT, "triage/1")
    assert "Free check for Hush-Hush" in browser.get(check.get_absolute_url()).text
    admission.delete()
    round.reply_seconds = 9
    round.save()
    assert "hush-hush" not in browser.get(check.get_absolute_url()).text.lower()
    assert fresh(check).reply_seconds == 7


@pytest.mark.django_db(transaction=True)
def test_a_check_of_invalid_actions_leads_to_mending(team, browser, serve, work):
    make_round()
    check = accepting.start_check(
        team.captain, make_agent(team, serve(act=always(text="{}")).url), ["triage/1"]
    )
    work()
    page = browser.get(check.get_absolute_url()).text
    assert re.findall(r'class="button primary"[^>]*>(\w+)', page) == ["Check"]
    assert re.search(r'aria-current="step">\s*<h3>Run a free check', browser.get("/portal").text)


@pytest.mark.parametrize("ranked", [False, True])
def test_the_advice_for_an_exception_repeats_it(team, api, browser, tmp_path, monkeypatch, ranked):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    module = f"fragile_{ranked}"
    fatal = [get_engine("crisis").start(Case(2, 1, split)).observe() for split in ("train", "eval")]
    (tmp_path / f"{module}.py").write_text(
        f"def act(r): return 1 / 0 if r['observation'] in {fatal} else {{}}"
    )
    round, agent = make_round(tasks=["triage/1", "crisis/2"]), make_agent(team, "", spec=f"{module}:act")
    run = (
        accepting.submit(team.captain, round, agent)
        if ranked
        else accepting.start_check(team.captain, agent, round=round)
    )
    lose(run, Cause.EXCEPTION, "crisis/2", 1)

    advice = command(browser.get(run.get_absolute_url()).text, "benchmark" if ranked else "play")
    assert advice in api.get(f"/api/v1/submissions/{run.pk}").json()["failures"][0]["advice"]
    assert "triage" not in advice
    result = CliRunner().invoke(main, shlex.split(advice)[1:])
    assert result.exit_code == 1 and "ZeroDivisionError" in result.output
    seed = int(re.search(r"seed (\d+)", result.output if ranked else advice)[1])
    assert get_engine("crisis").start(Case(2, seed, "eval" if ranked else "train")).observe() in fatal
    assert module not in Report(fresh(run), for_organizer=True).failures[0].command


def test_the_advice_names_no_task_that_the_report_hides(team, settings):
    settings.GEOSHIELD_SANDBOX = True
    tasks = ["triage/1", "crisis/2"]
    held_out = lose(enter(team, make_round(tasks=tasks, holdout=0.5), ""), Cause.EXCEPTION, "crisis/2", 1)
    assert Report(held_out).failures == []
    uploaded = lose(
        upload(team, round=make_round(tasks=tasks), submit=True).submission, "exception", "crisis/2"
    )
    assert Report(uploaded).failures[0].command.endswith("--task triage/1 --task crisis/2")


@pytest.mark.parametrize("cause", [Cause.TIMEOUT, Cause.OFFLINE, Cause.EXCEPTION])
def test_a_connected_agents_advice_has_no_server_and_no_backticks(team, browser, cause):
    check = lose(accepting.start_check(team.captain, make_agent(team, ""), ["triage/1"]), cause, "triage/1")
    for address in (check.get_absolute_url(), check.episodes.get(failure=cause).get_absolute_url()):
        page = browser.get(address).text
        assert cause.label in page and not re.search("`|your server", page)


def test_the_rules_are_a_step_until_they_are_accepted(team, browser):
    round = make_round(rules="Be kind.")
    steps = re.search(r'id="first-steps".*?</section>', browser.get("/portal").text, re.S)[0]
    assert steps.index("Accept the rules") < steps.index(f"--round {round.slug}")
    make_round(opens=timezone.now())
    form = {"act": "accept", "digest": rules.digest(round.rules)}
    page = browser.post(f"/rounds/{round.slug}/rules", form, follow=True).text
    assert "Accept the rules" not in page and round.slug in command(page, "submit")


@pytest.mark.parametrize(("kind", "words"), [("upload", "mine:act --upload mine.py"), ("url", "submit URL")])
def test_the_first_command_enters_a_kind_that_the_round_takes(browser, settings, kind, words):
    settings.GEOSHIELD_SANDBOX = True
    make_round(accepts=[kind])
    assert words in command(browser.get("/portal").text, "submit")


def test_a_newcomer_to_a_team_gets_the_steps_and_replaces_no_nomination(team, browser):
    newcomer = make_user()
    enrol(newcomer, team)
    play(enter(team, make_round()))
    page = signed_in(newcomer).get("/portal").text
    assert re.search(r'aria-current="step">\s*<h3>Install', page)
    for text in (page, browser.get("/portal").text):
        assert all(part in text for part in ("# mine.py", "pip install", "Put a new token"))
    assert "--check" not in command(page, "submit")
    enter(team, make_round(kind="final"))
    assert command(signed_in(newcomer).get("/portal").text, "submit").endswith("--check")


def test_submit_enters_only_the_code_that_the_page_showed(team, browser, settings):
    def press_submit(page):
        choice = re.search(r'name="agent"><option value="([^"]*)"', page)[1]
        return browser.post(f"/portal/submit/{round.slug}", {"agent": choice, "key": "k"}, follow=True).text

    settings.GEOSHIELD_SANDBOX = True
    round = make_round()
    upload(team, round=round)
    stale = browser.get("/portal").text
    newer = upload(team, heavy(1, 1), round=round).agent.code_sha256
    refusal = press_submit(stale)
    assert "has been given other code meanwhile" in refusal and not round.submissions.exists()
    press_submit(refusal)
    assert round.submissions.get().code_sha256 == newer


def test_the_portal_leads_to_a_contest_before_practice_unless_it_declined_the_team(team, browser, settings):
    settings.GEOSHIELD_SANDBOX = True
    contest = make_round("cup", closes=timezone.now() + timedelta(days=1), needs_approval=True)
    make_round("practice")

    def offered(**query):
        context = browser.get("/portal", query).context
        return context["next_round"].slug, context["upload_form"].initial["round"]

    assert offered() == ("cup", "cup")
    assert offered(round="practice") == ("practice", "practice")
    contest.entry_requests.create(team=team, declined_because="Students only")
    assert offered() == ("practice", "practice")
