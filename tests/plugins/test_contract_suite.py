"""Each rule of the suite catches an engine that breaks it."""

import pytest
from click.testing import CliRunner

from geoshield import registry
from geoshield.testing import check_engine, suite
from geoshield_site.cli import main
from tests.plugins.installing import MOODY
from tests.plugins.moody import MoodyEngine

SAVE = "MoodyEpisode.save = lambda self: {'hits': self.hits}\nMoodyEpisode.load = lambda self, saved: None\n"
OBSERVED = '{"number": self.number,'
FAULTS = [
    # What is replaced in a sound engine, by what, and the rule that then breaks.
    ('{"steps": STEPS}', "{1, 2}", "Its rules are"),
    ('"examples"', '"samples"', "Its schemas are valid"),
    ('"extra": {}', '"metadata": {}', "Its schemas are valid"),
    ('"boolean"', '"bool"', "Its schemas are valid"),
    ("ENGINE = ", "MoodyEngine.task_rules = None\nENGINE = ", "A language model's prompt"),
    ("ENGINE = ", "MoodyEngine.dashboard_view = Path('gone.js')\nENGINE = ", "Its dashboard view"),
    ("ENGINE = ", "MoodyEngine.check_case = lambda self, raw: raw['id']\nENGINE = ", "A bad case"),
    ('"random": random_agent', '"rules": random_agent', "Its agents play"),
    ("self.steps + 1 < STEPS", "True", "Its agents play"),
    ("sum(self.hits) / STEPS", "sum(self.hits)", "Its agents play"),
    (OBSERVED, OBSERVED + f'"deep": {"[" * 40}{"]" * 40},', "Its agents play.*32 levels deep"),
    (OBSERVED, OBSERVED + '"large": "x" * 2**20 * self.steps,', "Its agents play.*1 MiB"),
    ("STEPS, 0.0)", "STEPS, 0.9)", "Its agents play"),
    ("< 0.5}", '< 0.5, "extra": time.time_ns()}', "Its agents are pure"),
    (OBSERVED, '{"number": {self.number},', "Observations and info are"),
    (
        '"observation": {"type": "object"}',
        '"observation": {"additionalProperties": False}',
        "Observations and actions",
    ),
    ('feedback="Done.", ', "", "The last step has"),
    ('case.stream("numbers")', "random.Random()", "Episodes are deterministic"),
    ('case.stream("numbers")', "random.seed(case.seed) or random", "Episodes are deterministic"),
    ('case.stream("numbers")', "random.Random(hash(str(case.seed)))", "Episodes are the same in another"),
    ("ENGINE = ", SAVE + "ENGINE = ", "A saved episode"),
    ("list(self.hits)}", "self.hits}", "Changing what an episode returned"),
    ('case.stream("numbers")', "random.Random(case.seed % 2**32)", "Every bit of a seed"),
    (OBSERVED, OBSERVED + '"seed": self.case.seed,', "No observation gives away"),
    (OBSERVED, OBSERVED + '"name": self.case_id,', "No observation gives away"),
    ("action if isinstance(action, dict) else {}", "action", "An invalid action"),
    ("valid = isi", 'int(fields.get("confidence", 1))\n        valid = isi', "An invalid action"),
    ('{"error": "even must be true or false"}', "{}", "An invalid action"),
]


@pytest.mark.parametrize(("old", "new", "rule"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_broken_rule_is_named(imported, monkeypatch, old, new, rule):
    if "another" not in rule:
        quick = {name: check for name, check in suite._RULES.items() if "another process" not in name}
        monkeypatch.setattr(suite, "_RULES", quick)
    assert old in MOODY
    imported.install(code=MOODY.replace(old, new, 1))
    with pytest.raises(AssertionError, match=f"\n- {rule}"):
        check_engine(registry.get_engine("moody"))


def test_a_class_in_place_of_an_engine_is_named():
    with pytest.raises(AssertionError, match="not an instance"):
        check_engine(MoodyEngine)


def test_an_engine_with_only_what_is_required_passes():
    check_engine(MoodyEngine())


def test_the_command_names_every_broken_rule_and_the_line_that_raised(imported):
    code = MOODY.replace('feedback="Done.", ', "").replace(
        "action if isinstance(action, dict) else {}", "action"
    )
    imported.install(code=code)
    done = CliRunner().invoke(main, ["check-env", "moody"])
    assert done.exit_code == 1
    assert done.stdout.count("BROKEN") == 2
    assert "moody/1, seed 1, action 'nonsense': raised AttributeError" in done.stdout
    assert "geoshield_moody.py, line " in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("engine_id", registry._BUILT_IN)
def test_the_built_in_engines_keep_the_same_contract(engine_id):
    check_engine(registry.get_engine(engine_id))
