from django.urls import path

from leaderboard import views

urlpatterns = [
    path("leaderboard", views.featured, name="leaderboard"),
    path("rounds/<slug:slug>", views.round_page, name="round"),
    path("rounds/<slug:slug>/teams/<slug:team>", views.team_page, name="round-team"),
    path("rounds/<slug:slug>/standings.csv", views.spreadsheet_file, name="round-spreadsheet"),
    path("rounds/<slug:slug>/compare", views.comparison_page, name="round-compare"),
]
