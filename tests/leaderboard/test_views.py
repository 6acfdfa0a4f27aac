import re

import pytest
from django.template.loader import render_to_string

from leaderboard import baselines, featured, round_page
from leaderboard.drawing import Scale
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify
from tests.factories import make_round, make_team, make_user
from tests.leaderboard.playing import ago, change, finish

pytestmark = pytest.mark.django_db


@pytest.fixture
def teams():
    return {name: make_team(name) for name in ("Alder", "Birch", "Cedar")}


@pytest.fixture
def round(teams):
    """Alder beats Birch on every case, by far less than the cases differ."""
    round = make_round("spring", tasks=["triage/1", "triage/2"], episodes_per_task=60)
    finish(round, teams["Alder"], [0.125, 0.875] * 30)
    finish(round, teams["Birch"], [0.0625, 0.8125] * 30)
    finish(round, teams["Cedar"], {"triage/1": 0.75, "triage/2": 0.0})
    return round


def listed(page):
    return re.findall(r'<th scope="row">\s*<a [^>]*><bdi>(.*?)</bdi>', page.text)


def text(page):
    return " ".join(re.sub("<[^>]*>", " ", page.text).split())


def test_the_board_is_sorted_and_paged_by_links(client, round, monkeypatch):
    monkeypatch.setattr(round_page, "PAGE_SIZE", 2)
    page = client.get("/leaderboard")
    assert listed(page) == ["Alder", "Birch"]
    assert 'href="?sort=triage%2F1"' in page.text
    assert "provisional" in page.text
    assert round.commitment in page.text
    assert listed(client.get("/rounds/spring?sort=triage%2F1")) == ["Cedar", "Alder"]
    assert listed(client.get("/rounds/spring?sort=-score&page=2")) == ["Alder"]
    assert listed(client.get("/rounds/spring?sort=%00&page=x")) == ["Alder", "Birch"]


def test_names_stay_text_on_every_page(client, round, teams):
    teams["Alder"].name = "<i>Alder</i>"
    teams["Alder"].save()
    pages = [client.get(f"/rounds/spring{path}").text for path in ("", "/teams/alder", "/compare")]
    for page in [*pages, render_to_string("leaderboard/_top.html", {"top": featured.top()})]:
        assert "&lt;i&gt;Alder" in page
        assert "<i>" not in page


def test_pairing_tells_apart_what_the_intervals_do_not(client, round):
    first, second, _ = client.get("/rounds/spring").context["rows"]
    assert first["interval"][0] < second["score"]
    assert "Alder is ahead" in text(client.get("/rounds/spring/compare?first=birch&second=alder"))
    assert "cannot tell the two apart" in text(client.get("/rounds/spring/compare?first=birch&second=cedar"))


@pytest.mark.usefixtures("made_up_scores")
def test_a_comparison_tells_of_single_tasks_and_cases_only_once_published(client, round):
    overall, *tasks = client.get("/rounds/spring/compare").context["lines"]
    assert "won" not in overall
    assert all(task.keys() == {"name", "first", "second", "difference"} for task in tasks)
    baselines.play_all(round)
    publish(change(round, closes=ago(seconds=0)), None)
    lines = client.get("/rounds/spring/compare?first=alder&second=cedar").context["lines"]
    assert [(line["won"], line["tied"], line["lost"]) for line in lines] == [
        (90, 0, 30),
        (30, 0, 30),
        (60, 0, 0),
    ]
    assert "reference (baseline) is ahead" in text(
        client.get("/rounds/spring/compare?second=baseline:reference")
    )
    assert round.bundle.digest in client.get("/rounds/spring").text
    replays = re.search(r'href="([^"]*)">Episodes', client.get("/rounds/spring/teams/alder").text)[1]
    assert client.get(replays).status_code == 200


@pytest.mark.parametrize(
    "path", ["/teams/nobody", "/compare?first=nobody", "/compare?second=baseline:%00", "x"]
)
def test_what_is_not_on_the_board_is_not_found(client, round, path):
    assert client.get(f"/rounds/spring{path}").status_code == 404


def test_only_a_team_itself_is_told_why_it_is_out(client, round, teams):
    disqualify(round, teams["Alder"], None, "two accounts")
    assert "two accounts" not in client.get("/rounds/spring").text
    client.force_login(teams["Alder"].captain)
    assert "two accounts" in client.get("/rounds/spring").text


def test_an_organizer_can_see_what_the_public_does(client, round):
    change(round, kind="final", closes=ago(minutes=1))
    client.force_login(make_user(is_staff=True))
    live, public = client.get("/rounds/spring"), client.get("/rounds/spring?public")
    assert ("organizers only" in live.text, "private" in live["Cache-Control"]) == (True, True)
    assert (len(listed(live)), listed(public)) == (3, [])
    assert "Sealed until publication" in public.text


def test_empty_boards_say_what_to_do(client):
    assert "No rounds yet" in client.get("/leaderboard").text
    upcoming = make_round(opens=ago(hours=-1))
    page = client.get("/leaderboard").text
    assert "free check" in page
    assert upcoming.commitment not in page
    assert "Nothing to compare" in client.get(f"/rounds/{upcoming.slug}/compare").text


def test_the_featured_round_is_the_latest_competition_with_a_board():
    make_round("practice", opens=ago(minutes=1))
    make_round("winter", opens=ago(days=90), closes=ago(days=60))
    make_round("spring", closes=ago(days=-1))
    make_round("sealed", kind="final", opens=ago(minutes=2))
    make_round("summer", opens=ago(days=-30), closes=ago(days=-60))
    assert featured.featured_round().slug == "spring"


@pytest.mark.parametrize(
    "values", [[], [0], [1], [0.5], [0.3, 0.3], [0, 1], [-1, 1], [0.612, 0.748], [-0.07, 0]]
)
def test_a_scale_holds_its_values_within_the_range_of_scores(values):
    scale = Scale.around(values)
    assert all(0 <= scale.percent(value) <= 100 for value in values)
    assert -1 <= scale.low < scale.high <= 1
    assert 2 <= len(scale.ticks()) <= 9
