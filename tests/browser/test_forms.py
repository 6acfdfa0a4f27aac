"""Forms under a double click, a reload, Back, a lost reply and an ended login."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.browser.network import holding_next, lose_next_reply
from tests.browser.playing import button, follow
from tests.browser.test_journeys import PASSWORD, create_team, sign_up
from tests.submissions.rows import NEVER_CALLED


@pytest.fixture
def member(page):
    sign_up(page)
    create_team(page, f"Team {uuid.uuid4().hex[:8]}")
    return page


def fill_in_agent(page, name):
    page.goto("/portal/agents/new")
    page.get_by_label("Name").fill(name)
    page.get_by_label("URL").fill(NEVER_CALLED)


def secret_on(page):
    return page.locator(".command code").first.text_content()


def test_registering_acts_once_however_the_form_comes_to_be_sent_again(member):
    page, posts = member, []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    fill_in_agent(page, "Twice")
    # A page that is being left takes no commands, so a reply cues the second click, once the site has acted.
    click_twice = "(it) => { fetch('/health').then(() => it.click()); it.click(); }"
    with holding_next(page, "**/agents/new") as first:
        with holding_next(page, "**/health") as cue:
            button(page, "Register").evaluate(click_twice)
            cue()
            first().fetch(max_redirects=0)
        secret = secret_on(page)
    assert (len(posts), secret[:6]) == (2, "whsec_")
    page.reload()
    page.get_by_role("link", name="Back to the portal").click()
    page.go_back()
    assert (secret_on(page), len(posts)) == (secret, 2)

    fill_in_agent(page, "Lost")
    lose_next_reply(page, "**/agents/new")
    button(page, "Register").click()
    page.wait_for_url("chrome-error://**")
    page.reload()
    assert secret_on(page).startswith("whsec_")
    page.goto("/portal")
    expect(page.locator("#agents h3")).to_have_text(["Lost", "Twice"])


def test_a_page_with_a_new_token_stays_live_and_one_with_errors_sends_nothing_again(member):
    page, posts = member, []
    page.goto("/portal")
    button(page, "Put a new token in the command").click()
    command = page.locator("#submit-step code", has_text=re.compile("[0-9a-f]{64}")).first
    before, address = command.text_content(), page.url

    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    fill_in_agent(page, "Added since")
    page.get_by_label("URL").fill("ftp://127.0.0.1/")
    button(page, "Register").click()
    expect(page.get_by_label("URL")).to_be_focused()
    page.goto("/leaderboard")
    page.go_back()
    page.reload()
    assert len(posts) == 1
    fill_in_agent(page, "Added since")
    button(page, "Register").click()
    secret_on(page)

    page.goto(address)
    expect(page.locator("#agents h3")).to_have_text(["Added since"])
    expect(command).to_contain_text(re.search("[0-9a-f]{64}", before)[0])


def sign_in(page, email):
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Sign in").click()


def test_what_was_typed_outlives_an_ended_login_but_only_for_the_same_person(member, visit):
    page, name = member, member.get_by_label("Name")
    email = page.locator("#account").get_attribute("title")
    fill_in_agent(page, "Kept")
    page.get_by_label("URL").fill("ftp://127.0.0.1/")
    button(page, "Register").click()
    expect(page.get_by_label("URL")).to_be_focused()
    page.get_by_label("URL").fill(NEVER_CALLED)
    page.get_by_label("Bearer token").fill("a-secret")
    page.context.clear_cookies(name="sessionid")
    follow(button(page, "Register"))
    expect(page.get_by_text("You were signed out")).to_be_visible()
    assert "a-secret" not in page.evaluate("JSON.stringify(sessionStorage)")
    sign_in(page, email)
    expect(page.get_by_text("What you had typed is back")).to_be_visible()
    expect(name).to_have_value("Kept")

    # Signing in from another tab replaces this cookie.
    page.may_fail_requests = True
    page.context.clear_cookies(name="csrftoken")
    button(page, "Register").click()
    page.get_by_role("link", name="Back to what you typed").click()
    expect(name).to_have_value("Kept")
    button(page, "Register").click()
    secret_on(page)
    page.goto("/portal/agents/new")
    expect(name).to_have_value("")

    other = visit()
    sign_up(other)
    create_team(other, f"Team {uuid.uuid4().hex[:8]}")
    name.fill("Private")
    page.context.clear_cookies(name="sessionid")
    page.reload()
    sign_in(page, other.locator("#account").get_attribute("title"))
    page.wait_for_url("**/agents/new")
    page.wait_for_function("() => !sessionStorage.length")
    expect(name).to_have_value("")


def test_a_new_token_outlives_an_error_in_another_field(member, site):
    page, token = member, uuid.uuid4().hex
    fill_in_agent(page, "Scout")
    button(page, "Register").click()
    page.locator(".eyebrow").get_by_role("link", name="Agent").click()
    page.get_by_label("Bearer token").fill(token)
    page.get_by_label("URL").fill("ftp://127.0.0.1/")
    button(page, "Save").click()
    expect(page.get_by_label("URL")).to_be_focused()
    page.get_by_label("URL").fill(NEVER_CALLED)
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    stored = site.python(f"""
        from accounts.encryption import decrypt
        from submissions.models import Agent
        print(decrypt(Agent.objects.get(pk={re.search(r"agents/([0-9]+)", page.url)[1]}).sealed_token))
    """)
    assert stored.strip() == token


def test_the_portal_follows_a_refund_and_keeps_the_chosen_agent(member, site):
    page, slug = member, f"refund-{uuid.uuid4().hex[:8]}"
    site.load_round(f"""
        slug = "{slug}"
        title = "{slug}"
        kind = "open"
        opens = 2020-03-01T09:00:00Z
        tasks = ["triage/1"]
        episodes_per_task = 2
    """)
    for name in ("Older", "Newer"):
        fill_in_agent(page, name)
        button(page, "Register").click()
        secret_on(page)
    page.goto("/portal")
    offer = page.locator("#rounds li", has_text=slug)
    offer.get_by_role("button", name="Submit").click()
    page.wait_for_url("**/submissions/*")
    run = page.url
    page.clock.install()
    page.goto("/portal")
    offer.get_by_label("Agent").select_option(label="Older")
    offer.evaluate("(it) => (it.dataset.stale = '')")
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    page.request.post(f"{run}/cancel", form={"csrfmiddlewaretoken": token})
    page.clock.fast_forward(15_000)
    expect(page.locator("[data-stale]")).to_have_count(0)
    expect(offer).to_contain_text("5 submissions left today")
    expect(offer.locator("option:checked")).to_have_text("Older")
