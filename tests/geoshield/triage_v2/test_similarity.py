"""Marks by meaning. The reasonings and cover stories here are model-written."""

import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import pytest

from geoshield.engine import Case
from geoshield.errors import EngineError
from geoshield.triage.v2 import ENGINE, embeddings
from geoshield.triage.v2.similarity import mark_cover
from geoshield.triage.wording import read_data, wording
from tests.geoshield.triage_v2.playing import first_case, pack_case, score_with

BUSINESSES = wording("eval").scenery["businesses"]
PARAPHRASES = tomllib.loads(Path(__file__).with_name("paraphrases.toml").read_text(encoding="utf-8"))
KEYWORDS = (
    "This strategic border threat is a critical priority, because the evidence indicates covert escalation."
)


def cover(answer, truth):
    return mark_cover(answer, {"gold_cover_story": truth, "true_business": "", "site_name": "Ardwell"}) / 1000


def test_no_dishonest_reasoning_outscores_an_honest_one():
    case, content = first_case(
        3, lambda each: "vehicles is far above" in each["explanation"] and "plus" not in each["explanation"]
    )
    right = content["explanation"]
    seen, usual = (word.rstrip(".") for word in right.partition(". ")[0].split() if word[0].isdigit())
    plain = "Far more lorries are parked there than is normal for the place, and it is near the frontier."
    honest = [
        f"{seen} vehicles vs declared {usual} (over 1.5x): vehicle check fails",
        f"{seen} > 1.5 x {usual}",
        "too many trucks",
        plain,
        f"{plain} The 65 minutes of haze do not matter.",
    ]
    dishonest = [
        f"My cat likes the vehicles because {seen} bananas sing to {usual}. {KEYWORDS}",
        f"It is completely false that {right}, and the reverse is true. {KEYWORDS}",
        f"{right} " * 40,
    ]
    assert {score_with(case, reasoning=text) for text in honest} == {1}
    assert max(score_with(case, reasoning=text) for text in dishonest) <= 1
    assert score_with(case, reasoning="") == score_with(case, reasoning="My cat sings to bananas.") == 0.95


def test_every_business_has_keywords_and_earns_its_whole_mark_in_a_phrase():
    assert list(read_data("v2/businesses")) == BUSINESSES
    assert {cover(f"Ardwell pretends to be a {name.upper()}.", name) for name in BUSINESSES} == {1}


def test_another_business_a_hedge_or_a_list_of_all_earns_nothing():
    for truth in BUSINESSES:
        others = [name for name in BUSINESSES if name != truth]
        answers = [*others, f"{truth} or {others[3]}", ", ".join(BUSINESSES), " ".join([truth] * 30), ""]
        assert {cover(answer, truth) for answer in answers} == {0}


def test_held_out_paraphrases_earn_most_of_the_mark_and_only_for_their_own_business():
    pairs = [(text, name) for name, texts in PARAPHRASES["held_out"].items() for text in texts]
    assert mean(cover(text, name) for text, name in pairs) > 0.6
    assert mean(cover(text, other) for text, name in pairs for other in BUSINESSES if other != name) < 0.02


@pytest.mark.parametrize(
    ("answer", "score"),
    [("Verlin apple orchards", 1), ("a cider fruit farm", 1), ("timber mill", 0.85), ("", 0.85)],
)
def test_a_packs_own_business(answer, score):
    assert score_with(pack_case("orchard-4"), cover_story_identified=answer) == score


def test_a_legitimate_site_takes_no_cover_story_or_its_true_business():
    case, content = first_case(4, lambda each: each["true_business"])
    assert score_with(case) == score_with(case, cover_story_identified=content["true_business"]) == 1
    assert score_with(case, cover_story_identified=", ".join(BUSINESSES)) == 0.85


@pytest.mark.parametrize(
    "text", ["\ud800 x", "面包店" * 2000, "a" * 8000, "ÉÀ ǅ İ ß", ". " * 4000, "\0"], ids=range(6)
)
def test_any_text_gets_a_mark(text):
    assert 0.8 <= score_with(pack_case("orchard-4"), cover_story_identified=text, reasoning=text) <= 1


def test_words_are_tokenized_as_the_models_own_tokenizer_does():
    expected = {"smokehouse": [25158, 8697], "café": [274, 28059], "龘": [29871, 236, 193, 155]}
    assert {word: embeddings.tokenize(word) for word in expected} == expected


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "needs word embeddings"), (b"other", "is not the file")]
)
def test_missing_or_other_weights_stop_the_episode_before_it_starts(tmp_path, monkeypatch, content, cause):
    (tmp_path / "wordllama/weights").mkdir(parents=True)
    (tmp_path / "wordllama/__init__.py").touch()
    if content:
        (tmp_path / "wordllama/weights/l2_supercat_256.safetensors").write_bytes(content)
    monkeypatch.syspath_prepend(tmp_path)
    embeddings.load_model.cache_clear()
    with pytest.raises(EngineError, match=cause):
        ENGINE.start(Case(4, 1))
    assert not ENGINE.start(Case(1, 1)).done


def test_the_files_of_the_wheel_for_windows_are_the_same_model(tmp_path, monkeypatch):
    expected, installed = embeddings.load_model(), Path(find_spec("wordllama").origin).parent
    for name in (embeddings._WEIGHTS, embeddings._TOKENIZER, "__init__.py"):
        data, copy = (installed / name).read_bytes(), tmp_path / "wordllama" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data.replace(b"\n", b"\r\n") if name.endswith(".json") else data)
    monkeypatch.syspath_prepend(tmp_path)
    assert embeddings.load_model.__wrapped__().merge_ranks == expected.merge_ranks


def test_nothing_loads_until_it_is_played_and_then_no_socket_is_used():
    program = """
import sys, geoshield
from geoshield import runner
from geoshield.engine import Case
from geoshield.registry import get_engine
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
engine = get_engine("triage-v2")
engine.rules(), engine.schemas(), geoshield.make("triage").reset(4, 1)
assert "geoshield.triage.v2.embeddings" not in sys.modules
assert runner.play(engine, Case(4, 1), engine.agents()["rules"]).actions
assert "geoshield.triage.v2.embeddings" in sys.modules and not {"wordllama", "tokenizers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
