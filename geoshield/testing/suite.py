"""The rules of the contract by name, and the order in which they are checked."""

import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from geoshield.engine import Engine
from geoshield.testing import descriptions, episodes, other_process
from geoshield.testing.samples import BrokenRuleError, NotCheckedError, Samples

Check = Callable[[Samples], None]

_DECLARATION = "The engine declares its name, version and tasks"
_PLAYING = "Its agents play every task to a score"

_RULES: dict[str, tuple[Check, str | None]] = {
    # Each rule has its check, and the rule without which it cannot be checked.
    _DECLARATION: (descriptions.check_declaration, None),
    "Its rules are a JSON object": (descriptions.check_rules, _DECLARATION),
    "Its schemas are valid, with example actions": (descriptions.check_schemas, _DECLARATION),
    "A language model's prompt can be built": (descriptions.check_prompt, _DECLARATION),
    "Its dashboard view, if any, is installed": (descriptions.check_view, _DECLARATION),
    "A bad case of a pack is refused with a message": (descriptions.check_bad_case, _DECLARATION),
    _PLAYING: (episodes.check_playing, _DECLARATION),
    "Its agents are pure, and their actions are understood": (episodes.check_agents, _PLAYING),
    "Observations and info are plain JSON": (episodes.check_json, _PLAYING),
    "Observations and actions fit the schemas": (episodes.check_schemas_fit, _PLAYING),
    "The last step has feedback and a breakdown": (episodes.check_ending, _PLAYING),
    "Episodes are deterministic and share no state": (episodes.check_determinism, _PLAYING),
    "Episodes are the same in another process": (other_process.check_other_process, _PLAYING),
    "A saved episode loads and continues the same": (episodes.check_snapshots, _PLAYING),
    "Changing what an episode returned does not change it": (episodes.check_copies, _PLAYING),
    "Every bit of a seed counts": (episodes.check_seed_bits, _PLAYING),
    "No observation gives away the seed": (episodes.check_secrecy, _PLAYING),
    "An invalid action is a penalised step, and never raises": (episodes.check_invalid_actions, _PLAYING),
}

_NEED_REPLAY = (
    episodes.check_determinism,
    other_process.check_other_process,
    episodes.check_snapshots,
    episodes.check_copies,
    episodes.check_seed_bits,
)


class Verdict(NamedTuple):
    rule: str
    problem: str | None = None
    skipped: str | None = None
    """Why the rule was not checked."""


def run_suite(engine: Engine) -> Iterator[Verdict]:
    samples = Samples(engine)
    held: set[str | None] = {None}
    for rule, (check, needs) in _RULES.items():
        verdict = (
            _judge(rule, check, samples) if needs in held else Verdict(rule, skipped="mend the above first")
        )
        if not verdict.problem and not verdict.skipped:
            held.add(rule)
        yield verdict


def _judge(rule: str, check: Check, samples: Samples) -> Verdict:
    samples.doing = ""
    if check in _NEED_REPLAY and not samples.engine.replayable:
        return Verdict(rule, skipped="the engine says that it is not replayable")
    try:
        check(samples)
    except NotCheckedError as reason:
        return Verdict(rule, skipped=str(reason))
    except BrokenRuleError as error:
        problem = str(error)
    except (Exception, SystemExit) as error:  # noqa: BLE001  (the engine's code may raise anything)
        problem = f"raised {type(error).__name__}: {error}{_place(error)}"
    else:
        return Verdict(rule)
    return Verdict(rule, f"{samples.doing}: {problem}" if samples.doing else problem)


def _place(error: BaseException) -> str:
    """The last line outside GeoShield that the exception passed."""
    kit = Path(__file__).parents[1]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if kit not in Path(frame.filename).parents
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
