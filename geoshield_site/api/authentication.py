from typing import Any

from django.utils import timezone
from knox.auth import TokenAuthentication
from knox.crypto import hash_token
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.models import Token
from environment.admission import count_request
from environment.callers import identify


class BearerToken(TokenAuthentication):  # type: ignore[misc]
    def authenticate(self, request: Request) -> Any:
        try:
            return super().authenticate(request)
        except (AuthenticationFailed, UnicodeDecodeError):
            # Throttles run only once a request is authenticated, and guesses must count too.
            count_request(identify(None, request.META))
            raise AuthenticationFailed(
                "Invalid token: it is mistyped or was revoked. Your team's page in the portal makes new ones."
            ) from None

    def authenticate_credentials(self, token: bytes) -> Any:
        """Find the token in one query. Knox would also load all the user's other tokens on every request."""
        live = Token.objects.exclude(expiry__lt=timezone.now()).select_related("user")
        if found := live.filter(digest=hash_token(token.decode())).first():
            return self.validate_user(found)
        raise AuthenticationFailed
