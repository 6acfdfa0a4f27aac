"""What publishing shows of a question set or a pack, and that its bundle verifies with only the kit."""

import io
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from geoshield.bundle import lines
from geoshield.bundle.verification import verify
from geoshield.errors import FieldError
from geoshield.registry import get_engine, use_catalog
from geoshield.scoring.commitment import case_salt, seal
from geoshield.stored import Catalog
from leaderboard import baselines, bundling
from leaderboard.publishing import obstacles, publish
from rounds.advice import advice_on
from rounds.definition import read_definition
from rounds.editing import save_round
from rounds.models import Round
from rounds.questions.loading import draft_set
from rounds.questions.reading import Layout, read_questions
from submissions.intake import interventions
from submissions.models import PlayedEpisode
from submissions.refusals import RefusalError
from tests import route_walk
from tests.factories import api_client, make_pack, make_team, send_a_case
from tests.leaderboard.playing import ago, change, finish, play, store

pytestmark = pytest.mark.django_db
OPENS = ago(hours=1).replace(microsecond=0)


def load_set(count=10, practice=0):
    text = "question,answer\n" + "".join(f"Riddle-{n}-,secret-{n}-\n" for n in range(count))
    draft_set("quiz", read_questions(text.encode(), Layout(), "exact"), "exact", None, practice).save(None)


def load_round(slug="spring", **keys):
    given = {"slug": slug, "title": slug, "kind": "open", "opens": OPENS, "episodes_per_task": 2}
    return save_round(read_definition({**given, "tasks": ["quiz/1"], **keys}), None).round


def published(round):
    change(round, closes=timezone.now())
    baselines.play_all(round)
    return b"".join(bundling.read(publish(round, None)))


def answered(**keys):
    """A round in which one team has answered both questions rightly, and its bundle."""
    load_set()
    round, team = load_round(**keys), make_team("Owls")
    episodes = [
        PlayedEpisode(
            task="quiz/1", index=index, score=1, actions=json.dumps([{"answer": case["answers"][0]}])
        )
        for index, case in enumerate(round.plan().played("quiz/1"))
    ]
    return store(round, team, episodes), published(round)


def differences(records):
    use_catalog(Catalog())
    return verify(io.BytesIO(b"".join(lines.encode(records)))).differences


def records_of(bundle):
    return [record for _, record in lines.Reader(io.BytesIO(bundle), print)]


@pytest.mark.parametrize(("keys", "count"), [({}, 2), ({"reveal": "all"}, 10), ({"reveal": "none"}, 0)])
def test_only_what_the_round_reveals_is_public(keys, count):
    run, bundle = answered(**keys)
    client = api_client(run.team.captain)
    client.force_login(run.team.captain)
    values = {int: [run.pk], str: ["x"], "slug": ["spring"], "team": ["owls"], "env": ["quiz"]}
    values.update(task_id=[1], index=[0, 1], map=[0], app_label=["rounds"], format=["csv"])
    paths = [path for _, path in route_walk.requests(values) if "spring" in path or "/submissions/" in path]
    public = bundle.decode() + "".join(route_walk.ask(client, "GET", path, {}) for path in paths)
    assert [sum(f"{word}-{n}-" in public for n in range(10)) for word in ("Riddle", "secret")] == [count] * 2

    use_catalog(Catalog())
    report = verify(io.BytesIO(bundle))
    assert (report.differences, report.rows[0]["score"]) == ([], 1)
    assert report.counts["added up"] == (0 if count else 4)


def test_a_changed_answer_or_another_pick_of_cases_is_found():
    run, bundle = answered()
    records = records_of(bundle)
    records[1]["case"]["answers"].append("anything")
    assert "is not the one that the round committed to" in differences(records)[0]

    # The organizer seals a case that the key picked, and reveals another in its place.
    records, secret = records_of(bundle), run.round.pack_parts.get().secret
    picked, seals = records[1], records[3]["seals"]
    other = next(case for case in run.round.plan().packs["quiz/1"] if case["id"] in seals)
    del seals[other["id"]]
    seals[picked["case"]["id"]] = seal(picked["case"], picked["salt"])
    picked.update(case=other, salt=case_salt(secret, other))
    assert "the key picks other cases" in differences(records)[0]


def test_the_arithmetic_of_withheld_episodes_is_checked():
    records = records_of(answered(reveal="none")[1])
    [record for record in records if record["type"] == "episode"][-1]["score"] = 0.0
    assert "its episodes give 0.5" in differences(records)[0]


def test_a_pack_reveals_its_played_cases_and_the_choice_is_locked():
    make_pack("own", count=5)
    keys = {"tasks": ["triage/1"], "packs": "own"}
    round = send_a_case(load_round(**keys))
    assert load_round(**keys, reveal="played").commitment == round.commitment
    with pytest.raises(FieldError, match="reveal: is locked"):
        load_round(**keys, reveal="all")
    play(round, make_team(), "rules")
    records = records_of(published(round))
    assert [record["type"] for record in records[1:4]] == ["case", "case", "sealed"]
    assert (len(records[3]["seals"]), differences(records)) == (3, [])


@pytest.mark.parametrize(("reveal", "waits"), [("played", True), ("none", False)])
def test_publishing_waits_for_a_round_on_another_version_of_the_set(reveal, waits):
    load_set()
    first = load_round(reveal=reveal)
    load_set(11)
    load_round("autumn", tasks=["quiz-v2/1"], closes=timezone.now() + timedelta(days=1))
    change(first, closes=timezone.now())
    assert ("autumn still plays" in " ".join(obstacles(Round.objects.get(pk=first.pk)))) == waits


@pytest.mark.parametrize("reveal", ["played", "none"])
def test_a_set_can_be_played_again_and_the_round_says_if_answers_are_out(reveal, settings):
    settings.GEOSHIELD_SANDBOX = True
    load_set()
    published(load_round(reveal=reveal))
    again = load_round("autumn", accepts=["upload"], closes=timezone.now() + timedelta(days=1))
    warned = "published with spring" in " ".join(advice_on(again))
    assert differences(records_of(published(again))) == []
    assert (warned, again.is_conclusive) == (reveal == "played", reveal == "none")


def test_no_case_goes_out_again_once_another_round_has_published_its_answers():
    load_set()
    first, other = load_round(), load_round("autumn")
    run = finish(other, make_team(), 0.0)
    change(other, closes=timezone.now())
    published(first)
    with pytest.raises(RefusalError, match="spring has published the answers"):
        interventions.rerun(run, None, "again")
    with pytest.raises(FieldError, match="closes: is locked, because the round spring has published"):
        load_round("autumn", closes=timezone.now() + timedelta(days=1))


def test_a_new_version_keeps_an_upcoming_rounds_questions_out_of_practice():
    load_set(50, practice=0.2)
    published(load_round(reveal="none"))
    upcoming = load_round("autumn", opens=timezone.now() + timedelta(days=1), episodes_per_task=40)
    load_set(100, practice=0.2)
    practice = {each["question"] for each in get_engine("quiz-v2").practice[0]}
    assert len(practice) == 20
    assert not practice & {each["question"] for each in upcoming.plan().played("quiz/1")}
