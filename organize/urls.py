from django.urls import path

from organize import (
    benchmarks,
    copies,
    course_views,
    people_views,
    personal_data,
    questions,
    round_views,
    site_views,
    task_advice,
)

urlpatterns = [
    path("organize", round_views.overview, name="organize"),
    path("organize/new-round", round_views.edit, name="organize-new-round"),
    path("organize/task-advice", task_advice.task_advice, name="organize-task-advice"),
    path("organize/rounds/<slug:slug>", round_views.manage, name="organize-round"),
    path("organize/rounds/<slug:slug>/edit", round_views.edit, name="organize-edit-round"),
    path(
        "organize/rounds/<slug:slug>/grades.<slug:format>",
        course_views.download_grades,
        name="organize-round-grades",
    ),
    path(
        "organize/rounds/<slug:slug>/password-links.csv",
        course_views.download_links,
        name="organize-round-links",
    ),
    path("organize/rounds/<slug:slug>/rules", course_views.acceptances, name="organize-round-rules"),
    path("organize/rounds/<slug:slug>/copies", copies.matching_teams, name="organize-round-copies"),
    path("organize/people", people_views.people, name="organize-people"),
    path("organize/people/password-links.csv", course_views.download_links, name="organize-links"),
    path("organize/people/<int:pk>", people_views.person, name="organize-person"),
    path("organize/people/<int:pk>/data", people_views.person_data, name="organize-person-data"),
    path("organize/teams/<slug:team>", people_views.team, name="organize-team"),
    path("accounts/data/", personal_data.page, name="personal-data"),
    path("accounts/data/download", personal_data.download_own, name="personal-data-download"),
    path("organize/benchmarks", benchmarks.benchmarks, name="organize-benchmarks"),
    path("organize/benchmarks/questions", questions.load_questions, name="organize-benchmarks-questions"),
    path("organize/benchmarks/questions/try", questions.try_answer, name="organize-benchmarks-try"),
    path("organize/packs", site_views.packs, name="organize-packs"),
    path("organize/teams", site_views.teams, name="organize-teams"),
    path("organize/submissions", site_views.submissions, name="organize-submissions"),
    path("organize/health", site_views.health_page, name="organize-health"),
    path("organize/log", site_views.log, name="organize-log"),
    path("organize/export", site_views.export, name="organize-export"),
]
