"""Tells organizers whether a round's tasks and episodes can separate teams."""

from collections.abc import Sequence

from geoshield.engine import Task
from geoshield.registry import all_task_names, default_task_names, get_task
from geoshield.scoring.boards import Scoring
from geoshield.scoring.power import assumed_deviation, detectable_lead, stated_deviation
from rounds.models import PackPart, Round
from rounds.sandbox_terms import site_kinds

CHALLENGE = ("watch/1", "watch/2", "watch/3", "crisis/3", "crisis/4")
CHALLENGE_EPISODES = 100
UPLOADS_ONLY = (
    "Accepting only uploads is recommended here: no agent can then keep a case or pass it to another team, "
    "and no team's machine has to be on."
)


def task_sets() -> list[tuple[str, Sequence[str], int]]:
    """Return the name, tasks and episodes a task of each set that the round form offers."""
    return [("Challenge", CHALLENGE, CHALLENGE_EPISODES), ("Triage and crisis", default_task_names(), 100)]


def solved_tasks() -> set[str]:
    return {name for name in all_task_names() if get_task(name)[1].solved}


def advice_on(round: Round) -> list[str]:
    if len(round.linked_rounds) > 1:
        return []
    return advice(round, round.scoring, list(round.pack_parts.all()))


def advice_on_draft(round: Round, parts: Sequence[PackPart]) -> list[str]:
    """Return the advice for a round that has not been saved, and so has no terms."""
    fresh, holdout = round.format.fresh_tasks({part.task for part in parts}), round.format.holdout
    scoring = Scoring(round.tasks, round.weights, round.episodes_per_task, fresh, holdout, True)
    return advice(round, scoring, parts)


def advice(round: Round, scoring: Scoring, parts: Sequence[PackPart]) -> list[str]:
    """Return sentences on the lead that can be detected, and on what else could decide the ranks.

    `parts` are its private cases, which the built-in agents were not written for.
    """
    packed = {part.task for part in parts}
    tasks = {name: get_task(name)[1] for name in round.tasks}
    paired = dict(zip(tasks, scoring.paired, strict=True))
    deviations = {name: assumed_deviation(task, paired[name]) for name, task in tasks.items()}
    lead = detectable_lead(deviations, round.weights, scoring.held_out or scoring.episodes_per_task)
    sentences = [
        "These episodes are too few to tell any two teams apart."
        if lead is None
        else f"This round can detect a lead of {lead:.3f} between two teams, four times in five."
    ]
    if unmeasured := [name for name, task in tasks.items() if stated_deviation(task, paired[name]) is None]:
        sentences.append(f"The noise of {', '.join(unmeasured)} is not known, and is taken to be high.")
    if scoring.held_out:
        sentences.append(
            f"Of each task's {scoring.episodes_per_task:,} episodes, {scoring.held_out:,} are hidden until "
            "you publish, and they alone decide the places."
        )
    elif round.format.has_quota:
        remedy = "" if round.closes else " A round that has a closing time when it opens gets one."
        sentences.append(f"It has no holdout, so a team that submits often can win by luck.{remedy}")
    if scoring.fresh:
        sentences.append(f"Each run gets cases of its own on {', '.join(scoring.fresh)}.")
    if not round.uploads_only and (
        gains := [
            _memory_gain(name, task)
            for name, task in tasks.items()
            if paired[name] and not task.safe_to_repeat
        ]
    ):
        who = "that remembers them" if round.format.has_quota else "that is told them by a second account"
        sentences.append(f"Where all runs play the same cases, an agent {who} gains {', '.join(gains)}.")
    if earlier := Round.objects.revealing(parts).exclude(pk=round.pk).order_by("published_at"):
        sentences.append(
            f"Answers to its private cases were published with {', '.join(each.slug for each in earlier)}, "
            "so a team can look them up. Give it cases of its own if its ranks are to count."
        )
    if "upload" in site_kinds() and not round.uploads_only and (packed or round.format.runs_at_close):
        sentences.append(UPLOADS_ONLY)
    if solved := [name for name, task in tasks.items() if task.solved and name not in packed]:
        sentences.append(f"A built-in agent already solves {', '.join(solved)}, so good teams will tie.")
    return sentences


def _memory_gain(name: str, task: Task) -> str:
    amount = "an unmeasured amount" if task.memory_gain is None else f"about {task.memory_gain:.2f}"
    return f"{amount} on {name}"
