from django.urls import path

from submissions.pages import agents, portal, submissions, uploads

urlpatterns = [
    path("portal", portal.portal, name="portal"),
    path("portal/token", portal.with_new_token, name="portal-token"),
    path("portal/submit/<slug:slug>", portal.submit, name="submit"),
    path("portal/agents/new", agents.register, name="agent-register"),
    path("portal/agents/<int:pk>", agents.agent, name="agent"),
    path("portal/agents/<int:pk>/check", agents.check, name="agent-check"),
    path("portal/agents/<int:pk>/secret", agents.rotate_secret, name="agent-secret"),
    path("portal/agents/<int:pk>/retire", agents.retire, name="agent-retire"),
    path("portal/uploads", uploads.uploads, name="uploads"),
    path("portal/uploads/<int:pk>", uploads.upload, name="upload"),
    path("portal/uploads/<int:pk>/download", uploads.download, name="upload-download"),
    path("portal/uploads/<int:pk>/delete", uploads.delete, name="upload-delete"),
    path("portal/submissions/<int:pk>", submissions.submission, name="submission"),
    path("portal/submissions/<int:pk>/cancel", submissions.cancel, name="submission-cancel"),
    path("portal/submissions/<int:pk>/episodes", submissions.episodes, name="submission-episodes"),
    path(
        "portal/submissions/<int:pk>/episodes/<slug:env>/<int:task_id>/<int:index>",
        submissions.replay,
        name="submission-replay",
    ),
]
