"""A duel from its two round files to its bundle."""

import io
import json
from datetime import timedelta

from aiohttp import web
from django.utils import timezone

from geoshield.agents.loading import load_agent
from geoshield.bundle.verification import verify
from leaderboard import baselines, bundling, sweep
from leaderboard.boards import board_for
from leaderboard.publishing import publish
from rounds import formats
from rounds.definition import read_definition
from rounds.editing import close_now, save_round
from rounds.models import Round
from submissions.agents.registration import register_agent
from submissions.intake import accepting
from tests.factories import make_team, make_user

random_agent = load_agent("random")
OPENS, CLOSES = timezone.now() - timedelta(hours=1), timezone.now() + timedelta(days=1)


def save(slug, **keys):
    given = {"slug": slug, "title": slug.title(), "kind": "final", "opens": OPENS, "closes": CLOSES, **keys}
    return save_round(
        read_definition({key: value for key, value in given.items() if value is not None}), None
    )


def save_first(**keys):
    return save(
        **{"slug": "red", "tasks": ["watch/4"], "episodes_per_task": 1, "cases": "fixed", **keys}
    ).round


def save_second(**keys):
    return save(**{"slug": "blue", "tasks": ["watch/3"], "campaigns_from": "red", **keys}).round


def nominate(team, round, url="http://127.0.0.1:1/"):
    agent, _ = register_agent(team, f"agent {team.agents.count()}", url, 4, "")
    return accepting.submit(team.captain, Round.objects.get(pk=round.pk), agent)


async def varied(message, request):
    """Campaigns that differ from team to team, and the stub's usual defence."""
    return web.json_response(random_agent(message)) if message["task_id"] == 4 else None


class Duel:
    def __init__(self, names, serve, work, maps=1, second=(), **keys):
        self.work, self.organizer = work, make_user(is_staff=True)
        save_first(episodes_per_task=maps, **keys)
        save_second(**dict(second))
        self.teams = {name: make_team(name) for name in names}
        self.stubs = {name: serve(team.slug, act=varied) for name, team in self.teams.items()}

    @property
    def first(self):
        return Round.objects.get(slug="red")

    @property
    def second(self):
        return Round.objects.get(slug="blue")

    def nominate(self, *names, round=None):
        for name in names or self.teams:
            nominate(self.teams[name], round or self.first, self.stubs[name].url)
        return self

    def run_of(self, name, round):
        return round.submissions.filter(team=self.teams[name]).latest("pk")

    def play(self):
        """Whatever is due, and then a pass of the sweeper."""
        self.work()
        sweep.sweep()
        formats.sweep()
        return self

    def collect_campaigns(self):
        close_now("blue", None)
        return self.play()

    def play_out(self):
        return self.nominate().collect_campaigns().play()

    def defended(self, name):
        """The first request of each defence episode that the team's server was sent."""
        return [act for act in self.stubs[name].acts if (act["task_id"], act["step"]) == (3, 0)]

    def rows(self):
        board = board_for(self.second, self.organizer)
        return {row["team"]: row for row in board.rows(board.standings())}

    def publish(self):
        """Returns the bundle, once it has verified and given the published board."""
        baselines.play_all(self.first)
        content = b"".join(bundling.read(publish(self.second, self.organizer)))
        report = verify(io.BytesIO(content))
        assert report.differences == []
        figures = ("team", "rank", "rank_range", "score", "blue", "red", "interval")
        assert [[row[name] for name in figures] for row in report.rows] == [
            [row[name] for name in figures] for row in self.rows().values()
        ]
        return content


def lines_of(bundle):
    return [json.loads(line) for line in bundle.splitlines()]
