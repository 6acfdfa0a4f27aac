from django.urls import path

from submissions.api import agents, submissions, uploads

urlpatterns = [
    path("agents", agents.AgentList.as_view()),
    path("agents/<int:id>", agents.AgentDetail.as_view()),
    path("agents/<int:id>/check", agents.AgentCheck.as_view()),
    path("agents/<int:id>/connect", agents.AgentSocketView.as_view()),
    path("agents/<int:id>/secret", agents.AgentSecret.as_view()),
    path("rounds/<slug:slug>/submissions", submissions.RoundEntry.as_view()),
    path("submissions", submissions.SubmissionList.as_view()),
    path("submissions/<int:id>", submissions.SubmissionDetail.as_view()),
    path("submissions/<int:id>/cancel", submissions.SubmissionCancel.as_view()),
    path("submissions/<int:id>/episodes", submissions.SubmissionEpisodes.as_view()),
    path("uploads", uploads.UploadList.as_view()),
    path("uploads/<slug:sha256>", uploads.UploadDetail.as_view()),
]
