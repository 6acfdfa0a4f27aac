from django.urls import path

from environment.dashboard import views

urlpatterns = [
    path("dashboard", views.dashboard, name="dashboard"),
    path("dashboard/views/<str:env>.js", views.plugin_view, name="dashboard-view"),
    path("dashboard/explanations/<path:session_id>", views.explanation, name="explained-replay"),
    path("replays/<path:session_id>", views.replay, name="practice-replay"),
]
