from django.urls import path

from leaderboard import round_page, views

urlpatterns = [
    path("leaderboard", round_page.featured, name="leaderboard"),
    path("rounds/<slug:slug>", round_page.round_page, name="round"),
    path("rounds/<slug:slug>/live", round_page.live, name="round-live"),
    path("teams/<slug:team>", views.team_across_rounds, name="team-results"),
    path("rounds/<slug:slug>/teams/<slug:team>", views.team_page, name="round-team"),
    path("rounds/<slug:slug>/standings.csv", views.spreadsheet_file, name="round-spreadsheet"),
    path("rounds/<slug:slug>/compare", views.comparison_page, name="round-compare"),
]
