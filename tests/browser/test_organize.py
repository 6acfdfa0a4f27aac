import re
import uuid

from playwright.sync_api import expect

from tests.browser.checks import MARKUP, assert_markup_is_text, assert_usable
from tests.browser.network import holding_next
from tests.browser.playing import follow


def sign_in(page, printed, lands_on="/organize"):
    page.goto("/accounts/login/")
    page.fill("[name=login]", re.search(r"Email: +(\S+)", printed)[1])
    page.fill("[name=password]", re.search(r"Password: (\S+)", printed)[1])
    follow(page.locator("main").get_by_role("button", name="Sign in"))
    expect(page).to_have_url(re.compile(f"{lands_on}$"))


def test_a_rounds_times_are_typed_and_shown_in_the_readers_zone(visit, site):
    slug = f"zone-{uuid.uuid4().hex[:8]}"
    page = visit(timezone_id="America/New_York")
    sign_in(page, site.manage("addorganizer", f"{slug}@example.org"))
    page.get_by_role("link", name="New round").click()
    expect(page.locator("#zone-name")).to_have_text("America/New_York")
    typed = {"title": MARKUP, "slug": slug, "opens": "2091-01-15T09:00", "closes": "2091-07-15T09:00"}
    for name, value in typed.items():
        page.fill(f"[name={name}]", value)
    assert_usable(page)
    page.get_by_role("button", name="Create the round").click()
    assert_markup_is_text(page.locator("h1"))
    assert_usable(page)
    stored = site.api().get(f"/rounds/{slug}").json()
    assert (stored["opens"], stored["closes"]) == ("2091-01-15T14:00:00Z", "2091-07-15T13:00:00Z")

    page.get_by_role("link", name="Edit").click()
    expect(page.locator("[name=closes]")).to_have_value("2091-07-15T09:00")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("is unchanged")


def test_a_time_that_is_typed_before_the_forms_script_has_come_stays(visit, site):
    page = visit(timezone_id="America/New_York")
    sign_in(page, site.manage("addorganizer", f"{uuid.uuid4().hex}@example.org"))
    with holding_next(page, "**/rounds-zone*.js") as arrived:
        page.get_by_role("link", name="New round").click()
        arrived()
        page.fill("[name=opens]", "2091-01-15T09:00")
    expect(page.locator("#zone-name")).to_have_text("America/New_York")
    expect(page.locator("[name=opens]")).to_have_value("2091-01-15T09:00")


def test_every_tab_and_the_account_page_are_usable(page, site):
    sign_in(page, site.manage("addorganizer", f"{uuid.uuid4().hex}@example.org"))
    tabs = [tab.get_attribute("href") for tab in page.locator(".tabs a").all()]
    assert len(tabs) > 1
    for path in (*tabs, "/accounts/email/"):
        assert page.goto(path).ok
        assert_usable(page)


def test_the_round_form_offers_the_challenge_and_says_what_it_can_detect(page, site):
    sign_in(page, site.manage("addorganizer", f"{uuid.uuid4().hex}@example.org"))
    page.get_by_role("link", name="New round").click()
    advice = page.locator("#task-advice")
    expect(page.locator("[name='tasks:watch/3']")).to_be_checked()
    expect(advice).to_contain_text("can detect a lead")
    challenge = advice.inner_text()
    assert "solves" not in challenge

    page.get_by_role("button", name="Triage and crisis").dblclick()
    expect(page.locator("[name='tasks:watch/3']")).not_to_be_checked()
    expect(advice).to_contain_text("already solves triage/1")
    page.fill("[name=episodes_per_task]", "0")
    expect(advice).to_contain_text("episodes_per_task: must be a whole number")
    page.get_by_role("button", name="Challenge").click()
    expect(advice).to_have_text(challenge)


def test_saving_twice_from_a_zone_that_the_server_does_not_know_moves_no_time(visit, site):
    slug = f"zone-{uuid.uuid4().hex[:8]}"
    site.load_round(f"""
        slug = "{slug}"
        title = "Zoned"
        kind = "open"
        opens = 2020-01-01T00:00:00Z
        closes = 2091-01-15T12:00:00Z
        tasks = ["triage/1"]
        episodes_per_task = 1
    """)
    page = visit(timezone_id="Asia/Kolkata")
    page.add_init_script("""{
        const real = Intl.DateTimeFormat.prototype.resolvedOptions;
        Intl.DateTimeFormat.prototype.resolvedOptions = function () {
            return {...real.call(this), timeZone: "Asia/New"};
        };
    }""")
    sign_in(page, site.manage("addorganizer", f"{slug}@example.org"))
    for _ in range(2):
        page.goto(f"/organize/rounds/{slug}/edit")
        expect(page.locator("[name=closes]")).to_have_value("2091-01-15T17:30")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("status")).to_contain_text("is unchanged")

    follow(page.get_by_role("link", name="Edit"))
    page.fill("[name=freezes]", "2021-01-01T05:30")
    follow(page.get_by_role("button", name="Save"))
    expect(page.locator("#review")).to_contain_text("The freeze is in the past")
    page.get_by_role("link", name="Go back").click()
    expect(page.locator("[name=freezes]")).to_have_value("2021-01-01T05:30")
    expect(page.locator("[name=closes]")).to_have_value("2091-01-15T17:30")
    page.get_by_role("button", name="Save").click()
    page.locator("#review").get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Changed freezes in")
    assert site.api().get(f"/rounds/{slug}").json()["freezes"] == "2021-01-01T00:00:00Z"
