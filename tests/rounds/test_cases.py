"""Which cases a round plays and how many it holds out: the keys, their defaults and the terms."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from geoshield.errors import FieldError
from rounds.definition import read_definition
from rounds.editing import save_round
from rounds.models import Round
from rounds.sweep import sweep
from tests.duels.staging import save, save_first, save_second
from tests.factories import make_pack, send_a_case

pytestmark = pytest.mark.django_db

TASKS = ["triage/1", "crisis/2", "crisis/3", "watch/1"]
OPENED, CLOSES = timezone.now() - timedelta(hours=1), timezone.now() + timedelta(days=2)


def load(**keys):
    given = {"slug": "cup", "title": "Cup", "kind": "open", "opens": OPENED, "closes": CLOSES, "tasks": TASKS}
    given = {**given, "episodes_per_task": 100, **keys}
    return save_round(
        read_definition({key: value for key, value in given.items() if value is not None}), None
    )


@pytest.mark.parametrize(
    ("keys", "cases", "fresh", "held_out"),
    [
        ({}, "mixed", ["crisis/3", "watch/1"], 50),
        ({"closes": None}, "mixed", ["crisis/3", "watch/1"], 0),
        ({"kind": "final"}, "mixed", ["crisis/3", "watch/1"], 0),
        ({"cases": "Fresh ", "holdout": "0.29"}, "fresh", TASKS, 29),
        ({"cases": "fixed", "episodes_per_task": 3}, "fixed", [], 1),
        ({"cases": "fixed", "episodes_per_task": 1}, "fixed", [], 0),
        ({"cases": "fresh", "packs": "own", "episodes_per_task": 3, "holdout": 0.9}, "mixed", TASKS[1:], 2),
    ],
)
def test_the_keys_and_their_defaults(client, keys, cases, fresh, held_out):
    make_pack("own")
    round = load(**keys).round
    shown = client.get("/api/v1/rounds/cup").json()
    assert (shown["cases"], shown["fresh_tasks"], round.scoring.held_out) == (cases, fresh, held_out)
    assert bool(shown["holdout"]) == bool(held_out)
    assert round.terms()["format_version"] == (2 if fresh or held_out else 1)


@pytest.mark.parametrize(
    "keys", [{"cases": "new"}, {"holdout": 0.91}, {"holdout": -1}, {"holdout": "50%"}, {"holdout": True}]
)
def test_a_bad_value_is_refused_by_its_key(keys):
    with pytest.raises(FieldError, match=f"^{next(iter(keys))}: must be"):
        load(**keys)


def test_the_commitment_covers_both_and_they_lock_with_the_first_case():
    later = timezone.now() + timedelta(days=1)
    variants = [{}, {"cases": "fixed"}, {"cases": "fresh"}, {"holdout": 0}, {"holdout": 0.4}]
    assert len({load(opens=later, **keys).round.commitment for keys in variants}) == len(variants)
    commitment = send_a_case(load().round).commitment
    for keys in variants[1:]:
        with pytest.raises(FieldError, match="is locked"):
            load(**keys)
    assert load(holdout=0.5).changed == []
    assert load(closes=None).round.commitment == commitment


def as_an_earlier_release_stored_it(round):
    terms = {name: value for name, value in round.terms().items() if name not in ("fresh", "holdout")}
    facts = {task: {"title": task, "agents": ["random"], "package": None} for task in round.tasks}
    stored = {"stored_terms": json.dumps({**terms, "format_version": 1}), "stored_tasks": facts}
    Round.objects.filter(pk=round.pk).update(**stored)
    return Round.objects.get(pk=round.pk)


def test_a_round_that_opened_under_an_earlier_release_keeps_its_terms_and_an_upcoming_one_gets_the_new():
    commitment = as_an_earlier_release_stored_it(load().round).commitment
    as_an_earlier_release_stored_it(load(slug="next", opens=CLOSES - timedelta(days=1)).round)
    sweep()
    assert load().changed == load(cases="fixed", holdout=0).changed == []
    extended = load(closes=CLOSES + timedelta(days=1)).round
    assert (extended.commitment, extended.cases_played, extended.scoring.held_out) == (commitment, "fixed", 0)
    upcoming = json.loads(Round.objects.get(slug="next").stored_terms)
    assert (upcoming["fresh"], upcoming["holdout"]) == (["crisis/3", "watch/1"], 0.5)


@pytest.mark.parametrize("keys", [{"cases": "fresh"}, {"holdout": 0.5}])
def test_a_duel_has_fixed_cases_and_no_holdout(keys):
    save_first(slug="other", **keys)
    with pytest.raises(FieldError, match=f"in other, {next(iter(keys))}: a duel"):
        save_second(campaigns_from="other")
    save_first()
    with pytest.raises(FieldError, match=f"^{next(iter(keys))}: a duel"):
        save_second(**keys)
    assert [each.terms()["format_version"] for each in save_second().linked_rounds] == [1, 1]


def test_a_final_of_campaigns_has_fresh_maps_until_a_duel_takes_it():
    alone = save("red", tasks=["watch/4"], episodes_per_task=1).round
    assert list(alone.scoring.fresh) == ["watch/4"]
    first, second = save_second().linked_rounds
    assert not first.scoring.fresh
    assert second.terms()["campaigns_commitment"] == first.commitment != alone.commitment


def test_campaigns_that_were_made_on_fresh_maps_cannot_go_to_a_duel():
    send_a_case(save("red", tasks=["watch/4"], episodes_per_task=1).round)
    with pytest.raises(FieldError, match="in red, cases: is locked, because a team has been sent a case"):
        save_second()
