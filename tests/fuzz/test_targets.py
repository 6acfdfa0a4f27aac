import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_its_seeds_so_that_fuzzing_reaches_the_whole_parser(name):
    target = TARGETS[name]
    assert {target.run(seed) for seed in target.seeds()} == {True}


@pytest.mark.parametrize(
    ("name", "data", "accepted"),
    [
        pytest.param("archive_of_names", b"\xff/.env", False, id="only a left-out name that is not UTF-8"),
        pytest.param("archive_of_names", b"mine.py\n._\x1b[2J", True, id="an escape in a left-out name"),
    ],
)
def test_what_fuzzing_has_found(name, data, accepted):
    assert TARGETS[name].run(data) is accepted
