"""History, the projector's data, and what other sites and programs fetch."""

import re
from datetime import UTC, datetime
from io import BytesIO

import pytest
from django.test import Client
from PIL import Image

from event.look import Look
from leaderboard import baselines, cache, card, history
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify
from tests.factories import make_round, make_team
from tests.leaderboard.playing import ago, change, finish

pytestmark = pytest.mark.django_db


@pytest.fixture
def teams():
    return {name: make_team(name) for name in ("Alder", "Birch", "Cedar")}


@pytest.fixture
def round(teams):
    round = make_round("spring", title="Spring", episodes_per_task=2)
    runs = [("Alder", 0.25), ("Birch", 0.5), ("Alder", 0.125), ("Cedar", 0.375), ("Alder", 0.75)]
    for number, (name, score) in enumerate(runs):
        finish(round, teams[name], score, finished_at=ago(minutes=50 - number))
    return round


def close_and_publish(round):
    baselines.play_all(change(round, closes=ago(seconds=0)))
    publish(round, None)


def lines(page):
    return {each["name"]: [step[1] for step in each["steps"]] for each in page.context["chart"]["series"]}


@pytest.mark.usefixtures("stopped_clock")
def test_the_news_are_the_improvements_and_never_a_run_that_was_not_on_the_board(client, round, teams):
    page = client.get("/rounds/spring")
    assert [(each["name"], each["before"], each["score"], each["rank"]) for each in page.context["news"]] == [
        ("Alder", 0.25, 0.75, 1),
        ("Cedar", None, 0.375, 3),
        ("Birch", None, 0.5, 2),
        ("Alder", None, 0.25, None),
    ]
    assert "0.125" not in page.text
    disqualify(round, teams["Alder"], None, "Copied.")
    assert "Alder" not in client.get("/rounds/spring").text


def test_the_chart_has_the_leaders_and_any_team_that_is_picked(client, round, monkeypatch):
    monkeypatch.setattr(history, "LEADERS", 1)
    assert lines(client.get("/rounds/spring")) == {"Alder": [0.25, 0.75]}
    page = client.get("/rounds/spring", {"team": [" CEDAR", "birch", "<i>\0"], "utm_source": "mail"})
    assert lines(page) == {"Alder": [0.25, 0.75], "Cedar": [0.375], "Birch": [0.5]}
    assert "is called <bdi>&lt;i&gt;" in page.text and "utm_source" not in page.text
    assert 'href="?team=cedar&amp;sort=-score"' in client.get("/rounds/spring?team=cedar").text


@pytest.mark.usefixtures("made_up_scores")
def test_a_team_has_one_page_with_a_final_only_once_it_is_published(client, round, teams):
    final = make_round("final", kind="final", opens=ago(minutes=1))
    finish(final, teams["Birch"], 0.875)

    def results():
        found = client.get("/teams/birch").context["results"]
        return [(each["leaderboard"].round.slug, each["row"]["rank"]) for each in found]

    assert results() == [("spring", 2)]
    close_and_publish(final)
    assert results() == [("final", 1), ("spring", 2)]
    assert 'href="/teams/birch"' in client.get("/rounds/spring/teams/birch").text


@pytest.mark.parametrize(("freezes", "watched"), [(False, True), (True, True), (True, False)])
@pytest.mark.usefixtures("made_up_scores")
def test_a_reveal_starts_from_the_last_board_that_the_public_saw(client, teams, freezes, watched):
    round = make_round("held", episodes_per_task=2, holdout=0.5)
    finish(round, teams["Alder"], [0.75, 0.25])
    finish(round, teams["Birch"], [0.5, 0.5])
    change(round, freezes=ago(seconds=0) if freezes else None)
    finish(round, teams["Cedar"], [0.875, 0.375])
    if watched:
        assert client.get("/rounds/held/screen").context["replays"] == []
    close_and_publish(round)
    shown = client.get("/rounds/held/screen").context
    seen = [(row["team"], row["last_seen"] and row["last_seen"]["rank"]) for row in shown["rows"]]
    assert seen == list(zip(["Birch", "Cedar", "Alder"], [2, None, 1] if freezes else [3, 1, 2], strict=True))

    make_round("next")
    replays = client.get("/rounds/next/screen").context["replays"]
    assert replays == shown["replays"] and client.get(replays[0]["url"]).status_code == 200
    assert client.get("/rounds/next/screen?replays=off").context["replays"] == []
    change(round, visibility="private")
    assert client.get("/rounds/next/screen").context["replays"] == []


def test_only_the_embed_may_be_framed_and_it_knows_no_viewer(client, round, teams):
    client.force_login(teams["Alder"].captain)
    framed = client.get("/rounds/spring/embed?top=2")
    assert "X-Frame-Options" not in framed and "frame-ancestors *" in framed["Content-Security-Policy"]
    assert framed.content == Client().get("/rounds/spring/embed?top=2").content
    assert not framed.cookies and "<form" not in framed.text
    assert "Birch" in framed.text and "Cedar" not in framed.text
    assert all(
        "Alder" in client.get(f"/rounds/spring/embed?top={top}").text for top in ("0", "x", "9" * 5000)
    )
    for path in ("", "/live", "/screen", "/compare", "/teams/alder", "x/embed"):
        reply = client.get(f"/rounds/spring{path}")
        assert reply["X-Frame-Options"] == "DENY"
        assert "frame-ancestors 'none'" in reply["Content-Security-Policy"]


def test_a_visitor_cannot_fill_the_cache_by_asking_for_every_number_of_rows(client, round):
    cache.clear()
    for top in range(990, 1000):
        client.get(f"/rounds/spring/embed?top={top}")
    assert len({name for *_, name in cache._entries if name[0] == "top"}) == 1


def test_a_links_picture_and_its_address_follow_the_board(client, round, teams):
    def preview():
        address = re.search(r'"og:image" content="http://testserver(.*?)"', client.get("/leaderboard").text)[
            1
        ]
        return address, client.get(address).content

    before = preview()
    assert Image.open(BytesIO(before[1])).size == (1200, 630)
    finish(round, teams["Cedar"], 0.875)
    assert all(old != new for old, new in zip(before, preview(), strict=True))


@pytest.mark.parametrize(
    ("name", "drawn"), [("Łuków 🚀", "Luków"), ("北京队", "the-slug"), ("🚀", "the-slug")]
)
def test_a_picture_spells_a_name_with_the_letters_that_it_has(name, drawn):
    def picture(name):
        return card.draw(
            card.Card("Spring", "spring", "open", (card.Row(1, name, "the-slug", 0),), "", ""), Look()
        )

    assert picture(name) == picture(drawn) != picture("Other")


def test_the_calendar_has_each_date_and_keeps_a_title_as_text(client):
    title = "Zürich; a,b\\ " + "é" * 70 + "\nEND:VEVENT"
    round = make_round("spring", title=title, closes=datetime(2099, 3, 1, 12, 30, tzinfo=UTC))
    make_round("mistake", withdrawn_at=ago(seconds=1))

    def read():
        content = client.get("/rounds.ics").content
        assert max(len(line.decode().encode()) for line in content.split(b"\r\n")) <= 75
        return content.decode().replace("\r\n ", "").split("\r\n")

    before = read()
    assert before.count("END:VEVENT") == 2 and "DTSTART:20990301T123000Z" in before
    assert rf"SUMMARY:Zürich\; a\,b\\ {'é' * 70} END:VEVENT closes" in before
    change(round, closes=datetime(2099, 3, 2, tzinfo=UTC))
    assert [line for line in read() if line.startswith(("UID", "DTSTART:2099"))] == [
        "UID:spring-opens@testserver",
        "UID:spring-closes@testserver",
        "DTSTART:20990302T000000Z",
    ]
