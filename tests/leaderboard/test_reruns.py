import io

import pytest
from django.core.management import CommandError, call_command

from leaderboard import reruns
from rounds.models import LogEntry
from submissions.models import Submission
from tests.factories import make_round, make_team, make_user, signed_in
from tests.leaderboard.playing import ago, board, finish, start
from tests.organize.reviewing import Review
from tests.submissions.rows import fresh, publish
from tests.submissions.test_uploads import play

pytestmark = pytest.mark.django_db


def scores(client, round):
    return {row["team"]: row["score"] for row in board(client, round)["results"]}


def rerun(*arguments):
    output = io.StringIO()
    call_command("rerun", *arguments, stdout=output, stderr=output)
    return output.getvalue()


def test_an_organizer_previews_reruns_and_undoes_a_whole_round(client):
    round, (red, blue, green) = make_round(), map(make_team, ("Red", "Blue", "Green"))
    finish(round, red, 0.25)
    best = [finish(round, red, 0.75), finish(round, blue, 0.5)]
    finish(round, green, 0.125, url="", kind="connected")
    green.agents.update(retired_at=ago(minutes=1))
    organizer, page = signed_in(make_user(is_staff=True)), f"/organize/rounds/{round.slug}"

    review = Review(organizer, page, "rerun_round", reason="a slow host")
    assert "2 runs of" in review.sentences
    assert "Left as it is for Green: the agent has been retired" in review.sentences
    assert not Submission.objects.exclude(rerun_of=None).exists()
    assert "Queued 2 runs" in review.confirm().text
    again = list(Submission.objects.exclude(rerun_of=None).order_by("pk"))
    assert [(run.rerun_of, run.charge) for run in again] == [(run, "free") for run in best]
    play(again[0], 0.375)
    assert scores(client, round) == {"Blue": 0.5, "Red": 0.375, "Green": 0.125}

    assert "Undid 2 runs" in Review(organizer, page, "undo_rerun", reason="no fault").confirm().text
    assert scores(client, round) == {"Red": 0.75, "Blue": 0.5, "Green": 0.125}
    assert fresh(again[1]).status == "cancelled"
    assert "undo_rerun" not in organizer.get(page).text
    assert LogEntry.objects.filter(action__endswith="rerun_round").count() == 2


def test_the_command_reruns_a_final_with_its_failures_and_undoes_one_rerun_at_a_time():
    final = make_round("final", kind="final", closes=ago(minutes=1))
    finish(final, make_team("Red"), 0.5)
    start(final, make_team("Blue"), status="failed", episodes_total=2)
    start(final, make_team("Withdrawn"), status="cancelled")

    def counting():
        return sorted(final.submissions.filter(status="finished", superseded=False).values_list("score"))

    assert "2 runs of" in rerun("final", "--dry-run")
    assert final.submissions.count() == 3
    for score in (0.25, 0.75):
        rerun("final")
        with pytest.raises(CommandError, match="has not ended"):
            rerun("final")
        for part in reruns.latest(final):
            play(part.run, score)
    for expected in ([(0.25,), (0.25,)], [(0.5,)]):
        rerun("final", "--undo")
        assert counting() == expected
    with pytest.raises(CommandError, match="no re-run to undo"):
        rerun("final", "--undo")
    publish(final)
    with pytest.raises(CommandError, match="published"):
        rerun("final")
