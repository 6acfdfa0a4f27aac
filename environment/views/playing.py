"""The routes that read and change episodes."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from environment.arguments import batch_items, read_step, required_id
from environment.episodes import RepeatedReply, Reply
from environment.errors import attempt, status_of
from environment.views.base import EpisodeApiView, reply
from geoshield import wire
from geoshield.agents.loading import best_agent
from geoshield.errors import RequestError, TooLargeError


class ResetView(EpisodeApiView):
    def post(self, request: HttpRequest, **url: str) -> HttpResponse:
        body = self.body()
        return _single(self.episodes.reset([{} if body is None else body], self.url_id))


class StepView(EpisodeApiView):
    def post(self, request: HttpRequest, **url: str) -> HttpResponse:
        step = read_step(self._message(), self.url_id, self.query("expected_step"))
        return _single(self.episodes.step([step]))

    def _message(self) -> Any:
        try:
            return self.body()
        except RequestError as error:
            if isinstance(error, TooLargeError) or not self.url_id:
                raise
            # The episode is known, so broken JSON is an action like any other that cannot be understood.
            return self.request.body.decode(errors="replace")[: wire.MAX_TEXT_CHARS]


class BatchResetView(EpisodeApiView):
    body_limit = wire.MAX_BATCH_BYTES
    bulk = True

    def post(self, request: HttpRequest, **url: str) -> HttpResponse:
        return _batch(self.episodes.reset(batch_items(self.body(), "episodes")))


class BatchStepView(EpisodeApiView):
    body_limit = wire.MAX_BATCH_BYTES
    bulk = True

    def post(self, request: HttpRequest, **url: str) -> HttpResponse:
        steps = [attempt(read_step, item) for item in batch_items(self.body(), "steps")]
        return _batch(self.episodes.step(steps))


class StateView(EpisodeApiView):
    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        return reply(self.episodes.state(required_id(self.body(), self.url_id)))

    post = get


class TrajectoryView(EpisodeApiView):
    bulk = True

    def get(self, request: HttpRequest, **url: str) -> HttpResponse:
        return reply(self.episodes.trajectory(required_id(self.body(), self.url_id)))


class SuggestView(EpisodeApiView):
    def post(self, request: HttpRequest, **url: str) -> HttpResponse:
        body = self.body()
        agent = body.get("agent", best_agent(self.engine)) if isinstance(body, dict) else None
        return reply({"action": self.episodes.suggest(required_id(body, self.url_id), agent)})


class SessionView(EpisodeApiView):
    def delete(self, request: HttpRequest, forgotten: str, **url: str) -> HttpResponse:
        self.episodes.forget(required_id(None, forgotten))
        return reply({"session_id": forgotten, "deleted": True})


def _single(replies: list[Reply]) -> HttpResponse:
    if isinstance(replies[0], RequestError):
        raise replies[0]
    response = reply(replies[0])
    if isinstance(replies[0], RepeatedReply):
        response["Idempotent-Replayed"] = "true"
    return response


def _batch(replies: list[Reply]) -> HttpResponse:
    results = [
        {"error": str(item), "status": status_of(item)} if isinstance(item, RequestError) else item
        for item in replies
    ]
    return reply({"results": results})
