"""What is played: an open round with a holdout, a question set and an OpenEnv server, and duels beside it."""

import json
from functools import partial

from geoshield import runner
from geoshield.formats.duel.local import keys_for, play_duel
from geoshield.formats.duel.plan import CAMPAIGN_TASK, DEFENCE_TASK
from geoshield.registry import get_task
from geoshield.scoring.plan import Plan
from tests.chaos.player import choose

KEY, QUOTA = bytes.fromhex("ab" * 32), 1000
TASKS = ["triage/4", "crisis/1", "quiz/1", "digits/1"]
EPISODES, VISIBLE, MAPS = 4, 2, 2

# A reply limit shorter than many freezes shows whether an agent is blamed for a worker's lost time.
_SAVE = """
    from datetime import timedelta
    from django.utils import timezone
    from rounds.definition import read_definition
    from rounds.editing import close_now, save_round
    from rounds.models import Round

    def save(slug, **keys):
        if not Round.objects.filter(slug=slug).exists():
            keys.update(slug=slug, title=slug, opens=timezone.now(), reply_seconds=10)
            save_round(read_definition(keys), None)
"""
_OPEN_ROUND = """
    import json
    from django.conf import settings
    from accounts.organizers import add_team
    from accounts.tokens import issue_token
    from rounds.questions.loading import draft_set
    from rounds.questions.reading import Layout, read_questions
    from submissions.openenv_servers import save_candidate, try_candidate

    sums = "question,answer\\n" + "".join(f"What is {{n}} plus 100?,{{n + 100}}\\n" for n in range(40))
    quiz = draft_set("quiz", read_questions(sums.encode(), Layout(), "number"), "number", None, 0.25)
    quiz.save(None)
    save_candidate(try_candidate("digits", {openenv!r}, "", 3, (0, 3), ""), None)
    save(
        "chaos", kind="open", tasks={tasks}, key={key!r}, episodes_per_task={episodes}, holdout={holdout},
        submissions_per_day={quota}, submissions_total={quota},
    )
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    tokens = {{slug: issue_token(add_team(slug, f"{{slug}}@example.org")[1], "chaos") for slug in {teams}}}
    print(json.dumps([tokens, quiz.ranked[0], list(Round.objects.get(slug="chaos").scoring.fresh)]))
"""
_DUEL = """
    final = dict(kind="final", closes=timezone.now() + timedelta(1), episodes_per_task={maps})
    save("red-{number}", tasks=[{red!r}], key={keys[0]!r}, **final)
    save("duel-{number}", tasks=[{blue!r}], key={keys[1]!r}, campaigns_from="red-{number}", **final)
"""
_CLOSE = """
    if Round.objects.get(slug={slug!r}).state == "open":
        close_now({slug!r}, None)
"""


def set_up(cluster, teams):
    """Make the teams, the open round and the first duel. Returns the teams' tokens and the round's plan."""
    terms = {"tasks": TASKS, "key": KEY.hex(), "episodes": EPISODES, "holdout": 1 - VISIBLE / EPISODES}
    code = _OPEN_ROUND.format(openenv=cluster.openenv.url, quota=QUOTA, teams=teams, **terms)
    tokens, questions, fresh = json.loads(cluster.site.python(_SAVE + code + _duel(0)))
    return tokens, Plan(KEY, TASKS, EPISODES, {"quiz/1": questions}, fresh)


def start_duel(site, number):
    """Close a duel's nominations and open the next one's. It is safe to repeat."""
    site.python(_SAVE + _duel(number + 1) + _CLOSE.format(slug=f"duel-{number}"))


def close_open_round(site):
    site.python(_SAVE + _CLOSE.format(slug="chaos"))


def _duel(number):
    keys = [key.hex() for key in keys_for(number)]
    return _DUEL.format(number=number, maps=MAPS, keys=keys, red=CAMPAIGN_TASK, blue=DEFENCE_TASK)


def quiet_score(task, case, style=0):
    """An episode's score with no platform at all."""
    if task == "quiz/1":
        return float(int(case.content["answers"][0]) % 2 == 0)
    if task == "digits/1":
        return 2 / 3
    return runner.play(get_task(task)[0], case, partial(choose, style=style)).score


def quiet_duel(number, seats):
    """Each seat's campaign run and defence, as its episodes' scores by task and index."""
    keys = keys_for(number)
    maps = Plan(keys[0], [CAMPAIGN_TASK], MAPS)
    duel = play_duel([partial(choose, style=seat) for seat in range(seats)], MAPS, keys).plan

    def scores(plan, seat):
        [task] = plan.tasks
        return {(task, index): quiet_score(task, plan.case(task, index), seat) for index in plan.indexes}

    return [(scores(maps, seat), scores(duel.defence(seat), seat)) for seat in range(seats)]
