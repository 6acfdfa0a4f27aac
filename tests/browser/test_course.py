"""The recipe for a course in docs/organize/index.md, followed from a new site."""

import csv
import gzip
import io
import re

import pytest
from playwright.sync_api import expect

from tests.browser.checks import assert_usable
from tests.browser.playing import button
from tests.harness.processes import ROOT, wait_for
from tests.harness.site import Site

PASSWORD = "a long test password"


@pytest.fixture(scope="module")
def site():
    """Always on PostgreSQL and Redis, as a course's would be."""
    with Site(servers=True, migrate=False, GEOSHIELD_SIGNUP="closed") as new:
        new.first_start = new.manage("prepare")
        new.start_web()
        yield new


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def downloaded(page, name):
    # A download stops a page that is still loading, which then never reports that it has loaded.
    page.wait_for_load_state()
    with page.expect_download() as download:
        link(page, name).click()
    return download.value.path().read_text("utf-8-sig")


def confirm(page, verb, words):
    expect(page.locator("#review")).to_contain_text(words)
    assert_usable(page)
    page.locator("#review").get_by_role("button", name=verb).click()


@pytest.mark.slow
def test_a_course_from_a_new_site_to_its_grades(visit, site):
    lecturer = visit()
    lecturer.goto("/organize")
    expect(link(lecturer, "Sign up")).to_have_count(0)
    lecturer.fill("[name=login]", re.search(r"Email: +(\S+)", site.first_start)[1])
    lecturer.fill("[name=password]", re.search(r"Password: (\S+)", site.first_start)[1])
    lecturer.locator("main").get_by_role("button", name="Sign in").click()
    expect(lecturer.locator("#not-evaluating")).to_contain_text("no worker is alive")
    site.start_worker(), site.start_sweeper()

    link(lecturer, "New round").click()
    typed = {
        "title": "Agents 101",
        "slug": "agents-101",
        "rules": "Your **own** work.",
        "episodes_per_task": "2",
    }
    for name, value in {**typed, "opens": "2020-01-01T09:00", "closes": "2090-01-01T09:00"}.items():
        lecturer.fill(f"[name={name}]", value)
    lecturer.get_by_label("Visibility").select_option("private")
    for box in lecturer.locator("[name^='tasks:']").all():
        box.set_checked(box.get_attribute("name") == "tasks:triage/1")
    button(lecturer, "Create the round").click()

    lecturer.get_by_label("Roster file").set_input_files(ROOT / "tests/rounds/roster.csv")
    button(lecturer, "Preview").click()
    expect(lecturer.get_by_role("region", name="Preview")).to_contain_text("00071")
    confirm(lecturer, "Load the roster", "4 people in 3 teams")
    links = {
        row["email"]: row["link"]
        for row in csv.DictReader(io.StringIO(downloaded(lecturer, "Password links")))
    }
    assert_usable(lecturer)

    student = visit()
    student.goto(links["ida@example.org"])
    assert_usable(student)
    for field in student.locator("[type=password]").all():
        field.fill(PASSWORD)
    button(student, "Set the password").click()
    student.goto("/portal/team")
    student.get_by_label("Name of a new token").fill("laptop")
    student.get_by_label("Name of a new token").press("Enter")
    token = student.locator("#new-token code").text_content()
    submit = ("geoshield", "submit", "--agent", "rules", "--round", "agents-101", "--site", site.url)
    refused = site.run(*submit, GEOSHIELD_TOKEN=token)
    assert refused.returncode != 0
    student.goto(re.search(r"http\S+/rules", refused.stderr)[0])
    assert_usable(student)
    button(student, "Accept the rules").click()
    expect(student.locator("main")).to_contain_text("has accepted the rules")
    done = site.run(*submit, GEOSHIELD_TOKEN=token)
    assert done.returncode == 0, done.stderr

    link(lecturer, "Who accepted which text").click()
    expect(lecturer.locator("table")).to_contain_text("ida@example.org")
    lecturer.go_back()
    button(lecturer, "Close now").click()
    confirm(lecturer, "Close now", "Agents 101 closes at once")
    expect(lecturer.locator("main")).to_contain_text("The round is closed")
    wait_for(lambda: lecturer.reload() and button(lecturer, "Publish").count(), "the baselines")
    expect(lecturer.locator("#not-evaluating")).to_have_count(0)
    button(lecturer, "Publish").click()
    confirm(lecturer, "Publish", "cannot be undone")
    grades = list(csv.DictReader(io.StringIO(downloaded(lecturer, "Grades as CSV"))))
    assert [(row["id"], row["rank"]) for row in grades] == [
        ("00071", "1"),
        ("00072", "1"),
        ("00073", ""),
        ("00074", ""),
    ]
    assert grades == list(csv.DictReader(io.StringIO(site.manage("grades", "agents-101"))))
    assert site.api().get("/rounds/agents-101/bundle").status_code == 404

    student.goto("/accounts/data/")
    assert_usable(student)
    assert "Ida Sample" in downloaded(student, "Download my data")
    student.get_by_label("Your password").fill(PASSWORD)
    button(student, "Delete my account").click()
    expect(student.locator("main")).to_contain_text("Your account is deleted")
    site.manage("backup", "after.backup")
    with gzip.open(site.folder / "after.backup", "rt") as backup:
        assert not re.search("ida@|Ida Sample", backup.read())
    (site.folder / "bundle.jsonl").write_bytes(
        lecturer.request.get("/api/v1/rounds/agents-101/bundle").body()
    )
    assert site.run("geoshield", "verify", "bundle.jsonl").returncode == 0
