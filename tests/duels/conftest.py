import pytest

from tests.duels.staging import Duel
from tests.submissions.conftest import serve, start_worker, work

__all__ = ["serve", "start_worker", "work"]


@pytest.fixture
def stage(serve, work):
    """Makes a duel whose teams' agents are real servers, played by a real worker."""
    return lambda *names, **keys: Duel(names, serve, work, **keys)
