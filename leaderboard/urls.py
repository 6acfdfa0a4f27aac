from django.urls import path

from leaderboard import round_page, screen, sharing, views
from leaderboard.episodes import views as episode_views

urlpatterns = [
    path("leaderboard", round_page.featured, name="leaderboard"),
    path("rounds/<slug:slug>", round_page.round_page, name="round"),
    path("rounds/<slug:slug>/live", round_page.live, name="round-live"),
    path("rounds/<slug:slug>/screen", screen.screen, name="round-screen"),
    path("rounds/<slug:slug>/embed", screen.embed, name="round-embed"),
    path("rounds/<slug:slug>/card.png", sharing.preview_picture, name="round-card"),
    path("rounds.ics", sharing.calendar, name="rounds-calendar"),
    path("teams/<slug:team>", views.team_across_rounds, name="team-results"),
    path("rounds/<slug:slug>/teams/<slug:team>", views.team_page, name="round-team"),
    path("rounds/<slug:slug>/standings.csv", views.spreadsheet_file, name="round-spreadsheet"),
    path("rounds/<slug:slug>/compare", views.comparison_page, name="round-compare"),
    path("portal/submissions/<int:pk>/compare", episode_views.comparison, name="comparison-replay"),
    path(
        "portal/submissions/<int:pk>/episodes/<slug:env>/<int:task_id>/<int:index>/beside",
        episode_views.side_by_side,
        name="side-by-side-replay",
    ),
]
