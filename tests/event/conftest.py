import pytest

from tests.organize.conftest import act, organizer  # noqa: F401


@pytest.fixture
def sends_mail(settings):
    settings.GEOSHIELD_SENDS_MAIL = True
