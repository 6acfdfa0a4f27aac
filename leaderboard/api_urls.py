from django.urls import path

from leaderboard import api

urlpatterns = [
    path("rounds/<slug:slug>/leaderboard", api.LeaderboardView.as_view(), name="round-leaderboard"),
    path("rounds/<slug:slug>/leaderboard.csv", api.SpreadsheetView.as_view(), name="round-leaderboard-csv"),
    path("rounds/<slug:slug>/bundle", api.BundleView.as_view(), name="round-bundle"),
]
