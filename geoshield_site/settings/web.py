"""Apps, middleware, templates, and all that follows from SITE_URL."""

from pathlib import Path
from urllib.parse import urlsplit

from geoshield_site.settings.variables import count, variable


def _origin(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.path.strip("/")
        or parts.port == 0
    ):
        raise ValueError(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _allowed_hosts(site_url: str) -> list[str]:
    loopback = ["localhost", "127.0.0.1", "[::1]"]
    if site_url:
        return [urlsplit(site_url).hostname or "", *loopback]
    # Links in mail name the request's host, so a site that sends mail cannot take just any.
    return loopback if variable("EMAIL_URL", str, "text") else ["*"]


BASE_DIR = Path(__file__).resolve().parents[2]

SITE_URL = variable("SITE_URL", _origin, "an address with no path, like https://geoshield.example.org") or ""
_https = SITE_URL.startswith("https://")
_proxies = variable("GEOSHIELD_PROXIES", count, "the number of proxies in front of the site")
# The site speaks plain HTTP, so an https address means at least one proxy.
GEOSHIELD_PROXIES = int(_https) if _proxies is None else _proxies

DEBUG = False
ALLOWED_HOSTS = _allowed_hosts(SITE_URL)
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_REDIRECT_EXEMPT = [r"(^|/)health$"]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if GEOSHIELD_PROXIES else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

INSTALLED_APPS = [
    "geoshield_site",
    "leaderboard",
    "submissions",
    "event",
    "rounds",
    "environment",
    "accounts",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "corsheaders",
    "csp",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "rest_framework",
]

MIDDLEWARE = [
    "geoshield_site.monitoring.endpoints.middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "csp.middleware.CSPMiddleware",
    "geoshield_site.middleware.act_once.ActOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "leaderboard.crowds.login_middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "geoshield_site.middleware.navigation.avoid_dead_ends",
    "allauth.account.middleware.AccountMiddleware",
    "event.terms.require_acceptance",
    "accounts.two_factor.middleware",
    "leaderboard.public_view.middleware",
]

ROOT_URLCONF = "geoshield_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "accounts.signup.context",
                "event.look.context",
                "geoshield_site.monitoring.readiness.context",
                "geoshield_site.scheduled_backups.context",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [("geoshield", BASE_DIR / "static" / "geoshield")]
# Files are served from where they are installed, so there is nothing to collect.
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
USE_I18N = False
