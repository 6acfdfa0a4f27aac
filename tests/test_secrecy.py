"""Plants secrets, then asks every route for them as each kind of viewer, through the life of a round."""

import io
import re
from collections import defaultdict
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core import mail
from django.db import transaction
from django.urls import resolve

from accounts.invitations import code_of, invite
from geoshield import wire
from geoshield.agents.archive import read_file
from geoshield.registry import get_engine
from geoshield.triage import generate_procedural_case
from leaderboard import baselines, cache, qualifying
from leaderboard.publishing import publish
from rounds.access import admit
from rounds.log import record
from rounds.models import Entrant, PackPart, Round
from rounds.pack_choice import own_parts
from rounds.packs import save_pack
from rounds.questions.loading import draft_set
from rounds.questions.reading import Layout, read_questions
from rounds.staff import appoint_assistant
from submissions.agents import storage
from submissions.agents.registration import register_agent
from submissions.intake.interventions import cancel_for_organizer
from submissions.models import PlayedEpisode
from submissions.runs import endings
from submissions.runs.mail import send_due
from tests import route_walk
from tests.factories import api_client, make_round, make_team, make_user
from tests.leaderboard.playing import ago, change, finish, play, start, store
from tests.submissions.rows import fresh

# Besides the routes as the walk finds them: unknown addresses, and those that show more with a query.
QUERIES = [
    "/api/v1/unknown",
    "/batch/unknown",
    "/state?session_id={session}",
    "/trajectory?session_id={session}",
    "/rounds/open/compare?first=owner&second=rival",
    "/rounds/final/compare?first=owner&second=rival",
    "/rounds/open?team=owner&sort=-score",
    "/rounds/open/live?team=owner",
    "/rounds/final/live?team=owner",
    "/rounds/final/screen?reveal",
]


def comparisons(check, runs):
    """Each run compared with a baseline, with the next run, and both ways with a check, which is open."""
    for run, other in zip(runs, [*runs[1:], runs[0]], strict=True):
        for first, second in [(run, "baseline:rules"), (run, other), (run, check), (check, run)]:
            for page in ("compare", "episodes/triage/1/0/beside"):
                yield f"/portal/submissions/{first}/{page}?with={second}"


def finished_check(team):
    check = start(None, team, check_tasks=["triage/1"], status="finished", score=0.05, episodes_total=1)
    check.episodes.create(task="triage/1", index=0, actions='[{"action": "ignore"}]', score=0.05)
    return check.pk


NOBODY = set()
ORGANIZER = {"organizer"}
INSIDERS = {"owner", "organizer"}
EVERYONE = {"visitor", "rival", "owner", "organizer", "assistant"}

# Exactly who finds each secret somewhere: while the round is live, once it is frozen, and once published.
AUDIENCES = {
    "a score from before the freeze": (EVERYONE, EVERYONE, EVERYONE),
    "a score from after the freeze": (NOBODY, INSIDERS, EVERYONE),
    "a final's score": (ORGANIZER, ORGANIZER, EVERYONE),
    "a final's baseline": (ORGANIZER, ORGANIZER, EVERYONE),
    "an episode's score": (ORGANIZER, ORGANIZER, EVERYONE),
    "a baseline's score on one case": (ORGANIZER, ORGANIZER, EVERYONE),
    "an episode's action": (ORGANIZER, ORGANIZER, EVERYONE),
    "a running score": (NOBODY, NOBODY, NOBODY),
    "a pack's case": (NOBODY, NOBODY, EVERYONE),
    "a ranked question": (NOBODY, NOBODY, NOBODY),
    "a question's answer": (NOBODY, NOBODY, NOBODY),
    "a practice question": (EVERYONE, EVERYONE, EVERYONE),
    "the open round's key": (NOBODY, NOBODY, EVERYONE),
    "the final's key": (NOBODY, NOBODY, EVERYONE),
    "an unpublished round's key": (NOBODY, NOBODY, NOBODY),
    "a ranked seed": (NOBODY, NOBODY, NOBODY),
    "a submission's salt": (NOBODY, NOBODY, NOBODY),
    "the signing secret": (NOBODY, NOBODY, NOBODY),
    "the agent's bearer token": (NOBODY, NOBODY, NOBODY),
    "a sealed secret": (NOBODY, NOBODY, NOBODY),
    "the owner's API token": (NOBODY, NOBODY, NOBODY),
    "the agent's host": (INSIDERS, INSIDERS, INSIDERS),
    "an upload's code": (INSIDERS, INSIDERS, INSIDERS),
    "a ranked upload's log": (ORGANIZER, ORGANIZER, INSIDERS),
    "a ranked upload's own words for a loss": (ORGANIZER, ORGANIZER, INSIDERS),
}


def figure(score):
    """Matches the score to three decimals or more. Planted ones round down."""
    return rf"(?<![\d:]){re.escape(f'{score:.3f}')}"


def assistant_of(rounds):
    appoint_assistant(user := make_user(), rounds, None)
    return user


class World:
    def __init__(self):
        self.owner, rival = make_team("Owner"), make_team("Rival")
        self.organizer = make_user(is_staff=True, is_superuser=True)
        users = {
            "visitor": None,
            "rival": rival.captain,
            "owner": self.owner.captain,
            "organizer": self.organizer,
        }
        self.clients = {name: self.signed_in(user) for name, user in users.items()}
        self.agent, signing_secret = register_agent(
            self.owner, "Agent", "https://owner.example/act", 4, "a-bearer-token"
        )
        self.open = make_round("open", key="0a" * 32, freezes=ago(minutes=-1), closes=ago(minutes=-2))
        self.final = make_round("final", key="1b" * 32, kind="final", closes=ago(minutes=1))
        make_round("later", key="2c" * 32)
        self.plant_pack()
        quiz = self.plant_questions()
        self.clients["assistant"] = self.signed_in(assistant_of(Round.objects.all()))
        runs = self.plant_runs(rival)
        upload = self.plant_upload()
        self.secrets = {
            "a score from before the freeze": figure(0.5371),
            "a score from after the freeze": figure(0.9173),
            "a final's score": figure(0.8291),
            "a final's baseline": figure(0.0673),
            "an episode's score": figure(0.7393),
            "a baseline's score on one case": figure(0.6143),
            "an episode's action": "a planted reason",
            "a running score": figure(0.1932),
            "a pack's case": "a planted report",
            "a ranked question": "|".join(each["question"] for each in quiz.ranked[0]),
            "a question's answer": "(?i)a planted answer",
            "a practice question": "|".join(each["question"] for each in quiz.practice[0]),
            "the open round's key": self.open.key[:16],
            "the final's key": self.final.key[:16],
            "an unpublished round's key": "2c" * 8,
            "a ranked seed": "{0}|{0:x}".format(self.open.plan().case("triage/1", 0).seed),
            "a submission's salt": "|".join(run.salt for run in runs),
            "the signing secret": re.escape(signing_secret.removeprefix("whsec_")),
            "the agent's bearer token": "a-bearer-token",
            "a sealed secret": f"{re.escape(self.agent.sealed_secret)}|{re.escape(self.agent.sealed_token)}",
            "the owner's API token": self.clients["owner"].token,
            "the agent's host": r"owner\.example",
            "an upload's code": "a planted program",
            "a ranked upload's log": "a planted log",
            "a ranked upload's own words for a loss": "a planted exception",
        }
        rows = {
            "accounts/team": self.owner,
            "accounts/user": self.owner.captain,
            "rounds/round": self.final,
            "rounds/logentry": record(None, "a_test", self.final),
        }
        self.admin_rows = {model: row.pk for model, row in rows.items()}
        self.session = self.clients["visitor"].post("/reset", {"seed": 0}).json()["session_id"]
        self.quiz_sessions = [
            self.clients["visitor"]
            .post("/envs/quiz/reset", {"seed": 1, "split": "eval"})
            .json()["session_id"]
            for _ in range(2)
        ]
        step = {"session_id": self.quiz_sessions[0], "answer": "wrong"}
        assert self.clients["visitor"].post("/envs/quiz/step", step).json()["done"]
        self.ids = sorted({self.agent.pk, upload.pk, *(run.pk for run in runs)})
        self.comparisons = list(comparisons(finished_check(self.owner), [run.pk for run in runs]))
        self.values = {
            int: self.ids,
            str: [self.session],
            "slug": ["open", "final"],
            "sha256": [upload.archive_id],
            "team": ["owner"],
            "blue": ["owner"],
            "red": ["rival"],
            "map": [0],
            "app_label": ["rounds"],
            "env": ["triage"],
            "task_id": [1],
            "index": [0],
            "code": [code_of(invite(self.owner.captain, "guest@example.org"))],
        }

    @staticmethod
    def signed_in(user):
        """To the pages and the APIs at once."""
        client = api_client(user)
        if user:
            client.force_login(user)
        return client

    def plant_pack(self):
        engine = get_engine("triage")
        cases = [
            {**generate_procedural_case(1, seed), "report": f"a planted report, {seed}"} for seed in range(2)
        ]
        save_pack("private", engine, map(engine.check_case, cases), None)
        self.final.pack_parts.set(PackPart.objects.all())

    def plant_questions(self):
        """A set whose round stays unpublished, with its baseline played."""
        text = "question,answer\n" + "".join(f"Riddle {n},a planted answer {n}\n" for n in range(4))
        quiz = draft_set("quiz", read_questions(text.encode(), Layout(), "exact"), "exact", None, 0.5)
        quiz.save(None)
        round = make_round("quiz", tasks=["quiz/1"])
        round.pack_parts.set(own_parts(round.tasks))
        baselines.play_all(round)
        self.quiz_run = play(round, self.owner, "random")
        return quiz

    def plant_upload(self):
        """Make the running submission an upload's."""
        with read_file(io.BytesIO(b"a planted program"), "agent.js", "exec:node agent.js") as code:
            upload = storage.store(self.owner, self.owner.captain, code)
        fields = {"kind": "upload", "code_sha256": upload.archive_id, "log": "a planted log"}
        self.owner.submissions.filter(pk=self.running.pk).update(episodes_failed=1, **fields)
        self.running.episodes.filter(index=0).update(
            failure="exception", failure_detail="a planted exception"
        )
        return upload

    def plant_runs(self, rival):
        def episodes(*scores):
            actions = wire.dumps([{"action": "ignore", "reasoning": "a planted reason"}])
            return [
                PlayedEpisode(task="triage/1", index=n, actions=actions, score=s)
                for n, s in enumerate(scores)
            ]

        for round in (self.open, self.final):
            finish(round, rival, 0.25)
            baselines.play_all(round)
        planted = self.final.baselines.get(agent="rules")
        planted.figures.update(score=0.0673, tasks={"triage/1": 0.0673})
        planted.save()
        planted.episodes.filter(index=0).update(score=0.6143)
        self.running = start(self.open, self.owner, status="running", episodes_total=3, episodes_done=2)
        self.running.episodes.set(episodes(0.1, 0.2864), bulk=False)
        ranked = [
            store(self.open, self.owner, episodes(0.7393, 0.3349), url=self.agent.url),
            store(self.final, self.owner, episodes(0.7393, 0.9189), url=self.agent.url),
        ]
        return [*ranked, self.running]

    def requests(self):
        yield from route_walk.requests(self.values, self.admin_rows)
        yield from (("GET", query.format(session=self.session)) for query in QUERIES)
        yield from (("GET", path) for path in self.comparisons)
        for session in self.quiz_sessions:
            values = {
                **self.values,
                "env": ["quiz"],
                "slug": ["quiz"],
                int: [self.quiz_run.pk],
                str: [session],
            }
            own = re.compile(rf"quiz|^/((api/v1/)?submissions|organize/assisting)/{self.quiz_run.pk}\b")
            yield from (each for each in route_walk.requests(values) if own.search(each[1]))

    def ask(self, client, method, path):
        body = {"seed": 0, "session_id": self.session, "action": "ignore", "agent": self.agent.pk}
        return route_walk.ask(client, method, path, body)

    def check(self, phase):
        found = defaultdict(dict)
        for viewer, client in self.clients.items():
            for method, path in self.requests():
                text = self.ask(client, method, path)
                for secret, pattern in self.secrets.items():
                    if re.search(pattern, text):
                        found[secret].setdefault(viewer, []).append(path)
        expected = {secret: audiences[phase] for secret, audiences in AUDIENCES.items()}
        assert {
            secret: found[secret] for secret in self.secrets if set(found[secret]) != expected[secret]
        } == {}


@pytest.fixture
def world(db, stopped_clock):
    return World()


def test_the_walk_reaches_every_view(world):
    walked = {resolve(urlsplit(path).path).func for _, path in world.requests()}
    # Where a page of ours stands in front of a library's at the same address, only ours can be reached.
    views = {template: view for template, _, view in reversed(list(route_walk.templates()))}
    assert " ".join(template for template, view in views.items() if view not in walked) == ""


@pytest.mark.exhaustive
def test_each_secret_reaches_exactly_those_who_may_know_it(world, stopped_clock, made_up_scores):
    world.check(0)

    stopped_clock.shift(timedelta(seconds=90))
    world.ids.append(finish(world.open, world.owner, 0.9173).pk)
    world.check(1)

    stopped_clock.shift(timedelta(seconds=90))
    cancel_for_organizer(world.running, world.organizer, "it did not end")
    for round in (world.open, world.final):
        publish(round, world.organizer)
    world.check(2)


def test_comparisons_tell_of_single_cases_only_once_published(world, stopped_clock, made_up_scores):
    def found(viewer):
        text = "".join(world.ask(world.clients[viewer], "GET", path) for path in world.comparisons)
        return {secret for secret, pattern in world.secrets.items() if re.search(pattern, text)}

    assert [found(viewer) for viewer in ("owner", "organizer")] == [set(), set()]
    stopped_clock.shift(timedelta(seconds=180))
    cancel_for_organizer(world.running, world.organizer, "it did not end")
    publish(world.final, world.organizer)
    assert found("visitor") == {
        "a final's score",
        "an episode's score",
        "a baseline's score on one case",
        "an episode's action",
        "a pack's case",
    }


class HeldOut:
    """A round with a holdout, shown with different outcomes of the held-out episodes alone."""

    VISIBLE = 5

    def __init__(self):
        self.teams = make_team("Owner"), make_team("Rival")
        self.teams[0].members.update(mail_on_completion=True)
        self.organizer = make_user(is_staff=True)
        self.round = make_round("held", episodes_per_task=10, holdout=0.5, tasks=["triage/1", "triage/2"])
        make_round("next", kind="final", qualify_from=self.round, qualify_top=1)
        # The owner sees all that a visitor or a rival does.
        users = {"owner": self.teams[0].captain, "organizer": self.organizer}
        users["assistant"] = assistant_of([self.round])
        self.clients = {name: World.signed_in(user) for name, user in users.items()}
        self.runs = [
            start(self.round, team, status="running", cases_sent=True, episodes_total=20)
            for team in (*self.teams, *self.teams[:1] * 3)
        ]
        ids = [run.pk for run in self.runs[2:]]
        values = {int: ids, str: ["none"], "slug": ["held"], "team": ["owner"], "env": ["triage"]}
        values.update(task_id=[1], index=[9], map=[0], app_label=["rounds"], format=["csv"])
        self.paths = [
            path
            for method, path in route_walk.requests(values)
            if method == "GET" and not route_walk.is_episode_api(path) and re.search(self.ABOUT_RESULTS, path)
        ]
        self.paths += [f"/rounds/held/compare?second={other}" for other in ("rival", "baseline:rules")]
        self.paths += comparisons(finished_check(self.teams[0]), ids[:2])

    # All but the routes that differ from one request to the next, or that hold nothing from the database.
    ABOUT_RESULTS = (
        r"^/(?!admin|accounts/(?!data)|metrics|manual|docs|kit|.*openapi|.*password-links|.*\.xlsx)"
    )

    def play(self, held_out):
        """Three runs finish, one is cancelled and one goes on. `held_out` makes their held-out episodes."""
        for number, run in enumerate(map(fresh, self.runs)):
            episodes = [
                PlayedEpisode(submission=run, task=task, index=index, actions="[]", **fields)
                for task, index in self.round.plan().slots()
                for fields in [{"score": (number + index) / 10} if index < self.VISIBLE else held_out(number)]
            ]
            episodes[0].failure, episodes[1].invalid_action = "timeout", "not understood"
            PlayedEpisode.objects.bulk_create(episodes)
            run.episodes_done = len(episodes)
            run.episodes_failed = sum(bool(each.failure) for each in episodes)
            run.episodes_invalid = sum(bool(each.invalid_action) for each in episodes)
            run.save()
            if number < 3:
                endings.finish(run)
        endings.cancel(self.runs[3])

    def shown(self, held_out):
        """Return what each viewer gets from each route, and the mail. Nothing of it is kept."""
        with transaction.atomic():
            cache.clear()
            mail.outbox.clear()
            self.play(held_out)
            send_due()
            found = {("owner", "mail"): sorted(message.body for message in mail.outbox)}
            assert len(mail.outbox) == 2
            for viewer, client in self.clients.items():
                for path in self.paths:
                    reply = route_walk.ask(client, "GET", path, {})
                    # Tokens, nonces and keys of forms are new each time, as is the export's own log entry.
                    found[viewer, path] = re.sub(
                        r'(?m)^.*[",]export[",].*$|(?<![\w.])[\w+/=-]{20,}', "", reply
                    )
            endings.cancel(self.runs[4])
            change(fresh(self.round), closes=ago(seconds=0))
            qualifying.update_all()
            found["owner", "places"] = list(Entrant.objects.values_list("team"))
            transaction.set_rollback(True)
        return found


@pytest.mark.exhaustive
def test_nothing_shown_before_publication_depends_on_a_held_out_episode(db, stopped_clock):
    world = HeldOut()
    baselines.play_all(world.round)

    def differences(first, second):
        return sorted(key for key in first if first[key] != second[key])

    before = world.shown(lambda run: {"score": run / 4})
    assert "0.400" in before["owner", "/rounds/held"]
    world.round.baselines.get(agent="rules").episodes.filter(index__gte=world.VISIBLE).update(score=0.123)
    assert differences(before, world.shown(lambda run: {"score": 1 - run / 4})) == []

    # Organizers are told of all lost episodes, since they decide on re-runs.
    del world.clients["organizer"]
    lost = world.shown(lambda run: {"score": 0, "failure": "unreadable", "invalid_action": "nonsense"})
    assert differences(lost, before) == []


class Spectators:
    """Those who watch a round. A picture cannot be searched, so replies are compared."""

    SHOWN = ("/live?team=owner", "/screen", "/screen?reveal", "/embed", "/card.png")

    def __init__(self, **fields):
        self.owner, self.rival = make_team("Owner"), make_team("Rival")
        self.round = make_round("hall", **{"closes": ago(minutes=-5), **fields})
        users = [None, self.owner.captain, make_user(is_staff=True)]
        self.clients = [World.signed_in(user) for user in users]

    def see(self):
        paths = [*(f"/rounds/hall{path}" for path in self.SHOWN), "/teams/owner", "/rounds.ics"]
        replies = {(n, path): each.get(path) for n, each in enumerate(self.clients) for path in paths}
        # A form's token is new each time.
        return {key: re.sub(rb'value="\w{64}"', b"", reply.content) for key, reply in replies.items()}


@pytest.mark.parametrize("hidden_by", ["freeze", "seal", "withdrawal"])
def test_no_spectator_learns_of_a_hidden_result_even_at_an_organizers_computer(db, stopped_clock, hidden_by):
    hall = Spectators(**({"kind": "final"} if hidden_by == "seal" else {}))
    empty = hall.see()
    finish(hall.round, hall.rival, 0.25)
    finish(hall.round, hall.owner, 0.125)
    changed = {path for (_, path), reply in hall.see().items() if reply != empty[_, path]}
    assert len(changed) == (0 if hidden_by == "seal" else len(hall.SHOWN) + 1)
    if hidden_by == "freeze":
        change(hall.round, freezes=ago(seconds=0))
    elif hidden_by == "withdrawal":
        change(hall.round, withdrawn_at=ago(seconds=0), withdrawal_reason="A mistake")
    stopped_clock.shift(timedelta(seconds=1))
    before = hall.see()
    assert any(b"0.250" in reply for reply in before.values()) == (hidden_by == "freeze")
    finish(hall.round, hall.owner, 0.875)
    finish(hall.round, make_team("Latecomer"), 0.5)
    assert [key for key, reply in hall.see().items() if reply != before[key]] == []


def test_what_is_the_same_for_everyone_does_not_exist_for_a_private_round(db):
    hall = Spectators(visibility="private")
    admit(hall.round, hall.owner, None)
    finish(hall.round, hall.owner, 0.5)
    visitor, member, organizer = hall.clients
    for client in (member, organizer):
        assert {client.get(f"/rounds/hall/{path}").status_code for path in ("live", "embed", "card.png")} == {
            404
        }
        assert all("0.500" in client.get(path).text for path in ("/rounds/hall/screen", "/teams/owner"))
        assert "og:" not in client.get("/rounds/hall").text
    assert visitor.get("/teams/owner").status_code == visitor.get("/teams/nobody").status_code == 404
