"""A duel's results as its templates need them."""

from django.template.loader import render_to_string
from django.urls import reverse

from geoshield.wire import Json
from leaderboard.boards import Leaderboard
from rounds.formats.duel.head_to_head import HeadToHead

_SHADES = 4


def team(leaderboard: Leaderboard, team_slug: str) -> Json:
    """Return the context of the page of a team that is on the board."""
    results = HeadToHead(leaderboard)
    place = results.position(team_slug)
    return {} if place is None else {"opponents": _opponents(results, place), "notes": _notes(results, place)}


def matrix(leaderboard: Leaderboard) -> str:
    """Render the head-to-head table, the same for every viewer. It is empty while the board is."""
    if not leaderboard.count:
        return ""
    results = HeadToHead(leaderboard)
    places = range(len(results.rows))
    rows = [
        {
            "standing": results.rows[defender],
            "cells": [_cell(results, defender, attacker) for attacker in places],
            "notes": _notes(results, defender),
        }
        for defender in places
    ]
    return render_to_string("formats/duel/_matrix.html", {"rows": rows})


def _cell(results: HeadToHead, defender: int, attacker: int) -> Json | None:
    """Return one team's defence against another, shaded by which side came off better."""
    score = results.defence(defender, attacker)
    if score is None:
        return None
    round, blue, red = results.round, results.rows[defender], results.rows[attacker]
    lean = min(_SHADES, int(abs(score - 0.5) * 2 * _SHADES + 0.5))
    first_played = next((map for map, lost in enumerate(results.forfeited(attacker)) if not lost), 0)
    return {
        "score": f"{score:.2f}",
        "shade": f"{'blue' if score > 0.5 else 'red'}-{lean}",
        "label": f"{blue.team_name} against the campaigns of {red.team_name}",
        "url": round.published_at
        and reverse("duel-replay", args=[round.slug, blue.team_slug, red.team_slug, first_played]),
    }


def _notes(results: HeadToHead, team: int) -> list[str]:
    """Return what the team is missing, which its figures would not show."""
    found = [] if results.entries[team].defended else ["no defence"]
    if lost := sum(results.forfeited(team)):
        found.append(f"{lost} of {results.plan.maps} campaigns forfeited")
    return found


def _opponents(results: HeadToHead, team: int) -> list[Json]:
    """Return the team's results against each other team."""
    found = []
    for other, standing in enumerate(results.rows):
        blue, against = results.defence(team, other), results.defence(other, team)
        if blue is not None and against is not None:
            found.append(
                {
                    "standing": standing,
                    "blue": {**(_cell(results, team, other) or {}), "score": f"{blue:.3f}"},
                    "red": {**(_cell(results, other, team) or {}), "score": f"{1 - against:.3f}"},
                    "share": (blue + 1 - against) / 2,
                }
            )
    return found
