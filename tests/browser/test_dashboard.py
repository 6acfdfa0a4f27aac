import json
import re
import shlex
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import all_task_names, get_engine, get_task
from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable
from tests.browser.chromium import NARROW
from tests.browser.playing import ENTER, button, enter_triage, expect_score, expect_step, open_task

HUGE_SEED = 2**130 + 1

LONGEST_TASKS = ("watch/2", "watch/3")


def hold(request):
    """A destination stands on the dashboard until it is cleared, which is needed only once."""
    units = ("drones", "patrols") if request["step"] == 4 else ()
    return {kind: [None] * len(request["observation"][kind]) for kind in units}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in LONGEST_TASKS)) for name in all_task_names()],
)
def test_each_task_played_by_hand_scores_as_in_the_engine(page, name):
    engine, task = get_task(name)
    agent = engine.agents()["rules" if engine.name == "crisis" else "reference"]

    def visitor(request):
        # Filling in every step of a long episode would be slow, and show nothing more.
        if request["step"] >= 4:
            return {"allocations": {}} if engine.name == "crisis" else hold(request)
        action = agent(request)
        if "forecast" in action:  # The sliders have whole percents.
            action["forecast"] = {site: round(chance, 2) for site, chance in action["forecast"].items()}
        return action

    played = runner.play(engine, Case(task.task_id, HUGE_SEED), visitor)
    open_task(page, engine.id, task.task_id, HUGE_SEED)
    expect(page.locator("#task-name")).to_have_text(task.name)
    for number, action in enumerate(played.actions, start=1):
        ENTER[engine.name](page, action)
        expect_step(page, number)
    expect_score(page, played.score)
    expect(page.locator("#outcome")).to_be_focused()


@pytest.mark.parametrize(
    ("env", "task_id"), [("triage", 2), ("triage", 3), ("crisis", 4), ("watch", 1), ("watch", 4)]
)
def test_the_dashboard_is_usable(page, env, task_id):
    open_task(page, env, task_id, 1)
    assert_usable(page)


def test_a_task_shows_only_its_own_inputs(page):
    for task in get_engine("triage").tasks:
        open_task(page, "triage", task.task_id, 1)
        names = page.locator("#orders [name]").evaluate_all("(all) => all.map(({ name }) => name)")
        assert set(names) == {"action", *task.details["fields"]} - {"target_sector"}


def test_intel_arrives_without_losing_what_was_typed(page):
    twin, _ = open_task(page, "triage", 4, 5)
    page.get_by_label("Reasoning").fill(MARKUP)
    button(page, "Request verification").click()
    intel = twin.step({"action": "request_verification"}).observation["hint"]
    expect(page.locator("#situation .intel")).to_contain_text(intel.splitlines()[0])
    enter_triage(page, {"action": "covert_operation"})
    assert_markup_is_text(page.locator("#last-step"))


def test_the_keyboard_alone_plays_an_episode(page):
    twin, _ = open_task(page, "triage", 1, 5)
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator("#orders :focus").count():
            break
    page.keyboard.press("Enter")
    expect_step(page, 1)
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    twin.step({"action": "request_context"})
    expect_score(page, twin.step({"action": "flag_for_review"}).info["score"])
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#task-name")).to_be_focused()


def test_the_map_shows_every_zone_and_link_on_a_phone(visit):
    page = visit(viewport=NARROW)
    _, first = open_task(page, "crisis", 4, 1)
    city = page.locator(".map:visible")
    assert sorted(city.locator(".name").all_text_contents()) == sorted(first.observation["zones"])
    assert 2 * city.locator(".road").count() == sum(map(len, first.observation["neighbours"].values()))


def test_more_units_than_are_idle_cannot_be_sent(page):
    _, first = open_task(page, "crisis", 1, 1)
    page.get_by_label("Fire units to Downtown", exact=True).fill(
        str(first.observation["idle_resources"]["fire_units"] + 1)
    )
    expect(page.locator(".dispatch thead")).to_contain_text("1 over")
    button(page, "Dispatch").click()
    button(page, "Fewer: Fire units to Downtown").click()
    button(page, "Dispatch").click()
    expect_step(page, 1)
    expect(page.locator("#log")).not_to_contain_text("ERR")


def test_a_built_in_agent_can_be_watched(page):
    open_task(page, "triage", 3, 9)
    button(page, "Let it play").click()
    engine = get_engine("triage")
    expect_score(page, runner.play(engine, Case(3, 9), engine.agents()["reference"]).score)
    expect(button(page, "Let it play")).to_be_visible()


def test_the_choice_lives_in_the_url_and_the_episode_survives_a_reload(page):
    page.goto("/")
    page.get_by_role("link", name="Play a task").first.click()
    expect(page).to_have_url(re.compile(r"\?env=triage-v2&task=1&seed=\d+$"))
    button(page, "Request context").click()
    expect_step(page, 1)
    page.get_by_label("Environment").select_option("crisis")
    expect(page).to_have_url(re.compile(r"\?env=crisis&task=1&seed=\d+$"))
    button(page, "Dispatch").click()
    expect(page.locator("#clock")).to_have_text("Step 1 of 12")
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page).to_have_url(re.compile("#main$"))
    page.reload()
    expect(page.locator("#clock")).to_have_text("Step 1 of 12")
    page.evaluate("history.go(-2)")
    expect(page.locator("#clock")).to_have_text("Step 1 of 3")


def test_a_url_that_names_nothing_says_so(page):
    page.goto(f"/dashboard?{httpx.QueryParams(env=MARKUP, task=9, seed='1.5')}")
    expect(page.get_by_role("alert")).to_contain_text("no task “9”")
    expect(page.get_by_role("alert")).to_contain_text("no seed “1.5”")
    assert_markup_is_text(page.get_by_role("alert"))


def test_the_last_call_runs_in_a_shell(page):
    open_task(page, "triage", 3, 2)
    action = {"action": "deploy_to_sector_a", "reasoning": 'It\'s "$HOME", \\ \nso A.'}
    enter_triage(page, action)
    expect_step(page, 1)
    command = page.locator("#curl").text_content()
    assert json.loads(shlex.split(command)[-1])["action"] == action
    done = subprocess.run(["sh", "-c", f"{command} --noproxy '*'"], capture_output=True, check=True)
    expect_score(page, json.loads(done.stdout)["info"]["score"])


def test_a_lost_reply_is_said_in_words_and_costs_no_step(page):
    def lose_reply(route):
        route.fetch()
        route.abort()

    page.may_fail_requests = True
    open_task(page, "triage", 2, 1)
    page.route("**/step", lose_reply, times=1)
    button(page, "Request analysis").click()
    expect(page.get_by_role("alert")).to_contain_text("The connection to the server is lost.")
    # The server took the request for intel, so this decision must not be shown as step 1.
    enter_triage(page, {"action": "weapons_cache", "threat_level": 5})
    expect_step(page, 1)
    expect(page.locator("#last-step")).to_contain_text("Request analysis")
    expect(page.get_by_role("radio", name="Weapons cache")).to_be_checked()


def test_an_expired_episode_is_said_in_words(page):
    page.may_fail_requests = True
    open_task(page, "triage", 1, 1)
    assert page.request.delete(f"/session/{page.evaluate('history.state.sessionId')}").ok
    button(page, "Request context").click()
    expect(page.get_by_role("alert")).to_contain_text("This episode has expired")
    button(page, "Start it again").click()
    button(page, "Request context").click()
    expect_step(page, 1)


def test_an_environment_without_a_view_is_played_with_a_form_from_its_schema(page):
    listed = page.request.get("/envs").json()
    listed["environments"][0]["name"] = "newcomer"
    page.route("**/envs", lambda route: route.fulfill(json=listed))
    page.goto("/dashboard?env=newcomer&seed=1")
    expect(page.locator("#situation")).to_contain_text("Steps remaining")
    page.get_by_label("Action", exact=True).select_option(label="Ignore")
    button(page, "Send").click()
    expect(page.locator("#log")).to_contain_text('{"action":"ignore"}')
    expect(page.locator("#log")).to_contain_text("END")
