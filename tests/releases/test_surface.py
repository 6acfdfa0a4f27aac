"""A program that follows a release's user docs keeps working: nothing that they show may go."""

import re

import pytest

from tests.releases import surface
from tests.releases.visit import RELEASES


@pytest.mark.django_db
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_nothing_that_was_released_has_gone(release):
    released = set((release / "surface.txt").read_text().splitlines())
    things = {line.partition(":")[0] for line in released if line.startswith("python ")}
    names = {re.sub(r"^python |\.\w+\(\)$", "", thing) for thing in things}

    assert surface.breaks(released, surface.describe(names)) == []


def test_a_loss_and_a_new_demand_are_breaks_and_an_addition_is_none():
    released = {"command a", "command a: --old", "command a: --kept", "command a: requires --kept"}
    current = {"command a", "command a: --kept", "command a: requires --new", "command b: requires --any"}

    assert surface.breaks(released, current) == ["gone: command a: --old", "new: command a: requires --new"]


def test_only_what_the_user_docs_show_is_promised():
    code = "`geoshield.runner.play(agent)` `/rounds/{slug}/rules`"
    shown = [
        "python geoshield.runner.play",
        "python geoshield.runner.play: takes agent",
        "route /rounds/{}/rules",
    ]
    others = [
        "python geoshield.runner.ask",
        "python geoshield.runner.play: takes clock",
        "route /rounds/{}/edit",
    ]

    assert [line for line in shown + others if surface.is_documented(line, code)] == shown
