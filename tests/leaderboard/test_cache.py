"""Every address is read before each change, so that a cache would have the old board to give."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from leaderboard import baselines, cache
from leaderboard.publishing import publish
from leaderboard.rulings import disqualify, reinstate
from organize.erasure import erase
from rounds.access import admit
from tests.factories import api_client, make_round, make_team, make_user
from tests.leaderboard.playing import ago, change, finish, start

pytestmark = pytest.mark.django_db

PAGES = ("/rounds/spring", "/rounds/spring/standings.csv")
API = ("/api/v1/rounds/spring/leaderboard", "/api/v1/rounds/spring/leaderboard.csv")


class Viewer:
    """Keeps each reply, and sends its ETag, as a browser does."""

    def __init__(self, user=None):
        self.browser, self.api, self.kept = Client(), api_client(user), {}
        if user:
            self.browser.force_login(user)

    def get(self, path):
        tag = self.kept[path].get("ETag") if path in self.kept else None
        reply = (self.api if path in API else self.browser).get(path, headers={"If-None-Match": tag or ""})
        if reply.status_code != 304:
            self.kept[path] = reply
        return self.kept[path]

    def finds(self, text):
        """Whether it is at all of the board's addresses; it must be at all or none."""
        (found,) = {text in self.get(path).text for path in (*PAGES, *API)}
        return found


@pytest.fixture
def alder():
    return make_team("Alder")


@pytest.fixture
def round(alder):
    round = make_round("spring")
    finish(round, alder, 0.5)
    return round


def close_and_publish(round):
    baselines.play_all(change(round, closes=ago(seconds=0)))
    publish(round, None)


def test_a_result_a_ruling_and_a_rename_show_at_once(round, alder):
    visitor = Viewer()
    assert not visitor.finds("Birch")
    finish(round, make_team("Birch"), 0.75)
    assert visitor.finds("Birch") and visitor.finds("Alder")
    disqualify(round, alder, None, "Copied.")
    assert not visitor.finds("Alder")
    reinstate(round, alder, None, "They had not.")
    assert visitor.finds("Alder")
    alder.name = "Rowan"
    alder.save()
    assert visitor.finds("Rowan") and not visitor.finds("Alder")


def test_baselines_and_a_new_title_show_at_once(round):
    visitor, paths = Viewer(), (PAGES[0], API[0])
    assert not any("reference" in visitor.get(path).text for path in paths)
    baselines.play_all(round)
    assert all("reference" in visitor.get(path).text for path in paths)
    change(round, title="Thaw")
    assert all("Thaw" in visitor.get(path).text for path in paths)


@pytest.mark.parametrize("stage", ["live", "frozen", "published"])
@pytest.mark.usefixtures("made_up_scores")
def test_an_erased_name_leaves_every_kind_of_board(round, stage):
    person = make_user(name="Ada Quill")
    team = make_team("Ada Quill", person)
    finish(round, team, 0.75)
    if stage == "frozen":
        change(round, freezes=ago(seconds=0))
    elif stage == "published":
        close_and_publish(round)
    visitor = Viewer()
    assert visitor.finds("Ada Quill")
    before = visitor.get(API[0]).json()["results"][0]
    erase(person, None)
    assert not visitor.finds("Ada Quill")
    after = visitor.get(API[0]).json()["results"][0]
    assert after == {**before, "team": f"Team {team.pk}", "team_slug": f"team-{team.pk}"}


def test_a_renamed_finalist_without_a_rank_shows_at_once(alder):
    final = make_round("spring", kind="final")
    start(final, alder, status="cancelled")
    close_and_publish(final)
    visitor, paths = Viewer(), (PAGES[0], API[0])
    assert all("Alder" in visitor.get(path).text for path in paths)
    alder.name = "Rowan"
    alder.save()
    assert all("Rowan" in visitor.get(path).text for path in paths)


@pytest.mark.parametrize("fields", [{"kind": "final"}, {"freezes": ago(minutes=5)}], ids=["sealed", "frozen"])
def test_what_an_organizer_has_seen_reaches_no_one_else(alder, fields):
    finish(make_round("spring", **fields), make_team("Birch"), 0.5)
    organizer, others = Viewer(make_user(is_staff=True)), [Viewer(), Viewer(alder.captain)]
    for _ in range(2):
        assert organizer.finds("Birch")
        assert "Birch" not in organizer.get("/rounds/spring?public").text
        assert not any(viewer.finds("Birch") for viewer in others)


def test_a_board_that_was_public_is_withdrawn_by_a_freeze_or_by_going_private(round, alder):
    visitor, member = Viewer(), Viewer(make_team("Birch").captain)
    assert visitor.finds("Alder")
    change(round, freezes=ago(minutes=5))
    assert not visitor.finds("Alder")
    change(round, freezes=None)
    assert visitor.finds("Alder") and member.finds("Alder")
    change(round, visibility="private")
    assert Viewer(alder.captain).finds("Alder")
    assert {viewer.get(path).status_code for viewer in (visitor, member) for path in (*PAGES, *API)} == {404}
    admit(round, (cedar := make_team("Cedar")), None)
    assert Viewer(cedar.captain).finds("Alder")


def test_each_member_has_only_its_own_row_marked(round, alder):
    finish(round, birch := make_team("Birch"), 0.75)
    for team, rank in ((alder, 2), (birch, 1)):
        page = Viewer(team.captain).get(PAGES[0]).text
        _, marked = page.split(' class="mine"')
        assert team.name in marked.partition("</tr>")[0] and f"Your team: rank {rank}" in page
    assert 'class="mine"' not in Viewer().get(PAGES[0]).text


@pytest.mark.usefixtures("made_up_scores", "stopped_clock")
def test_an_unchanged_board_is_not_read_again_or_sent_again(client, round):
    close_and_publish(round)
    for path in (*PAGES, *API):
        first = client.get(path)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).content == first.content
        assert not any("leaderboard_standing" in query["sql"] for query in queries)
        again = client.get(path, headers={"If-None-Match": first["ETag"]})
        assert (again.status_code, again.content) == (304, b"")
        assert "private" in again["Cache-Control"] and "no-cache" in again["Cache-Control"]


def test_the_cache_drops_what_was_used_longest_ago(round):
    board, made, size = round.boards.get(), [], cache.MAX_BYTES * 2 // 5
    for name in "abacab":
        cache.cached(board, name, lambda name=name: made.append(name) or name * size)
    assert made == list("abcb")
