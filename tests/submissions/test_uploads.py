import hashlib
import io
import json
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from leaderboard.rulings import disqualify
from organize import erasure
from organize.team_removal import remove_team
from rounds.approval import approve
from submissions.agents import registration, storage
from submissions.intake import accepting, interventions, quota, uploading
from submissions.models import Archive, ArchiveChunk, PlayedEpisode, Submission
from submissions.refusals import RefusalError
from submissions.runs import endings
from tests.factories import api_client, make_round, make_team, make_user, signed_in
from tests.geoshield.agents.test_archive import tarred, zipped
from tests.submissions.rows import close, connect, enter, fresh, publish

CODE = {"mine.py": b"def act(request): ..."}


@pytest.fixture(autouse=True)
def _sandbox_on(settings):
    settings.GEOSHIELD_SANDBOX = True


def post(api, body=None, **query):
    query = "&".join(f"{name}={value}" for name, value in {"spec": "mine:act", **query}.items())
    return api.post(f"/api/v1/uploads?{query}", body or zipped(CODE), content_type="application/zip")


def heavy(seed, kilobytes=400):
    return {**CODE, "weights": random.Random(seed).randbytes(kilobytes * 1024)}


def upload(team, files=CODE, **options):
    return uploading.receive(team.captain, team, io.BytesIO(zipped(files)), "mine:act", **options)


def play(run, score=0.5, **episode):
    for task in run.tasks:
        for index in range(run.episodes_total // len(run.tasks)):
            PlayedEpisode.objects.create(
                submission=run, task=task, index=index, actions="[]", score=score, **episode
            )
    endings.finish(fresh(run))


def test_an_upload_is_checked_submitted_and_kept_once(team, api, tmp_path):
    round = make_round(cpus=2, model="small", tokens_per_run=1000, episodes_per_task=60)
    files = heavy(1, 2200)
    first = post(api, zipped({**files, ".env": b"x"}), round=round.slug).json()
    digest, check = first["upload"]["code_sha256"], Submission.objects.get()
    assert (first["agent"]["kind"], first["upload"]["left_out"]) == ("upload", {".env": "may hold secrets"})
    assert (check.tasks, check.cpus, check.model) == (["triage/1"], 2, "small")
    assert check.tokens_per_run == 1000 * 2 * check.episodes_total // 60

    chunks = ArchiveChunk.objects.count()
    again = post(api, tarred(files), round=round.slug).json()
    assert (again["agent"]["id"], again["check"]["id"]) == (first["agent"]["id"], check.pk)
    post(api_client(make_team().captain), zipped(files))
    assert (Archive.objects.get().pk, ArchiveChunk.objects.count()) == (digest, chunks)

    entry = {"agent": first["agent"]["id"], "code_sha256": digest}
    run = api.post(f"/api/v1/rounds/{round.slug}/submissions", entry).json()
    post(api)
    assert "other code" in api.post(f"/api/v1/rounds/{round.slug}/submissions", entry).json()["detail"]
    stored = round.submissions.get()
    assert (run["kind"], run["code_sha256"]) == ("upload", digest)
    assert (stored.code_sha256, stored.spec, stored.tokens_per_run) == (digest, "mine:act", 1000)
    storage.unpack(digest, tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
    ArchiveChunk.objects.filter(index=3).delete()
    with pytest.raises(RuntimeError, match="damaged"):
        storage.unpack(digest, tmp_path)


def test_only_the_team_and_organizers_can_download_even_after_publication(team, api):
    round, rival = make_round(), make_team()
    received = upload(team, round=round, submit=True)
    play(received.submission)
    publish(round)
    digest, page = received.upload.archive_id, received.upload.get_absolute_url()
    for client, path in (
        (api, f"/api/v1/uploads/{digest}"),
        (signed_in(team.captain), f"{page}/download"),
        (signed_in(make_user(is_staff=True)), f"{page}/download"),
    ):
        assert hashlib.sha256(b"".join(client.get(path).streaming_content)).hexdigest() == digest
    assert api_client(rival.captain).get(f"/api/v1/uploads/{digest}").status_code == 404
    for stranger in (rival.captain, make_user()):
        assert {signed_in(stranger).get(path).status_code for path in (page, f"{page}/download")} == {404}


def test_refusals_name_their_cause_and_store_nothing(team, api, settings):
    closed = make_round(accepts=["url"])
    for reply, words in (
        (post(api, spec="other:act"), "needs other.py"),
        (post(api, zipped({**CODE, "requirements.txt": b"-e ."})), "requirements.txt, line 1"),
        (post(api, round=closed.slug), "only agents of the kind url"),
        (
            api.post("/api/v1/uploads?spec=a:b", {"file": io.BytesIO(b"x")}, format="multipart"),
            "--data-binary",
        ),
    ):
        assert (reply.status_code // 100, words in reply.json()["detail"]) == (4, True), reply.json()
    assert not Archive.objects.exists()
    with pytest.raises(RefusalError, match="--upload"):
        enter(team, make_round(accepts=["upload"]))
    agent = upload(team).agent
    settings.GEOSHIELD_SANDBOX = False
    assert "GEOSHIELD_SANDBOX" in post(api).json()["detail"]
    assert "GEOSHIELD_SANDBOX" in api.post(f"/api/v1/agents/{agent.pk}/check", {}).json()["detail"]
    assert 'id="upload"' not in signed_in(team.captain).get("/portal").text


def test_a_full_budget_pushes_out_only_what_nothing_needs(team, api, settings):
    settings.GEOSHIELD_UPLOAD_TEAM_MB = 1
    round = make_round(closes=make_round(kind="final").closes)
    runs = []
    for seed, score in enumerate((0.9, 0.2, 0.1)):
        received = upload(team, heavy(seed), round=round, submit=True)
        play(received.check)
        play(received.submission, score)
        runs.append(fresh(received.submission))
    assert set(Archive.objects.values_list("pk", flat=True)) == {runs[0].code_sha256, runs[2].code_sha256}
    with pytest.raises(RefusalError, match="no longer stored"):
        interventions.rerun(runs[1], None, "a test")
    assert "run submission" in api.delete(f"/api/v1/uploads/{runs[0].code_sha256}").json()["detail"]
    with pytest.raises(RefusalError, match="budget of 1 MiB"):
        upload(team, heavy(3), name="Second")
    publish(round)
    upload(team, heavy(3), name="Second")
    assert Archive.objects.count() == 3
    settings.GEOSHIELD_UPLOAD_SITE_MB = 1
    with pytest.raises(RefusalError, match="GEOSHIELD_UPLOAD_SITE_MB"):
        upload(make_team())


@pytest.mark.usefixtures("midday")
def test_an_agents_code_makes_room_for_its_next_only_once_that_is_accepted(team, settings):
    settings.GEOSHIELD_UPLOAD_TEAM_MB = 1
    round = make_round(submissions_per_day=1)
    first = upload(team, heavy(1, 600), round=round, submit=True)
    endings.cancel(first.check)
    play(first.submission)
    with pytest.raises(RefusalError, match="quota"):
        upload(team, heavy(2, 600), round=round, submit=True)
    storage.require_stored(team, fresh(first.agent).code_sha256)

    last = upload(team, heavy(3, 600))
    assert list(storage.stored(team)) == [last.upload]


def test_a_commands_options_stay_out_of_its_name_and_requirements_are_found_in_its_folder(team):
    files = zipped({"bot/mine.py": b"act = 1", "bot/best.npz": b"1", "bot/requirements.txt": b"scipy"})
    spec = "exec:python bot/mine.py --key hunter2 bot/best.npz"
    received = uploading.receive(team.captain, team, io.BytesIO(files), spec)
    assert received.agent.name == "exec:python mine.py"
    assert "requirements.txt" in dict(received.upload.files)


def test_used_up_checks_do_not_keep_a_team_from_the_deadline(team, monkeypatch):
    monkeypatch.setattr(quota, "CHECKS_PER_HOUR", 1)
    upload(team)
    received = upload(team, heavy(1, 1), round=make_round(kind="final"), submit=True)
    assert (received.check, received.submission.status) == (None, "queued")


def test_an_upload_leaves_a_connected_agent_of_its_name_alone(team):
    connected = registration.register_agent(team, "mine:act", "")[0]
    accepting.submit(team.captain, make_round(kind="final"), connected)
    assert [upload(team).agent.name for _ in range(2)] == ["mine:act (2)"] * 2
    with pytest.raises(RefusalError, match="another name"):
        upload(team, name="mine:act")


def test_an_upload_does_not_take_the_agent_of_a_teammates_standing_connection(team):
    agent, teammate = registration.register_agent(team, "ours", "")[0], make_user(team=team)
    connect(agent, teammate, "theirs")
    with pytest.raises(RefusalError, match="a program is connected as 'ours'"):
        upload(team, name="ours")
    assert (fresh(agent).kind, fresh(agent).owner) == ("connected", teammate)


def test_erasure_and_removal_delete_code_unless_another_team_has_it(team):
    other, check = make_team(), upload(team).check
    upload(other)
    Submission.objects.update(log="written by the person")
    erasure.erase(team.captain, None)
    assert (team.uploads.count(), fresh(check).log, Archive.objects.count()) == (0, "", 1)
    remove_team(other, None, "a test")
    assert not (Archive.objects.exists() or ArchiveChunk.objects.exists())


def test_erasure_finds_a_name_in_file_names_and_commands_and_forgets_an_empty_teams_commands(team):
    member, code = make_user(team=team, name="Ada Byron"), zipped({"ada-byron.py": b"def act(request): ..."})
    received = uploading.receive(member, team, io.BytesIO(code), "ada-byron.py:act", name="ours")
    assert {mention.place for mention in erasure.erase(member, None)} == {
        f"submissions.Agent {received.agent.pk} spec",
        f"submissions.Submission {received.check.pk} spec",
        f"submissions.Upload {received.upload.pk} files",
    }
    erasure.erase(team.captain, None)
    assert (fresh(received.agent).spec, fresh(received.check).spec) == ("", "")


@pytest.mark.usefixtures("midday")
def test_the_portal_submits_a_file_or_keeps_the_agent_as_it_was(team):
    client, round = signed_in(team.captain), make_round(submissions_per_day=1)

    def send(content):
        fields = {"file": SimpleUploadedFile("mine.py", content), "spec": "mine:act", "round": round.slug}
        return client.post("/portal/uploads", {**fields, "enter": 1}, follow=True).text

    assert "This code is entered in" in send(b"first = 1")
    assert "quota of 1 submissions a day is used up" in send(b"second = 1")
    agent = team.agents.get()
    assert agent.code_sha256 == round.submissions.get().code_sha256
    client.post(agent.get_absolute_url(), {"name": "Renamed", "concurrency": 2})
    assert (fresh(agent).name, fresh(agent).kind) == ("Renamed", "upload")


def test_what_a_running_upload_does_changes_nothing_that_its_team_sees(team, api):
    round = make_round(model="small", tokens_per_run=10**6, episodes_per_task=4)
    run, client = upload(team, round=round, submit=True).submission, signed_in(team.captain)
    rows = Submission.objects.filter(pk=run.pk)
    rows.update(status="running", cases_sent=True)

    def seen():
        pages = [client.get(path).text for path in ("/portal", run.get_absolute_url())]
        lines = [line for page in pages for line in page.splitlines() if "csrfmiddlewaretoken" not in line]
        return lines, [api.get(f"/api/v1/submissions/{run.pk}{end}").json() for end in ("", "/episodes")]

    before = seen()
    run.episodes.create(
        task="triage/1", index=0, actions="[]", score=0, failure="exception", failure_detail="Case"
    )
    rows.update(
        episodes_done=1, episodes_failed=1, episodes_invalid=1, log="Case", tokens_used=7, grace_used=9
    )
    rows.update(expected_end=run.submitted_at, latency={"version": 1, "buckets": [[40, 1]]})
    assert seen() == before

    rows.update(status="failed", failure="exception", error="Case")
    ended = seen()[1][0]
    assert (ended["episodes_failed"], ended["tokens_used"], ended["failures"][0]["cause"]) == (
        1,
        7,
        "exception",
    )
    assert (ended["log"], ended["latency_ms"], "Case" in json.dumps(seen())) == (None, None, False)
    close(round)
    publish(round)
    assert (seen()[1][0]["log"], seen()[1][0]["error"]) == ("Case", "Case")


def test_a_check_spends_the_models_budget_only_while_its_team_may_enter(team):
    terms = {"model": "small", "tokens_per_run": 1000}
    round = make_round(needs_approval=True, **terms)
    first = upload(team, round=round).check
    assert (first.model, first.tokens_per_run) == ("", 0)
    assert "only while its team may enter" in signed_in(team.captain).get(first.get_absolute_url()).text

    def model_for(round):
        return accepting.start_check(team.captain, first.agent, round=round).model

    approve(round, team, None)
    assert model_for(round) == "small"
    assert model_for(make_round(kind="final", qualify_from=round, **terms)) == ""
    disqualify(round, team, None, "copied")
    assert model_for(round) == ""
