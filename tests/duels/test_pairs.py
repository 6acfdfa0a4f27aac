"""Which two rounds make a duel, and who is nominated in them."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from geoshield.errors import FieldError
from geoshield.formats.duel.plan import MAX_TEAMS
from leaderboard.rulings import disqualify, reinstate
from rounds.access import admit
from rounds.editing import close_now, delete_round, save_round
from rounds.files import parse_round_file
from rounds.models import Round
from rounds.rules import accept_rules, digest
from submissions.models import Submission
from submissions.refusals import NotEligibleError, RulesNotAcceptedError
from submissions.runs import endings, queue
from tests.duels.staging import CLOSES, OPENS, nominate, save, save_first, save_second
from tests.factories import api_client, make_round, make_team
from tests.harness.processes import ROOT
from tests.leaderboard.playing import ago, finish

pytestmark = pytest.mark.django_db

HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("first", "second", "refusal"),
    [
        ({"tasks": ["watch/3"]}, {}, "campaigns_from: in red, tasks: .* only watch/4, not watch/3"),
        ({"tasks": ["watch/4", "triage/1"]}, {}, "only watch/4, not watch/4, triage/1"),
        ({}, {"tasks": ["watch/1"]}, "^tasks: .* only watch/3, not watch/1"),
        ({"kind": "open"}, {}, 'campaigns_from: in red, kind: .* must be a "final"'),
        ({}, {"kind": "open"}, '^kind: .* must be a "final"'),
        ({}, {"closes": CLOSES - HOUR}, "^closes: .* blue would close before its campaign round red"),
        ({}, {"opens": OPENS - HOUR}, "^opens: .* would open before"),
        ({"qualify_from": "heat", "qualify_top": 33}, {}, "qualify_top: a duel takes 2 to 32 teams, not 33"),
        ({"qualify_from": "heat", "qualify_top": 1}, {}, "qualify_top: a duel takes 2 to 32 teams, not 1"),
        ({}, {"qualify_from": "heat"}, "^qualify_from: .* same teams"),
        ({}, {"visibility": "private"}, "^visibility: .* same teams"),
        ({"episodes_per_task": 101}, {}, "at most 100 maps"),
        ({}, {"campaigns_from": "green"}, "^campaigns_from: there is no round 'green'"),
        ({}, {"campaigns_from": "blue"}, "^campaigns_from: must be another round"),
        ({}, {"packs": ["some"]}, "^packs: .* no pack"),
    ],
)
def test_an_invalid_pair_is_refused_by_name(first, second, refusal):
    make_round("heat")
    save_first(**first)
    with pytest.raises(FieldError, match=refusal):
        save_second(**second)
    assert not Round.objects.filter(slug="blue").exists()


@pytest.mark.parametrize(
    ("change", "field"),
    [({"kind": "open"}, "kind"), ({"tasks": ["watch/1"]}, "tasks"), ({"closes": CLOSES + HOUR}, "closes")],
)
def test_the_campaign_round_cannot_be_edited_out_of_its_duel(change, field):
    soon = timezone.now() + HOUR
    save_first(opens=soon), save_second(opens=soon)
    with pytest.raises(FieldError) as refusal:
        save_first(opens=soon, **change)
    assert refusal.value.field == field


def test_campaigns_go_to_one_round_and_only_while_secret():
    save_first()
    second = save_second()
    with pytest.raises(FieldError, match="already go to blue"):
        save_second(slug="other")
    delete_round(second, None)
    save_first()
    Round.objects.update(published_at=timezone.now())
    with pytest.raises(FieldError, match="no longer secret"):
        save_second()


def test_the_defence_round_follows_and_commits_to_its_campaign_round():
    make_round("heat")
    soon = timezone.now() + HOUR
    save_first(opens=soon, episodes_per_task=3)
    before = save_second(opens=soon, episodes_per_task=50)
    assert before.episodes_per_task == 3
    first = save_first(
        opens=soon, episodes_per_task=5, qualify_from="heat", qualify_top=4, visibility="private"
    )
    second = Round.objects.get(slug="blue")
    assert (second.episodes_per_task, second.qualify_top, second.is_private) == (5, 4, True)
    assert first.commitment in second.stored_terms and second.commitment != before.commitment
    assert "campaigns" not in first.stored_terms
    assert "unchanged" in save("blue", tasks=["watch/3"], campaigns_from="red", opens=soon).summary


@pytest.mark.parametrize("asked", ["red", "blue"])
def test_one_nomination_enters_both_rounds_and_a_later_one_replaces_both(asked):
    save_first(), save_second()
    team, round = make_team(), Round.objects.get(slug=asked)
    nominate(team, round)
    latest = nominate(team, round, "http://127.0.0.1:2/")
    standing = Submission.objects.filter(status="queued")
    assert sorted(standing.values_list("round__slug", "url")) == [("blue", latest.url), ("red", latest.url)]
    assert latest.round == round and latest.other_side.salt != latest.salt


def test_nominations_and_rulings_from_before_the_second_round_carry_over():
    first, early, out = save_first(), make_team(), make_team()
    nominate(early, first)
    disqualify(first, out, None, "cheating")
    second = save_second()
    assert [run.team for run in second.submissions.all()] == [early]
    assert [ruling.team for ruling in second.disqualifications.all()] == [out]
    reinstate(second, out, None, "a mistake")
    assert not first.disqualifications.exists()


def test_the_rules_of_either_round_must_be_accepted():
    first, second, team = save_first(), save_second(rules="Play fair."), make_team()
    with pytest.raises(RulesNotAcceptedError, match="blue"):
        nominate(team, first)
    accept_rules(team.captain, second, digest("Play fair."))
    assert nominate(team, first).other_side


def test_a_duel_has_room_for_32_teams():
    first = save_first()
    *seated, last = [make_team() for _ in range(MAX_TEAMS + 1)]
    nominations = [nominate(team, first) for team in (*seated, last)]
    with pytest.raises(FieldError, match="at most 32 teams, and red has 33"):
        save_second()
    endings.cancel(nominations[-1])
    second = save_second()
    with pytest.raises(NotEligibleError, match="at most 32 teams"):
        nominate(last, second)
    for side in (again := nominate(seated[0], second), again.other_side):
        endings.cancel(side)
    assert nominate(last, second).other_side


def test_places_come_from_the_qualifier_for_both_rounds():
    heat = make_round("heat", closes=ago(minutes=1))
    teams = [make_team() for _ in range(3)]
    for score, team in zip((0.9, 0.8, 0.1), teams, strict=True):
        finish(heat, team, score, submitted_at=ago(minutes=2))
    save_first(qualify_from="heat", qualify_top=2)
    second = save_second()
    assert {each.team for each in second.entrants.all()} == set(teams[:2])
    with pytest.raises(NotEligibleError, match="qualified in heat"):
        nominate(teams[2], second)


@pytest.mark.parametrize("admitted_to", ["red", "blue"])
def test_a_private_duel_is_one_round_to_its_teams_and_none_to_others(admitted_to):
    save_first(visibility="private"), save_second()
    inside, outside = make_team(), make_team()
    admit(Round.objects.get(slug=admitted_to), inside, None)
    for team, status in ((inside, 200), (outside, 404)):
        client = api_client(team.captain)
        assert {client.get(f"/api/v1/rounds/{slug}").status_code for slug in ("red", "blue")} == {status}
    save_second(visibility="public")
    assert Round.objects.visible_to(None).count() == 2


def test_closing_a_duel_releases_only_its_campaigns():
    first, _ = save_first(), save_second()
    campaign = nominate(make_team(), first)
    close_now("red", None)
    assert {round.state for round in Round.objects.all()} == {"closed"}
    assert list(queue.due()) == [campaign]


def test_the_manuals_round_files_make_a_duel():
    make_round("heats")
    files = re.findall("```toml\n(.*?)```", (ROOT / "docs/organize/duels.md").read_text(), re.DOTALL)
    first, second = (save_round(parse_round_file(file.encode()), None).round for file in files)
    assert (second.campaigns_from, second.episodes_per_task, second.qualify_top) == (first, 16, 16)
