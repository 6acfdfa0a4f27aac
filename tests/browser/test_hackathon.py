"""A hackathon from a new site to its result, through the pages alone."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.browser.playing import button
from tests.browser.test_course import PASSWORD, confirm, downloaded, link
from tests.browser.test_organize import sign_in
from tests.harness.needs import need
from tests.harness.processes import wait_for
from tests.harness.site import Site

EVENT = "Harbour Hackathon"
SUMS = "\n".join(["question,answer", *(f"What is {n} + {n * n}?,{n + n * n}" for n in range(1, 11))])
ADDER = """import re

def act(request):
    return {"answer": sum(map(int, re.findall("[0-9]+", request["observation"]["question"])))}
"""


@pytest.fixture(scope="module")
def site():
    """Always on PostgreSQL and Redis, as an event's would be."""
    need(shutil.which("bwrap"), "bubblewrap is not installed")
    with Site(servers=True, migrate=False, GEOSHIELD_SANDBOX="on") as new:
        new.first_start = new.manage("prepare")
        yield new.start()


def fill(page, **values):
    for name, value in values.items():
        page.locator("main").locator(f"[name={name}]").fill(value)


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def sign_up(page, email):
    page.goto("/")
    link(page, "Sign up").click()
    fill(page, email=email, password1=PASSWORD, password2=PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Create or join a team")


def set_up_event(organizer):
    link(organizer, "Event").click()
    fill(organizer, name=EVENT, tagline="One weekend, one agent.", accent="teal")
    button(organizer, "Save").click()
    expect(organizer).to_have_title(f"Event · {EVENT}")

    link(organizer, "Benchmarks").click()
    link(organizer, "Load questions").click()
    fill(organizer, name="sums")
    organizer.set_input_files("[name=file]", file("sums.csv", SUMS))
    organizer.select_option("[name=grader]", "number")
    button(organizer, "Load").click()
    link(organizer, "make one").click()
    fill(organizer, title="The Sprint", slug="sprint", episodes_per_task="6")
    fill(organizer, opens="2020-01-01T09:00", closes="2090-01-01T09:00")
    expect(organizer.locator("[name^='tasks:']:checked")).to_have_attribute("name", "tasks:sums/1")
    organizer.select_option("[name=needs_approval]", "true")
    organizer.select_option("[name=lock_teams]", "false")
    assert_usable(organizer)
    button(organizer, "Create the round").click()
    expect(organizer.locator("h1")).to_have_text("The Sprint")


def appoint(organizer, assistant, email):
    """The site sends no mail, so the address is unconfirmed and its owner needs a password link."""
    link(organizer, "Organize").click()
    link(organizer, "People").click()
    link(organizer, email).click()
    organizer.locator("#role").get_by_label("The Sprint").check()
    button(organizer, "Make an assistant").click()
    confirm(organizer, "Save", "The Sprint")
    expect(organizer.locator("#role .badge")).to_have_text("assistant")
    button(organizer, "Show a password link").click()
    assistant.goto(organizer.locator("#password-link code").text_content())
    for field in assistant.locator("[type=password]").all():
        field.fill(PASSWORD)
    button(assistant, "Set the password").click()
    expect(assistant.locator("main")).to_contain_text("You assist in The Sprint")


def open_round(organizer):
    link(organizer, "Organize").click()
    link(organizer, "The Sprint").click()


@pytest.mark.slow
def test_a_hackathon_from_a_new_site_to_its_result(visit, site):
    organizer, assistant, entrant, visitor = (visit() for _ in range(4))
    sign_in(organizer, site.first_start)
    set_up_event(organizer)
    sign_up(assistant, "mentor@example.org")
    appoint(organizer, assistant, "mentor@example.org")

    sign_up(entrant, "kite@example.org")
    fill(entrant, name="Red Kites")
    button(entrant, "Create the team").click()
    link(entrant, "Portal").click()
    expect(entrant.locator("#submit-step")).to_contain_text("Submit to The Sprint")
    assert_usable(entrant)
    link(entrant, "the organizers' approval").click()
    button(entrant, "Ask to enter").click()
    expect(entrant.locator("main")).to_contain_text("waiting for the organizers")
    open_round(organizer)
    assert_usable(organizer)
    button(organizer, "Approve Red Kites").click()
    expect(organizer.locator("#requests")).to_contain_text("No team is waiting")

    link(entrant, "Portal").click()
    entrant.locator("#rounds li", has_text="The Sprint").get_by_role("link", name="Questions").click()
    fill(entrant, text="May our agent use regular expressions?")
    button(entrant, "Ask").click()
    expect(entrant.locator("#questions li")).to_have_count(1)
    assistant.reload()
    link(assistant, "Questions 1 waiting").click()
    link(assistant, "Answer").click()
    fill(assistant, answer="Yes, anything in the **standard library**.")
    assert_usable(assistant)
    button(assistant, "Send the answer").click()
    expect(assistant.locator("main")).to_contain_text("shown to the team")
    link(entrant, "Portal").click()
    entrant.get_by_role("link", name="1 new answer").click()
    expect(entrant.locator(".answer strong")).to_have_text("standard library")

    link(entrant, "Portal").click()
    entrant.set_input_files("#upload [type=file]", file("mine.py", ADDER))
    button(entrant, "Upload and submit").click()
    expect(entrant).to_have_url(re.compile(r"/submissions/\d+$"))
    wait_for(lambda: assistant.goto("/organize/assisting") and assistant.get_by_text("1.000").count(), "1")
    expect(assistant.locator("tbody tr")).to_contain_text(["Red Kites"])
    assert_usable(assistant)
    assert assistant.request.get("/organize/rounds/sprint").status == 403
    entrant.reload()
    assert_usable(entrant)

    button(organizer, "Close now").click()
    confirm(organizer, "Close now", "The Sprint closes at once")
    expect(organizer.locator("main")).to_contain_text("The round is closed")
    wait_for(lambda: organizer.reload() and button(organizer, "Publish").count(), "the baselines")
    button(organizer, "Publish").click()
    confirm(organizer, "Publish", "cannot be undone")
    assert re.search(r"kite@example.org,.*,Red Kites,1.0,1,ranked", downloaded(organizer, "Grades as CSV"))

    visitor.goto("/")
    expect(visitor).to_have_title(re.compile(EVENT))
    assert_usable(visitor)
    visitor.goto("/rounds/sprint")
    expect(visitor.locator("main")).to_contain_text("published")
    expect(visitor.locator("tr", has_text="Red Kites").first).to_contain_text("1.000")
    assert_usable(visitor)
    with visitor.expect_download() as download:
        visitor.locator("a[href$='/bundle']").first.click()
    verified = site.run("geoshield", "verify", download.value.path())
    assert verified.returncode == 0, verified.stdout + verified.stderr
