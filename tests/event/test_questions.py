import json

import pytest

from accounts import pending_mail, teams
from event import questions
from event.models import Question
from organize import erasure
from organize.personal_data import data_of
from organize.tables import tables
from organize.team_removal import remove_team
from rounds.access import admit
from rounds.models import Assistantship, LogEntry
from tests.factories import make_round, make_team, make_user, signed_in
from tests.organize.reviewing import hidden_fields
from tests.submissions.rows import fresh, make_agent

pytestmark = pytest.mark.django_db
PAGE = "/rounds/cup/questions"


@pytest.fixture
def round():
    return make_round("cup")


@pytest.fixture
def kites():
    return make_team("Red Kites")


@pytest.fixture
def question(round, kites, organizer):
    signed_in(kites.captain).post(PAGE, {"act": "ask", "text": "May we use <b>our cache</b>?"})
    return Question.objects.get()


@pytest.fixture
def reply(act, question):
    return lambda **fields: act(f"/organize/questions/{question.pk}", "answer", **fields)


@pytest.fixture
def mailed(sends_mail, mailoutbox):
    def send():
        mailoutbox.clear()
        pending_mail.send_due()
        return {mail.to[0]: mail.body for mail in mailoutbox}

    return send


def test_an_answer_to_the_team_reaches_it_alone(mailed, question, kites, organizer, reply, client):
    rival, member = signed_in(make_team().captain), signed_in(kites.captain)
    mate = make_user(team=kites)
    assert "<b>our cache</b>" in mailed()["boss@example.org"]
    assert "1 waiting" in organizer.get("/organize").text
    assert "&lt;b&gt;our cache" in organizer.get("/organize/questions").text
    assert "1 waiting" not in reply(answer="**Certainly**", to="team")
    assert set(mailed()) == {kites.captain.email, mate.email}
    assert "1 new answer" in member.get("/portal").text
    page = member.get(PAGE).text
    assert "<strong>Certainly</strong>" in page and ">new<" in page
    assert ">new<" not in member.get(PAGE).text and "new answer" not in member.get("/portal").text
    assert "1 new answer" in signed_in(mate).get("/portal").text
    for outsider in (rival, client):
        assert "our cache" not in outsider.get(PAGE).text and "Certainly" not in outsider.get(PAGE).text
    assert "new answer" not in rival.get("/portal").text
    assert list(LogEntry.objects.values_list("action", flat=True))[-2:] == ["ask_question", "answer_question"]


def test_an_answer_to_everyone_gives_away_neither_team_nor_wording(mailed, reply, client):
    rival = make_team().captain
    mailed()
    reply(answer="Yes.", to="everyone", public_text="Is caching allowed?")
    assert "1 new answer" in signed_in(rival).get("/portal").text
    for text in (client.get(PAGE).text, signed_in(rival).get(PAGE).text, mailed()[rival.email]):
        assert "Is caching allowed?" in text and "our cache" not in text and "Kites" not in text
    reply(answer="Yes!", to="everyone", public_text="Is caching allowed?", minor="on")
    assert mailed() == {} and "new answer" not in signed_in(rival).get("/portal").text
    reply(answer="No, after all.", to="everyone", public_text="Is caching allowed?")
    assert rival.email in mailed() and "1 new answer" in signed_in(rival).get("/portal").text
    reply(answer="No, after all.", to="team")
    assert "caching" not in client.get(PAGE).text


def test_a_private_rounds_answers_stay_among_its_teams(mailed, round, kites, reply):
    type(round).objects.update(visibility="private")
    inside, outside = make_team(), make_team()
    for team in (kites, inside):
        admit(round, team, None)
    mailed()
    reply(answer="Yes.", to="everyone", public_text="May we cache?")
    assert set(mailed()) == {kites.captain.email, inside.captain.email}
    outsider = signed_in(outside.captain)
    assert (
        outsider.get(PAGE).status_code == outsider.post(PAGE, {"act": "ask", "text": "?"}).status_code == 404
    )
    assert "new answer" not in outsider.get("/portal").text


def test_an_assistant_answers_for_their_rounds_alone(mailed, round, question, kites):
    assistant = make_user(is_assistant=True)
    Assistantship.objects.create(user=assistant, round=make_round("other"))
    helper, path = signed_in(assistant), f"/organize/questions/{question.pk}"
    answer = {"act": "answer", "answer": "Yes.", "to": "team"}
    assert "our cache" not in helper.get("/organize/questions").text
    assert helper.get(path).status_code == helper.post(path, answer).status_code == 404
    assert signed_in(kites.captain).post(path, answer).status_code == 403
    Assistantship.objects.create(user=assistant, round=round)
    helper.post(path, answer)
    assert Question.objects.get().answered_by == assistant
    questions.ask(round, kites.captain, "And more?", "")
    assert assistant.email in mailed()
    assert helper.get("/organize/event").status_code == 403


def test_the_second_of_two_answers_at_once_is_shown_the_first(organizer, question, reply):
    seen = hidden_fields(organizer.get(f"/organize/questions/{question.pk}").text)["seen"]
    reply(answer="Theirs", to="team", seen=seen)
    refused = reply(answer="Mine", to="team", seen=seen)
    assert "<p>Theirs</p>" in refused and "Mine</textarea>" in refused
    reply(answer="Mine", to="team", seen=hidden_fields(refused)["seen"])
    assert Question.objects.get().answer == "Mine"


def test_who_may_ask_and_how_much(round, kites, question, client, act):
    def ask(user, text):
        return signed_in(user).post(PAGE, {"act": "ask", "text": text}, follow=True).text

    assert client.post(PAGE, {"act": "ask", "text": "?"}).url.startswith("/accounts/login/")
    assert "join a team first" in ask(make_user(), "?")
    assert "asked this already" in ask(kites.captain, question.text)
    assert "the limit is 4,000" in ask(kites.captain, "?" * 4001)
    for number in range(1, questions.MAX_WAITING):
        questions.ask(round, kites.captain, f"{number}?", "")
    assert "10 questions waiting" in ask(kites.captain, "One more?")
    act(f"/organize/questions/{question.pk}", "close")
    assert "closed without an answer" in ask(kites.captain, "One more?")
    type(kites).objects.update(ban_reason="Spam")
    assert "banned" in ask(kites.captain, "Why?")
    assert Question.objects.count() == questions.MAX_WAITING + 1


def test_questions_are_in_the_export_and_a_persons_data_and_go_with_the_team(round, kites, reply):
    reply(answer=f"Yes, {kites.captain.email}.", to="everyone", public_text="Is caching allowed?")
    questions.ask(round, kites.captain, "A private matter", "")
    exported = next(table for table in tables() if table.name == "questions")
    assert [row["asked_by"] for row in exported.rows()] == [kites.captain.email] * 2
    assert "A private matter" in json.dumps(data_of(kites.captain)["questions"], default=str)
    (mention,) = erasure.erase(kites.captain, None)
    assert mention.where.startswith("Question") and mention.column == "answer"
    assert list(Question.objects.values_list("text", "asked_by")) == [("Is caching allowed?", None)]
    remove_team(kites, None, "Empty")
    assert "Is caching allowed?" in signed_in(make_user()).get(PAGE).text


def test_a_question_whose_public_wording_was_emptied_is_not_published(organizer, question, client):
    sent = {"act": "answer", "answer": "Yes.", "to": "everyone", "public_text": ""}
    assert "needs a question" in organizer.post(f"/organize/questions/{question.pk}", sent).text
    assert "our cache" not in client.get(PAGE).text


def test_erasure_reaches_the_team_that_a_person_had_left_empty(question, kites):
    person, agent = kites.captain, make_agent(kites, "https://ada.example.org")
    teams.leave_team(person)
    teams.enrol(person, make_team("Owls"))
    assert "Red Kites, a former team" in " ".join(erasure.consequences(person))
    erasure.erase(person, None)
    assert (Question.objects.exists(), fresh(agent).url) == (False, "")
