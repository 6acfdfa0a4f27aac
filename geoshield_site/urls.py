from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path

from accounts.limits import too_many_attempts
from environment.views.describing import UnknownRouteView
from geoshield_site.api.openapi import document_view
from geoshield_site.pages.server_error import server_error

handler429 = too_many_attempts
handler500 = server_error

platform_api: list[URLPattern | URLResolver] = [
    path("", include("accounts.api_urls")),
    path("", include("rounds.api_urls")),
    path("", include("submissions.api.urls")),
    path("", include("leaderboard.api_urls")),
    re_path(r"", UnknownRouteView.as_view()),
]

urlpatterns = [
    path("", include("environment.routes")),
    path("api/v1/openapi.json", document_view, name="platform-openapi"),
    # Before the platform API, which answers every address under it.
    path("", include("rounds.formats.duel.urls")),
    path("api/v1/", include(platform_api)),
    path("", include("geoshield_site.pages.urls")),
    path("", include("accounts.urls")),
    path("", include("rounds.urls")),
    path("", include("event.urls")),
    path("", include("submissions.pages.urls")),
    path("", include("leaderboard.urls")),
    path("", include("organize.urls")),
    path("accounts/", include("allauth.account.urls")),
    path("accounts/2fa/", include("allauth.mfa.urls")),
    path("admin/", admin.site.urls),
]
