"""The episode API. These routes need none of the site's middleware but security headers and CORS."""

from django.urls import include, path, re_path

from environment.views import describing, mcp, playing

_BASE = r"(?:envs/(?P<env>[^/]+)/)?(?:sessions/(?P<session_id>[^/]+)/)?"

_under_a_base = [
    path("step", playing.StepView.as_view()),
    path("reset", playing.ResetView.as_view()),
    path("state", playing.StateView.as_view()),
    path("batch/step", playing.BatchStepView.as_view()),
    path("batch/reset", playing.BatchResetView.as_view()),
    path("trajectory", playing.TrajectoryView.as_view()),
    path("suggest", playing.SuggestView.as_view()),
    path("session/<path:forgotten>", playing.SessionView.as_view()),
    path("tasks", describing.TasksView.as_view()),
    path("info", describing.InfoView.as_view()),
    path("health", describing.HealthView.as_view()),
    path("metadata", describing.MetadataView.as_view()),
    path("schema", describing.SchemaView.as_view()),
    path("mcp", mcp.McpView.as_view()),
    path("openapi.json", describing.OpenApiView.as_view()),
    path("ws", describing.SocketView.as_view()),
]

urlpatterns = [
    re_path(f"^{_BASE}", include(_under_a_base)),
    path("envs", describing.EnvironmentsView.as_view()),
    re_path(r"^envs/(?P<env>[^/]+)/?$", describing.MetadataView.as_view()),
    re_path(
        r"^(?:envs|sessions?|batch|reset|step|state|tasks|info|health|ws)/",
        describing.UnknownRouteView.as_view(),
    ),
]
