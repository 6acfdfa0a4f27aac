"""The lines of a duel's bundle. See `geoshield.bundle.duel_records` for their order."""

from collections.abc import Iterator

from geoshield.wire import Json
from leaderboard import bundling
from leaderboard.duels import results
from rounds.models import Round
from submissions.runs.duel_plans import duel_plan


def records(round: Round, campaign_records: Iterator[Json], rows: list[Json]) -> Iterator[Json]:
    """Yield the bundle of the defence round `round`, around the whole bundle of its campaign round."""
    yield {**bundling.header(round), "type": "duel", "format_version": 2}
    yield from campaign_records
    plan, out = duel_plan(round), results.disqualified_teams(round)
    for duelist, run in results.all_entries(round):
        yield {
            "type": "duelist",
            "seat": duelist.seat,
            "team": duelist.team.name,
            "team_slug": duelist.team.slug,
            "submission": run.pk,
            "submitted_at": bundling.instant(run.submitted_at),
            "disqualified": duelist.team_id in out,
        }
        for map, case in enumerate(plan.campaigns[duelist.seat]):
            yield {"type": "campaign", "map": map, "case": case}
    yield from bundling.run_records(round)
    yield from bundling.board_records(rows)
