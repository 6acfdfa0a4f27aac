import pytest

from tests.factories import make_user, signed_in


@pytest.fixture
def organizer(db):
    return signed_in(make_user("boss@example.org", is_staff=True))


@pytest.fixture
def act(organizer):
    """Post one of a page's forms; returns the page that follows."""

    def act(page, act, **fields):
        reply = organizer.post(page, {"act": act, **fields}, follow=True)
        assert reply.status_code == 200
        return reply.text

    return act
