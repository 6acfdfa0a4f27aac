import json
import weakref
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from geoshield import RequestError
from geoshield.scoring.commitment import sealed_digest, seals_of
from rounds.editing import values_of
from rounds.models import PackPart, Round
from rounds.packs import delete_pack
from tests.factories import make_pack, pack_cases

pytestmark = pytest.mark.django_db


def write(path, cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


def test_a_round_plays_what_loadpack_stored(load, tmp_path):
    cases, output = pack_cases(3), StringIO()
    files = write(tmp_path / "a.jsonl", cases), write(tmp_path / "b.jsonl", pack_cases(4, task=2))
    call_command("loadpack", "private", *files, stdout=output)
    assert "3 for triage/1, 4 for triage/2" in output.getvalue()
    round = load(packs={"triage/1": "private"}).round
    plan = round.plan()
    assert {plan.case("triage/1", n).content["report"] for n in range(3)} == {c["report"] for c in cases}
    assert plan.case("triage/2", 0).content is None
    seals = seals_of(plan.packs["triage/1"], round.pack_parts.get().secret)
    assert round.terms()["packs"] == {"triage/1": sealed_digest(seals)}


def test_runs_at_the_same_time_share_one_copy_of_a_pack(load, hours):
    make_pack("private")
    round = load(packs=["private"], opens=hours(0.5)).round
    plan = round.plan()
    assert Round.objects.get().plan() is plan
    make_pack("private", prefix="other")
    assert "other firm" in round.plan().case("triage/1", 0).content["report"]
    held = weakref.ref(plan)
    del plan
    assert held() is None


def test_a_bad_case_refuses_the_whole_pack(tmp_path):
    path = write(tmp_path / "a.jsonl", [*pack_cases(2), {**pack_cases(3)[2], "gold_action": "dance"}])
    with pytest.raises(CommandError, match=r"a\.jsonl, line 3: gold_action"):
        call_command("loadpack", "private", path)
    assert not PackPart.objects.exists()


def test_a_listed_pack_serves_the_tasks_that_it_has(load):
    make_pack("one"), make_pack("both", tasks=(1, 2))
    assert values_of(load(packs=["one"]).round)["packs"] == {"triage/1": "one"}
    assert load(packs={"triage/1": "one"}).changed == []
    with pytest.raises(RequestError, match="both one and both have cases for triage/1"):
        load(slug="other", packs=["one", "both"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"packs": ["absent"]}, "there is no pack 'absent'"),
        ({"packs": {"triage/2": "private"}}, "no cases for triage/2, only for triage/1"),
        ({"packs": ["private"], "episodes_per_task": 4}, "too small: it has 3 cases for triage/1"),
    ],
)
def test_a_pack_must_fit_its_round(load, change, cause):
    make_pack("private")
    with pytest.raises(RequestError, match=cause):
        load(**change)
    assert not Round.objects.exists()


@pytest.mark.parametrize("name", ["private", "copy"])
def test_a_final_takes_no_cases_of_another_round(load, name):
    make_pack("private"), make_pack("copy", prefix="private")
    load(packs=["private"])
    load(slug="autumn", packs=[name])
    with pytest.raises(RequestError, match="a final needs a pack of its own"):
        load(slug="final", kind="final", packs=[name])


def test_a_round_cannot_share_a_pack_with_a_qualifier_that_must_be_published_first(load):
    make_pack("private")
    load(slug="plain", packs=["private"], holdout=0)
    load(slug="held", packs=["private"], holdout=0.5)
    load(slug="second", packs=["private"], qualify_from="plain")
    with pytest.raises(RequestError, match="held must be published before any team has a place"):
        load(slug="stuck", packs=["private"], qualify_from="held")


def test_a_finals_cases_are_kept_for_it_until_it_is_published(load, hours):
    make_pack("private")
    load(slug="final", kind="final", packs=["private"])
    with pytest.raises(RequestError, match="kept for the final"):
        load(packs=["private"])
    Round.objects.update(published_at=hours(0))
    load(packs=["private"])
    assert load(slug="final", kind="final", packs=["private"], title="Renamed").changed == ["title"]


def test_a_pack_changes_only_until_its_round_opens(load, hours, time_machine):
    make_pack("private")
    round = load(packs=["private"], opens=hours(0.5)).round
    first = round.commitment
    with pytest.raises(RequestError, match="too small"):
        make_pack("private", count=2)
    with pytest.raises(RequestError, match="needs cases for triage/1"):
        make_pack("private", tasks=(2,))
    assert round.commitment == first
    make_pack("private", count=4)
    assert round.commitment != first
    time_machine.move_to(hours(0.6))
    assert "unchanged" in make_pack("private", count=4)
    with pytest.raises(RequestError, match="spring has opened with it"):
        make_pack("private", count=5)
    with pytest.raises(RequestError, match="the round spring uses"):
        delete_pack("private", None)
